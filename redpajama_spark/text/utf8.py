"""Reading and writing one code point of valid UTF-8, inside kernels."""

import numpy as np

from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.jit import helper
from redpajama_spark.text.unicode import ascii_properties, properties


@helper
def byte_at(data: Bytes, at: int) -> int:
    """Return `data[at]` as a signed integer, without Numba's check for a negative index."""
    byte: int = data[np.uint64(at)] & 0xFF
    return byte


@helper
def read_char(data: Bytes, at: int) -> tuple[int, int]:
    """Return the code point that starts at byte `at`, and where the next one starts."""
    lead = byte_at(data, at)
    if lead < 0x80:
        return lead, at + 1
    second = byte_at(data, at + 1) & 0x3F
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | second, at + 2
    third = byte_at(data, at + 2) & 0x3F
    if lead < 0xF0:
        return (lead & 0x0F) << 12 | second << 6 | third, at + 3
    fourth = byte_at(data, at + 3) & 0x3F
    return (lead & 0x07) << 18 | second << 12 | third << 6 | fourth, at + 4


@helper
def read_classified(data: Bytes, at: int) -> tuple[int, int, int]:
    """Return the code point at byte `at`, its properties, and where the next one starts."""
    lead = byte_at(data, at)
    if lead < 0x80:
        return lead, ascii_properties(lead), at + 1
    char, after = read_char(data, at)
    return char, properties(char), after


@helper
def char_before(data: Bytes, end: int) -> tuple[int, int]:
    """Return the code point that ends just before byte `end`, and where it starts."""
    start = end - 1
    while byte_at(data, start) & 0xC0 == 0x80:
        start -= 1
    return read_char(data, start)[0], start


@helper
def write_char(data: Bytes, at: int, char: int) -> int:
    """Write a code point at byte `at`, and return where the next one goes."""
    if char < 0x80:
        data[at] = char
        return at + 1
    extra = 1 if char < 0x800 else 2 if char < 0x10000 else 3
    data[at] = (0xFF80 >> extra) & 0xFF | char >> 6 * extra
    for index in range(1, extra + 1):
        data[at + index] = 0x80 | char >> 6 * (extra - index) & 0x3F
    return at + extra + 1
