"""Parquet, with a row group for each chunk and a page index, as the Hub's viewer wants."""

from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq

from redpajama_spark.engine.tasks import Batches
from redpajama_spark.export.columns import arrays_of
from redpajama_spark.export.files import Shard
from redpajama_spark.export.formats.registry import COLUMNS, Format


def _write(chunks: Batches, shard: Shard) -> None:
    chunks = map(_written, chunks)
    first = next(chunks)
    # Types are copied and never inferred, so that a column of nulls does not change the schema.
    schema = first.schema
    repetitive = ["language", "snapshot", "cluster_size"]
    with (
        shard.create(f"{shard.stem}.parquet") as stream,
        pq.ParquetWriter(
            stream,
            schema,
            compression="zstd",
            use_dictionary=repetitive,
            write_statistics=repetitive,
            write_page_index=True,
        ) as parquet,
    ):
        for chunk in chain([first], chunks):
            parquet.write_batch(chunk)


def _written(chunk: pa.RecordBatch) -> pa.RecordBatch:
    columns = {name: chunk[name] for name in (*COLUMNS, "input_ids") if name in chunk.schema.names}
    columns |= arrays_of(chunk)
    return pa.record_batch(list(columns.values()), list(columns))


PARQUET = Format(_write, takes_columns=True, token_type=lambda vocabulary: "int32")
