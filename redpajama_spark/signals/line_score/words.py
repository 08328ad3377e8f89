"""What the tokens of each line say: their kinds, their vectors, and where else the page has them.

A line's counts are packed eight to an int64, a byte each, so that one addition updates them all.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.text.buffers import Bytes, Int32s, Int64s, UInt64s, scratch
from redpajama_spark.text.byte_masks import ones_between
from redpajama_spark.text.bytewise import (
    EACH_BYTE,
    load_prefix,
    scramble,
)
from redpajama_spark.text.jit import helper, indexes
from redpajama_spark.text.layout import Spans
from redpajama_spark.text.unicode import LETTER, NUMBER, SENTENCE_END, UPPER, properties
from redpajama_spark.text.utf8 import byte_at, read_char

# The start of a longer line says enough about it. No count may outgrow its byte.
MOST_TOKENS = 64
LONG_LINE_WORDS = 14

# A word's key has its place in the table of vectors, and above that a byte to tell it from others.
# An entry of that table has VECTOR_SIZE bytes, each VECTOR_ZERO too high, and then the same byte.
PLACE_BITS = 15
VECTOR_SIZE, VECTOR_ZERO, VECTOR_UNIT = 7, 128, 48
_KEY_MASK = (1 << PLACE_BITS + 8) - 1
_EVEN_BYTES = 0x00FF00FF00FF00FF

# The bytes of `kinds`.
SMALL, CAPITAL, NUMERAL, COMMA, STOP, CODE, OTHER, TABBED = range(8)
# The bytes of `shared`. A term is a word that is long enough to say something about the topic.
IN_LONG_LINE, OFTEN_IN_LONG_LINES, USED_AGAIN, IN_TITLE, SEEN_BEFORE = range(5)
_TERM_BYTES = 5
_TAB = 9

# A tally holds a term's uses, its uses in long lines, and whether the title has it. The counts wrap
# around, and terms with the same slot share a tally: both only blur a feature.
_TALLY_SLOTS = 1 << 13
_USES_MASK, _LONG_SHIFT, _TITLE_BIT = 0xFFF, 13, 26
_TALLY_MASK = _USES_MASK | _USES_MASK << _LONG_SHIFT | 1 << _TITLE_BIT

LINE_WORDS = np.dtype(
    [
        ("kinds", np.int64),
        ("shared", np.int64),
        ("even_sums", np.int64),  # of bytes 0, 2, 4 and 6 of the vectors
        ("odd_sums", np.int64),  # of bytes 1, 3 and 5, and then the number of vectors
        ("first_kind", np.int64),
        ("keys_end", np.int32),
        ("slots_end", np.int32),
        ("tokens", np.int32),
        ("terms", np.int32),
        ("same_opening", np.int32),  # lines that begin with the same token
        ("same_ending", np.int32),
    ]
)


def _ascii_kind(char: str) -> int:
    if char.isalnum():
        return NUMERAL if char.isdigit() else CAPITAL if char.isupper() else SMALL
    return (
        COMMA if char == "," else STOP if char in ".!?" else CODE if char in "{}=;_<\\" else OTHER
    )


_ASCII_KINDS = np.array([1 << 8 * _ascii_kind(chr(code)) for code in range(128)], np.int64)


class PageWords(NamedTuple):
    """Room for one page."""

    lines: NDArray[Any]
    keys: Int32s  # for each line: of its tokens, then of its opening and its ending
    slots: NDArray[np.uint16]  # likewise, of its terms' tallies and those two
    tallies: Int32s
    totals: UInt64s  # two for each key


def room_for_words(lines: int, tokens: int) -> PageWords:
    keys = min(tokens, lines * MOST_TOKENS) + 2 * lines
    tallies = np.zeros(2 * _TALLY_SLOTS, np.int32)
    slots, totals = scratch(keys, np.uint16), scratch(2 * keys, np.uint64)
    return PageWords(np.zeros(lines, LINE_WORDS), scratch(keys), slots, tallies, totals)


@helper
def count_of(counts: int, byte: int) -> int:
    return counts >> 8 * byte & 0xFF


@helper
def _kind(data: Bytes, at: int) -> int:
    lead = byte_at(data, at)
    if lead < 0x80:
        kind: int = _ASCII_KINDS[np.uint8(lead)]
        return kind
    char = read_char(data, at)[0]
    bits = properties(char)
    if bits & LETTER:
        return 1 << 8 * (CAPITAL if bits & UPPER else SMALL)
    if char == 0xFF0C or char == 0x3001 or char == 0x060C:  # full-width, ideographic and Arabic
        return 1 << 8 * COMMA
    return 1 << 8 * (NUMERAL if bits & NUMBER else STOP if bits & SENTENCE_END else OTHER)


@helper
def _key(data: Bytes, start: int, size: int) -> int:
    """Hash a token's first eight bytes, in lower case and with all digits alike."""
    eight = load_prefix(data, start, size)
    case_bits = ones_between(eight, 0x41, 0x5A) & 0x20 * EACH_BYTE
    digit_bits = ones_between(eight, 0x30, 0x39) & 0x0F * EACH_BYTE
    key: int = scramble((eight | case_bits) & ~digit_bits) >> 20 & _KEY_MASK
    return key


