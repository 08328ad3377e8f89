"""Measure Markdown as the text that it holds, so that no rule drops a page for its marks.

Spaces take the marks' places, which keeps every line and offset where it is in the stored text.
"""

from typing import NamedTuple

import numpy as np

from redpajama_spark.signals.columns import Columns
from redpajama_spark.signals.line_score.gaps import score_blank_lines
from redpajama_spark.text.buffers import Bytes, Flags, Int32s, Int64s, Utf8
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.scanning import is_digit

_NEWLINE, _SPACE, _HASH, _DASH, _DOT, _BAR, _BACKTICK, _BACKSLASH, _COLON = b"\n #-.|`\\:"
_ESCAPED = np.zeros(256, np.bool_)
_ESCAPED[list(b"\\`*_~#&<>]|-+=.):")] = True


class Unmarked(NamedTuple):
    """`blocks` has a row for each table and code block: its document, first line and end line."""

    texts: Utf8
    blocks: Int32s


def without_marks(texts: Utf8, is_markdown: Flags) -> Unmarked:
    data = texts.data.copy()
    blocks = np.empty((np.count_nonzero(data == _NEWLINE) + len(is_markdown), 3), np.int32)
    count = _blank_marks(data, texts.offsets, np.array(is_markdown), blocks)
    data.flags.writeable = False
    return Unmarked(Utf8(data, texts.offsets), blocks[:count])


def keep_blocks_whole(blocks: Int32s, doc_lines: Int32s, values: Columns) -> None:
    """Give a block's lines its best score, and call none a repeat: a cut would break it."""
    sizes = values["line_chars"].copy()
    _level(blocks, doc_lines, sizes, values["line_main_score"], values["line_first_equal"])


@kernel
def _blank_marks(data: Bytes, offsets: Int64s, is_markdown: Flags, blocks: Int32s) -> int:
    count = 0
    for doc in range(len(is_markdown)):
        at, end = offsets[doc], offsets[doc + 1]
        line = fence = rows = 0
        while is_markdown[doc] and at < end:
            stop = at
            while stop < end and data[stop] != _NEWLINE:
                stop += 1
            start = _skip(data, at, stop, _SPACE) if fence else _blank_line_start(data, at, stop)
            ticks = _skip(data, start, stop, _BACKTICK) - start
            is_row = not fence and start < stop and data[start] == _BAR
            begins = is_row and rows == 0
            rows = rows + 1 if is_row else 0
            in_block = is_row or fence > 0
            if fence and ticks >= fence and start + ticks == stop:
                _blank(data, start, stop)
                fence = 0
            elif not fence and ticks >= 3 and _count(data, start, stop, _BACKTICK) == ticks:
                _blank(data, start, stop)
                fence, begins, in_block = ticks, True, True
            elif rows == 2 and _is_rule(data, start, stop):
                _blank(data, start, stop)
            elif not fence:
                _blank_inline(data, start, stop, is_row)
            if begins:
                blocks[count, 0], blocks[count, 1] = doc, line
                count += 1
            if in_block:
                blocks[count - 1, 2] = line + 1
            at, line = stop + 1, line + 1
    return count


@helper
def _skip(data: Bytes, at: int, end: int, byte: int) -> int:
    while at < end and data[at] == byte:
        at += 1
    return at


@helper
def _count(data: Bytes, start: int, end: int, byte: int) -> int:
    count = 0
    for at in range(start, end):
        count += data[at] == byte
    return count


@helper
def _blank(data: Bytes, start: int, end: int) -> None:
    for at in range(start, end):
        data[at] = _SPACE


@helper
def _blank_line_start(data: Bytes, at: int, end: int) -> int:
    """Blank the markers of list items and of a heading, and return where the rest starts."""
    while True:
        at = after = _skip(data, at, end, _SPACE)
        while after < end and is_digit(data[after]):
            after += 1
        is_heading = at < end and data[at] == _HASH
        if is_heading:
            after = _skip(data, at, end, _HASH)
        elif after < end and data[after] == (_DOT if after > at else _DASH):
            after += 1
        else:
            return at
        if after == end or data[after] != _SPACE:
            return at
        _blank(data, at, after)
        if is_heading:
            return at  # It points at spaces now, so no fence or table is seen in a heading.
        at = after


@helper
def _is_rule(data: Bytes, start: int, end: int) -> bool:
    """Whether it is the row under a table's header."""
    for at in range(start, end):  # noqa: SIM110
        if data[at] not in (_BAR, _DASH, _SPACE, _COLON):
            return False
    return True


@helper
def _blank_inline(data: Bytes, start: int, end: int, is_row: bool) -> None:
    is_escaped = False
    for at in range(start, end):
        byte = data[at]
        if is_escaped:
            is_escaped = False
        elif byte == _BACKSLASH and at + 1 < end and _ESCAPED[data[at + 1]]:
            data[at], is_escaped = _SPACE, True
        elif byte == _BACKTICK or (is_row and byte == _BAR):
            data[at] = _SPACE


@kernel
def _level(
    blocks: Int32s, doc_lines: Int32s, sizes: Int32s, scores: Int32s, first_equal: Int32s
) -> None:
    for row in range(len(blocks)):
        doc, first, end = blocks[row, 0], blocks[row, 1], blocks[row, 2]
        base, best = doc_lines[doc], 0
        for line in range(base + first, base + end):
            best = max(best, scores[line] if sizes[line] else 0)
        for line in range(base + first, base + end):
            scores[line], sizes[line], first_equal[line] = best, 1, line - base
        if row + 1 == len(blocks) or blocks[row + 1, 0] != doc:
            score_blank_lines(sizes, base, doc_lines[doc + 1], scores)
