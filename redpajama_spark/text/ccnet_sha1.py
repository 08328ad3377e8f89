"""SHA-1 of many short strings, without a Python call for each."""

import numpy as np

from redpajama_spark.text.buffers import Bytes, Int64s, UInt32s, UInt64s
from redpajama_spark.text.jit import helper, kernel

_INITIAL = np.array([0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0], np.uint32)


def sha1_prefixes(data: Bytes, offsets: Int64s) -> UInt64s:
    """Return the first 8 bytes of each string's SHA-1, as a little-endian number."""
    return _first_words(data, offsets).astype(">u4").view("<u8").ravel()


@kernel
def _first_words(data: Bytes, offsets: Int64s) -> UInt32s:
    first = np.empty((len(offsets) - 1, 2), np.uint32)
    state, words = np.empty(5, np.uint32), np.empty(80, np.uint32)
    for row in range(len(first)):
        start, size = offsets[row], offsets[row + 1] - offsets[row]
        for index in range(5):
            state[index] = _INITIAL[index]
        for block in range(0, size + 9, 64):
            words[:16] = 0
            for at in range(min(size + 1 - block, 64)):
                byte = data[start + block + at] if block + at < size else 0x80
                words[at >> 2] |= byte << 24 - 8 * (at & 3)
            if block + 64 >= size + 9:
                words[14], words[15] = size >> 29, size << 3
            _compress(state, words)
        first[row, 0], first[row, 1] = state[0], state[1]
    return first


@helper
def _rotate(word: np.uint32, bits: int) -> np.uint32:
    return np.uint32(word << np.uint32(bits) | word >> np.uint32(32 - bits))


@helper
def _compress(state: UInt32s, words: UInt32s) -> None:
    a, b, c, d, e = state[0], state[1], state[2], state[3], state[4]
    for step in range(16, 80):
        mixed = words[step - 3] ^ words[step - 8] ^ words[step - 14] ^ words[step - 16]
        words[step] = _rotate(np.uint32(mixed), 1)
    for step in range(80):
        if step < 20:
            term = np.uint32((d ^ b & (c ^ d)) + 0x5A827999)
        elif step < 40:
            term = np.uint32((b ^ c ^ d) + 0x6ED9EBA1)
        elif step < 60:
            term = np.uint32((b & c | d & (b | c)) + 0x8F1BBCDC)
        else:
            term = np.uint32((b ^ c ^ d) + 0xCA62C1D6)
        a, b, c, d, e = np.uint32(_rotate(a, 5) + term + e + words[step]), a, _rotate(b, 30), c, d
    for index, word in enumerate((a, b, c, d, e)):
        state[index] += word
