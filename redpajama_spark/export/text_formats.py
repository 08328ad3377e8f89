"""Writers of JSON lines, Dolma and Parquet."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from isal import igzip

from redpajama_spark.engine.tasks import Batches
from redpajama_spark.export.files import ShardFiles

COLUMNS = ["id", "url", "text", "language", "snapshot", "cluster_size"]
SUFFIXES = {"gzip": ".jsonl.gz", "zstd": ".jsonl.zst"}
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def write_jsonl(chunks: Batches, files: ShardFiles, stem: str, compression: str) -> None:
    with json_lines(files, stem + SUFFIXES[compression]) as write:
        for chunk in chunks:
            write(chunk.select(COLUMNS).to_pylist())


def write_dolma(chunks: Batches, files: ShardFiles, stem: str, compression: str) -> None:
    with json_lines(files, stem + SUFFIXES[compression]) as write:
        for chunk in chunks:
            write(
                {"id": row.pop("id"), "text": row.pop("text"), "source": row["snapshot"]}
                | {"metadata": row}
                for row in chunk.select(COLUMNS).to_pylist()
            )


def write_parquet(chunks: Batches, files: ShardFiles, stem: str) -> None:
    """Write a row group per chunk, and a page index, as the Hub's viewer wants."""
    first = next(chunks)
    # Declared types, never inferred ones: a column of nulls must not change the schema.
    names = [name for name in (*COLUMNS, "input_ids") if name in first.schema.names]
    schema = pa.schema([(name, first.schema.field(name).type) for name in names])
    repetitive = ["language", "snapshot", "cluster_size"]
    with (
        files.create(f"{stem}.parquet") as stream,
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


@contextmanager
def json_lines(files: ShardFiles, path: str) -> Iterator[Callable[[Iterable[Any]], object]]:
    """Give a function that appends records to a file, compressed as its name says."""
    with files.create(path) as stream:
        if path.endswith(".zst"):
            packed = pa.CompressedOutputStream(stream, "zstd")
        else:
            packed = igzip.IGzipFile("", "wb", fileobj=stream, mtime=0)  # type: ignore[no-untyped-call]
        with packed:
            yield lambda rows: packed.write("".join(f"{_to_json(r)}\n" for r in rows).encode())
