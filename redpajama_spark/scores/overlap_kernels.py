"""Finds n-grams of evaluation items in documents, whatever their case, spacing and punctuation.

Items and documents are both reduced to their case-folded letters and digits, with nothing between
words, so "well-known", "well known" and "wellknown" are equal. A pattern is n words of an item in
that form. Its anchor is the hash of its first few letters, with its length in the low bits.

At each word of a document we hash the next few letters and look them up among the anchors. Only if
they are found do we hash as many letters as the anchor says, and compare that with the patterns.
"""

import numpy as np

from redpajama_spark.text.buffers import Bytes, Int32s, Int64s, UInt64s
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.unicode import (
    INVISIBLE,
    LETTER,
    MARK,
    NUMBER,
    UNSPACED,
    fold,
    properties,
)
from redpajama_spark.text.utf8 import read_char

_ANCHOR_LETTERS = 12
_LENGTH_BITS = 12
_MAX_LETTERS = (1 << _LENGTH_BITS) - 1
_LENGTH_MASK = np.uint64(_MAX_LETTERS)
_BASE = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.cumprod(np.array([1] + [_BASE] * _MAX_LETTERS, np.uint64), dtype=np.uint64)
# In sixths of a word. In Chinese a letter counts as half a word, and in Thai as a third.
_WORD, _HALF_WORD, _THIRD_WORD = 6, 3, 2
_FIRST_CJK = 0x2E80
_SHARP_S, _DOTLESS_I, _S, _I = map(ord, "ßısi")


@helper
def _reduce(text: Bytes, prefixes: UInt64s, starts: Int64s, sizes: Int64s, wordy: Int64s) -> int:
    """Fill in running hashes, and each word's first letter; return the number of words.

    `sizes` and `wordy` are running totals over the words. `sizes` adds up their weight in sixths
    of a word. `wordy` counts real words, as opposed to numbers and single letters.
    """
    letters = words = i = 0
    in_word = after_letter = False
    prefixes[0] = sizes[0] = wordy[0] = 0
    while i < len(text):
        char, i = read_char(text, i)
        kind = properties(char)
        if not kind & (LETTER | NUMBER):
            in_word = in_word and kind & (MARK | INVISIBLE) != 0
            continue
        unspaced = kind & UNSPACED != 0
        if unspaced or not in_word:
            size = _WORD if not unspaced else _HALF_WORD if char >= _FIRST_CJK else _THIRD_WORD
            starts[words] = letters
            sizes[words + 1] = sizes[words] + size
            wordy[words + 1] = wordy[words] + unspaced
            words += 1
        elif after_letter and kind & LETTER:
            wordy[words] = wordy[words - 1] + 1
        in_word, after_letter = not unspaced, kind & LETTER != 0
        char = fold(char)
        # In capitals, ß becomes SS and ı becomes I.
        for _ in range(2 if char == _SHARP_S else 1):
            plain = _S if char == _SHARP_S else _I if char == _DOTLESS_I else char
            prefixes[letters + 1] = (prefixes[letters] + np.uint64(plain)) * _BASE
            letters += 1
    starts[words] = letters
    return words


@helper
def _hash(prefixes: UInt64s, start: int, length: int) -> np.uint64:
    return np.uint64(prefixes[start + length] - prefixes[start] * _POWERS[length])


@helper
def _anchor(prefixes: UInt64s, start: int) -> np.uint64:
    return np.uint64(_hash(prefixes, start, _ANCHOR_LETTERS) & ~_LENGTH_MASK)


@helper
def _first_at_least(values: UInt64s, wanted: np.uint64) -> int:
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] < wanted else (low, middle)
    return low


@helper
def _longest(offsets: Int64s) -> int:
    longest = 0
    for row in range(len(offsets) - 1):
        longest = max(longest, offsets[row + 1] - offsets[row])
    return longest


@kernel
def patterns_of(
    data: Bytes, offsets: Int64s, ngram: int, min_words: int
) -> tuple[UInt64s, UInt64s, Int32s]:
    """Return the hash, anchor and row of every pattern. A short text is one whole pattern."""
    size = _longest(offsets) + 1
    prefixes, tallies = np.empty(size, np.uint64), np.empty((3, size), np.int64)
    starts, sizes, wordy = tallies[0], tallies[1], tallies[2]
    room = len(data) // 2 + len(offsets)
    hashes, anchors = np.empty(room, np.uint64), np.empty(room, np.uint64)
    rows = np.empty(room, np.int32)
    count = 0
    for row in range(len(offsets) - 1):
        words = _reduce(data[offsets[row] : offsets[row + 1]], prefixes, starts, sizes, wordy)
        if sizes[words] < min(min_words, ngram) * _WORD:
            continue
        needed = min(ngram * _WORD, sizes[words])
        end = 0
        for first in range(words):
            while end < words and sizes[end] - sizes[first] < needed:
                end += 1
            if sizes[end] - sizes[first] < needed:
                break
            length = starts[end] - starts[first]
            # Skip patterns such as 1 2 3 4 or a b c d, which are on countless pages.
            if wordy[end] > wordy[first] and _ANCHOR_LETTERS <= length <= _MAX_LETTERS:
                hashes[count] = _hash(prefixes, starts[first], length)
                anchors[count] = _anchor(prefixes, starts[first]) | np.uint64(length)
                rows[count] = row
                count += 1
    return hashes[:count], anchors[:count], rows[:count]


def sieve_for(anchors: UInt64s) -> UInt64s:
    """Return a Bloom filter of `anchors`, so that most words need no binary search."""
    sieve = np.zeros(1 << max(len(anchors) // 4, 1).bit_length(), np.uint64)
    bits = anchors >> np.uint64(32)
    slots = (bits >> np.uint64(6)) & np.uint64(len(sieve) - 1)
    np.bitwise_or.at(sieve, slots, np.uint64(1) << (bits & np.uint64(63)))
    return sieve


@kernel
def count_overlaps(
    data: Bytes, offsets: Int64s, sieve: UInt64s, anchors: UInt64s, hashes: UInt64s, items: UInt64s
) -> tuple[Int32s, Int32s]:
    """Return, per text, how many of its words start a pattern, and the first one's item or 0."""
    size = _longest(offsets) + 1
    prefixes, tallies = np.empty(size, np.uint64), np.empty((3, size), np.int64)
    starts, sizes, wordy = tallies[0], tallies[1], tallies[2]
    counts, first_items = np.zeros(len(offsets) - 1, np.int32), np.zeros(len(offsets) - 1, np.int32)
    for row in range(len(counts)):
        words = _reduce(data[offsets[row] : offsets[row + 1]], prefixes, starts, sizes, wordy)
        for word in range(words):
            start, letters_left = starts[word], starts[words] - starts[word]
            if letters_left < _ANCHOR_LETTERS:
                break
            anchor = _anchor(prefixes, start)
            bit = np.int64(anchor >> np.uint64(32))
            if not sieve[bit >> 6 & len(sieve) - 1] >> np.uint64(bit & 63) & np.uint64(1):
                continue
            for candidate in range(_first_at_least(anchors, anchor), len(anchors)):
                length = int(np.int64(anchors[candidate] & _LENGTH_MASK))
                if anchors[candidate] & ~_LENGTH_MASK != anchor or length > letters_left:
                    break
                whole = _hash(prefixes, start, length)
                found = _first_at_least(hashes, whole)
                if found < len(hashes) and hashes[found] == whole:
                    if counts[row] == 0:
                        first_items[row] = items[found]
                    counts[row] += 1
                    break
    return counts, first_items
