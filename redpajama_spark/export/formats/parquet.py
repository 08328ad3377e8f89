"""Parquet, with a row group for each chunk and a page index, as the Hub's viewer wants."""

from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq

from redpajama_spark.engine.tasks import Batches
from redpajama_spark.export.files import Shard
from redpajama_spark.export.formats.registry import COLUMNS, Format


def _write(chunks: Batches, shard: Shard) -> None:
    first = next(chunks)
    # Types are copied and never inferred, so that a column of nulls does not change the schema.
    names = [name for name in (*COLUMNS, "input_ids") if name in first.schema.names]
    schema = pa.schema([(name, first.schema.field(name).type) for name in names])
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
            parquet.write_batch(pa.record_batch(chunk.select(names).columns, schema=schema))


PARQUET = Format(_write, token_type=lambda vocabulary: "int32")
