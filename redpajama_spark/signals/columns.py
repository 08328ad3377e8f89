"""Arithmetic that the signal groups share. A group returns NumPy arrays by column name."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.text.buffers import Floats, Int32s, Int64s
from redpajama_spark.text.jit import kernel

# A value per document, or per line for a line signal. NaN stands for null.
Columns = dict[str, NDArray[Any]]


def ratio(part: NDArray[Any], whole: NDArray[Any], if_empty: float = 0.0) -> Floats:
    quotients = np.empty(len(part))
    _divide(part.astype(np.int64), whole.astype(np.int64), if_empty, quotients)
    return quotients


@kernel
def _divide(part: Int64s, whole: Int64s, if_empty: float, out: Floats) -> None:
    for index in range(len(out)):
        out[index] = part[index] / whole[index] if whole[index] else if_empty


def lengths(firsts: Int32s) -> Int32s:
    """Return the size of each group, given the offsets at which the groups start and end."""
    return firsts[1:] - firsts[:-1]


def sums(values: NDArray[Any], firsts: Int32s) -> Int32s:
    """Return the sum of values[firsts[i]:firsts[i + 1]] for each i."""
    totals = np.empty(len(firsts) - 1, np.int32)
    _add_up(values.astype(np.int32, copy=False), firsts, totals)
    return totals


@kernel
def _add_up(values: Int32s, firsts: Int32s, out: Int32s) -> None:
    for index in range(len(out)):
        total, group = np.int32(0), values[firsts[index] : firsts[index + 1]]
        for at in range(len(group)):
            total += group[at]
        out[index] = total


def rounded(values: Floats) -> Floats:
    """Round to 8 decimals exactly as Python's `round` does, as RedPajama-V2 did."""
    result, ties = np.empty(len(values)), np.empty(len(values), np.int64)
    # Scaling can move a value onto a tie (x.5) but never past one, so only ties need a second look.
    for index in ties[: _round(values, result, ties)].tolist():
        result[index] = round(float(values[index]), 8)
    return result


@kernel
def _round(values: Floats, out: Floats, ties: Int64s) -> int:
    """List the ties, and return their number."""
    count = 0
    for index in range(len(out)):
        scaled = values[index] * 1e8
        out[index] = np.rint(scaled) / 1e8
        if abs(scaled - np.rint(scaled)) == 0.5:
            ties[count], count = index, count + 1
    return count
