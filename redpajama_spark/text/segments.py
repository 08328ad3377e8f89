"""Hash the word segments of Unicode's standard annex 29, which DCLM's BFF takes for tokens.

A segment is a word, a number, a run of katakana, or any other single character, such as a mark of
punctuation or an ideograph. White space is no segment. The annex's rules for Hebrew quotes, flags
and joined emoji are left out.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from redpajama_spark.text.buffers import Bytes, Int32s, Int64s, scratch, utf8_buffers
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.unicode import DIGIT, INVISIBLE, LETTER, MARK, SPACE, UNSPACED
from redpajama_spark.text.utf8 import read_classified

# Follows the hashes of each line. No segment has this hash.
LINE_END = 0
_OTHER, _LETTER, _DIGIT, _KATAKANA, _UNDERSCORE = range(5)
_NEWLINE, _ZERO_WIDTH_SPACE = 0x0A, 0x200B


def hash_segments(texts: pa.Array) -> pa.Array:
    """Return, for each text, a little-endian uint16 for each segment, and LINE_END for each line.

    Sixteen bits are enough, since they are only ever compared several in a row.
    """
    data, offsets = utf8_buffers(texts)
    hashes, ends = scratch(len(data) + len(texts), np.uint16), np.zeros(len(offsets), np.int32)
    _hash_all(data, offsets, hashes, ends)
    buffers = [None, pa.py_buffer(2 * ends), pa.py_buffer(hashes[: ends[-1]].astype("<u2"))]
    return pa.Array.from_buffers(pa.binary(), len(texts), buffers)


@kernel
def _hash_all(data: Bytes, offsets: Int64s, hashes: NDArray[np.uint16], ends: Int32s) -> None:
    count = 0
    for doc in range(len(offsets) - 1):
        at, end = offsets[doc], offsets[doc + 1]
        while at < end:
            char, bits, after = read_classified(data, at)
            if not bits & SPACE:
                state, after = _hash_segment(data, at, end)
                hashes[count] = max(state * 0x2545F4914F6CDD1D >> 48 & 0xFFFF, 1)
                count += 1
            if char == _NEWLINE or after == end:
                hashes[count] = LINE_END
                count += 1
            at = after
        ends[doc + 1] = count


@helper
def _hash_segment(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """Return the hash of the segment that starts at `at`, and its end."""
    char, bits, at = read_classified(data, at)
    state, last = _mixed(0, char), _kind(char, bits)
    while at < end:
        char, bits, after = read_classified(data, at)
        if not bits & (MARK | INVISIBLE) or char == _ZERO_WIDTH_SPACE:
            kind = _kind(char, bits)
            if _continues(last, kind):
                last = kind
            elif not (after < end and _is_inner_mark(char, last) and _kind_at(data, after) == last):
                break
        state, at = _mixed(state, char), after
    return state, at


@helper
def _mixed(state: int, char: int) -> int:
    state = (state + char) * 0x1B03738712FAD5C9
    return state ^ state >> 29


@helper
def _kind(char: int, bits: int) -> int:
    if (0x30A1 <= char <= 0x30FF and char != 0x30FB) or 0xFF66 <= char <= 0xFF9D:
        return _KATAKANA
    if bits & (LETTER | UNSPACED) == LETTER:
        return _LETTER
    return _DIGIT if bits & DIGIT else _UNDERSCORE if char == 0x5F else _OTHER


@helper
def _kind_at(data: Bytes, at: int) -> int:
    char, bits, _ = read_classified(data, at)
    return _kind(char, bits)


@helper
def _continues(last: int, kind: int) -> bool:
    if last == _OTHER or kind == _OTHER:
        return False
    return _UNDERSCORE in (last, kind) or (last == _KATAKANA) == (kind == _KATAKANA)


@helper
def _is_inner_mark(char: int, last: int) -> bool:
    """Whether `char` stays inside a word or a number, as in `it's` and `1,000`."""
    if char in (0x2E, 0x27, 0x2018, 0x2019):
        return last in (_LETTER, _DIGIT)
    return char in (0x3A, 0xB7) if last == _LETTER else last == _DIGIT and char in (0x2C, 0x3B)