@helper
def read_line(tokens: Spans, token: int, end: int, row: int, out: PageWords) -> int:
    """Read the tokens from `token` up to byte `end` as line `row`, and return the next token."""
    data, starts, ends, _, _ = tokens
    line, keys, slots = out.lines[row], out.keys, out.slots
    first = at = out.lines[row - 1]["keys_end"] + 0 if row else 0
    first_term = term = out.lines[row - 1]["slots_end"] + 0 if row else 0
    line["first_kind"], kinds = _kind(data, starts[token]), 0
    for index in indexes(token, min(token + MOST_TOKENS, len(starts))):
        start, after = starts[np.uint32(index)] + 0, ends[np.uint32(index)] + 0
        if start >= end:
            break
        kind, key = _kind(data, start), _key(data, start, after - start)
        kinds += kind + ((byte_at(data, min(after, end - 1)) == _TAB) << 8 * TABBED)
        keys[np.uint32(at)], slots[np.uint32(term)] = key, key & _TALLY_SLOTS - 1
        at += 1
        term += (kind | kind >> 8 * CAPITAL) & (_TERM_BYTES - 1 - after + start) >> 63 & 1
    token += at - first
    while token < len(starts) and starts[np.uint32(token)] < end:
        token += 1
    keys[at] = scramble(keys[first] + 0) >> 20 & _KEY_MASK
    keys[at + 1] = scramble(~keys[at - 1] + 0) >> 20 & _KEY_MASK
    for edge in range(2):
        slots[term + edge] = _TALLY_SLOTS + (keys[at + edge] & _TALLY_SLOTS - 1)
    line["kinds"], line["tokens"], line["terms"] = kinds, at - first, term - first_term
    line["keys_end"], line["slots_end"] = at + 2, term + 2
    return token


@helper
def add_vectors(rows: int, vectors: Int64s, page: PageWords) -> None:
    """Sum the vectors of each line. All lines must have been read.

    Running totals over the page spare a short loop for each line, whose end would be mispredicted.
    They wrap around, which leaves their differences right.
    """
    even = odd = np.uint64(0)
    for at in range(page.lines[rows - 1]["keys_end"]):
        key = page.keys[at] + 0
        entry = vectors[np.uint32(key & (1 << PLACE_BITS) - 1)]
        # All ones if the entry is this key's. A branch here would often be mispredicted.
        is_found = (entry >> 56 & 0xFF ^ key >> PLACE_BITS) - 1 >> 8
        vector = (entry & (1 << 56) - 1 | 1 << 56) & is_found
        even, odd = (
            even + np.uint64(vector & _EVEN_BYTES),
            odd + np.uint64(vector >> 8 & _EVEN_BYTES),
        )
        page.totals[2 * at], page.totals[2 * at + 1] = even, odd
    even = odd = np.uint64(0)
    for row in range(rows):
        line = page.lines[row]
        last = np.uint32(2 * line["keys_end"] - 2)
        line["even_sums"], line["odd_sums"] = page.totals[last] - even, page.totals[last + 1] - odd
        even, odd = page.totals[last], page.totals[last + 1]


@helper
def tally_line(row: int, words: int, is_repeat: bool, page: PageWords) -> None:
    """Add a line's terms to the tallies, unless it is a repeat. The first line is the title."""
    line, tallies, slots = page.lines[row], page.tallies, page.slots
    vote = 0 if is_repeat else 1 | (words >= LONG_LINE_WORDS) << _LONG_SHIFT
    at, title, seen = line["slots_end"] - 2 - line["terms"], (row == 0) << _TITLE_BIT, 0
    # The opening's slot ends the terms. A counted loop would be unrolled, and mispredict more.
    while slots[np.uint32(at)] < _TALLY_SLOTS:
        slot = slots[np.uint32(at)]
        seen += tallies[slot] != 0
        tallies[slot] = (tallies[slot] + vote & _TALLY_MASK) | title
        at += 1
    for edge in range(2):
        tallies[slots[np.uint32(at + edge)]] += 1
    line["shared"] = seen << 8 * SEEN_BEFORE


@helper
def compare_line(row: int, words: int, page: PageWords) -> None:
    """Count the terms that a line shares with the page. All lines must have been tallied."""
    line, tallies, slots = page.lines[row], page.tallies, page.slots
    at, own, shared = line["slots_end"] - 2 - line["terms"], 1 * (words >= LONG_LINE_WORDS), 0
    while slots[np.uint32(at)] < _TALLY_SLOTS:
        tally, at = tallies[slots[np.uint32(at)]] + 0, at + 1
        in_long_lines = (tally >> _LONG_SHIFT & _USES_MASK) - own
        shared += (
            (in_long_lines >= 1) << 8 * IN_LONG_LINE
            | (in_long_lines >= 4) << 8 * OFTEN_IN_LONG_LINES
            | (tally & _USES_MASK >= 2) << 8 * USED_AGAIN
            | tally >> _TITLE_BIT << 8 * IN_TITLE
        )
    line["shared"] += shared
    line["same_opening"] = tallies[slots[np.uint32(at)]]
    line["same_ending"] = tallies[slots[np.uint32(at + 1)]]


@helper
def forget_page(rows: int, page: PageWords) -> None:
    for at in indexes(0, page.lines[rows - 1]["slots_end"]):
        page.tallies[page.slots[np.uint32(at)]] = 0
