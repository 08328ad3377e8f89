"""Arithmetic that the signal groups share. A group returns NumPy arrays by column name."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.text.buffers import Floats, Int32s, Int64s

# A value per document, or per line for a line signal. NaN stands for null.
Columns = dict[str, NDArray[Any]]


def ratio(part: NDArray[Any], whole: NDArray[Any], if_empty: float = 0.0) -> Floats:
    quotients: Floats = np.divide(part, whole, out=np.full(len(part), if_empty), where=whole != 0)
    return quotients


def sums(values: NDArray[Any], firsts: Int32s) -> Int64s:
    """Return the sum of values[firsts[i]:firsts[i + 1]] for each i."""
    totals = np.zeros(len(firsts) - 1, np.int64)
    # reduceat has no way to express an empty range.
    occupied = firsts[1:] > firsts[:-1]
    totals[occupied] = np.add.reduceat(values[: firsts[-1]], firsts[:-1][occupied], dtype=np.int64)
    return totals


def rounded(values: Floats) -> Floats:
    """Round to 8 decimals exactly as Python's `round` does, as RedPajama-V2 did."""
    scaled = values * 1e8
    nearest = np.rint(scaled)
    result: Floats = nearest / 1e8
    # Scaling can move a value onto a tie but never across one, so only ties are in doubt.
    for index in np.flatnonzero(np.abs(scaled - nearest) == 0.5):
        result[index] = round(float(values[index]), 8)
    return result
