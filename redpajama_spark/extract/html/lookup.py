"""Short names as integers, and tables of them that kernels can search."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.jit import helper
from redpajama_spark.text.scanning import is_digit

Table = NDArray[np.int32]
Records = NDArray[Any]

_SPREAD = 0x9E3779B1  # Scatters keys that differ in few bits.
_memchr = types.ExternalFunction("memchr", types.intp(types.intp, types.intc, types.intp))


def int_record(fields: str) -> np.dtype[Any]:
    return np.dtype([(name, np.int32) for name in fields.split()])


@helper
def find(data: Bytes, byte: int, start: int, end: int) -> int:
    """Return the first position of `byte` in data[start:end], or `end`."""
    if start >= end:
        return end
    base = np.intp(data.ctypes.data)
    address = _memchr(base + start, np.intc(byte), end - start)
    return address - base if address else end


@helper
def is_space(byte: int) -> bool:
    return byte <= 32


@helper
def skip_spaces(data: Bytes, at: int, end: int) -> int:
    while at < end and is_space(data[at]):
        at += 1
    return at


@helper
def trim_spaces(data: Bytes, start: int, end: int) -> int:
    """Return where data[start:end] ends without its trailing spaces."""
    while end > start and is_space(data[end - 1]):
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
    return ((key ^ byte) * 16777619) & 0x7FFFFFFF


def key_of(name: str) -> int:
    """Return the key that kernels compute for `name`."""
    key = 0
    for char in name:
        key = ((key ^ ord(char)) * 16777619) & 0x7FFFFFFF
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
def look_up(table: Table, key: int) -> int:
    """Return the value stored under `key`, or 0."""
    mask = len(table) - 1
    slot = (key * _SPREAD >> 20) & mask
    while table[slot, 0] != 0 and table[slot, 0] != key:
        slot = (slot + 1) & mask
    return table[slot, 1]  # type: ignore[no-any-return]
