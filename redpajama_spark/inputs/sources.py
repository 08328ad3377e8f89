"""What identifies an input file, wherever it is mounted."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from redpajama_spark import storage
from redpajama_spark.fetch.download import Download
from redpajama_spark.fetch.transports import is_http
from redpajama_spark.inputs.field_names import USUAL_NAMES, FieldNames
from redpajama_spark.inputs.formats.base import HEAD_BYTES
from redpajama_spark.inputs.formats.registry import format_from_name, format_of_kind
from redpajama_spark.inputs.selection import Selection

CRAWL_ID = re.compile(r"(?<![A-Za-z\d])CC-(?:MAIN-\d{4}-\d{2}|NEWS[-/]\d{4}[-/]\d{2})(?!\d)")
_COMMON_CRAWL_FILE = re.compile(
    r"(?:^|/)(crawl-data/CC-(?:MAIN-\d{4}-\d\d|NEWS)/.+\.(?:warc|wet)(?:\.gz)?)$"
)


@dataclass(frozen=True, slots=True)
class Source:
    key: str
    uri: str
    snapshot: str | None
    kind: str  # Of its `InputFormat`.
    size: int | None = None
    listing_index: int | None = None  # From 0, in the whole listing that named the file.
    listing_size: int | None = None
    # Why a remote file could not be probed. Its key is then a stand-in, its kind and snapshot
    # are guesses from its address, and reading it fails with this message.
    problem: str | None = None
    # Only a file that has fields has names for them.
    names: FieldNames = USUAL_NAMES
    # The records that an index chose, if not the whole file is to be read.
    selection: Selection | None = None

    @property
    def holds_html(self) -> bool:
        return format_of_kind(self.kind).holds_html or bool(self.names.html)

    @property
    def name(self) -> str:
        """The file's name as its key has it, whatever link it is read through."""
        return self.key.rsplit(":", 2)[0].rpartition("/")[2]

    @property
    def bytes_to_read(self) -> int | None:
        return self.size if self.selection is None else self.selection.bytes


def path_of(uri: str) -> str:
    """Return a URI without its query, which may hold a signature that changes."""
    return unquote(urlsplit(uri).path) if ("?" in uri or "%" in uri) and is_http(uri) else uri


def name_of(uri: str) -> str:
    return printable(path_of(uri).rpartition("/")[2])


def printable(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()


def crawl_id_in(text: str) -> str | None:
    ids = CRAWL_ID.findall(text)
    return ids[-1].replace("/", "-") if ids else None


def common_crawl_key(uri: str) -> str | None:
    """Return the path from `crawl-data/` on, if this is one of Common Crawl's WARC or WET files."""
    found = _COMMON_CRAWL_FILE.search(path_of(uri))
    return found[1] if found else None


def kind_by_address(uri: str) -> str:
    named = format_from_name(name_of(uri))
    return named.kind if named else "warc"


def content_key(file: Download) -> str:
    """Return the key of any other file: its name, its size and a hash of its first 64 KiB."""
    name = name_of(os.path.realpath(file.uri) if storage.is_local(file.uri) else file.uri)
    digest = hashlib.sha256(file.read(0, HEAD_BYTES)).hexdigest()[:16]
    return f"{name}:{file.size()}:{digest}"


def end_differently(first: str, second: str) -> bool:
    """Say whether two local files of one size differ in their last 64 KiB."""
    sizes, ends = set(), set()
    for path in (first, second):
        with suppress(OSError), open(path, "rb") as file:
            sizes.add(size := file.seek(0, os.SEEK_END))
            file.seek(max(0, size - HEAD_BYTES))
            ends.add(file.read())
    return len(sizes) == 1 and len(ends) == 2


def snapshot_in_warcinfo(head: bytes) -> str | None:
    part_of = re.search(rb"(?im)^isPartOf:(.*)$", head[:8192])
    return crawl_id_in(part_of[1].decode("latin-1")) if part_of else None
