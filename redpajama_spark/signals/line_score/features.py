"""A row of numbers for each line of a page. Train the model again after any change to one.

A page is the non-blank lines of a document, or a part of them if there are over MOST_LINES.
Square roots stand in for logarithms, whose last digit varies by platform.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.signals.line_facts import FLAG_MASKS
from redpajama_spark.signals.line_score.lanes import zeros
from redpajama_spark.signals.line_score.words import (
    CAPITAL,
    COMMA,
    IN_LONG_LINE,
    IN_TITLE,
    NUMERAL,
    OFTEN_IN_LONG_LINES,
    SEEN_BEFORE,
    SMALL,
    STOP,
    USED_AGAIN,
    VECTOR_SIZE,
    VECTOR_UNIT,
    VECTOR_ZERO,
    PageWords,
    add_vectors,
    compare_line,
    count_of,
    forget_page,
    read_line,
    room_for_words,
    tally_line,
)
from redpajama_spark.text.buffers import Int32s, Int64s, scratch
from redpajama_spark.text.jit import helper, indexes
from redpajama_spark.text.layout import Spans
from redpajama_spark.text.utf8 import byte_at

Matrix = NDArray[np.float32]

MOST_LINES = 2048
# The words' vector comes first, and then the line's weight in means over the page.
WEIGHT = VECTOR_SIZE
FEATURES = 51
_MOST_WORDS = 255
_ROOTS = np.sqrt(np.arange(MOST_LINES + 1, dtype=np.float32))
_ENDS_SENTENCE, _ENDS_ELLIPSIS, _LIST_ITEM, _POLICY = (
    FLAG_MASKS[f"line_{name}"]
    for name in ("ends_sentence", "ends_ellipsis", "is_list_item", "has_policy")
)


class Lines(NamedTuple):
    """The lines of a batch of documents, and what other signals have found out about them."""

    spans: Spans  # trimmed
    tokens: Spans
    words: Int32s
    sentences: Int32s
    flags: Int32s
    first_equal: Int32s
    uppers: Int32s


class Page(NamedTuple):
    """Room for one page."""

    lines: Int32s  # which of the batch's lines each row is
    copies: Int32s  # by line of the batch: how many later lines equal it
    words: PageWords
    features: Matrix


def room_for_page(lines: Lines) -> Page:
    rows = min(len(lines.words), MOST_LINES)
    return Page(
        scratch(rows),
        scratch(len(lines.words)),
        room_for_words(rows, len(lines.tokens.starts)),
        zeros(rows, FEATURES),
    )


@helper
def begin_document(lines: Lines, doc: int, page: Page) -> int:
    """Count the copies of each line, and return how many lines each of the document's pages has."""
    first, filled = lines.spans.firsts[doc], 0
    for line in indexes(first, lines.spans.firsts[doc + 1]):
        page.copies[line] = -1
        page.copies[np.uint32(first + lines.first_equal[line])] += 1
        filled += lines.spans.sizes[line] > 0
    pages = max((filled + MOST_LINES - 1) // MOST_LINES, 1)
    return (filled + pages - 1) // pages


@helper
def gather_page(lines: Lines, line: int, stop: int, most: int, page: Page) -> int:
    """List up to `most` non-blank lines from `line`, and return their number."""
    rows = 0
    while line < stop and rows < most:
        page.lines[rows] = line
        rows, line = rows + (lines.spans.sizes[line] > 0), line + 1
    return rows


@helper
def describe(lines: Lines, doc: int, token: int, rows: int, vectors: Int64s, page: Page) -> int:
    """Fill in the features of a page whose first token is `token`, and return the next token."""
    first = lines.spans.firsts[doc]
    total = longest = 1
    for row in indexes(0, rows):
        line = np.uint32(page.lines[row])
        words, is_repeat = lines.words[line], first + lines.first_equal[line] < line
        token = read_line(lines.tokens, token, lines.spans.ends[line] + 0, row, page.words)
        tally_line(row, words, is_repeat, page.words)
        total, longest = total + min(words, _MOST_WORDS), max(longest, min(words, _MOST_WORDS))
    add_vectors(rows, vectors, page.words)
    before = 0
    for row in indexes(0, rows):
        line, out = np.uint32(page.lines[row]), page.features[row]
        words, original = min(lines.words[line], _MOST_WORDS), first + lines.first_equal[line]
        compare_line(row, words, page.words)
        _describe_words(page.words.lines[row], out)
        _describe_shape(lines, line, words, out)
        out[41] = original < line
        out[42] = min(page.copies[np.uint32(original)], 1)
        out[43] = min(page.copies[np.uint32(original)], 8) * 0.125
        out[44] = row * (1 / rows)
        out[45] = before * (1 / total)
        out[46] = _ROOTS[min(row, 36)] * (1 / 6)
        out[47] = _ROOTS[np.uint32(min(rows - 1 - row, 36))] * (1 / 6)
        out[48] = _ROOTS[np.uint32(min(rows, 576))] * (1 / 24)
        out[49] = _ROOTS[np.uint32(min(total >> 3, 576))] * (1 / 24)
        out[50] = words * (1 / longest)
        before += words
    forget_page(rows, page.words)
    return token


@helper
def _describe_words(line: Any, out: Matrix) -> None:
    tokens, kinds, shared = line["tokens"], line["kinds"], line["shared"]
    known = line["odd_sums"] >> 48
    scale = 1 / (VECTOR_UNIT * (tokens + 2))
    for index in range(VECTOR_SIZE):
        sums = line["odd_sums"] if index & 1 else line["even_sums"]
        out[index] = ((sums >> 16 * (index >> 1) & 0xFFFF) - VECTOR_ZERO * known) * scale
    per_token, per_term = 1 / tokens, 1 / (line["terms"] + 0.5)
    for kind in range(8):
        out[8 + kind] = count_of(kinds, kind) * per_token
    out[16] = line["terms"] * per_token
    out[17] = min(count_of(kinds, COMMA), 3) * (1 / 3)
    out[18] = count_of(shared, IN_LONG_LINE) * per_term
    out[19] = count_of(shared, OFTEN_IN_LONG_LINES) * per_term
    out[20] = count_of(shared, USED_AGAIN) * per_term
    out[21] = count_of(shared, IN_TITLE) * per_term
    out[22] = min(count_of(shared, IN_TITLE), 4) * 0.25
    out[23] = count_of(shared, SEEN_BEFORE) * per_term
    out[24] = min(count_of(kinds, STOP), 2) * 0.5
    out[25] = count_of(line["first_kind"], SMALL)
    out[26] = count_of(line["first_kind"], CAPITAL)
    out[27] = count_of(line["first_kind"], NUMERAL)
    out[28] = _ROOTS[np.uint32(min(line["same_opening"], 16))] * 0.25
    out[29] = _ROOTS[np.uint32(min(line["same_ending"], 16))] * 0.25


@helper
def _describe_shape(lines: Lines, line: np.uint32, words: int, out: Matrix) -> None:
    size, flags = lines.spans.sizes[line], lines.flags[line]
    out[WEIGHT] = words * (1 / _MOST_WORDS)
    out[30] = _ROOTS[np.uint32(words)] * 0.0625
    out[31] = min(words, 16) * 0.0625
    out[32] = min(words, 4) * 0.25
    out[33] = _ROOTS[np.uint32(min(size, 400))] * 0.05
    out[34] = min(lines.sentences[line], 5) * 0.2
    out[35] = lines.uppers[line] / size
    out[36] = flags & _ENDS_SENTENCE != 0
    out[37] = flags & _ENDS_ELLIPSIS != 0
    out[38] = flags & _LIST_ITEM != 0
    out[39] = flags & _POLICY != 0
    out[40] = byte_at(lines.spans.data, lines.spans.ends[line] - 1) == 0x3A
