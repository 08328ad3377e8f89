"""A Delta table's Parquet files, read and written by pyarrow on the executors."""

import itertools
import json
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from redpajama_spark import storage
from redpajama_spark.engine.tasks import Batches
from redpajama_spark.lake.schemas import TABLES, Table
from redpajama_spark.lake.transfers import Send, row_groups, uploading, with_footers
from redpajama_spark.parquet import open_parquet

_ROW_GROUP_BYTES = 16 << 20
_FULL = 512 << 20
_READ_BYTES = 4 << 20
# A dictionary only costs time on values that never repeat.
_UNIQUE_COLUMNS = {"id", "url", "text", "title", "minhash", "text_hash", "digest", "record_id"}


@dataclass(slots=True)
class DataFile:
    table: str
    # Relative to the table's folder.
    path: str
    partition: dict[str, str]
    size: int = 0
    rows: int = 0
    lowest: dict[str, Any] = field(default_factory=dict)
    highest: dict[str, Any] = field(default_factory=dict)

    def stats(self) -> str:
        """Return this file's statistics for Delta's log. Indexed columns are never null."""
        return json.dumps(
            {
                "numRecords": self.rows,
                "minValues": self.lowest,
                "maxValues": self.highest,
                "nullCount": dict.fromkeys(self.lowest, 0),
            }
        )


def runs_of(batch: pa.RecordBatch, columns: Sequence[str]) -> Batches:
    """Cut `batch` wherever one of `columns` changes."""
    if not len(batch):
        return
    changes = np.zeros(len(batch) - 1, bool)
    for values in map(batch.column, columns):
        changes |= pc.not_equal(values[1:], values[:-1]).to_numpy(zero_copy_only=False)
    cuts = [0, *(np.flatnonzero(changes) + 1), len(batch)]
    for start, end in itertools.pairwise(cuts):
        yield batch.slice(start, end - start)


def read_files(
    lake: str, files: Sequence[DataFile], columns: Sequence[str]
) -> Iterator[tuple[DataFile, Batches]]:
    """Stream `columns` of each file, a few megabytes at a time, while the next are fetched.

    Partition columns are filled in, and a column that is newer than the file is null.
    """
    located = [(storage.join(lake, file.table, file.path), file.size) for file in files]
    for file, stream in zip(files, with_footers(located), strict=True):
        yield file, _read(file, stream, columns)


def read_file(lake: str, file: DataFile, columns: Sequence[str]) -> Batches:
    for _, batches in read_files(lake, [file], columns):
        yield from batches


