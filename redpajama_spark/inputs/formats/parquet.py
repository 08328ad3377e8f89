"""Parquet files, streamed a few rows at a time."""

import itertools
import math
from collections.abc import Iterator
from typing import IO, cast

import pyarrow as pa
import pyarrow.parquet as pq

from redpajama_spark.fetch.download import DownloadFile, Readable
from redpajama_spark.inputs.fields import most_values, too_large
from redpajama_spark.inputs.formats.base import FileStart, InputFormat, ReadOptions, Split
from redpajama_spark.inputs.formats.batches import BATCH_ROWS, BROKEN, fields_of, items_of
from redpajama_spark.inputs.formats.parquet_sizes import is_one_huge_row, rows_to_decode
from redpajama_spark.inputs.records import Content, Reject
from redpajama_spark.parquet import MAGIC, open_parquet

_BUFFER_BYTES = 4 << 20
_VERIFYING = {"page_checksum_verification": True} if pa.cpp_version_info.major >= 15 else {}
# A part that starts inside a row group decodes the rows before it too, at this share of their
# cost. So a group gets fewer parts than its size would give it.
_COST_OF_PASSING = 0.09
_MOST_PARTS_OF_A_GROUP = 8


def _open(file: Readable) -> pq.ParquetFile:
    stream = cast(IO[bytes], DownloadFile(file))
    return open_parquet(stream, buffer_size=_BUFFER_BYTES, **_VERIFYING)


def _fields(start: FileStart) -> list[str] | None:
    try:
        parquet = _open(start.file)
        groups = range(min(parquet.num_row_groups, 1))
        batches = (batch for index in groups for batch in _joined(_decoded(parquet, index)))
        return fields_of(parquet.schema_arrow, batches, start.options)
    except BROKEN:
        return None


def _read(file: Readable, options: ReadOptions) -> Iterator[Content | Reject]:
    """Yield an item per row, with its number as position, and a reject per broken row group."""
    try:
        parquet = _open(file)
    except BROKEN as error:
        yield Reject(1, None, "corrupt_parquet", f"the footer is unreadable: {error!a}", True)
        return
    limits, before = options.limits, options.start.position - 1 if options.start else 0
    for index, (first, end) in enumerate(itertools.pairwise(_group_bounds(parquet))):
        done = max(first, before)
        if done >= end:
            continue
        group = parquet.metadata.row_group(index)
        if is_one_huge_row(group, limits.max_record_bytes, most_values(limits)):
            yield too_large(end, "row", limits)
            continue
        problem = "fewer rows than the footer states"
        try:
            for batch in _joined(_without_first(done - first, _decoded(parquet, index))):
                yield from items_of(batch, done + 1, options)
                done += batch.num_rows
        except BROKEN as error:
            problem = ascii(error)
        if done < end:
            detail = f"rows {done + 1} to {end}: {problem}"
            yield Reject(done + 1, None, "corrupt_parquet", detail, damage=True)


def _group_bounds(parquet: pq.ParquetFile) -> list[int]:
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    return list(itertools.accumulate((group.num_rows for group in groups), initial=0))


def _decoded(parquet: pq.ParquetFile, index: int) -> Iterator[pa.RecordBatch]:
    rows = min(rows_to_decode(parquet.metadata.row_group(index)), BATCH_ROWS)
    yield from (parquet.iter_batches(rows, [index], use_threads=False))


def _without_first(rows: int, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        if rows < len(batch):
            yield batch[rows:]
            break
        rows -= len(batch)
    yield from batches


def _joined(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Join batches that turned out small, since converting them one by one is slow."""
    held: list[pa.RecordBatch] = []

    def release() -> list[pa.RecordBatch]:
        joined = pa.Table.from_batches(held).combine_chunks().to_batches() if held else []
        held.clear()
        return list(joined)

    try:
        for batch in batches:
            is_small = batch.get_total_buffer_size() < _BUFFER_BYTES // BATCH_ROWS * len(batch)
            if not is_small or (len(held) + 1) * len(batch) > BATCH_ROWS:
                yield from release()
            if is_small:
                held.append(batch)
            else:
                yield batch
    except BROKEN:
        # So the rows that damage costs do not depend on where reading began.
        yield from release()
        raise
    yield from release()


def _splits(start: FileStart, parts: int) -> list[Split]:
    """Cut between row groups, and inside those that are larger than a part."""
    try:
        bounds = _group_bounds(_open(start.file))
    except BROKEN:
        return []
    rows, cuts = bounds[-1], set()
    for first, end in itertools.pairwise(bounds if rows else []):
        if end * parts // rows > first * parts // rows:
            cuts.add(end)
        if (fair := (end - first) * parts // rows) > 1:
            shares = _shares_before_cuts(min(max(2, math.ceil(fair / 4)), _MOST_PARTS_OF_A_GROUP))
            cuts.update(first + round(share * (end - first)) for share in shares)
    return [Split(0, row + 1) for row in sorted(cuts - {0, rows})]


def _shares_before_cuts(parts: int) -> list[float]:
    """Make the later parts of a group smaller, so that all take equally long."""
    reached = [1 - (1 - _COST_OF_PASSING) ** part for part in range(1, parts + 1)]
    return [share / reached[-1] for share in reached[:-1]]


PARQUET = InputFormat(
    kind="parquet",
    label="Parquet",
    suffixes=("parquet",),
    matches=lambda start: start.file.read(0, 4) == MAGIC,
    read=_read,
    fields=_fields,
    seeks=lambda _: True,
    splits=_splits,
)
