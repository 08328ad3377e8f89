"""Reading one input file of any format."""

from collections.abc import Iterator
from dataclasses import replace

from redpajama_spark.config.crawl import CrawlSettings, LimitSettings
from redpajama_spark.errors import SourceFailed
from redpajama_spark.fetch.download import Download
from redpajama_spark.inputs.compression import Checks
from redpajama_spark.inputs.formats.base import ReadOptions, Split, start_of
from redpajama_spark.inputs.formats.registry import detect, format_of_kind
from redpajama_spark.inputs.ranges import RecordFetcher
from redpajama_spark.inputs.records import Item
from redpajama_spark.inputs.sources import Source, name_of


def read_source(
    source: Source,
    crawl: CrawlSettings,
    limits: LimitSettings,
    pdfs: bool = False,
    checks: Checks = Checks.FIRST,
    start: Split | None = None,
) -> Iterator[Item]:
    """Stream a file, and yield one item per record. Damage is a reject, not an error.

    The arguments from `pdfs` on are those of `ReadOptions`.

    Raises `SourceFailed`, perhaps after some items, if the file cannot be fetched to its end.
    """
    if source.problem:
        raise SourceFailed(source.problem)
    options = ReadOptions(limits, source.names, pdfs, checks, start, source.name)
    if source.selection is not None:
        with RecordFetcher([source], crawl, options, connections=1) as fetcher:
            yield from fetcher.read(source)
        return
    with Download(source.uri, crawl, source.size) as file:
        # Detection reads no further than it must, and nothing of it is stored.
        first = start_of(
            file, name_of(source.uri), replace(options, checks=Checks.NONE, start=None)
        )
        yield from (detect(first) or format_of_kind(source.kind)).read(file, options)
