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
from redpajama_spark.text.byte_masks import in_every_lane
from redpajama_spark.text.jit import jitable, kernel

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
_TILE_ROWS, _TILE_COLUMNS = 8, 16


def shortened(rows: Matrix) -> Shorts:
    """Return the features as trees see them: the top half of each float, as an ordered integer."""
    bits = rows.view(np.int32)
    return ((bits >> 16) ^ (bits >> 31 & 0x7FFF)).astype(np.int16)


@jitable
def predict(trees: Records, rows: Matrix) -> Matrix:
    """Return the probability that the trees give each row."""
    probs = np.zeros(len(rows), np.float32)
    revise(trees, rows, probs, 0.0)
    return probs


@kernel
def revise(trees: Records, rows: Matrix, probs: Matrix, least: float) -> None:
    """Replace each probability of at least `least` with the one that the trees give its row."""
    chosen, total = np.empty(len(probs) + _TILE_ROWS, np.int32), 0
    for index in range(len(probs)):
        chosen[total] = index
        total += probs[index] >= np.float32(least)
    for index in range(_TILE_ROWS):
        chosen[total + index] = 0  # The last tile is filled up with any row.
    # Allocated here, so that the compiler knows that no other array aliases them.
    columns = np.zeros((rows.shape[1], _RUN), np.int16)
    sums = np.empty(_RUN, np.int32)
    for start in range(0, total, _RUN):
        count = min(_RUN, total - start)
        for lane in range(0, count, _TILE_ROWS):
            for column in range(0, rows.shape[1], _TILE_COLUMNS):
                # The last tile overlaps the one before it.
                first = min(column, rows.shape[1] - _TILE_COLUMNS)
                _transpose_tile(rows, chosen[start + lane :], first, columns, lane)
        sums[:] = 0
        for number in range(len(trees)):
            tree = trees[number]
            _add_tree(tree["column"], tree["threshold"], tree["leaf"], columns, sums)
        for index in range(count):
            # Shaped like the logistic function, without exp(), whose last digit varies by platform.
            odds = 1 + abs(sums[index]) / (16 * LEAF_SCALE)
            for _ in range(4):
                odds *= odds
            probs[chosen[start + index]] = (odds if sums[index] > 0 else 1) / (odds + 1)


def _tile_transposer(
    typing_context: Any, rows: Any, chosen: Any, first: Any, columns: Any, lane: Any
) -> Any:
    """Shorten 16 columns of the first 8 chosen rows, and write them to `columns[first:, lane:]`."""
    short, integer, long = ir.IntType(16), ir.IntType(32), ir.IntType(64)
    ints, shorts = ir.VectorType(integer, _TILE_COLUMNS), ir.VectorType(short, _TILE_COLUMNS)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows, chosen, columns = (
            context.make_array(signature.args[at])(context, builder, arguments[at])
            for at in (0, 1, 3)
        )
        first, lane, width = arguments[2], arguments[4], builder.extract_value(rows.shape, 1)

        def short_row(index: int) -> Any:
            row = builder.sext(builder.load(builder.gep(chosen.data, [long(index)])), long)
            source = builder.gep(rows.data, [builder.add(builder.mul(row, width), first)])
            bits = builder.load(builder.bitcast(source, ints.as_pointer()), align=4)
            top = builder.trunc(builder.ashr(bits, ints([16] * _TILE_COLUMNS)), shorts)
            sign = builder.ashr(top, shorts([15] * _TILE_COLUMNS))
            return builder.xor(top, builder.and_(sign, shorts([0x7FFF] * _TILE_COLUMNS)))

        def shuffled(one: Any, other: Any, lanes: list[int]) -> Any:
            return builder.shuffle_vector(one, other, ir.VectorType(integer, len(lanes))(lanes))

        # Each half of the vectors is an 8 x 8 matrix, which three rounds of interleaving transpose.
        low = [half + at + other for half in (0, 8) for at in range(4) for other in (0, 16)]
        high = [at + 4 for at in low]
        vectors = [short_row(index) for index in range(_TILE_ROWS)]
        for _ in range(3):
            pairs = zip(vectors[:4], vectors[4:], strict=True)
            vectors = [shuffled(*pair, lanes) for pair in pairs for lanes in (low, high)]
        corner = builder.gep(columns.data, [builder.add(builder.mul(first, long(_RUN)), lane)])
        for column in range(_TILE_COLUMNS):
            vector, half = vectors[column % 8], column // 8 * 8
            run = shuffled(vector, vector, list(range(half, half + 8)))
            target = builder.gep(corner, [long(column * _RUN)])
            builder.store(run, builder.bitcast(target, run.type.as_pointer()), align=2)
        return context.get_dummy_value()

    return types.none(rows, chosen, types.int64, columns, types.int64), generate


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

        def value_at(place: int) -> Any:
            if place >= LEAVES:
                return in_every_lane(builder, item(leaves, place - LEAVES), _RUN)
            left, right = value_at(2 * place), value_at(2 * place + 1)
            column = builder.zext(item(tested, place), ir.IntType(32))
            run = builder.load(
                builder.gep(builder.bitcast(columns, shorts.as_pointer()), [column]), align=2
            )
            threshold = in_every_lane(builder, item(thresholds, place), _RUN)
            return builder.select(builder.icmp_signed(">", run, threshold), right, left)

        total = builder.bitcast(sums, ints.as_pointer())
        added = builder.add(builder.load(total, align=4), builder.sext(value_at(1), ints))
        builder.store(added, total, align=4)
        return context.get_dummy_value()

    return types.none(tested, thresholds, leaves, columns, sums), generate


_add_tree = intrinsic(_tree_adder)
_transpose_tile = intrinsic(_tile_transposer)
