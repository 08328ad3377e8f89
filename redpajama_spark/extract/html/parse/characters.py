"""Copy text out of HTML: resolve character references, and tidy white space."""

from html.entities import html5

import numpy as np

from redpajama_spark.extract.html.lookup import extend_key, key_of, look_up, make_table
from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.byte_masks import between, equal, store_block
from redpajama_spark.text.jit import helper
from redpajama_spark.text.scanning import is_digit, is_letter
from redpajama_spark.text.utf8 import byte_at, read_char, write_char
from redpajama_spark.text.windows import load_window, run_length

TAB, NEWLINE, SPACE = b"\t\n "
_AMPERSAND, _HASH, _SEMICOLON = b"&#;"
_REPLACEMENT = 0xFFFD

# Row 0 means "no such name". A few names stand for two code points.
_ENTITY_ROWS = make_table({key_of(name): row for row, name in enumerate(html5, start=1)})
_ENTITIES = np.array(
    [[ord(char) for char in chars.ljust(2, "\0")] for chars in ("", *html5.values())], np.int32
)
# Browsers read the references 128 to 159 as Windows-1252.
_WINDOWS = np.array([ord(char) for char in bytes(range(128, 160)).decode("cp1252", "replace")])


@helper
def copy_text(
    html: Bytes, at: int, end: int, text: Bytes, start: int, size: int, verbatim: bool
) -> int:
    """Append html[at:end] to the line text[start:size], and return the new size.

    White space collapses to single spaces unless `verbatim`. The text grows by at most 6/5
    of what is read, and needs room for one more window.
    """
    while at < end:
        window = load_window(html, at)
        spaces = equal(window, SPACE)
        blanks = spaces | between(window, TAB, NEWLINE) | between(window, 12, 13)
        if blanks & 1 and not verbatim:
            at += run_length(blanks)
            size = add_space(text, start, size)
            continue
        # Every space and invisible character outside ASCII begins with one of these three bytes.
        rare = equal(window, 0xC2) | equal(window, 0xE2) | equal(window, 0xEF)
        plain = between(window, SPACE + 1, 0xFF) & ~rare
        plain &= ~(equal(window, _AMPERSAND) | equal(window, 127))
        unchanged = spaces | between(window, TAB, NEWLINE) if verbatim else spaces & plain << 1
        length = min(run_length(plain | unchanged), end - at)
        if length:
            store_block(text, size, window)
            at, size = at + length, size + length
            continue
        point, at = read_char(html, at)
        second = 0
        if point == _AMPERSAND:
            point, second, at = _read_reference(html, at, end)
        if point in (SPACE, NEWLINE, TAB, 12, 13, 0xA0, 0x2028, 0x2029):
            if not verbatim:
                size = add_space(text, start, size)
            elif point != 13 or at == end or html[at] != NEWLINE:
                text[size] = TAB if point == TAB else SPACE if point in (SPACE, 0xA0) else NEWLINE
                size += 1
        elif not _is_invisible(point):
            size = write_char(text, size, point)
            if second:
                size = write_char(text, size, second)
    return size


@helper
def add_space(text: Bytes, start: int, size: int) -> int:
    """End the last word of the line text[start:size], and return the new size."""
    if size > start and byte_at(text, size - 1) > SPACE:
        text[np.uint64(size)] = SPACE
        return size + 1
    return size


@helper
def _is_invisible(point: int) -> bool:
    """Control characters, soft hyphens, zero-width spaces and stray byte order marks."""
    return point < SPACE or 127 <= point < 0xA0 or point in (0xAD, 0x200B, 0xFEFF)


@helper
def _read_reference(html: Bytes, at: int, end: int) -> tuple[int, int, int]:
    """Read what follows an '&'. Return its code points (the second may be 0) and its end."""
    if at < end and html[at] == _HASH:
        point, after = _read_number(html, at + 1, end)
        return (point, 0, after) if point >= 0 else (_AMPERSAND, 0, at)
    # The longest name wins; some old ones need no semicolon.
    key = row = 0
    after = at
    for position in range(at, min(at + 32, end)):
        byte = html[position]
        if not (is_letter(byte) or is_digit(byte) or byte == _SEMICOLON):
            break
        key = extend_key(key, byte)
        if look_up(_ENTITY_ROWS, key):
            row, after = look_up(_ENTITY_ROWS, key), position + 1
        if byte == _SEMICOLON:
            break
    if row == 0:
        return _AMPERSAND, 0, at
    return _ENTITIES[row, 0], _ENTITIES[row, 1], after


@helper
def _read_number(html: Bytes, at: int, end: int) -> tuple[int, int]:
    """Return the code point of a numeric reference, or -1 if it has no digits, and its end."""
    base = 16 if at < end and html[at] | 32 == 120 else 10
    at += base == 16
    first = at
    point = 0
    while at < end:
        byte = html[at]
        digit = byte - 48 if is_digit(byte) else (byte | 32) - 87 if is_letter(byte) else base
        if digit >= base:
            break
        point = min(point * base + digit, 0x110000)
        at += 1
    if at == first:
        return -1, at
    if 128 <= point < 160:
        point = _WINDOWS[point - 128]
    elif point > 0x10FFFF or 0xD800 <= point < 0xE000:
        point = _REPLACEMENT
    return point, at + (at < end and html[at] == _SEMICOLON)
