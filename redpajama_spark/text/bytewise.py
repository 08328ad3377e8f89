"""Eight bytes at a time: loading, hashing, comparing and matching spans of padded buffers.

Loads run up to sixteen bytes past a span, so a buffer must end in PADDING spare bytes.
Eight bytes make one little-endian int64.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from redpajama_spark.text.buffers import Bytes, scratch
from redpajama_spark.text.jit import helper

PADDING = 16
EACH_BYTE = 0x0101010101010101
_TOP_BITS = ~(0x7F * EACH_BYTE)
_PREFIX_MASKS = np.array([*((1 << 8 * length) - 1 for length in range(8)), -1])
_MULTIPLIER = 0x2D358DCCAA6C78A5


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    at = context.cast(builder, arguments[1], signature.args[1], types.int64)
    return builder.bitcast(builder.gep(array.data, [at]), ir.IntType(64).as_pointer())


def _load(typing_context: Any, data: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=1)

    return types.int64(data, at), generate


def _store(typing_context: Any, data: Any, at: Any, eight: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments), align=1)
        return context.get_dummy_value()

    return types.none(data, at, types.int64), generate


def _scramble(typing_context: Any, value: Any) -> Any:
    """Multiply into 128 bits and fold the halves together, as wyhash does."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide, narrow = ir.IntType(128), ir.IntType(64)
        product = builder.mul(builder.zext(arguments[0], wide), wide(_MULTIPLIER))
        high = builder.trunc(builder.lshr(product, wide(64)), narrow)
        return builder.xor(high, builder.trunc(product, narrow))

    return types.int64(types.int64), generate


def _trailing_zeros(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


trailing_zeros = intrinsic(_trailing_zeros)
load_eight = intrinsic(_load)
store_eight = intrinsic(_store)
scramble = intrinsic(_scramble)


def padded(data: Bytes) -> Bytes:
    """Return a copy of `data` that is safe to load from."""
    copy = scratch(len(data) + PADDING, np.uint8)
    copy[: len(data)] = data
    copy[len(data) :] = 0
    return copy


def packed(text: str) -> int:
    """Return what `load_prefix` gives for the first eight bytes of `text`."""
    return int.from_bytes(text.encode()[:8].ljust(8, b"\0"), "little", signed=True)


def phrase_table(phrases: Sequence[str]) -> Bytes:
    """Return lower-case phrases as the zero-terminated rows that `match_phrase` reads."""
    rows = [phrase.encode() for phrase in phrases]
    width = max(map(len, rows)) + 1
    return np.array([list(row.ljust(width, b"\0")) for row in rows], np.uint8)


@helper
def load_prefix(data: Bytes, at: int, length: int) -> int:
    """Return up to eight bytes from `at`, with zeros after the first `length`."""
    eight: int = load_eight(data, at) & _PREFIX_MASKS[np.uint8(min(length, 8))]
    return eight


@helper
def bytes_between(eight: int, first: int, last: int) -> int:
    """Return the top bit of each ASCII byte from `first` to `last`."""
    low_bits = np.uint64(eight & ~_TOP_BITS)
    from_first = low_bits + np.uint64((0x80 - first) * EACH_BYTE)
    past_last = low_bits + np.uint64((0x7F - last) * EACH_BYTE)
    return ~eight & _TOP_BITS & np.int64(from_first & ~past_last)  # type: ignore[return-value]


@helper
def lower_ascii(eight: int) -> int:
    """Lower-case the ASCII letters among eight bytes."""
    return eight | bytes_between(eight, 0x41, 0x5A) >> 2 & 0x20 * EACH_BYTE


@helper
def count_small_letters(data: Bytes, at: int, end: int) -> int:
    """Return how many of the next eight bytes, in a row, are from a to z.

    Skipping them in one step avoids a mispredicted branch at the end of most words.
    """
    others = ~bytes_between(load_eight(data, at), 0x61, 0x7A) & _TOP_BITS
    count: int = min(trailing_zeros(others) >> 3, end - at)
    return count


@helper
def equal_spans(data: Bytes, start: int, other: Bytes, other_start: int, length: int) -> bool:
    while length > 8:
        if load_eight(data, start) != load_eight(other, other_start):
            return False
        start, other_start, length = start + 8, other_start + 8, length - 8
    return load_prefix(data, start, length) == load_prefix(other, other_start, length)


@helper
def match_phrase(data: Bytes, start: int, end: int, phrases: Bytes) -> int:
    """Return the end of the first phrase that begins the span, in any ASCII case; else -1."""
    for row in range(len(phrases)):
        length = 0
        while start + length < end and phrases[row, length]:
            byte = data[start + length]
            if (byte | 0x20 if 0x41 <= byte <= 0x5A else byte | 0) != phrases[row, length]:
                break
            length += 1
        if phrases[row, length] == 0:
            return start + length
    return -1
