"""Parquet files, streamed a few rows at a time."""

from collections.abc import Iterator
from typing import IO, Any, cast

import pyarrow as pa
import pyarrow.parquet as pq

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.fetch.download import Download, DownloadFile
from redpajama_spark.inputs.fields import from_fields, most_values, text_field, too_large
from redpajama_spark.inputs.formats.base import FileStart, InputFormat
from redpajama_spark.inputs.formats.parquet_sizes import is_one_huge_row, rows_to_decode, size_of
from redpajama_spark.inputs.records import Content, Reject
from redpajama_spark.parquet import MAGIC, open_parquet

_BUFFER_BYTES = 4 << 20
_BATCH_ROWS = 64
_BROKEN = (pa.ArrowException, OSError, UnicodeDecodeError)
_VERIFYING = {"page_checksum_verification": True} if pa.cpp_version_info.major >= 15 else {}


def _open(file: Download) -> pq.ParquetFile:
    stream = cast(IO[bytes], DownloadFile(file))
    return open_parquet(stream, buffer_size=_BUFFER_BYTES, **_VERIFYING)


def _column_names(start: FileStart) -> list[str] | None:
    """Return the file's columns; None if its footer is damaged."""
    try:
        return list(_open(start.file).schema_arrow.names)
    except _BROKEN:
        return None


def _read(file: Download, limits: LimitSettings) -> Iterator[Content | Reject]:
    """Yield an item per row, with its number as position, and a reject per broken row group."""
    try:
        parquet = _open(file)
    except _BROKEN as error:
        yield Reject(1, None, "corrupt_parquet", f"the footer is unreadable: {error!a}", True)
        return
    end = 0
    for index in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(index)
        done, end = end, end + group.num_rows
        if is_one_huge_row(group, limits.max_record_bytes, most_values(limits)):
            yield too_large(end, "row", limits)
            continue
        rows = min(rows_to_decode(group), _BATCH_ROWS)
        problem = "fewer rows than the footer states"
        try:
            for batch in _joined(parquet.iter_batches(rows, [index], use_threads=False)):
                yield from _within_limits(batch, done + 1, limits)
                done += batch.num_rows
        except _BROKEN as error:
            problem = ascii(error)
        if done < end:
            detail = f"rows {done + 1} to {end}: {problem}"
            yield Reject(done + 1, None, "corrupt_parquet", detail, damage=True)


def _joined(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Join batches that turned out small, since converting them one by one is slow."""
    held: list[pa.RecordBatch] = []
    for batch in batches:
        is_small = batch.get_total_buffer_size() < _BUFFER_BYTES // _BATCH_ROWS * len(batch)
        if held and (not is_small or (len(held) + 1) * len(batch) > _BATCH_ROWS):
            yield from pa.Table.from_batches(held).combine_chunks().to_batches()
            held = []
        if is_small:
            held.append(batch)
        else:
            yield batch
    if held:
        yield from pa.Table.from_batches(held).combine_chunks().to_batches()


def _within_limits(
    batch: pa.RecordBatch, first: int, limits: LimitSettings
) -> Iterator[Content | Reject]:
    """Halve `batch` until each part is within the limits of one row, or is a row past them."""
    size, values = size_of(batch)
    if size <= limits.max_record_bytes and values <= most_values(limits):
        yield from _items(batch, first)
    elif half := len(batch) // 2:
        yield from _within_limits(batch[:half], first, limits)
        yield from _within_limits(batch[half:], first + half, limits)
    else:
        yield too_large(first, "row", limits)


def _items(batch: pa.RecordBatch, first: int) -> list[Content | Reject]:
    names = batch.schema.names
    text_name = text_field(names)
    columns = [
        _text_values(column) if name == text_name else _values(column)
        for name, column in zip(names, batch.columns, strict=True)
    ]
    items: list[Content | Reject] = []
    for number, row in enumerate(zip(*columns, strict=True), start=first):
        fields = dict(zip(names, row, strict=True))
        text = fields.get(text_name)
        if isinstance(text, bytes):
            try:
                fields[text_name] = text.decode()
            except UnicodeDecodeError:
                items.append(Reject(number, None, "invalid_unicode", f"row {number}: not UTF-8"))
                continue
        items.append(from_fields(number, fields, "row"))
    return items


def _text_values(column: pa.Array) -> list[Any]:
    """Return texts as bytes: Parquet does not check that its strings are UTF-8."""
    return _values(column.cast(pa.binary()) if pa.types.is_string(column.type) else column)


def _values(column: pa.Array) -> list[Any]:
    if pa.types.is_timestamp(column.type):
        # Python has no nanoseconds, and executors may have no time zone database.
        column = column.cast(pa.timestamp("us", column.type.tz and "+00:00"), safe=False)
    try:
        return list(column.to_pylist())
    except (ValueError, OverflowError):
        return [_value_or_none(value) for value in column]


def _value_or_none(value: pa.Scalar) -> Any:
    try:
        return value.as_py()
    except (ValueError, OverflowError):
        return None


PARQUET = InputFormat(
    kind="parquet",
    label="Parquet",
    suffixes=("parquet",),
    matches=lambda start: start.file.read(0, 4) == MAGIC,
    read=_read,
    fields=_column_names,
)
