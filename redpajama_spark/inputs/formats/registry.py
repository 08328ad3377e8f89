"""Telling what a file is from its first bytes."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from redpajama_spark.fetch.download import Download
from redpajama_spark.inputs import archive, compression
from redpajama_spark.inputs.formats import parquet
from redpajama_spark.inputs.formats.jsonl import wide_encoding
from redpajama_spark.parquet import MAGIC as PARQUET_MAGIC

Kind = Literal["warc", "wet", "jsonl", "parquet"]
HEAD_BYTES = 64 << 10
_CONTENT_RECORD = re.compile(rb"(?i)\nWARC-Type: *(conversion|response|resource|request)")
_SUFFIX = re.compile(r"(?i)\.(wet|w?arc|jsonl|ndjson|parquet)(?:\.(?:gz|zstd?|bz2|xz))?$")
_KINDS: dict[str, Kind] = {
    "wet": "wet",
    "warc": "warc",
    "arc": "warc",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "parquet": "parquet",
}


@dataclass(frozen=True)
class Format:
    kind: Kind | None  # None: nothing that holds pages.
    head: bytes  # The first bytes, decompressed.
    syntax: archive.Syntax = archive.WARC
    gzip_after_damage: bool = False  # The file has lost its gzip signature.
    fields: tuple[str, ...] | None = None  # Those seen in its first lines, or its columns.


def kind_from_name(name: str) -> Kind | None:
    """Return what a file name promises, for when the content is out of reach or too damaged."""
    suffix = _SUFFIX.search(name[-16:])
    return _KINDS.get(suffix[1].lower()) if suffix else None


def detect(file: Download, name: str) -> Format:
    if file.read(0, 4) == PARQUET_MAGIC:
        columns = parquet.column_names(file)
        return Format("parquet", b"", fields=None if columns is None else tuple(columns))
    head = compression.beginning(file, HEAD_BYTES)
    start = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    if archive.WARC.start.match(start):
        return Format(_warc_or_wet(head, name), head)
    if archive.ARC.start.match(start):
        return Format("warc", head, archive.ARC)
    if fields := _json_fields(head):
        return Format("jsonl", head, fields=fields)
    if start.startswith(b'{"') and len(head) == HEAD_BYTES and b"\n" not in start:
        return Format("jsonl", head)
    # The start may be damaged, with good records after it.
    for syntax in (archive.WARC, archive.ARC):
        found = compression.next_member(file, 1, syntax.start, stop=HEAD_BYTES)
        if found and syntax.start.match(found[1]):
            return Format(_warc_or_wet(found[1], name), head, syntax, gzip_after_damage=True)
    if b"\r\n\r\nWARC/" in head and archive.WARC.search.search(head):
        return Format(_warc_or_wet(head, name), head)
    return Format(None, head)


def _warc_or_wet(head: bytes, name: str) -> Kind:
    if first := _CONTENT_RECORD.search(head):
        return "wet" if first[1].lower() == b"conversion" else "warc"
    return "wet" if kind_from_name(name) == "wet" else "warc"


def _json_fields(head: bytes) -> tuple[str, ...]:
    """Return the names in those of the first lines that are JSON objects."""
    text = head.decode(wide_encoding(head) or "utf-8-sig", errors="replace")
    lines = re.split(r"[\r\n]+", text)
    names: dict[str, None] = {}
    for line in lines:
        with suppress(ValueError, RecursionError):
            if isinstance(fields := json.loads(line, strict=False), dict):
                names |= dict.fromkeys(fields)
    if names and len(head) == HEAD_BYTES:  # The last line is cut, but may be the first good one.
        names |= dict.fromkeys(re.findall(r'"(\w+)"\s*:', lines[-1]))
    return tuple(names)
