"""Arithmetic on rows of WIDTH float32 values, written as vectors for the compiler.

Numba does not vectorise such short loops well. Each lane is rounded after every multiplication
and addition, in the order written, so the results do not depend on the CPU's vector size.
All arrays must be contiguous.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from redpajama_spark.text.buffers import scratch
from redpajama_spark.text.byte_masks import in_every_lane

WIDTH = 32
HALF = WIDTH // 2
# Rows are multiplied this many at a time, which keeps the CPU's adders busy. The sums of more
# rows would not fit in the sixteen registers of AVX2.
GROUP = 2
# States stay above this, so that no memory fades into subnormal numbers, which are slow.
FLOOR = np.float32(2**-10)


def zeros(rows: int, columns: int) -> NDArray[np.float32]:
    """Return a matrix that starts a cache line, and has room for whole groups of rows."""
    values = scratch((rows + GROUP) * columns, np.float32)
    values[:] = 0
    return values.reshape(-1, columns)


def aligned(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return a copy that starts a cache line, so that no load of a vector spans two."""
    copy = scratch(values.size, np.float32).reshape(values.shape)
    copy[...] = values
    return copy


def _arrays(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    return [
        context.make_array(kind)(context, builder, argument)
        for kind, argument in zip(signature.args, arguments, strict=True)
    ]


def _lanes(builder: Any, array: Any, size: int, index: Any) -> Any:
    """Point to the `index`th run of `size` values."""
    vector = ir.VectorType(ir.FloatType(), size)
    index = cgutils.intp_t(index) if isinstance(index, int) else index
    return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [index])


def _product(activate: Any) -> Any:
    def add(typing_context: Any, out: Any, start: Any, values: Any, weights: Any) -> Any:
        return types.none(out, start, values, weights), _product_code(start, values, activate)

    return intrinsic(add)


def _product_code(start: Any, values: Any, activate: Any) -> Any:
    rows = range(GROUP if values.ndim == 2 else 1)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out, first, values, weights = _arrays(context, builder, signature, arguments)
        size = builder.extract_value(weights.shape, 0)
        places = [_lanes(builder, first, WIDTH, row * (start.ndim - 1)) for row in rows]
        totals = [cgutils.alloca_once_value(builder, builder.load(at, align=4)) for at in places]
        with cgutils.for_range(builder, size) as loop:
            factors = builder.load(_lanes(builder, weights, WIDTH, loop.index), align=4)
            for row, total in enumerate(totals):
                at = builder.add(builder.mul(size, size.type(row)), loop.index)
                value = in_every_lane(builder, builder.load(builder.gep(values.data, [at])), WIDTH)
                builder.store(
                    builder.fadd(builder.load(total), builder.fmul(value, factors)), total
                )
        for row, total in enumerate(totals):
            result = activate(builder, builder.load(total))
            builder.store(result, _lanes(builder, out, WIDTH, row), align=4)
        return context.get_dummy_value()

    return generate


def _unchanged(builder: Any, sums: Any) -> Any:
    return sums


def _rectified(builder: Any, sums: Any) -> Any:
    floor = sums.type([float(FLOOR)] * WIDTH)
    return builder.select(builder.fcmp_ordered(">", sums, floor), sums, floor)


def _squashed(builder: Any, sums: Any) -> Any:
    """Map to between 0 and 1: 0.5 + 0.5 * sums / (1 + abs(sums))."""
    middle, one = sums.type([0.5] * WIDTH), sums.type([1.0] * WIDTH)
    bits = builder.bitcast(sums, ir.VectorType(cgutils.int32_t, WIDTH))
    size = builder.bitcast(builder.and_(bits, bits.type([0x7FFFFFFF] * WIDTH)), sums.type)
    return builder.fadd(middle, builder.fdiv(builder.fmul(middle, sums), builder.fadd(one, size)))


def _blend_half(typing_context: Any, out: Any, old: Any, new: Any, shares: Any) -> Any:
    """Set the first HALF values of `out` to `old + shares * (new - old)`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        arrays = _arrays(context, builder, signature, arguments)
        out, *given = (_lanes(builder, array, HALF, 0) for array in arrays)
        old, new, shares = (builder.load(place, align=4) for place in given)
        builder.store(builder.fadd(old, builder.fmul(shares, builder.fsub(new, old))), out, align=4)
        return context.get_dummy_value()

    return types.none(out, old, new, shares), generate


# Each sets `out` to a function of `start + values @ weights`: for one row, or for the first GROUP
# rows of a matrix.
add_product = _product(_unchanged)
rectify_product = _product(_rectified)
squash_product = _product(_squashed)
blend_half = intrinsic(_blend_half)
