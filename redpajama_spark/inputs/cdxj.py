"""Looking up sites in a crawl's CDXJ index, which is sorted by host and so needs no scan."""

import gzip
import json
import re
import zlib
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from redpajama_spark import storage
from redpajama_spark.config.crawl import CrawlSettings
from redpajama_spark.errors import RedPajamaError, UsageError
from redpajama_spark.fetch.download import Download, Missing, RangedFile
from redpajama_spark.inputs.selection import Selection
from redpajama_spark.urls import site_names, split_url

_STEP = 32 << 10
_LONGEST_LINE = 1 << 20
# Keys leave this out of a host.
_WWW = re.compile(r"^www\d*\.")


class Capture(NamedTuple):
    key: bytes
    url: str
    filename: str
    offset: int
    length: int


class _Block(NamedTuple):
    """A line of `cluster.idx`: some 3,000 lines of the index, in one gzip member."""

    first_key: bytes
    filename: str
    offset: int
    length: int


def parse_line(line: bytes) -> Capture:
    key, _time, rest = line.split(b" ", 2)
    fields = json.loads(rest)
    return Capture(
        key, fields["url"], fields["filename"], int(fields["offset"]), int(fields["length"])
    )


def records_of_sites(
    crawl_id: str, sites: Sequence[str], crawl: CrawlSettings, found: set[str]
) -> Iterator[tuple[str, Selection]]:
    """Yield the WARC files with pages of `sites` or their subdomains, and note those `found`."""
    folder = storage.join(storage.absolute(crawl.base), "cc-index/collections", crawl_id, "indexes")
    places: dict[str, array[int]] = defaultdict(lambda: array("q"))
    try:
        index = _Index(folder, crawl)
        for site in sites:
            for capture in index.captures_of(site):
                # Errors, redirects and robots.txt files are kept apart from a crawl's pages.
                if not re.search("/(?:robotstxt|crawldiagnostics)/", capture.filename):
                    places[capture.filename].extend((capture.offset, capture.length))
                    found.add(site)
    except Missing as error:
        raise UsageError(f"--site needs the CDXJ index of {crawl_id}, but {error}") from error
    except (ValueError, KeyError, TypeError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise RedPajamaError(
            f"The CDXJ index in {folder} is corrupt ({error!a}). Check crawl.base."
        ) from error
    for filename, numbers in places.items():
        yield filename, Selection.of(numbers[::2], numbers[1::2])


class _Index:
    def __init__(self, folder: str, crawl: CrawlSettings) -> None:
        self._folder, self._crawl = folder, crawl
        self._cluster = RangedFile(storage.join(folder, "cluster.idx"), crawl)
        # Searches share their first steps, and a site's second key is mostly in its first's block.
        self._chunk = lru_cache(256)(lambda offset: self._cluster.read(offset, _STEP))
        self._lines_in = lru_cache(2)(self._fetch_lines)

    def captures_of(self, site: str) -> Iterator[Capture]:
        host = ",".join(reversed(_WWW.sub("", site).split("."))).encode()
        # A path begins with `)`, a subdomain with `,` and a port with `:`.
        for low, high in ((host + b")", host + b"-"), (host + b":", host + b";")):
            for block in self._blocks_between(low, high):
                lines = (line for line in self._lines_in(block) if low <= line < high)
                for capture in map(parse_line, lines):
                    if site in site_names(split_url(capture.url)[0]):
                        yield capture

    def _blocks_between(self, low: bytes, high: bytes) -> Iterator[_Block]:
        """Begin with the last block that starts before `low`, since `low` may lie inside it."""

        def is_past(offset: int) -> bool:
            return all(block.first_key >= low for block in islice(self._blocks_from(offset), 1))

        offsets = range(0, self._cluster.size(), _STEP)
        before = None
        for block in self._blocks_from(max(bisect_left(offsets, True, key=is_past) - 1, 0) * _STEP):
            if block.first_key >= high:
                break
            if before and block.first_key >= low:
                yield before
            before = block
        if before:
            yield before

    def _blocks_from(self, offset: int) -> Iterator[_Block]:
        """Yield the blocks whose lines begin after `offset`; at 0, all of them."""
        partial, is_cut = b"", offset > 0
        for start in range(offset, self._cluster.size() + _STEP, _STEP):
            *lines, partial = (partial + (self._chunk(start) or b"\n")).split(b"\n")
            if len(partial) > _LONGEST_LINE:
                raise ValueError("cluster.idx has no lines")
            for line in filter(bytes.strip, lines[is_cut:]):
                key, filename, first, length = line.split(b"\t")[:4]
                yield _Block(key, filename.decode(), int(first), int(length))
            is_cut = is_cut and not lines

    def _fetch_lines(self, block: _Block) -> list[bytes]:
        file = Download(storage.join(self._folder, block.filename.rpartition("/")[2]), self._crawl)
        content = file.read_range(block.offset, block.offset + block.length)
        if len(content) < block.length:
            raise EOFError(f"{block.filename} is cut off")
        return gzip.decompress(content).splitlines()