def _read(file: DataFile, stream: IO[bytes], columns: Sequence[str]) -> Batches:
    declared = TABLES[file.table].schema if file.table in TABLES else []
    fill = {field.name: pa.scalar(None, field.type) for field in declared} | file.partition
    # Spark writes times as INT96. In nanoseconds, those outside 1677 to 2262 would overflow.
    parquet = open_parquet(stream, buffer_size=1 << 20, coerce_int96_timestamp_unit="us")
    stored = [name for name in parquet.schema_arrow.names if name in columns]
    for index in row_groups(stream, parquet, stored):
        group = parquet.metadata.row_group(index)
        rows = max(1, group.num_rows * _READ_BYTES // max(group.total_byte_size, 1))
        for batch in parquet.iter_batches(min(rows, 4096), [index], stored, use_threads=False):
            arrays = [
                batch[column] if column in stored else pa.repeat(fill.get(column), len(batch))
                for column in columns
            ]
            yield pa.record_batch(arrays, names=list(columns))


def write_files(lake: str, batches: Iterable[tuple[Table, pa.RecordBatch]]) -> Iterator[DataFile]:
    """Write rows that come grouped by partition. Readers see the files only after a commit."""
    writers: dict[str, _Writer] = {}
    with uploading() as send, ExitStack() as unfinished:
        for table, batch in batches:
            for run in runs_of(batch, table.partitions):
                partition = {column: run.column(column)[0].as_py() for column in table.partitions}
                writer = writers.get(table.name)
                if writer is None or not writer.can_add(partition, run):
                    if writer:
                        yield writer.finish()
                    writer = writers[table.name] = _Writer(lake, table, partition, send)
                    unfinished.push(writer.resources)
                writer.add(run)
        for writer in writers.values():
            yield writer.finish()


def growing_bytes(lake: str, file: DataFile) -> int:
    """Return the part of a file's size that grows with its number of rows.

    The rest is its footer, page headers and dictionaries, which make up much of a small file.
    """
    with storage.open_file(storage.join(lake, file.table, file.path)) as stream:
        parquet = open_parquet(stream)
        if parquet.num_row_groups > 1:
            return int(file.size - parquet.metadata.serialized_size)
        rows = parquet.read(use_threads=False)

    def size_of(count: int) -> int:
        sink = pa.MockOutputStream()
        with _parquet_writer(sink, rows.schema, ()) as writer:
            writer.write_table(rows[:count])
        return int(sink.size())

    whole, half = len(rows), len(rows) // 2
    added = (size_of(whole) - size_of(half)) * whole // max(whole - half, 1)
    return min(max(added, 0), file.size)


def dictionary_columns(schema: pa.Schema) -> list[str]:
    flat = (field.name for field in schema if not pa.types.is_nested(field.type))
    return [name for name in flat if name not in _UNIQUE_COLUMNS]


def _parquet_writer(sink: Any, schema: pa.Schema, indexed: Sequence[str]) -> pq.ParquetWriter:
    return pq.ParquetWriter(
        sink,
        schema,
        compression="zstd",
        use_dictionary=dictionary_columns(schema),
        # Statistics on text would copy pages into the footer.
        write_statistics=list(indexed),
        store_schema=False,
    )


class _Writer:
    def __init__(self, lake: str, table: Table, partition: dict[str, str], send: Send) -> None:
        folders = [f"{column}={value}" for column, value in partition.items()]
        path = "/".join([*folders, f"part-{uuid.uuid4().hex}.zstd.parquet"])
        self._file = DataFile(table.name, path, partition)
        self._indexed = table.indexed
        self._schema = pa.schema([f for f in table.schema if f.name not in partition])
        self._pending: list[pa.RecordBatch] = []
        self._pending_bytes = 0
        self._sorted_by = table.sorted_by
        self._last_key: Any = None
        self.resources = ExitStack()
        self._stream = self.resources.enter_context(
            storage.create_file(storage.join(lake, table.name, path), send)
        )
        self._parquet = self.resources.enter_context(
            _parquet_writer(self._stream, self._schema, table.indexed)
        )

    def can_add(self, partition: dict[str, str], batch: pa.RecordBatch) -> bool:
        first = batch[self._sorted_by][0].as_py()
        stays_sorted = self._last_key is None or first >= self._last_key
        return partition == self._file.partition and stays_sorted and self._stream.tell() < _FULL

    def add(self, batch: pa.RecordBatch) -> None:
        self._pending.append(batch.select(self._schema.names))
        self._last_key = batch[self._sorted_by][-1].as_py()
        self._pending_bytes += batch.nbytes
        if self._pending_bytes >= _ROW_GROUP_BYTES:
            self._flush()

    def finish(self) -> DataFile:
        self._flush()
        self._parquet.close()
        self._file.size = self._stream.tell()
        self.resources.close()
        return self._file

    def _flush(self) -> None:
        if not self._pending:
            return
        rows = pa.Table.from_batches(self._pending).cast(self._schema)
        self._pending, self._pending_bytes = [], 0
        self._parquet.write_table(rows)
        file = self._file
        file.rows += len(rows)
        for column in self._indexed:
            low, high = pc.min_max(rows[column]).as_py().values()
            file.lowest[column] = min(low, file.lowest.get(column, low))
            file.highest[column] = max(high, file.highest.get(column, high))
