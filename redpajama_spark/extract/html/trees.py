"""Evaluate boosted trees on many rows at once.

This is QuickScorer (Lucchese et al. 2015). Instead of walking a tree for each row, it applies every
test of the tree to many rows, which vectorises. Each test rules out some leaves, and the first leaf
that remains is the answer.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from redpajama_spark.extract.html.features import Matrix
from redpajama_spark.extract.html.tokens import Records
from redpajama_spark.text.buffers import UInt32s
from redpajama_spark.text.jit import helper, indexes, kernel

# A complete binary tree. Test n has the children 2n and 2n + 1; test 0 is unused.
DEPTH = 5
LEAVES = 1 << DEPTH
TREE = np.dtype(
    [
        ("column", np.uint8, (LEAVES,)),
        ("threshold", np.float32, (LEAVES,)),
        ("leaf", np.float32, (LEAVES,)),
    ]
)
_RUN = 64


def _leaves_under(place: int) -> int:
    if place >= LEAVES:
        return 1 << (place - LEAVES)
    return _leaves_under(2 * place) | _leaves_under(2 * place + 1)


# The leaves that a row cannot reach if it is above a test's threshold.
_RULED_OUT = np.array([0, *(_leaves_under(2 * test) for test in range(1, LEAVES))], np.uint32)


def predict(trees: Records, rows: Matrix, chosen: NDArray[np.intp]) -> Matrix:
    """Return the probability that the trees give each chosen row."""
    probs = np.zeros(len(chosen), np.float32)
    _predict(trees, rows, chosen, probs)
    return probs


@kernel
def _predict(trees: Records, rows: Matrix, chosen: NDArray[np.intp], probs: Matrix) -> None:
    # Allocated here, so that the compiler knows that no other array aliases them.
    columns = np.zeros((rows.shape[1], _RUN), np.float32)
    struck = np.empty(_RUN, np.uint32)
    for start in range(0, len(chosen), _RUN):
        sums = probs[start : start + _RUN]
        for index in indexes(0, len(sums)):
            row = rows[chosen[start + index]]
            for column in indexes(0, len(row)):
                columns[column, index] = row[column]
        for number in range(len(trees)):
            tree = trees[number]
            _strike_out(tree["column"], tree["threshold"], columns, struck)
            for index in indexes(0, len(sums)):
                sums[index] += tree["leaf"][trailing_zeros(~struck[index]) & LEAVES - 1]
    for index in range(len(probs)):
        # Shaped like the logistic function, without exp(), whose last digit varies by platform.
        odds = 1 + abs(probs[index]) / 16
        for _ in range(4):
            odds *= odds
        probs[index] = (odds if probs[index] > 0 else 1) / (odds + 1)


@helper
def _strike_out(
    tested: NDArray[np.uint8], thresholds: Matrix, columns: Matrix, struck: UInt32s
) -> None:
    for index in range(_RUN):
        struck[index] = 0
    for test in range(1, LEAVES):
        values, threshold, leaves = columns[tested[test]], thresholds[test], _RULED_OUT[test]
        for index in range(_RUN):
            struck[index] |= leaves if values[index] > threshold else np.uint32(0)
