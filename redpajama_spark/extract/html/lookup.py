"""Short names as integers, and tables of them that kernels can search."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from redpajama_spark.text.buffers import Bytes, Int32s
from redpajama_spark.text.byte_masks import as_mask, equal, in_every_lane
from redpajama_spark.text.bytewise import trailing_zeros
from redpajama_spark.text.jit import helper, indexes
from redpajama_spark.text.scanning import is_digit
from redpajama_spark.text.utf8 import byte_at
from redpajama_spark.text.windows import WIDTH, load_window

Table = NDArray[np.int32]
Records = NDArray[Any]

_SPREAD = 0x9E3779B1  # Scatters keys that differ in few bits.
_FNV_PRIME = 16777619
_ROWS_AT_ONCE = 4


def int_record(fields: str, unsigned: str = "") -> np.dtype[Any]:
    """As an index, an `unsigned` field is spared Numba's check for counting from the end."""
    return np.dtype(
        [(name, np.uint32 if name in unsigned.split() else np.int32) for name in fields.split()]
    )


@helper
def find(data: Bytes, byte: int, start: int, end: int) -> int:
    """Return the first position of `byte` in data[start:end], or `end`."""
    while start < end:
        found = equal(load_window(data, start), byte)
        if found:
            position: int = start + trailing_zeros(found)
            return position if position < end else end
        start += WIDTH
    return end


@helper
def is_space(byte: int) -> bool:
    return byte <= 32


@helper
def skip_spaces(data: Bytes, at: int, end: int) -> int:
    while at < end and is_space(byte_at(data, at)):
        at += 1
    return at


@helper
def trim_spaces(data: Bytes, start: int, end: int) -> int:
    """Return where data[start:end] ends without its trailing spaces."""
    while end > start and is_space(byte_at(data, end - 1)):
        end -= 1
    return end


@helper
def read_integer(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """Return the number that the digits at `at` spell, held to nine digits, and their end."""
    number = 0
    while at < end and is_digit(data[at]):
        number = min(number * 10 + data[at] - 48, 999_999_999)
        at += 1
    return number, at


@helper
def extend_key(key: int, byte: int) -> int:
    """Add a byte or code point to a 31-bit FNV-1a hash, which starts from 0."""
    return ((key ^ byte) * _FNV_PRIME) & 0x7FFFFFFF


def key_of(name: str) -> int:
    """Return the key that kernels compute for `name`."""
    key = 0
    for char in name:
        key = ((key ^ ord(char)) * _FNV_PRIME) & 0x7FFFFFFF
    return key


def make_table(values: Mapping[int, int]) -> Table:
    """Return an open-addressing table of (key, value) rows, at most a third full."""
    size = 1 << (3 * len(values) + 1).bit_length()
    rows = [(0, 0)] * size
    for key, value in values.items():
        slot = (key * _SPREAD >> 20) & (size - 1)
        while rows[slot][0]:
            slot = (slot + 1) & (size - 1)
        rows[slot] = (key, value)
    return np.array(rows, np.int32)


@helper
def _first_slot(table: Table, key: int) -> int:
    return (key * _SPREAD >> 20) & (len(table) - 1) & 0x7FFFFFFF


@helper
def look_up(table: Table, key: int) -> int:
    """Return the value stored under `key`, or 0."""
    mask = len(table) - 1
    slot = _first_slot(table, key)
    while table[slot, 0] != 0 and table[slot, 0] != key:
        slot = (slot + 1) & mask
    return table[slot, 1]  # type: ignore[no-any-return]


def _rows_that_end_search(typing_context: Any, table: Any, slot: Any, key: Any) -> Any:
    """Of the four rows from `slot`, mark with bit 2i each row i that is empty or holds `key`."""
    lanes = 2 * _ROWS_AT_ONCE
    vector = ir.VectorType(ir.IntType(32), lanes)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        first = builder.gep(data, [builder.add(arguments[1], arguments[1])])
        rows = builder.load(builder.bitcast(first, vector.as_pointer()), align=4)
        key = in_every_lane(builder, builder.trunc(arguments[2], ir.IntType(32)), lanes)
        holds_key = builder.icmp_signed("==", rows, key)
        is_empty = builder.icmp_signed("==", rows, vector(None))
        return builder.and_(
            as_mask(builder, builder.or_(holds_key, is_empty)), ir.IntType(64)(0x55)
        )

    return types.int64(table, types.int64, types.int64), generate


_ending_rows = intrinsic(_rows_that_end_search)


@helper
def look_up_any(table: Table, key: int) -> int:
    """As `look_up`, but quicker where keys vary so much that no branch can be predicted."""
    slot = _first_slot(table, key)
    ending = _ending_rows(table, slot, key) if slot + _ROWS_AT_ONCE <= len(table) else 0
    if ending:
        return table[np.uint64(slot + (trailing_zeros(ending) >> 1)), 1]  # type: ignore[no-any-return]
    return look_up(table, key)


@helper
def look_up_all(table: Table, keys: Int32s, values: Int32s) -> None:
    """Fill `values` for as many keys, in a loop so short that cache misses overlap."""
    for index in indexes(0, len(values)):
        values[index] = look_up_any(table, keys[index])
