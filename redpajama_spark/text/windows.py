"""Thirty-two bytes at a time: load a window of a buffer, and test all its bytes at once.

A test gives a mask, whose bit i is for byte i. The buffer needs no padding. The code is LLVM's
portable vectors, which become SSE2, AVX2 or NEON.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from redpajama_spark.text.bytewise import trailing_zeros
from redpajama_spark.text.jit import helper

WIDTH = 32
FULL_MASK = (1 << WIDTH) - 1
_BYTE, _INT = ir.IntType(8), ir.IntType(64)
_VECTOR = ir.VectorType(_BYTE, WIDTH)


class WindowType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("window")


@register_model(WindowType)
class _WindowModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_WINDOW = WindowType()


def in_every_lane(builder: Any, value: Any, lanes: int) -> Any:
    """Generate a vector that repeats `value`."""
    index = ir.IntType(32)
    empty = ir.VectorType(value.type, lanes)(ir.Undefined)
    first = builder.insert_element(empty, value, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, lanes)(None))


def as_mask(builder: Any, truths: Any) -> Any:
    """Generate an integer with a bit for each lane of a comparison."""
    return builder.zext(builder.bitcast(truths, ir.IntType(truths.type.count)), _INT)


def _repeated(builder: Any, byte: Any) -> Any:
    return in_every_lane(builder, builder.trunc(byte, _BYTE), WIDTH)


def _load(typing_context: Any, data: Any, at: Any) -> Any:
    """Return the window at `at`, which is not negative. Bytes past the end read as zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        source = builder.gep(array.data, [arguments[1]])
        left = builder.sub(array.nitems, arguments[1])
        spare = builder.bitcast(cgutils.alloca_once(builder, _BYTE, WIDTH), _VECTOR.as_pointer())
        whole, inside = builder.bitcast(source, _VECTOR.as_pointer()), builder.block
        with builder.if_then(builder.icmp_signed("<", left, _INT(WIDTH)), likely=False):
            builder.store(_VECTOR(None), spare, align=1)
            count = builder.select(builder.icmp_signed("<", left, _INT(0)), _INT(0), left)
            cgutils.raw_memcpy(builder, spare, source, count, 1)
            at_end = builder.block
        pointer = builder.phi(whole.type)
        pointer.add_incoming(whole, inside)
        pointer.add_incoming(spare, at_end)
        return builder.load(pointer, align=1)

    return _WINDOW(data, types.int64), generate


def _store(typing_context: Any, data: Any, at: Any, window: Any) -> Any:
    """Write a whole window, for which `data` must have room."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        target = builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())
        builder.store(arguments[2], target, align=1)
        return context.get_dummy_value()

    return types.none(data, types.int64, _WINDOW), generate


def _equal_to(typing_context: Any, window: Any, byte: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wanted = _repeated(builder, arguments[1])
        return as_mask(builder, builder.icmp_unsigned("==", arguments[0], wanted))

    return types.int64(_WINDOW, types.int64), generate


def _within(typing_context: Any, window: Any, first: Any, last: Any) -> Any:
    """Return the mask of the bytes from `first` to `last`, both included."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        window, first, last = arguments
        offsets = builder.sub(window, _repeated(builder, first))
        span = _repeated(builder, builder.sub(last, first))
        return as_mask(builder, builder.icmp_unsigned("<=", offsets, span))

    return types.int64(_WINDOW, types.int64, types.int64), generate


def _count_ones(typing_context: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


load_window = intrinsic(_load)
store_window = intrinsic(_store)
equal_to = intrinsic(_equal_to)
within = intrinsic(_within)
count_ones = intrinsic(_count_ones)


@helper
def first_bytes(count: int) -> int:
    """Return the mask of a window's first `count` bytes. `count` is not negative."""
    return (1 << (count if count < WIDTH else WIDTH)) - 1


@helper
def run_length(mask: int) -> int:
    """Return how many of a window's first bytes, in a row, are in the mask."""
    length: int = trailing_zeros(~(mask & FULL_MASK))
    return length
