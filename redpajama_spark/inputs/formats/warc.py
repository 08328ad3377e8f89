"""Web archives: WARC and the older ARC, which hold HTML, and WET, which holds text."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from redpajama_spark.fetch.download import Readable
from redpajama_spark.inputs import archive, compression
from redpajama_spark.inputs.formats.base import (
    HEAD_BYTES,
    FileStart,
    InputFormat,
    ReadOptions,
    Split,
    start_of,
)
from redpajama_spark.inputs.pages import to_item
from redpajama_spark.inputs.records import Item, Reject, Skipped

_CONTENT_RECORD = re.compile(rb"(?i)\nWARC-Type: *(conversion|response|resource|request)")
_WET_NAME = re.compile(r"(?i)\.wet(?:\.(?:gz|zstd?|bz2|xz))?$")
_LONGEST_SEARCH = 16 << 20


class _Layout(NamedTuple):
    syntax: archive.Syntax
    records: bytes = b""  # The first that can be read.
    is_gzip: bool = False  # Even though the file may have lost its gzip signature.


def _sound_layout(start: FileStart) -> _Layout | None:
    first = start.head.removeprefix(b"\xef\xbb\xbf").lstrip()
    if archive.WARC.start.match(first):
        return _Layout(archive.WARC, start.head)
    return _Layout(archive.ARC) if archive.ARC.start.match(first) else None


def _damaged_layout(start: FileStart) -> _Layout | None:
    """Look for good records after a damaged start."""
    for syntax in (archive.WARC, archive.ARC):
        found = compression.next_member(start.file, 1, syntax.start, stop=HEAD_BYTES)
        if found and syntax.start.match(found[1]):
            return _Layout(syntax, found[1], is_gzip=True)
    if b"\r\n\r\nWARC/" in start.head and archive.WARC.search.search(start.head):
        return _Layout(archive.WARC, start.head)
    return None


def _kind(start: FileStart, find_layout: Callable[[FileStart], _Layout | None]) -> str | None:
    if (layout := find_layout(start)) is None:
        return None
    if first := _CONTENT_RECORD.search(layout.records):
        return "wet" if first[1].lower() == b"conversion" else "warc"
    return "wet" if layout.records and _WET_NAME.search(start.name) else "warc"


def _read(file: Readable, options: ReadOptions) -> Iterator[Item]:
    limits, pdfs = options.limits, options.pdfs
    for record in read_records(file, options):
        yield to_item(record, limits, pdfs) if isinstance(record, archive.Record) else record


def read_records(
    file: Readable, options: ReadOptions
) -> Iterator[archive.Record | Reject | Skipped]:
    start = start_of(file, file.uri, options)
    # With no record in sight, a gzip name is the best hint of where to look for the next one.
    by_name = _Layout(archive.WARC, is_gzip=file.uri.endswith(".gz"))
    syntax, _, is_gzip = _sound_layout(start) or _damaged_layout(start) or by_name
    if is_gzip and file.read(0, 3) != compression.GZIP_MAGIC:
        pieces = compression.gzip_pieces(file, syntax.start, options.checks)
    else:
        pieces = options.pieces(file, syntax.start)
    empty = True
    for record in archive.split_records(pieces, syntax, options.limits):
        empty = False
        yield record
    if empty:
        yield Reject(0, None, compression.Fault.CUT.value, "the file is empty", damage=True)


def _splits(start: FileStart, parts: int) -> list[Split]:
    """Find gzip members that begin with a record, in a file whose first member is small.

    One may lie inside a page. The part before it then passes it by, and so takes its place.
    """
    file, layout, step = start.file, _sound_layout(start), start.file.size() // parts
    first = compression.small_member(file, 0)
    # The positions of further records in the first member could clash with later offsets.
    if not layout or not first or len(layout.syntax.search.findall(first[0])) > 1:
        return []
    offsets = []
    for wanted in range(step, step * parts, step):
        stop = wanted + min(step, _LONGEST_SEARCH)
        found = compression.next_member(file, wanted, layout.syntax.start, stop)
        if found and layout.syntax.start.match(found[1]):
            offsets.append(found[0])
    return [Split(offset, offset) for offset in sorted(set(offsets))]


def _format(kind: str, label: str, *suffixes: str) -> InputFormat:
    return InputFormat(
        kind,
        label,
        suffixes,
        matches=lambda start: _kind(start, _sound_layout) == kind,
        read=_read,
        matches_damaged=lambda start: _kind(start, _damaged_layout) == kind,
        holds_html=kind == "warc",
        splits=_splits,
    )


WARC = _format("warc", "WARC, ARC", "warc", "arc")
WET = _format("wet", "WET", "wet")
