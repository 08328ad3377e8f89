"""The default scheme's shingles: rolling hashes of consecutive words.

Case, accents and punctuation do not count. In a script without spaces each letter, with its
marks, stands for a word. Stored signatures depend on every constant here.
"""

import numpy as np

from redpajama_spark.text.buffers import Bytes, Int64s, UInt32s, UInt64s, Utf8, scratch
from redpajama_spark.text.byte_masks import (
    STEP,
    between,
    first_bits,
    having,
    load_block,
    lowered,
    run_edges,
)
from redpajama_spark.text.bytewise import EACH_BYTE, load_eight, trailing_zeros
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.unicode import (
    ACCENT,
    INVISIBLE,
    LETTER,
    MARK,
    NUMBER,
    UNSPACED,
    flag_table,
    fold,
    table_entry,
)
from redpajama_spark.text.utf8 import read_char

_WORD_SEED = np.uint64(0xCBF29CE484222325)
_CHAR_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_WORD_MULTIPLIER = np.uint64(0xD1342543DE82EF95)
_TOP_BITS = np.uint64(0x80 * EACH_BYTE)
# Hashing a zero only multiplies the state, so entry n takes back n zeros.
_UNDO_ZEROS = np.array([pow(int(_CHAR_MULTIPLIER), -n, 2**64) for n in range(8)], np.uint64)
_KINDS = flag_table((LETTER | NUMBER | MARK, UNSPACED, MARK, INVISIBLE | ACCENT))
_IN_WORD, _UNSPACED, _MARK, _IGNORED = 1, 2, 4, 8


def _begins_word(previous: int, kind: int) -> bool:
    is_apart = (previous | kind) & _UNSPACED and not kind & _MARK
    return bool(kind & _IN_WORD and (is_apart or not previous & _IN_WORD))


_BEGINS = np.array([_begins_word(*divmod(pair, _IGNORED)) for pair in range(_IGNORED**2)], np.uint8)


def rolling_shingles(texts: Utf8, size: int) -> tuple[UInt32s, Int64s]:
    """Return the hashes of all shingles, and the offsets at which each text's begin."""
    longest = int(np.diff(texts.offsets).max(initial=0))
    # A word takes at least two bytes with its separator; an unspaced letter takes three.
    shingles = scratch((len(texts.data) + len(texts.offsets)) // 2, np.uint32)
    offsets = np.zeros(len(texts.offsets), np.int64)
    words = scratch(longest // 2 + 2, np.uint64)
    _hash_shingles(texts.data, texts.offsets, size, words, shingles, offsets)
    return shingles[: offsets[-1]], offsets


@kernel
def _hash_shingles(
    data: Bytes, offsets: Int64s, size: int, words: UInt64s, out: UInt32s, out_offsets: Int64s
) -> None:
    leaving = np.uint64(1)
    for _ in range(size):
        leaving *= _WORD_MULTIPLIER
    count = 0
    for doc in range(len(offsets) - 1):
        total = _hash_words(data, offsets[doc], offsets[doc + 1], words)
        # Each entry becomes the hash of all words up to it. A shingle is a difference of two.
        words[0] = prefix = np.uint64(0)
        for word in range(total):  # Alone in its loop, the mixing is vectorised.
            words[word + 1] = _mix(words[word + 1])
        for word in range(total):
            words[word + 1] = prefix = prefix * _WORD_MULTIPLIER + words[word + 1]
        later, shingles = words[size:], out[count:]
        for word in range(total - size + 1):
            shingles[word] = _mix(later[word] - leaving * words[word]) >> np.uint64(32)
        count += max(total - size + 1, 0)
        out_offsets[doc + 1] = count


@helper
def _hash_words(data: Bytes, start: int, end: int, out: UInt64s) -> int:
    """Write the hash of each word from out[1] on, and return how many there are.

    ASCII other than letters and digits always ends a word, so the runs between are hashed apart.
    """
    count = previous = run = 0
    for at in range(start, end + 1, STEP):
        block = load_block(data, at)
        solid = between(lowered(block), 0x61, 0x7A) | between(block, 0x30, 0x39)
        solid = (solid | having(block, 0x80)) & first_bits(end - at)
        opening, closing = run_edges(solid, previous)
        if not previous >> STEP - 1:  # No run is open.
            run, opening = at + trailing_zeros(opening), opening & opening - 1
        while closing:
            count = _hash_run(data, run, at + trailing_zeros(closing), out, count)
            run = at + trailing_zeros(opening)
            opening, closing = opening & opening - 1, closing & closing - 1
        previous = solid
    return count


@helper
def _hash_run(data: Bytes, start: int, end: int, out: UInt64s, count: int) -> int:
    """A run of ASCII is one word. Taking eight bytes at a time, most need no branch."""
    at, state = start, _WORD_SEED
    while at + 8 <= len(data):
        inside = ~np.uint64(0) >> np.uint64(8 * max(at + 8 - end, 0))
        eight = np.uint64(load_eight(data, at) | 0x20 * EACH_BYTE) & inside
        if eight & _TOP_BITS:
            break
        for shift in range(0, 64, 8):
            state = (state ^ eight >> np.uint64(shift) & np.uint64(0xFF)) * _CHAR_MULTIPLIER
        at += 8
        if at >= end:
            out[np.uint64(count + 1)] = state * _UNDO_ZEROS[np.uint64(at - end)]
            return count + 1
    return _hash_chars(data, start, end, out, count)


@helper
def _hash_chars(data: Bytes, at: int, end: int, out: UInt64s, count: int) -> int:
    """Word ends cannot be predicted, so the loop finds them with arithmetic, not branches."""
    state, previous = _WORD_SEED, 0
    while at < end:
        char, at = read_char(data, at)
        kind = _KINDS[table_entry(char)] + 0
        if kind & _IGNORED:
            continue
        begins = _BEGINS[np.uint8(previous * _IGNORED + kind)]
        count += begins
        state = ((_WORD_SEED if begins else state) ^ np.uint64(fold(char))) * _CHAR_MULTIPLIER
        out[np.uint64(count & -(kind & _IN_WORD))] = state  # Separators write to the unused out[0].
        previous = kind
    return count


@helper
def _mix(value: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    value = (value ^ value >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ value >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return value ^ value >> np.uint64(31)
