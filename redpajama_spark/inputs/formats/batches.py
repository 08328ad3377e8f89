"""The rows of Arrow record batches as pages, for Parquet and Arrow files."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from redpajama_spark.inputs.field_names import FieldNames, field_named, field_paths
from redpajama_spark.inputs.fields import from_fields, most_values, too_large
from redpajama_spark.inputs.formats.base import ReadOptions
from redpajama_spark.inputs.formats.parquet_sizes import size_of
from redpajama_spark.inputs.records import Content, Reject

BATCH_ROWS = 64
BROKEN = (pa.ArrowException, OSError, UnicodeDecodeError)


def items_of(batch: pa.RecordBatch, first: int, options: ReadOptions) -> Iterator[Content | Reject]:
    """Halve `batch` until each part is within the limits of one row, or is a row past them."""
    if _is_within_limits(batch, options):
        for number, row in enumerate(_rows(batch, options.names), start=first):
            yield from_fields(number, row, "row", options.names)
    elif half := len(batch) // 2:
        yield from items_of(batch[:half], first, options)
        yield from items_of(batch[half:], first + half, options)
    else:
        yield too_large(first, "row", options.limits)


def fields_of(
    schema: pa.Schema, batches: Iterator[pa.RecordBatch], options: ReadOptions
) -> list[str] | None:
    """Return the columns. Rows are read only to look for a name inside a string or a map."""
    paths = field_paths([_example(schema)])
    if not any(
        "." in name and not field_named(name, paths) for name in filter(None, options.names)
    ):
        return paths
    batch = next(batches, None)
    if batch is None or not _is_within_limits(batch, options):
        return None
    return list(dict.fromkeys([*paths, *field_paths(_rows(batch, options.names))]))


def _example(fields: pa.Schema | pa.StructType) -> dict[str, Any]:
    return {f.name: _example(f.type) if pa.types.is_struct(f.type) else None for f in fields}


def _is_within_limits(batch: pa.RecordBatch, options: ReadOptions) -> bool:
    size, values = size_of(batch)
    return size <= options.limits.max_record_bytes and values <= most_values(options.limits)


def _rows(batch: pa.RecordBatch, names: FieldNames) -> Iterator[dict[str, Any]]:
    fields = batch.schema.names
    # Parquet does not check that its strings are UTF-8, so `from_fields` is given the bytes.
    text = (
        None
        if names.html
        else next(filter(None, (field_named(n, fields) for n in names.body)), None)
    )
    columns = [
        _values(column.cast(pa.binary()) if name == text and column.type == pa.string() else column)
        for name, column in zip(fields, batch.columns, strict=True)
    ]
    return (dict(zip(fields, row, strict=True)) for row in zip(*columns, strict=True))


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
