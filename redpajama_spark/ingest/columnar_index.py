"""Choosing records by a condition on a crawl's columnar index.

Spark cannot read Parquet over HTTP. So tasks fetch the columns that the condition names, within the
job's limit on connections, and Spark judges the rows.
"""

import re
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, cast

import pyarrow as pa
import pyarrow.parquet as pq

from redpajama_spark.config.crawl import CrawlSettings
from redpajama_spark.engine.session import unlogged_query_errors
from redpajama_spark.engine.tasks import Batches, Shares, pack, rows_from_tasks
from redpajama_spark.errors import RedPajamaError, UsageError
from redpajama_spark.fetch.download import DownloadFile, RangedFile
from redpajama_spark.inputs.listings import read_crawl
from redpajama_spark.inputs.resolve import connection_limit_for
from redpajama_spark.inputs.selection import Selection
from redpajama_spark.parquet import open_parquet

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_PLACE = {
    "warc_filename": pa.string(),
    "warc_record_offset": pa.int64(),
    "warc_record_length": pa.int64(),
}
# Older files lack these, which are null there.
_ADDED_LATER = (
    *("content_charset", "content_languages", "content_truncated", "fetch_redirect"),
    "url_host_name_reversed",
)


def records_where(
    crawl_id: str, where: str, crawl: CrawlSettings, spark: "SparkSession"
) -> Iterator[tuple[str, Selection]]:
    """Yield each WARC file that has records which meet the condition."""
    from pyspark.errors import PySparkException
    from pyspark.sql import functions as F

    files = [uri for uri in read_crawl(crawl_id, crawl, "cc-index-table") if "/subset=warc/" in uri]
    if not files:
        raise UsageError(f"The columnar index of {crawl_id} lists no file of subset=warc.")
    folders = {"crawl": crawl_id, "subset": "warc"}
    types = dict.fromkeys([*_ADDED_LATER, *folders], pa.string())
    types |= {field.name: _for_spark(field.type) for field in _open(files[0], crawl).schema_arrow}
    words = set(re.findall(r"\w+", where.lower()))
    schema = pa.schema({name: kind for name, kind in types.items() if name in words} | _PLACE)

    def read(uris: list[str]) -> Batches:
        return (batch for uri in uris for batch in _rows(uri, schema, folders, crawl))

    tasks = pack(files, lambda _: 1, 1, connection_limit_for(files, crawl))
    rows = rows_from_tasks(spark, Shares(tasks, None), read).to_frame(schema)
    try:
        with unlogged_query_errors():
            chosen = rows.where(where)
            _ = chosen.schema  # Spark Connect looks at a query only when it must.
    except PySparkException as error:
        why = re.split(r"\s*(?:Did you mean|SQLSTATE|\n|;)", str(error).strip())[0].rstrip(".")
        raise UsageError(
            f"--where is not a condition in Spark SQL on the index: {why}. "
            f"Its columns are {', '.join(sorted(types))}."
        ) from None
    filename, offset, length = _PLACE
    is_placed = F.col(filename).isNotNull() & (F.col(offset) >= 0) & (F.col(length) > 0)
    places = F.collect_list(F.struct(offset, length)).alias("places")
    by_file = chosen.where(is_placed).groupBy(filename).agg(places)
    found = by_file.select(filename, f"places.{offset}", f"places.{length}")
    for name, offsets, lengths in found.toLocalIterator():
        yield name, Selection.of(offsets, lengths)


def _for_spark(kind: pa.DataType) -> pa.DataType:
    return pa.timestamp("us", "UTC") if pa.types.is_timestamp(kind) else kind


def _open(uri: str, crawl: CrawlSettings) -> pq.ParquetFile:
    try:
        stream = cast(IO[bytes], DownloadFile(RangedFile(uri, crawl)))
        return open_parquet(stream, coerce_int96_timestamp_unit="us")
    except (pa.ArrowException, OSError) as error:
        raise RedPajamaError(
            f"The index file {uri} is corrupt ({error!a}). Check crawl.base."
        ) from None


def _rows(uri: str, schema: pa.Schema, folders: dict[str, str], crawl: CrawlSettings) -> Batches:
    parquet = _open(uri, crawl)
    stored = [name for name in schema.names if name in parquet.schema_arrow.names]
    for group in range(parquet.num_row_groups):
        for batch in parquet.iter_batches(row_groups=[group], columns=stored, use_threads=False):
            columns = [
                batch[field.name].cast(field.type, safe=False)
                if field.name in stored
                else pa.repeat(pa.scalar(folders.get(field.name), field.type), len(batch))
                for field in schema
            ]
            yield pa.record_batch(columns, schema=schema)
