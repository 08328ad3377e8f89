"""Write a block's text so that Markdown reads it as text.

Backslashes are noise in a corpus, so a character gets one only where it could be read as a mark.
"""

from typing import Any

import numpy as np

from redpajama_spark.extract.html.lookup import Records, find, read_integer
from redpajama_spark.extract.html.parse.characters import SPACE
from redpajama_spark.extract.html.write.output import END_VERBATIM, ESCAPE, VERBATIM, put, put_many
from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.jit import helper, routine
from redpajama_spark.text.scanning import is_digit, is_letter

BACKTICK, _BACKSLASH, _BAR, _STAR, _UNDERSCORE, _TILDE, _HASH, _AMPERSAND = b"`\\|*_~#&"
_LT, _GT, _OPEN_BRACKET, _BRACKET, _OPEN, _CLOSE, _BRACE, _COLON, _SEMICOLON = b"<>[](){:;"
_DASH, _PLUS, _EQUALS, _DOT, _SLASH, _BANG, _QUESTION = b"-+=./!?"
_LONGEST_RUN = 200
_MAY_BE_MARK = np.zeros(256, np.bool_)
_MAY_BE_MARK[list(b"`\\|*_~#&<]")] = True


@routine
def put_prose(
    out: Bytes,
    size: int,
    text: Bytes,
    block: Any,
    spans: Records,
    span: int,
    in_cell: bool,
    in_heading: bool,
) -> tuple[int, int]:
    """Return the new size, and the first span that lies after this block."""
    start, end = block["start"], block["end"]
    while span < len(spans) and spans[span]["start"] < start:
        span += 1
    line_mark = -1 if in_cell or in_heading else _mark_at_line_start(text, start, end)
    at = start
    while True:
        in_block = span < len(spans) and spans[span]["start"] < end
        for position in range(at, spans[span]["start"] if in_block else end):
            byte = text[position]
            if in_cell and byte == _BAR:
                size = put(out, size, _BACKSLASH)
            elif position == line_mark or (
                _MAY_BE_MARK[byte] and _is_mark(text, start, position, end, in_heading)
            ):
                size = put(out, size, ESCAPE)
            size = put(out, size, byte)
        if not in_block:
            return size, span
        first, at = spans[span]["start"], spans[span]["end"]
        if spans[span]["is_code"]:
            size = put_code(out, size, text, first, at, in_cell)
        else:
            size = put(
                out, _put_raw(out, put(out, size, VERBATIM), text, first, at, in_cell), END_VERBATIM
            )
        span += 1


@helper
def _mark_at_line_start(text: Bytes, start: int, end: int) -> int:
    """Return the position of what would begin a heading, list, quote, rule or table, or -1."""
    byte = text[start]
    following = text[start + 1] if start + 1 < end else SPACE
    if byte in (_GT, _BAR) or (byte == _COLON and following == _DASH):
        return start
    if byte in (_HASH, _DASH, _PLUS, _STAR, _EQUALS, _UNDERSCORE):
        return start if following == byte or following in (SPACE, _BAR, _COLON) else -1
    _, after = read_integer(text, start, end)
    if start < after < end and text[after] in (_DOT, _CLOSE):
        return after if after + 1 == end or text[after + 1] == SPACE else -1
    return -1


@helper
def _is_mark(text: Bytes, start: int, at: int, end: int, in_heading: bool) -> bool:
    byte = text[at]
    before = text[at - 1] if at > start else SPACE
    after = at + 1
    # What follows a whole run decides, so that a blank to fill in needs no backslashes.
    while (
        byte in (_STAR, _UNDERSCORE) and after < min(end, at + _LONGEST_RUN) and text[after] == byte
    ):
        after += 1
    following = text[after] if after < end else SPACE
    if byte == _STAR:
        return bool(following != SPACE)  # Otherwise it opens no emphasis.
    if byte == _UNDERSCORE:
        return following not in (SPACE, _BRACE) and not (is_letter(before) or is_digit(before))
    if byte == _BACKSLASH:
        return at + 1 == end or not (
            following == SPACE or is_digit(following) or is_letter(following)
        )
    if byte == _LT:
        return is_letter(following) or following in (_SLASH, _BANG, _QUESTION)
    if byte == _BRACKET:
        return following == _OPEN or (following == _COLON and text[start] == _OPEN_BRACKET)
    if byte == _AMPERSAND:
        stop = min(end, at + 34)
        return following != SPACE and find(text, _SEMICOLON, at, stop) < find(text, SPACE, at, stop)
    if byte == _HASH:
        return bool(in_heading and before == SPACE and following in (SPACE, _HASH))
    return bool(byte == BACKTICK or (byte == _TILDE and following == _TILDE))


@helper
def longest_backticks(text: Bytes, start: int, end: int) -> int:
    longest = run = 0
    for position in range(find(text, BACKTICK, start, end), end):
        run = run + 1 if text[position] == BACKTICK else 0
        longest = max(longest, run)
    return longest


@routine
def put_code(out: Bytes, size: int, text: Bytes, start: int, end: int, in_cell: bool) -> int:
    """Write inline code."""
    fence = longest_backticks(text, start, end) + 1
    padding = BACKTICK in (text[start], text[end - 1])
    size = put_many(out, put_many(out, put(out, size, VERBATIM), BACKTICK, fence), SPACE, padding)
    size = put_many(out, _put_raw(out, size, text, start, end, in_cell), SPACE, padding)
    return put(out, put_many(out, size, BACKTICK, fence), END_VERBATIM)


@helper
def _put_raw(out: Bytes, size: int, text: Bytes, start: int, end: int, in_cell: bool) -> int:
    for position in range(start, end):
        if in_cell and text[position] == _BAR:
            size = put(out, size, _BACKSLASH)
        size = put(out, size, text[position])
    return size
