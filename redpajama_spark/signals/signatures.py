"""MinHash signatures: for each of 128 permutations, the least value over a text's shingles."""

import hashlib
from typing import Any

import numpy as np
import pyarrow as pa

from redpajama_spark.config.dedup import SIGNATURE_VALUES, MinHashSettings
from redpajama_spark.signals.sha1_shingles import sha1_shingles
from redpajama_spark.signals.shingles import rolling_shingles
from redpajama_spark.text.buffers import (
    Int64s,
    UInt32s,
    Utf8,
    as_texts,
    pieces,
    scratch,
    utf8_buffers,
)
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.layout import Spans, lay_out
from redpajama_spark.text.normalise import normalise

_PRIME = np.uint64(2**61 - 1)
_LARGEST = 2**32 - 1


def _default_coefficients() -> tuple[Any, Any]:
    stream = hashlib.shake_128(b"redpajama-spark minhash").digest(8 * SIGNATURE_VALUES)
    multipliers, addends = np.frombuffer(stream, "<u4").reshape(2, -1)
    return multipliers | np.uint32(1), addends.copy()  # An odd multiplier permutes 32-bit values.


def _redpajama_coefficients() -> tuple[Any, Any]:
    # NumPy promises never to change the stream of RandomState.
    random = np.random.RandomState(42)
    lows = [1, 0] * SIGNATURE_VALUES
    drawn = np.array([random.randint(low, int(_PRIME), dtype=np.uint64) for low in lows], np.uint64)
    return drawn[0::2].copy(), drawn[1::2].copy()


_MULTIPLIERS, _ADDENDS = _default_coefficients()
_RPS_MULTIPLIERS, _RPS_ADDENDS = _redpajama_coefficients()


def signatures(texts: Utf8, settings: MinHashSettings, words: Spans | None = None) -> pa.Array:
    """Return each text's signature as little-endian uint32 in binary; null without a shingle.

    `words` are the normalised words, if the caller has them already.
    """
    shingles, offsets = _shingles(texts, settings, words)
    has_shingles = offsets[1:] > offsets[:-1]
    rows = np.append(0, np.cumsum(has_shingles))
    minima = scratch(int(rows[-1]) * SIGNATURE_VALUES, np.uint32)
    minima[:] = _LARGEST
    minimise = _minimise if settings.scheme == "default" else _minimise_modulo_prime
    minimise(shingles, np.unique(offsets), minima.reshape(-1, SIGNATURE_VALUES))
    byte_offsets = (rows * 4 * SIGNATURE_VALUES).astype(np.int32)
    parts = np.packbits(has_shingles, bitorder="little"), byte_offsets, minima
    return pa.Array.from_buffers(pa.binary(), len(has_shingles), list(map(pa.py_buffer, parts)))


def shingle_hashes(texts: pa.Array, settings: MinHashSettings) -> pa.Array:
    """Return a list for each text: the uint32 hashes of its shingles, in order, with repeats."""
    parts = []
    for piece in pieces(as_texts(texts)):
        shingles, offsets = _shingles(utf8_buffers(piece), settings, None)
        parts.append(pa.ListArray.from_arrays(offsets.astype(np.int32), shingles.copy()))
    return pa.concat_arrays(parts)


def _shingles(
    texts: Utf8, settings: MinHashSettings, words: Spans | None
) -> tuple[UInt32s, Int64s]:
    if settings.scheme == "default":
        return rolling_shingles(texts, settings.words)
    return sha1_shingles(words or normalise(lay_out(texts)).words, settings.words)


@helper
def _permute(shingle: np.uint32, index: int) -> np.uint32:
    return np.uint32(_MULTIPLIERS[index] * shingle + _ADDENDS[index])


@helper
def _four(shingles: UInt32s, at: int, last: int) -> tuple[Any, ...]:
    return (
        shingles[np.uint64(min(at, last))],
        shingles[np.uint64(min(at + 1, last))],
        shingles[np.uint64(min(at + 2, last))],
        shingles[np.uint64(min(at + 3, last))],
    )


@helper
def _least(four: tuple[Any, ...], index: int) -> np.uint32:
    least = min(_permute(four[0], index), _permute(four[1], index))
    return min(least, min(_permute(four[2], index), _permute(four[3], index)))


@kernel
def _minimise(shingles: UInt32s, offsets: Int64s, minima: UInt32s) -> None:
    """Row r depends on the set shingles[offsets[r]:offsets[r + 1]], not on order or repeats."""
    for row in range(len(minima)):
        last = offsets[row + 1] - 1
        # Several shingles at a time save loads and stores. Repeating the last one is harmless.
        for at in range(offsets[row], last + 1, 8):
            first, second = _four(shingles, at, last), _four(shingles, at + 4, last)
            for index in range(SIGNATURE_VALUES):
                least = min(_least(first, index), _least(second, index))
                minima[row, index] = min(minima[row, index], least)


@kernel
def _minimise_modulo_prime(shingles: UInt32s, offsets: Int64s, minima: UInt32s) -> None:
    for row in range(len(minima)):
        for at in range(offsets[row], offsets[row + 1]):
            shingle = np.uint64(shingles[at])
            for index in range(SIGNATURE_VALUES):
                # The product wraps at 64 bits, as it did in RedPajama-V2.
                value = _RPS_MULTIPLIERS[index] * shingle + _RPS_ADDENDS[index]
                value = (value & _PRIME) + (value >> np.uint64(61))
                value = value - _PRIME if value >= _PRIME else value
                minima[row, index] = min(minima[row, index], np.uint32(value))
