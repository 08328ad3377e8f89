"""Gives each group of rows its own partition. Plain hashing would put some groups together."""

import numpy as np
from numpy.typing import NDArray

_SPARK_SEED = 42


def partition_keys(count: int) -> list[int]:
    """Return the ints that `repartition(count, key)` sends to partitions 0, 1, 2 and so on.

    Rely on this for balance only, never for correctness: another engine may hash differently.
    """
    candidates = 4 * count
    while True:
        partitions = _murmur3(np.arange(candidates, dtype=np.uint32)).view(np.int32) % count
        reached, keys = np.unique(partitions, return_index=True)
        if len(reached) == count:
            return [int(key) for key in keys]
        candidates *= 2


def _murmur3(values: NDArray[np.uint32]) -> NDArray[np.uint32]:
    mixed = _rotated(values * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)
    state = _rotated(mixed ^ np.uint32(_SPARK_SEED), 13) * np.uint32(5) + np.uint32(0xE6546B64)
    state ^= np.uint32(values.itemsize)
    state = (state ^ state >> 16) * np.uint32(0x85EBCA6B)
    state = (state ^ state >> 13) * np.uint32(0xC2B2AE35)
    return np.asarray(state ^ state >> 16, np.uint32)


def _rotated(values: NDArray[np.uint32], bits: int) -> NDArray[np.uint32]:
    return np.asarray(values << bits | values >> 32 - bits, np.uint32)
