"""Hashed features for DSIR: each run of word characters or of symbols, and each pair of runs."""

import numpy as np

from redpajama_spark.text.buffers import Bytes, Int32s, Int64s
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.unicode import NOT_WORD, WORD, properties
from redpajama_spark.text.utf8 import read_char

_FNV_BASIS = np.uint64(0xCBF29CE484222325)
_FNV_PRIME = np.uint64(0x100000001B3)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@helper
def _bucket(hashed: np.uint64, buckets: int) -> np.uint64:
    mixed = (hashed ^ hashed >> _HALF) * _GOLDEN
    return (mixed >> _HALF) * np.uint64(buckets) >> _HALF


@kernel
def run_features(data: Bytes, offsets: Int64s, buckets: int) -> tuple[Int32s, Int64s]:
    """Return the bucket of every feature, text after text, and each text's number of runs.

    A text of n runs has 2n - 1 features. Trained models depend on this hash: never change it.
    """
    features = np.empty(2 * len(data), np.int32)
    runs = np.zeros(len(offsets) - 1, np.int64)
    count = 0
    for row in range(len(runs)):
        at, end = offsets[row], offsets[row + 1]
        previous = _FNV_BASIS
        while at < end:
            char, at = read_char(data, at)
            kind = properties(char) & (WORD | NOT_WORD)
            if kind == 0:
                continue
            hashed = (_FNV_BASIS ^ np.uint64(char)) * _FNV_PRIME
            while at < end:
                char, after = read_char(data, at)
                if not properties(char) & kind:
                    break
                hashed, at = (hashed ^ np.uint64(char)) * _FNV_PRIME, after
            features[count] = _bucket(hashed, buckets)
            count += 1
            if runs[row]:
                features[count] = _bucket(previous * _GOLDEN + hashed + _FNV_BASIS, buckets)
                count += 1
            previous = hashed
            runs[row] += 1
    return features[:count], runs
