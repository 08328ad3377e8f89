"""RedPajama-V2's shingles: the first four bytes of the SHA-1 of consecutive normalised words.

Many shingles are hashed side by side, one in each SIMD lane, so that the compiler vectorises SHA-1.
"""

import numpy as np

from redpajama_spark.text.buffers import Bytes, Int64s, UInt32s, scratch
from redpajama_spark.text.bytewise import load_eight, load_prefix
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.layout import Spans

_LANES = 64
_BLOCK = 64
_INITIAL = np.array([0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0], np.uint32)
_ROUND_CONSTANTS = np.array([0x5A827999, 0x6ED9EBA1, 0x8F1BBCDC, 0xCA62C1D6], np.uint32)
# Rows of the work array, each _LANES wide: the message schedule, the five words of the state,
# and the value of `a` after each round, which also serves as the later b, c, d and e.
_STATE, _ROUNDS, _ROWS = 80, 85, 170
_IDLE = -1


def sha1_shingles(words: Spans, size: int) -> tuple[UInt32s, Int64s]:
    """Return the hashes of all shingles, and the offsets at which each text's begin."""
    counts = np.maximum(np.diff(words.firsts) - size + 1, 0)
    offsets = np.append(0, np.cumsum(counts)).astype(np.int64)
    first_words = np.arange(offsets[-1]) + np.repeat(words.firsts[:-1] - offsets[:-1], counts)
    starts, ends = words.starts[first_words], words.ends[first_words + size - 1]
    hashes = scratch(len(starts), np.uint32)
    work = np.zeros(_ROWS * _LANES, np.uint32)
    lanes = np.full(_LANES, _IDLE, np.int64), np.zeros(_LANES, np.int64)
    _hash_spans(words.data, starts, ends, work, *lanes, hashes)
    return hashes.byteswap(), offsets


@kernel
def _hash_spans(
    data: Bytes,
    starts: Int64s,
    ends: Int64s,
    work: UInt32s,
    jobs: Int64s,
    done: Int64s,
    out: UInt32s,
) -> None:
    """Lane l is hashing span jobs[l], of which it has taken done[l] bytes, padding included."""
    next_job = finished = 0
    while finished < len(out):
        for lane in range(_LANES):
            if jobs[lane] == _IDLE and next_job < len(out):
                jobs[lane], done[lane] = next_job, 0
                next_job += 1
                for row in range(5):
                    work[(_STATE + row) * _LANES + lane] = _INITIAL[row]
            job = jobs[lane]
            if job != _IDLE:
                _load_block(data, starts[job], ends[job] - starts[job], done[lane], work, lane)
        _compress(work)
        for lane in range(_LANES):
            job = jobs[lane]
            done[lane] += _BLOCK
            if job != _IDLE and _fits(ends[job] - starts[job], done[lane]):
                out[job], jobs[lane] = work[_STATE * _LANES + lane], _IDLE
                finished += 1


@helper
def _fits(length: int, room: int) -> bool:
    """Whether a message fits with SHA-1's padding: a byte 0x80 and eight bytes of length."""
    return length + 9 <= room


@helper
def _load_block(data: Bytes, start: int, length: int, done: int, work: UInt32s, lane: int) -> None:
    """Put the next block in a lane, little-endian; `_compress` swaps all lanes at once."""
    for row in range(0, 16, 2):
        at = done + 4 * row
        left = length - at
        eight = 0
        if left >= 8:
            eight = load_eight(data, start + at)
        elif left >= 0:
            eight = load_prefix(data, start + at, left) | 0x80 << 8 * left
        work[row * _LANES + lane], work[(row + 1) * _LANES + lane] = eight, eight >> 32
    if _fits(length, done + _BLOCK):
        work[14 * _LANES + lane] = _swap_bytes(np.uint32(length >> 29))
        work[15 * _LANES + lane] = _swap_bytes(np.uint32(length << 3))


@helper
def _rotate(value: np.uint32, bits: int) -> np.uint32:
    value = np.uint32(value)
    return np.uint32(np.uint32(value << bits) | np.uint32(value >> 32 - bits))


@helper
def _swap_bytes(value: np.uint32) -> np.uint32:
    return np.uint32(_rotate(value, 8) & 0x00FF00FF | _rotate(value, 24) & 0xFF00FF00)


@helper
def _compress(work: UInt32s) -> None:
    for at in range(16 * _LANES):
        work[at] = _swap_bytes(work[at])
    for at in range(16 * _LANES, 80 * _LANES):
        mixed = work[at - 3 * _LANES] ^ work[at - 8 * _LANES]
        work[at] = _rotate(mixed ^ work[at - 14 * _LANES] ^ work[at - 16 * _LANES], 1)
    # A round reads its c, d and e as earlier values of a, turned by 30 bits.
    for row in range(5):
        for lane in range(_LANES):
            value = work[(_STATE + row) * _LANES + lane]
            work[(_ROUNDS + 4 - row) * _LANES + lane] = value if row < 2 else _rotate(value, 2)
    for step in range(80):
        _round(work, step)
    for row in range(5):
        for lane in range(_LANES):
            value = work[(_ROWS - 1 - row) * _LANES + lane]
            work[(_STATE + row) * _LANES + lane] += value if row < 2 else _rotate(value, 30)


@helper
def _round(work: UInt32s, step: int) -> None:
    constant = _ROUND_CONSTANTS[step // 20]
    for lane in range(_LANES):
        at = (step & 0x7F) * _LANES + lane
        history = at + _ROUNDS * _LANES
        a, b = work[history + 4 * _LANES], work[history + 3 * _LANES]
        c, d = _rotate(work[history + 2 * _LANES], 30), _rotate(work[history + _LANES], 30)
        if step < 20:
            chosen = np.uint32(d ^ b & (c ^ d))
        elif 40 <= step < 60:
            chosen = np.uint32(b & c | d & (b | c))
        else:
            chosen = np.uint32(b ^ c ^ d)
        total = _rotate(a, 5) + chosen + _rotate(work[history], 30) + constant + work[at]
        work[history + 5 * _LANES] = total
