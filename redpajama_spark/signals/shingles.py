"""The default scheme's shingles: rolling hashes of consecutive words.

Case, accents and punctuation do not count. In a script without spaces each letter, with its
marks, stands for a word. Stored signatures depend on every constant here.
"""

import numpy as np

from redpajama_spark.text.buffers import Bytes, Int64s, UInt32s, UInt64s, Utf8, scratch
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.unicode import ACCENT, INVISIBLE, LETTER, MARK, NUMBER, UNSPACED, fold
from redpajama_spark.text.utf8 import read_classified

_WORD_SEED = np.uint64(0xCBF29CE484222325)
_CHAR_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_WORD_MULTIPLIER = np.uint64(0xD1342543DE82EF95)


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
        window = np.uint64(0)
        for word in range(1, _hash_words(data, offsets[doc], offsets[doc + 1], words) + 1):
            words[word] = _mix(words[word])
            window = window * _WORD_MULTIPLIER + words[word]
            if word > size:
                window -= leaving * words[word - size]
            if word >= size:
                out[count] = _mix(window) >> np.uint64(32)
                count += 1
        out_offsets[doc + 1] = count


@helper
def _hash_words(data: Bytes, at: int, end: int, out: UInt64s) -> int:
    """Write the hash of each word from out[1] on, and return how many there are.

    Word ends cannot be predicted, so the loop finds them with arithmetic, not branches.
    """
    count, state, previous = 0, _WORD_SEED, 0
    while at < end:
        char, bits, at = read_classified(data, at)
        if bits & (INVISIBLE | ACCENT):
            continue
        in_word = (bits & (LETTER | NUMBER | MARK)) != 0
        is_apart = (((bits | previous) & UNSPACED) != 0) & ((bits & MARK) == 0)
        begins = in_word & (((previous & (LETTER | NUMBER | MARK)) == 0) | is_apart)
        count += begins
        folded = char | 0x20 if char < 0x80 else fold(char)
        state = ((_WORD_SEED if begins else state) ^ np.uint64(folded)) * _CHAR_MULTIPLIER
        out[np.uint64(count * in_word)] = state  # Separators write to the unused out[0].
        previous = bits
    return count


@helper
def _mix(value: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    value = (value ^ value >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ value >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return value ^ value >> np.uint64(31)
