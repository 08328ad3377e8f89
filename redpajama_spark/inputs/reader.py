"""Reading one input file of any format."""

from collections.abc import Iterator

from redpajama_spark.config.crawl import CrawlSettings, LimitSettings
from redpajama_spark.errors import SourceFailed
from redpajama_spark.fetch.download import Download
from redpajama_spark.inputs.formats.base import start_of
from redpajama_spark.inputs.formats.registry import detect, format_of_kind
from redpajama_spark.inputs.records import Item
from redpajama_spark.inputs.sources import Source, name_of


def read_source(
    source: Source, crawl: CrawlSettings, limits: LimitSettings, pdfs: bool = False
) -> Iterator[Item]:
    """Stream a file, and yield one item per record. Damage is a reject, not an error.

    With `pdfs`, a PDF response is content, and not a reject.

    Raises `SourceFailed`, perhaps after some items, if the file cannot be fetched to its end.
    """
    if source.problem:
        raise SourceFailed(source.problem)
    with Download(source.uri, crawl, source.size) as file:
        found = detect(start_of(file, name_of(source.uri))) or format_of_kind(source.kind)
        read = found.read_with_pdfs if pdfs and found.read_with_pdfs else found.read
        yield from read(file, limits)
