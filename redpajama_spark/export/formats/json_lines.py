"""Compressed JSON lines: plain, or in Dolma's layout."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from isal import igzip

from redpajama_spark.engine.tasks import Batches
from redpajama_spark.export.columns import records_of
from redpajama_spark.export.files import Shard
from redpajama_spark.export.formats.registry import Format, Layout

_SUFFIXES = {"gzip": ".jsonl.gz", "zstd": ".jsonl.zst"}
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def _write_jsonl(chunks: Batches, shard: Shard) -> None:
    with json_lines(shard, shard.stem + _SUFFIXES[shard.compression]) as write:
        for chunk in chunks:
            write(records_of(chunk))


def _write_dolma(chunks: Batches, shard: Shard) -> None:
    with json_lines(shard, shard.stem + _SUFFIXES[shard.compression]) as write:
        for chunk in chunks:
            write(
                {"id": row.pop("id"), "text": row.pop("text"), "source": row["snapshot"]}
                | {"metadata": row}
                for row in records_of(chunk)
            )


@contextmanager
def json_lines(shard: Shard, path: str) -> Iterator[Callable[[Iterable[Any]], object]]:
    """Yield a function that appends records to a file, compressed as its extension says."""
    with shard.create(path) as stream:
        if path.endswith(".zst"):
            packed = pa.CompressedOutputStream(stream, "zstd")
        else:
            packed = igzip.IGzipFile("", "wb", fileobj=stream, mtime=0)  # type: ignore[no-untyped-call]
        with packed:
            yield lambda rows: packed.write("".join(f"{_to_json(r)}\n" for r in rows).encode())


JSONL = Format(_write_jsonl, takes_compression=True, takes_columns=True)
DOLMA = Format(
    _write_dolma, Layout("documents/{split}-#"), takes_compression=True, takes_columns=True
)
