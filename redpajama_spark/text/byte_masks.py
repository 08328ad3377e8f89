"""Test a block of bytes at once, and get a mask with a bit for each byte, the first one lowest.

Blocks are vectors of LLVM, which turns them into whatever instructions the CPU has. All
arrays must be contiguous.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.bytewise import load_eight
from redpajama_spark.text.jit import helper

# A pass over a text takes this many bytes a step, so that masks and their sums are never negative.
STEP = 62
WHOLE_STEP = (1 << STEP) - 1
# A short block is enough for nearly every word.
SHORT = 32
Block = Any
_FIRST_BYTES = np.tril(np.full((16, 16), 0xFF, np.uint8), -1).view(np.int64)
_BYTE, _INT64 = ir.IntType(8), ir.IntType(64)


class _BlockType(types.Type):  # type: ignore[misc]
    def __init__(self, size: int) -> None:
        self.size = size
        super().__init__(f"Block({size})")


@register_model(_BlockType)
class _BlockModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _BlockType) -> None:
        super().__init__(manager, kind, ir.VectorType(_BYTE, kind.size))


def block_loader(size: int) -> Any:
    """Return a function that loads `size` bytes from a place that is not negative.

    Bytes past the end of the array read as 0, so it needs no padding.
    """

    def load(typing_context: Any, data: Any, at: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            array, at = context.make_array(data)(context, builder, arguments[0]), arguments[1]
            vector = ir.VectorType(_BYTE, size)
            first, left = builder.gep(array.data, [at]), builder.sub(array.nitems, at)
            tail = builder.bitcast(cgutils.alloca_once(builder, _BYTE, size), vector.as_pointer())
            whole, inside = builder.bitcast(first, tail.type), builder.block
            with builder.if_then(builder.icmp_signed("<", left, _INT64(size)), likely=False):
                builder.store(vector(None), tail, align=1)
                count = builder.select(builder.icmp_signed("<", left, _INT64(0)), _INT64(0), left)
                cgutils.raw_memcpy(builder, tail, first, count, 1)
                at_end = builder.block
            source = builder.phi(tail.type)
            source.add_incoming(whole, inside)
            source.add_incoming(tail, at_end)
            return builder.load(source, align=1)

        return _BlockType(size)(data, types.int64), generate

    return intrinsic(load)


def _load_short(typing_context: Any, data: Any, at: Any) -> Any:
    """Return SHORT bytes, which the array must have."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(data)(context, builder, arguments[0])
        first, vector = builder.gep(array.data, [arguments[1]]), ir.VectorType(_BYTE, SHORT)
        return builder.load(builder.bitcast(first, vector.as_pointer()), align=1)

    return _BlockType(SHORT)(data, types.int64), generate


def _store_block(typing_context: Any, data: Any, at: Any, block: Any) -> Any:
    """The array must have room for the whole block."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, (_, at, block) = context.make_array(data)(context, builder, arguments[0]), arguments
        place = builder.bitcast(builder.gep(array.data, [at]), block.type.as_pointer())
        builder.store(block, place, align=1)
        return context.get_dummy_value()

    return types.none(data, types.int64, block), generate


def in_every_lane(builder: Any, value: Any, lanes: int) -> Any:
    """Generate a vector that repeats `value`."""
    empty = ir.VectorType(value.type, lanes)(ir.Undefined)
    first = builder.insert_element(empty, value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, lanes)(None))


def _spread(builder: Any, byte: Any, block: Any) -> Any:
    return in_every_lane(builder, builder.trunc(byte, _BYTE), block.type.count)


def _in_range(builder: Any, block: Any, first: Any, last: Any) -> Any:
    above = builder.sub(block, _spread(builder, first, block))
    return builder.icmp_unsigned("<=", above, _spread(builder, builder.sub(last, first), block))


def as_mask(builder: Any, flags: Any) -> Any:
    """Generate an integer with a bit for each lane of a comparison."""
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), _INT64)


def _between(typing_context: Any, block: Any, first: Any, last: Any) -> Any:
    """Return the mask of the bytes from `first` to `last`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return as_mask(builder, _in_range(builder, *arguments))

    return types.int64(block, types.int64, types.int64), generate


def _equal(typing_context: Any, block: Any, byte: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block, byte = arguments
        return as_mask(builder, builder.icmp_unsigned("==", block, _spread(builder, byte, block)))

    return types.int64(block, types.int64), generate


def _having(typing_context: Any, block: Any, bits: Any) -> Any:
    """Return the mask of the bytes that have any of `bits`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block, bits = arguments
        shared = builder.and_(block, _spread(builder, bits, block))
        return as_mask(builder, builder.icmp_unsigned("!=", shared, block.type(None)))

    return types.int64(block, types.int64), generate


def _lowered(typing_context: Any, block: Any) -> Any:
    """Lower-case the ASCII letters."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (block,) = arguments
        small = builder.or_(block, _spread(builder, _INT64(0x20), block))
        return builder.select(_in_range(builder, block, _INT64(0x41), _INT64(0x5A)), small, block)

    return block(block), generate


def _ones_between(typing_context: Any, eight: Any, first: Any, last: Any) -> Any:
    """Of the eight bytes of an int64, make those from `first` to `last` 0xFF, and the rest 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = builder.bitcast(arguments[0], ir.VectorType(_BYTE, 8))
        flags = _in_range(builder, block, *arguments[1:])
        return builder.bitcast(builder.sext(flags, block.type), _INT64)

    return types.int64(types.int64, types.int64, types.int64), generate


def _count_bits(typing_context: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


load_block = block_loader(64)
load_short = intrinsic(_load_short)
store_block = intrinsic(_store_block)
between = intrinsic(_between)
equal = intrinsic(_equal)
having = intrinsic(_having)
lowered = intrinsic(_lowered)
ones_between = intrinsic(_ones_between)
count_bits = intrinsic(_count_bits)


@helper
def load_fifteen(data: Bytes, at: int, length: int) -> tuple[int, int]:
    """Return up to fifteen bytes of a padded array as two int64, with zeros after them."""
    low, high = _FIRST_BYTES[np.uint64(length), 0], _FIRST_BYTES[np.uint64(length), 1]
    return load_eight(data, at) & low, load_eight(data, at + 8) & high


@helper
def first_bits(count: int) -> int:
    """Return the mask of the first `count` bytes, or of a whole step if that is fewer."""
    return (1 << min(count, STEP)) - 1


@helper
def before_first(mask: int) -> int:
    """Return the mask of the bytes that come before the first one of `mask`."""
    return ~mask & mask - 1


@helper
def char_starts(block: Block) -> int:
    """Return the mask of the bytes that begin a character of UTF-8."""
    starts: int = ~between(block, 0x80, 0xBF)
    return starts


@helper
def run_edges(mask: int, previous: int) -> tuple[int, int]:
    """Return the first byte of each run in a step's mask, and the byte after each.

    `previous` is the mask of the step before. A run that reaches the end ends in the next step.
    """
    follows = (mask << 1 | previous >> STEP - 1) & WHOLE_STEP
    return mask & ~follows, follows & ~mask


@helper
def runs_with(mask: int, wanted: int, carry: int) -> tuple[int, int]:
    """Return the byte after each run of `mask` that holds a `wanted` byte, and the next carry.

    Adding a bit to a run of ones carries it to the end of the run.
    """
    total = mask + (mask & wanted) + carry
    return total & ~mask & WHOLE_STEP, total >> STEP
