"""Operations that Numba lacks, as LLVM IR that suits any CPU. Places are offsets in bytes."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from redpajama_spark.text.byte_masks import in_every_lane

_BYTE, _INT32, _FLOAT = ir.IntType(8), ir.IntType(32), ir.FloatType()


def _address(context: Any, builder: Any, array_type: Any, spot: Any, kind: Any) -> Any:
    array, at = spot
    start = context.make_array(array_type)(context, builder, array).data
    place = builder.gep(builder.bitcast(start, _BYTE.as_pointer()), [at])
    return builder.bitcast(place, kind.as_pointer())


def _prefetch(typing_context: Any, array: Any, at: Any) -> Any:
    """Start to bring a byte into the cache. This never faults, wherever it points."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _address(context, builder, array, arguments, _BYTE)
        kind = ir.FunctionType(ir.VoidType(), [place.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [place, _INT32(0), _INT32(3), _INT32(1)])
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


def _load_float(typing_context: Any, data: Any, at: Any) -> Any:
    """A file puts its weights at any address, and Numba's own loads assume an aligned one."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, data, arguments, _FLOAT), align=1)

    return types.float32(data, types.int64), generate


def _adder(lanes: int) -> Any:
    def add(
        typing_context: Any, total: Any, to: Any, data: Any, at: Any, rows: Any, scales: Any
    ) -> Any:
        """Add to the floats at `to` those at `at` in each row, times its scale, in that order."""

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = ir.VectorType(_FLOAT, lanes)
            target = _address(context, builder, total, arguments[:2], vector)
            result = builder.load(target, align=1)
            for index in range(len(rows)):
                row, scale = (builder.extract_value(each, index) for each in arguments[4:])
                place = builder.add(row, arguments[3])
                source = _address(context, builder, data, (arguments[2], place), vector)
                term = builder.fmul(
                    builder.load(source, align=1), in_every_lane(builder, scale, lanes)
                )
                result = builder.fadd(result, term)
            builder.store(result, target, align=1)
            return context.get_dummy_value()

        places, factors = (types.UniTuple(kind, len(rows)) for kind in (types.int64, types.float32))
        return types.none(total, types.int64, data, types.int64, places, factors), generate

    return intrinsic(add)


prefetch = intrinsic(_prefetch)
load_float = intrinsic(_load_float)
add_one, add_two, add_eight = _adder(1), _adder(2), _adder(8)
