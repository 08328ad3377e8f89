"""Finds the spans that a recipe may edit. They are stored, so a build need not read text."""

import numpy as np
import pyarrow as pa

from redpajama_spark.text.addresses import email_end, email_start, ipv4_end, ipv6_end
from redpajama_spark.text.buffers import Bytes, Int32s, Int64s, scratch, utf8_buffers
from redpajama_spark.text.byte_masks import (
    STEP,
    between,
    char_starts,
    count_bits,
    equal,
    first_bits,
    load_block,
    lowered,
)
from redpajama_spark.text.bytewise import trailing_zeros
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.phones import FEWEST_DIGITS, OPEN, phone_end
from redpajama_spark.text.remotes import is_remote
from redpajama_spark.text.scanning import COLON, PLUS, at, digits_end, is_alnum, is_digit
from redpajama_spark.text.span_kinds import EDIT_SPANS_TYPE, SpanKind

_EMAIL, _IP_ADDRESS, _PHONE, _CITATION = map(int, SpanKind)
_AT, _BRACKET, _END_BRACKET, _NEWLINE = b"@[]\n"
_EDIT = np.array(list(b"[edit]"), np.uint8)
_CITATION_NEEDED = np.array(list(b"[citation needed]"), np.uint8)
_SHORTEST_NUMBER = min(FEWEST_DIGITS, len("1.1.1.1"))
_SCAN_STEP = STEP - _SHORTEST_NUMBER


def find_edit_spans(texts: pa.Array) -> pa.Array:
    """Return each text's spans in code points: in order, disjoint, and each within one line."""
    data, text_offsets = utf8_buffers(texts)
    # No span is shorter than two bytes, and rows that stay untouched take no memory.
    spans = scratch(len(data) // 2 * 4).reshape(-1, 4)
    offsets = np.zeros(len(texts) + 1, np.int32)
    _find_all(data, text_offsets, spans, offsets)
    fields = list(EDIT_SPANS_TYPE.value_type)
    columns = [
        pa.array(spans[: offsets[-1], i].copy(), field.type) for i, field in enumerate(fields)
    ]
    return pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(columns, fields=fields))


@helper
def _has(text: Bytes, start: int, literal: Bytes) -> bool:
    n = 0
    while n < len(literal) and at(text, start + n) == literal[n]:
        n += 1
    return n == len(literal)


@helper
def _citation_end(text: Bytes, start: int) -> int:
    end = digits_end(text, start + 1)
    if at(text, end) == _END_BRACKET:
        return end + 1
    if _has(text, start, _EDIT):
        return start + len(_EDIT)
    return start + len(_CITATION_NEEDED) if _has(text, start, _CITATION_NEEDED) else 0


@helper
def _next_start(text: Bytes, i: int) -> int:
    """Return the first byte from `i` at which a span may be found, or the end of the text."""
    while i < len(text):
        block = load_block(text, i)
        numbers = between(block, 0x30, 0x39) | equal(block, PLUS) | equal(block, OPEN)
        # A phone number or an IPv4 address goes on for a while with no letter and no newline.
        stops, is_short = between(lowered(block), 0x61, 0x7A) | equal(block, _NEWLINE), 0
        for ahead in range(1, _SHORTEST_NUMBER):
            is_short |= stops >> ahead
        numbers &= ~is_short | equal(block, COLON) >> 4  # as in an IPv6 address
        found = (numbers | equal(block, _AT) | equal(block, _BRACKET)) & first_bits(_SCAN_STEP)
        if found:
            start: int = i + trailing_zeros(found)
            return start
        i += _SCAN_STEP
    return len(text)


@helper
def _count_chars_and_lines(text: Bytes, start: int, end: int) -> tuple[int, int]:
    chars = lines = 0
    for i in range(start, end, STEP):
        block, inside = load_block(text, i), first_bits(end - i)
        chars += count_bits(char_starts(block) & inside)
        lines += count_bits(equal(block, _NEWLINE) & inside)
    return chars, lines


@helper
def _span_at(text: Bytes, i: int, floor: int) -> tuple[int, int, int]:
    """Return the kind, start and end of the span found at byte i. The end is 0 if there is none."""
    byte = at(text, i)
    if byte == _AT:
        end = email_end(text, i)
        start = email_start(text, i, floor) if end else i
        return _EMAIL, start, end if start < i and not is_remote(text, start, i, end) else 0
    if byte == _BRACKET:
        return _CITATION, i, _citation_end(text, i)
    if byte != OPEN and is_alnum(at(text, i - 1)):
        return 0, i, 0
    if byte not in (OPEN, PLUS):
        end = max(ipv4_end(text, i), ipv6_end(text, i))
        if end:
            return _IP_ADDRESS, i, end
    end = phone_end(text, i)
    # 415-555-2671@example.org is an e-mail address.
    return _PHONE, i, 0 if end and at(text, end) == _AT and email_end(text, end) else end


@kernel
def _find_all(data: Bytes, offsets: Int64s, spans: Int32s, span_offsets: Int32s) -> None:
    """Fill in (kind, start, end, line) rows, and where each text's rows end.

    This takes linear time: each check reads a few bytes, or one run of digits or letters.
    """
    count = 0
    for doc in range(len(offsets) - 1):
        text = data[offsets[doc] : offsets[doc + 1]]
        i = done = code_points = line = 0
        while True:
            i = _next_start(text, i)
            if i == len(text):
                break
            kind, start, end = _span_at(text, i, done)
            if not end:
                i = digits_end(text, i) if is_digit(at(text, i)) else i + 1
                continue
            chars, lines = _count_chars_and_lines(text, done, start)
            spans[count, 1], line = code_points + chars, line + lines
            code_points += chars + _count_chars_and_lines(text, start, end)[0]
            spans[count, 0], spans[count, 2], spans[count, 3] = kind, code_points, line
            count += 1
            i = done = end
        span_offsets[doc + 1] = count
