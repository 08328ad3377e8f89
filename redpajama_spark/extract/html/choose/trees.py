"""Evaluate boosted trees on many rows at once.

Instead of walking a tree for each row, every test is applied to a run of rows, and selects between
the values of its two subtrees. With 16-bit features and leaves, that vectorises well.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from redpajama_spark.extract.html.choose.features import Matrix
from redpajama_spark.extract.html.lookup import Records
from redpajama_spark.text.buffers import Int32s
from redpajama_spark.text.jit import indexes, kernel

Shorts = NDArray[np.int16]

# A complete binary tree. Test n has the children 2n and 2n + 1; test 0 is unused.
DEPTH = 5
LEAVES = 1 << DEPTH
TREE = np.dtype(
    [
        ("column", np.uint8, (LEAVES,)),
        ("threshold", np.int16, (LEAVES,)),
        ("leaf", np.int16, (LEAVES,)),
    ]
)
# A leaf holds log odds times this.
LEAF_SCALE = 4096
_RUN = 64


def shortened(rows: Matrix) -> Shorts:
    """Return the features as trees see them: the top half of each float, as an ordered integer."""
    bits = rows.view(np.int32)
    return ((bits >> 16) ^ (bits >> 31 & 0x7FFF)).astype(np.int16)


def predict(trees: Records, rows: Matrix, chosen: NDArray[np.intp]) -> Matrix:
    """Return the probability that the trees give each chosen row."""
    probs = np.zeros(len(chosen), np.float32)
    _predict(trees, rows.view(np.int32), chosen, probs)
    return probs


@kernel
def _predict(trees: Records, rows: Int32s, chosen: NDArray[np.intp], probs: Matrix) -> None:
    # Allocated here, so that the compiler knows that no other array aliases them.
    columns = np.zeros((rows.shape[1], _RUN), np.int16)
    short_row = np.empty(rows.shape[1], np.int16)
    sums = np.empty(_RUN, np.int32)
    for start in range(0, len(chosen), _RUN):
        count = min(_RUN, len(chosen) - start)
        for index in indexes(0, count):
            row = rows[chosen[start + index]]
            for column in indexes(0, len(row)):
                short_row[column] = (row[column] >> 16) ^ (row[column] >> 31 & 0x7FFF)
            for column in indexes(0, len(row)):
                columns[column, index] = short_row[column]
        sums[:] = 0
        for number in range(len(trees)):
            tree = trees[number]
            _add_tree(tree["column"], tree["threshold"], tree["leaf"], columns, sums)
        for index in range(count):
            # Shaped like the logistic function, without exp(), whose last digit varies by platform.
            odds = 1 + abs(sums[index]) / (16 * LEAF_SCALE)
            for _ in range(4):
                odds *= odds
            probs[start + index] = (odds if sums[index] > 0 else 1) / (odds + 1)


def _tree_adder(
    typing_context: Any, tested: Any, thresholds: Any, leaves: Any, columns: Any, sums: Any
) -> Any:
    """Add one tree's values to `sums`. As a loop, this compiles to branches, and is far slower."""
    shorts, ints = ir.VectorType(ir.IntType(16), _RUN), ir.VectorType(ir.IntType(32), _RUN)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tested, thresholds, leaves, columns, sums = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args, arguments, strict=True)
        )

        def item(array: Any, index: int) -> Any:
            return builder.load(builder.gep(array, [ir.IntType(32)(index)]), align=1)

        def in_every_lane(value: Any) -> Any:
            first = builder.insert_element(shorts(ir.Undefined), value, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ints(None))

        def value_at(place: int) -> Any:
            if place >= LEAVES:
                return in_every_lane(item(leaves, place - LEAVES))
            left, right = value_at(2 * place), value_at(2 * place + 1)
            column = builder.zext(item(tested, place), ir.IntType(32))
            run = builder.load(
                builder.gep(builder.bitcast(columns, shorts.as_pointer()), [column]), align=2
            )
            is_above = builder.icmp_signed(">", run, in_every_lane(item(thresholds, place)))
            return builder.select(is_above, right, left)

        total = builder.bitcast(sums, ints.as_pointer())
        added = builder.add(builder.load(total, align=4), builder.sext(value_at(1), ints))
        builder.store(added, total, align=4)
        return context.get_dummy_value()

    return types.none(tested, thresholds, leaves, columns, sums), generate


_add_tree = intrinsic(_tree_adder)
