"""Reading one input file of any format."""

from collections.abc import Iterator

from redpajama_spark.config.crawl import CrawlSettings, LimitSettings
from redpajama_spark.errors import SourceFailed
from redpajama_spark.fetch.download import Download
from redpajama_spark.inputs import compression
from redpajama_spark.inputs.archive import Record, split_records
from redpajama_spark.inputs.formats import jsonl, parquet
from redpajama_spark.inputs.formats.registry import Format, detect
from redpajama_spark.inputs.pages import to_item
from redpajama_spark.inputs.records import Item, Reject
from redpajama_spark.inputs.sources import Source


def read_source(source: Source, crawl: CrawlSettings, limits: LimitSettings) -> Iterator[Item]:
    """Stream a file, and yield one item per record. Damage is a reject, not an error.

    Raises `SourceFailed`, perhaps after some items, if the file cannot be fetched to its end.
    """
    if source.problem:
        raise SourceFailed(source.problem)
    with Download(source.uri, crawl, source.size) as file:
        found = detect(file, source.uri)
        kind = found.kind or source.kind
        if kind == "parquet":
            yield from parquet.read_rows(file, limits)
        elif kind == "jsonl":
            yield from jsonl.read_lines(compression.pieces(file, jsonl.LINE_START), limits)
        else:
            yield from _read_archive(file, found, limits)


def _read_archive(file: Download, found: Format, limits: LimitSettings) -> Iterator[Item]:
    # With no record in sight, a gzip name is the best hint of where to look for the next one.
    is_gzip = found.gzip_after_damage or (found.kind is None and file.uri.endswith(".gz"))
    decompress = compression.gzip_pieces if is_gzip else compression.pieces
    empty = True
    for record in split_records(decompress(file, found.syntax.start), found.syntax, limits):
        empty = False
        yield to_item(record, limits) if isinstance(record, Record) else record
    if empty:
        yield Reject(0, None, compression.Fault.CUT.value, "the file is empty", damage=True)
