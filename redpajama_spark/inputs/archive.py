"""Splitting WARC and ARC files into records, and finding the next record after damage.

warcio stops at the first corrupt gzip member, and hands over a cut-off record as if it were whole.
So framing is done here, and the tests hold it to warcio's results on sound files.
"""

import base64
import hashlib
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.inputs.compression import Fault, Piece
from redpajama_spark.inputs.records import Reject, Skipped
from redpajama_spark.inputs.window import LONGEST_START, Window

Headers = dict[str, str]  # By lower-case name.
CONTENT_RECORDS = ("response", "resource", "conversion")
_LONGEST_TRAILER = 1024
_USUAL_HEAD = re.compile(rb"WARC/1\.[01]\r\nWARC-Type: (\w+)\r\n")
_FAULT_DETAILS = {
    Fault.CUT: "the file ends inside this record",
    Fault.CORRUPT: "the compressed data is corrupt, or fails its checksum",
}


class Record(NamedTuple):
    position: int
    headers: Headers
    block: memoryview


class Syntax(NamedTuple):
    start: re.Pattern[bytes]  # Matches where a record is expected.
    search: re.Pattern[bytes]  # Stricter: finds a record among other bytes.
    head_end: re.Pattern[bytes]
    parse: Callable[[bytes], Headers]


def _warc_headers(head: bytes) -> Headers:
    text = head.decode(errors="backslashreplace")
    if "\n " in text or "\n\t" in text:
        text = re.sub(r"\r?\n[ \t]+", " ", text)  # A value folded over several lines.
    headers = {}
    for line in text.rstrip().split("\n")[1:]:
        name, _, value = line.partition(":")
        headers[name.lower()] = value.strip()
    return headers


# URL, address, date, type, and the length last: version 2 has more fields before it.
_ARC_LINE = (
    rb"([a-z]{2,10}:[^\n]{1,8192}?) [\da-fA-F.:-]{1,45} (\d{12,14}) "
    rb"(\S{0,512}+(?: \S{0,512}+){0,8}?) (\d{1,18})\r?\n"
)
_ARC_START = re.compile(_ARC_LINE)


def _arc_headers(head: bytes) -> Headers:
    if not (found := _ARC_START.match(head)):
        return {}
    url, day, kind, length = (part.decode(errors="backslashreplace") for part in found.groups())
    return {
        "warc-type": "warcinfo" if url.startswith("filedesc:") else "response",
        "warc-target-uri": url,
        "warc-date": f"{day[:8]}T{day[8:]}Z",
        "content-type": kind,
        "content-length": length,
    }


WARC = Syntax(
    start=re.compile(rb"WARC/\d\.\d\d?\r?\n"),
    search=re.compile(rb"WARC/\d\.\d\d?\r?\n(?i:WARC|Content)-[\w-]{1,64}:"),
    head_end=re.compile(rb"\n\r?\n"),
    parse=_warc_headers,
)
ARC = Syntax(_ARC_START, re.compile(rb"(?m)^" + _ARC_LINE), re.compile(rb"\n"), _arc_headers)


def target(headers: Headers) -> str | None:
    """Return a record's URL. Wget, among others, wraps it in angle brackets."""
    url = headers.get("warc-target-uri", "")
    return (url[1:-1] if url.startswith("<") and url.endswith(">") else url) or None


def split_records(
    pieces: Iterator[Piece], syntax: Syntax, limits: LimitSettings
) -> Iterator[Record | Reject | Skipped]:
    """Yield each whole record, and a reject for each record or stretch that is not whole."""
    window = Window(pieces)
    splitter = _Splitter(window, syntax, limits)
    while True:
        splitter.fault_reported = False
        while window.skip_line_ends():
            yield splitter.next_record()
            for member in window.whole_members():
                if not (record := _sole_record(member, limits)):
                    break
                yield record
        if not window.fault:
            return
        if not splitter.fault_reported:
            yield _fault_reject(window.position(), None, window.fault)
        window.cross()
        window.seek(syntax.search)


def _sole_record(member: Piece, limits: LimitSettings) -> Record | Skipped | None:
    """The fast path, for a gzip member that is exactly one WARC record in the usual form."""
    data = member.data
    found = _USUAL_HEAD.match(data)
    start = data.find(b"\r\n\r\n", 0, limits.max_header_bytes) + 4
    length = len(data) - start - 4
    if not found or length > limits.max_record_bytes or not data.endswith(b"\r\n\r\n"):
        return None
    is_stated = data.rfind(b"\nContent-Length: %d\r" % length, 0, start) >= 0
    if not is_stated or data.find(b"\nWARC-Type:", found.end() - 1, start) >= 0:
        return None
    if found[1] in (b"request", b"metadata"):
        return Skipped(member.member)
    return Record(member.member, _warc_headers(data[:start]), memoryview(data)[start:-4])


def _fault_reject(position: int, url: str | None, fault: Fault) -> Reject:
    return Reject(position, url, fault.value, _FAULT_DETAILS[fault], damage=True)


