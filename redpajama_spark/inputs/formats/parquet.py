"""Parquet files, streamed a few rows at a time."""

from collections.abc import Iterator
from typing import IO, Any, cast

import pyarrow as pa
import pyarrow.parquet as pq

from redpajama_spark.config.crawl import LimitSettings
from redpajama_spark.fetch.download import Download, DownloadFile
from redpajama_spark.inputs.fields import from_fields, text_field
from redpajama_spark.inputs.formats.base import FileStart, InputFormat
from redpajama_spark.inputs.records import Content, Reject
from redpajama_spark.parquet import MAGIC, open_parquet

_BUFFER_BYTES = 4 << 20
# The footer understates dictionary-encoded text, so a batch is never long.
_MOST_BATCH_ROWS = 64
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
        fitting = _BUFFER_BYTES * group.num_rows // max(group.total_byte_size, 1)
        rows = max(1, min(fitting, _MOST_BATCH_ROWS))
        problem = "fewer rows than the footer states"
        try:
            for batch in parquet.iter_batches(rows, [index], use_threads=False):
                yield from _items(batch, done + 1, limits)
                done += batch.num_rows
        except _BROKEN as error:
            problem = ascii(error)
        if done < end:
            detail = f"rows {done + 1} to {end}: {problem}"
            yield Reject(done + 1, None, "corrupt_parquet", detail, damage=True)


def _items(batch: pa.RecordBatch, first: int, limits: LimitSettings) -> list[Content | Reject]:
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
            if len(text) > limits.max_record_bytes:
                detail = f"over {limits.max_record_bytes:,} bytes (limits.max_record_bytes)"
                items.append(Reject(number, None, "record_too_large", f"row {number}: {detail}"))
                continue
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
