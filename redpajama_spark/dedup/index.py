"""The texts and bands of every document so far, stored in parts by hash.

A new snapshot is shuffled into the same parts. A task then reads one part of every generation, so
the earlier documents are compared with the new ones without being shuffled again.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from redpajama_spark import storage
from redpajama_spark.dedup.kernels import as_matrix
from redpajama_spark.engine.partitions import partition_keys
from redpajama_spark.engine.tasks import Batches
from redpajama_spark.lake.data_files import DataFile, read_files, runs_of
from redpajama_spark.lake.scratch import write_parquet
from redpajama_spark.lake.state import Generation

TEXTS, BANDS = "texts", "bands"
# A number from a row's key. Its remainder by a generation's `parts` is the row's part.
_HASHES = {
    TEXTS: "cast(conv(hex(substring(text_hash, 1, 3)), 16, 10) AS int)",
    BANDS: "shiftrightunsigned(key, 32)",
}
_ROW_GROUP_BYTES = 16 << 20
_LOOKED_UP_AT_ONCE = 500_000


def as_keys(values: pa.Array) -> NDArray[Any]:
    """View band keys, or text hashes, as values that NumPy can sort and search."""
    is_number = pa.types.is_integer(values.type)
    return values.to_numpy() if is_number else as_matrix(values, "S16", 1)[:, 0]


def find(keys: NDArray[Any], values: pa.Array) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Return which `values` are among the sorted `keys`, and the positions of those that are."""
    sought = as_keys(values)
    if not len(keys):
        return np.zeros(len(sought), bool), np.empty(0, np.intp)
    positions = np.minimum(np.searchsorted(keys, sought), len(keys) - 1)
    is_found = keys[positions] == sought
    return is_found, positions[is_found]


@dataclass(frozen=True)
class Index:
    folder: str
    # Oldest first. Each has as many parts as the one before it, or a multiple.
    generations: Sequence[Generation]

    @property
    def parts(self) -> int:
        return self.generations[-1].parts

    def uri(self, kind: str, generation: int = -1) -> str:
        return storage.join(self.folder, self.generations[generation].name, kind)

    def store(self, kind: str, rows: DataFrame) -> None:
        """Write the newest generation's texts or bands."""
        writer = self._in_parts(kind, rows).write.partitionBy("part")
        write_parquet(writer.option("parquet.block.size", _ROW_GROUP_BYTES), self.uri(kind))

    def for_each_part(
        self, spark: SparkSession, work: Callable[[int], Batches], schema: str
    ) -> DataFrame:
        def run(batches: Iterable[pa.RecordBatch]) -> Batches:
            for batch in batches:
                for part in batch.column(0).to_pylist():
                    yield from work(part)

        return spark.range(0, self.parts, 1, self.parts).mapInArrow(run, schema)

    def new(self, kind: str, part: int, columns: Sequence[str]) -> Batches:
        return self._read(self.generations[-1:], kind, part, columns)

    def earlier(self, kind: str, part: int, columns: Sequence[str]) -> Batches:
        """Yield the part's rows in all but the newest generation, and perhaps other rows."""
        return self._read(self.generations[:-1], kind, part, columns)

    def look_up(self, texts: DataFrame, columns: str, first_only: bool = False) -> DataFrame:
        """Join `texts`, which has each `text_hash` once, to `columns` of the documents with it.

        With `first_only`, a text is joined to one document that has a signature.
        """
        own, names = texts.columns, [column.split()[0] for column in columns.split(",")]

        def join(part: int, wanted: pa.RecordBatch) -> Batches:
            order = np.argsort(as_keys(wanted["text_hash"]))
            keys, is_seen = as_keys(wanted["text_hash"])[order], np.zeros(len(wanted), bool)
            for rows in self._read(self.generations, TEXTS, part, ["text_hash", "signed", *names]):
                rows = rows.filter(rows["signed"]) if first_only else rows
                is_found, positions = find(keys, rows["text_hash"])
                rows = rows.filter(is_found)
                if first_only:
                    positions, firsts = np.unique(positions, return_index=True)
                    is_first = ~is_seen[positions]
                    rows, positions = rows.take(firsts[is_first]), positions[is_first]
                    is_seen[positions] = True
                if len(rows):
                    left = wanted.select(own).take(order[positions])
                    yield pa.record_batch([*left.columns, *rows.select(names).columns], own + names)

        def run(batches: Iterable[pa.RecordBatch]) -> Batches:
            runs = (run for batch in batches for run in runs_of(batch, ["part"]))
            for part, of_part in groupby(runs, lambda run: run["part"][0].as_py()):
                for wanted in _gathered(of_part):
                    yield from join(part, wanted)

        schema = ", ".join([*(f"{name} {kind}" for name, kind in texts.dtypes), columns])
        return self._in_parts(TEXTS, texts).sortWithinPartitions("part").mapInArrow(run, schema)

    def _in_parts(self, kind: str, rows: DataFrame) -> DataFrame:
        rows = rows.withColumn("part", F.expr(f"cast({_HASHES[kind]} % {self.parts:d} AS int)"))
        return rows.repartition(self.parts, _partition_key(self.parts))

    def _read(
        self, generations: Sequence[Generation], kind: str, part: int, columns: Sequence[str]
    ) -> Batches:
        folders = [f"{one.name}/{kind}/part={part % one.parts}" for one in generations]
        with ThreadPoolExecutor(storage.CONNECTIONS) as pool:
            listed = pool.map(storage.sizes_in, [storage.join(self.folder, f) for f in folders])
            files = [
                DataFile(folder, name, {}, size)
                for folder, sizes in zip(folders, listed, strict=True)
                for name, size in sorted(sizes.items())
                if name.endswith(".parquet")
            ]
        for _, batches in read_files(self.folder, files, columns):
            yield from batches


def _partition_key(parts: int) -> Column:
    keys = ",".join(map(str, partition_keys(parts)))
    return F.expr(f"cast(split('{keys}', ',') AS array<int>)[part]")


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    held: list[pa.RecordBatch] = []
    for batch in batches:
        held.append(batch)
        if sum(map(len, held)) >= _LOOKED_UP_AT_ONCE:
            yield from pa.Table.from_batches(held).combine_chunks().to_batches()
            held = []
    if held:
        yield from pa.Table.from_batches(held).combine_chunks().to_batches()