class _Splitter:
    def __init__(self, window: Window, syntax: Syntax, limits: LimitSettings) -> None:
        self.fault_reported = False
        self._window, self._syntax = window, syntax
        self._max_head, self._max_block = limits.max_header_bytes, limits.max_record_bytes

    def next_record(self) -> Record | Reject | Skipped:
        window, syntax = self._window, self._syntax
        position = window.position()
        if not self._starts_record(0):
            return self._damaged(position, {}, 1, "these bytes are not the start of a record")
        found = syntax.head_end.search(window.data, window.at, window.at + self._max_head)
        if not found:
            complete = window.load(self._max_head)
            found = syntax.head_end.search(window.data, window.at, window.at + self._max_head)
            if not found:
                return self._endless_head(position, complete)
        head = window.data[window.at : found.end()]
        if head.count(b"\nWARC-Type:") > 1 and (starts := list(WARC.search.finditer(head, 1))):
            return self._damaged(position, {}, starts[-1].start(), "the headers break off")
        headers = syntax.parse(head)
        stated = headers.get("content-length", "")
        if not stated.isdecimal() or len(stated) > 18:
            return self._damaged(position, headers, len(head), "no valid Content-Length")
        length = int(stated)
        if length > self._max_block:
            return self._oversized(position, headers, len(head), length)
        end = len(head) + length
        if not window.load(end):
            detail = f"fewer than the stated {length:,} bytes follow"
            return self._damaged(position, headers, len(head), detail, cut=True)
        block = memoryview(window.data)[window.at + len(head) : window.at + end]
        if not self._is_whole(headers, block, end):
            detail = f"the record does not end after the stated {length:,} bytes"
            return self._damaged(position, headers, len(head), detail)
        window.at += end
        return Record(position, headers, block)

    def _starts_record(self, ahead: int) -> bool:
        window, start = self._window, self._syntax.start
        if start.match(window.data, window.at + ahead):
            return True
        window.load(ahead + LONGEST_START)
        return bool(start.match(window.data, window.at + ahead))

    def _is_whole(self, headers: Headers, block: memoryview, end: int) -> bool:
        window = self._window
        trailer = window.line_ends(end)
        if trailer and window.member_ends(end + trailer) and not window.fault_within(end):
            return True
        window.load(end + _LONGEST_TRAILER)
        after = end + window.line_ends(end)
        followed = self._starts_record(after)
        if fault := window.fault_within(after):
            is_content = headers.get("warc-type", "").lower() in CONTENT_RECORDS
            verified = fault is Fault.CUT or not is_content or _digest_matches(headers, block)
            return followed and bool(verified)
        if followed or window.member_ends(after) or not window.load(after + 1):
            return True
        # Junk follows. Either the next record has lost its start, or this is longer than stated.
        matches = _digest_matches(headers, block)
        if matches is None:
            return window.data.startswith(b"\r\n\r\n", window.at + end)
        return matches

    def _endless_head(self, position: int, too_long: bool) -> Reject:
        window = self._window
        head = window.data[window.at : window.at + self._max_head]
        headers = self._syntax.parse(head[: head.rfind(b"\n") + 1])
        if not too_long:
            return self._damaged(position, headers, len(head), "the headers break off", cut=True)
        detail = f"the headers are over {self._max_head:,} bytes (limits.max_header_bytes)"
        reject = self._damaged(position, headers, len(head), detail)
        if reject.reason == "bad_framing":
            reject.reason = "headers_too_large"
        return reject

    def _oversized(
        self, position: int, headers: Headers, head: int, length: int
    ) -> Reject | Skipped:
        """Skip a record without holding it. Its length may be wrong, so scan for the next one."""
        window = self._window
        stated_end = window.offset + head + length
        detail = f"the record does not end after the stated {length:,} bytes"
        reject = self._damaged(position, headers, head, detail, cut=True)
        if self.fault_reported or not 0 <= window.offset - stated_end <= _LONGEST_TRAILER:
            return reject
        if headers.get("warc-type", "").lower() not in CONTENT_RECORDS:
            return Skipped(position)
        detail = f"{length:,} bytes, over {self._max_block:,} (limits.max_record_bytes)"
        return Reject(position, reject.url, "record_too_large", detail)

    def _damaged(
        self, position: int, headers: Headers, skip: int, detail: str, cut: bool = False
    ) -> Reject:
        """Move on to the next record, and return a reject for the damaged one."""
        window = self._window
        corrupt = window.fault_within(1) is Fault.CORRUPT
        window.at += skip
        if corrupt:
            # Corruption shifts every later offset in its member, and with it the positions.
            window.skip_member()
        elif window.seek(self._syntax.search):
            return Reject(position, target(headers), "bad_framing", detail, damage=True)
        if window.fault:
            self.fault_reported = True
            return _fault_reject(position, target(headers), window.fault)
        reason = Fault.CUT.value if cut else "bad_framing"
        return Reject(position, target(headers), reason, detail, damage=True)


def _digest_matches(headers: Headers, block: memoryview) -> bool | None:
    """Check a block against its own digest; None if it has none that we know."""
    algorithm, _, stated = headers.get("warc-block-digest", "").lower().partition(":")
    if algorithm not in ("md5", "sha1", "sha256", "sha512"):
        return None
    digest = hashlib.new(algorithm, block, usedforsecurity=False).digest()
    base32 = base64.b32encode(digest).decode().lower()
    return stated.rstrip("=") in (base32.rstrip("="), digest.hex())
