"""How large Parquet rows are once decoded. A file of a few kilobytes can hold gigabytes."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

_DECODED_BYTES = 64 << 20
_BYTES_PER_VALUE = 8
# Covers a column's page headers, which may hold statistics.
_HEADER_BYTES = 64 << 10


def rows_to_decode(group: pq.RowGroupMetaData) -> int:
    """Return how many rows fit in memory at once, even if each is as large as the whole group.

    Each can be: a dictionary stores a value once, however many rows hold it.
    """
    repeated = (chunk for chunk in _chunks(group) if chunk.num_values > group.num_rows)
    in_lists = sum(chunk.num_values for chunk in repeated)
    stored = sum(chunk.total_uncompressed_size for chunk in _chunks(group))
    return max(1, int(_DECODED_BYTES // max(stored + _BYTES_PER_VALUE * in_lists, 1)))


def is_one_huge_row(group: pq.RowGroupMetaData, most_bytes: int, most_values: int) -> bool:
    """Whether the footer alone shows that a group is a single row, and over a limit."""
    return group.num_rows == 1 and (
        sum(chunk.num_values for chunk in _chunks(group)) > most_values
        # Some writers copy a value into its page's header twice, as the minimum and the maximum.
        or sum(chunk.total_uncompressed_size - _HEADER_BYTES for chunk in _chunks(group))
        > 3 * most_bytes
    )


def size_of(rows: pa.RecordBatch) -> tuple[int, int]:
    """Return the bytes and the number of values in `rows`, without making Python objects."""
    parts = [part for column in rows.columns for part in _parts(column, "")]
    names = sum(len(name) * len(values) for name, values in parts)
    return rows.nbytes + names, sum(len(values) for _, values in parts)


def _chunks(group: pq.RowGroupMetaData) -> Iterator[pq.ColumnChunkMetaData]:
    return map(group.column, range(group.num_columns))


def _parts(values: pa.Array, name: str) -> Iterator[tuple[str, pa.Array]]:
    """Yield `values` and all that is nested in them, with the key that JSON repeats for each."""
    yield name, values
    if pa.types.is_struct(values.type):
        for index, field in enumerate(values.type):
            yield from _parts(values.field(index), field.name)
    elif pa.types.is_nested(values.type):
        first, last = values.offsets[0].as_py(), values.offsets[-1].as_py()
        yield from _parts(values.values[first:last], "")
