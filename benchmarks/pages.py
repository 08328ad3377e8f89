"""Make any number of WARC or WET pages from the benchmark crawl, each with its words varied.

    python -m benchmarks.pages warc 30000

Nearby words of the same length and case trade places. Markup, language, punctuation and sizes
stay as they were, but most 5-grams change. So neither dedup nor a cache can skip a repeated page.
"""

import argparse
import base64
import hashlib
import os
import re
import tempfile
import uuid
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from isal import igzip
from warcio.archiveiterator import ArchiveIterator

from benchmarks.labels import crawl_files

# The number of real pages. An input of a multiple of this size uses each of them equally often.
ROUND = 1400
CACHE = Path(tempfile.gettempdir()) / f"redpajama-spark-pages-{os.getuid()}"
SWAPPED_SHARE = 0.6

_MARKUP = re.compile(rb"(?:<(script|style)\b.*?</\1>|<!--.*?-->|<[^>]*>)\s*", re.I | re.S)
# One character of a script without spaces, in UTF-8; or a short word between spaces.
_CHARACTER = rb"[\xe4-\xe9][\x80-\xbf]{2}|\xe3[\x81-\x83][\x80-\xbf]|\xe0\xb8[\x81-\xae]"
_WORD = rb"(?<![^\s>])[A-Za-z\x80-\xff]{1,30}(?= )"
_LEGACY_PIECES = re.compile(_WORD)
_UTF8_PIECES = re.compile(_CHARACTER + b"|" + _WORD)


@dataclass
class _Record:
    headers: dict[str, str]
    block: bytes

    @property
    def body_start(self) -> int:
        is_http = self.headers["WARC-Type"] == "response"
        return self.block.index(b"\r\n\r\n") + 4 if is_http else 0

    @cached_property
    def words(self) -> np.ndarray:
        """Return each word's (kind, start, length). One kind has the same length and case."""
        edges = [self.body_start]
        if self.body_start:
            for tag in _MARKUP.finditer(self.block, self.body_start):
                edges += tag.span()
        edges.append(len(self.block))
        is_utf8 = self.block.decode(errors="ignore").encode() == self.block
        pieces = _UTF8_PIECES if is_utf8 else _LEGACY_PIECES
        found = [
            (2 * len(word[0]) + word[0][:1].isupper(), word.start(), len(word[0]))
            for start, end in zip(edges[::2], edges[1::2], strict=True)
            for word in pieces.finditer(self.block, start, end)
        ]
        return np.array(sorted(found), np.int32).reshape(-1, 3)

    def varied(self, random: np.random.Generator) -> bytes:
        chosen = self.words[random.random(len(self.words)) < SWAPPED_SHARE]
        first, second = chosen[0 : len(chosen) - 1 : 2], chosen[1::2]
        alike = first[:, 0] == second[:, 0]
        first, second = first[alike], second[alike]
        lengths = first[:, 2]
        within = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        left, right = (np.repeat(side[:, 1], lengths) + within for side in (first, second))
        data = np.frombuffer(self.block, np.uint8).copy()
        data[left], data[right] = data[right], data[left]
        return data.tobytes()


def make_pages(kind: str, pages: int, files: int = 8) -> Path:
    """Return a folder of `files` 'warc' or 'wet' files with `pages` pages in all. It is cached."""
    recipe = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]
    folder = CACHE / f"{kind}-{pages}-in-{files}-{recipe}"
    if folder.exists():
        return folder
    warcinfo, captures = _read_captures(kind)
    CACHE.mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        unfinished = Path(scratch, "pages")
        unfinished.mkdir()
        suffix = "warc.gz" if kind == "warc" else "warc.wet.gz"
        for file, numbers in enumerate(np.array_split(np.arange(pages), files)):
            with (unfinished / f"pages-{file:05}.{suffix}").open("wb") as output:
                output.write(_member(warcinfo.headers, warcinfo.block))
                for number in numbers.tolist():
                    output.writelines(
                        _copy(one, number) for one in captures[number % len(captures)]
                    )
        unfinished.rename(folder)
    return folder


def _read_captures(kind: str) -> tuple[_Record, list[list[_Record]]]:
    """Return a warcinfo record, and each page's records: request, response and metadata."""
    captures: dict[str | None, list[_Record]] = {}
    for path in crawl_files(kind):
        with path.open("rb") as file:
            for record in ArchiveIterator(file, no_record_parse=True):
                one = _Record(dict(record.rec_headers.headers), record.raw_stream.read())
                captures.setdefault(one.headers.get("WARC-Target-URI"), []).append(one)
    return captures.pop(None)[0], list(captures.values())[:ROUND]


def _copy(record: _Record, number: int) -> bytes:
    headers, block = dict(record.headers), record.block
    url = headers["WARC-Target-URI"].partition("#")[0]
    headers["WARC-Target-URI"] = f"{url}{'&' if '?' in url else '?'}copy={number}"
    for name in ("WARC-Record-ID", "WARC-Concurrent-To", "WARC-Refers-To"):
        if name in headers:
            headers[name] = f"<{uuid.uuid5(uuid.NAMESPACE_URL, f'{headers[name]}{number}').urn}>"
    if headers["WARC-Type"] in ("response", "conversion"):
        block = record.varied(np.random.default_rng(number))
        headers["WARC-Block-Digest"] = _digest(block)
        headers["WARC-Payload-Digest"] = _digest(block[record.body_start :])
    return _member(headers, block)


def _digest(data: bytes) -> str:
    return "sha1:" + base64.b32encode(hashlib.sha1(data).digest()).decode()


def _member(headers: dict[str, str], block: bytes) -> bytes:
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return igzip.compress(f"WARC/1.0\r\n{head}\r\n".encode() + block + b"\r\n\r\n", 2, mtime=0)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("kind", choices=["warc", "wet"])
    parser.add_argument("pages", type=int)
    parser.add_argument("--files", type=int, default=8)
    print(make_pages(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()
