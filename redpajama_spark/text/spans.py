"""Finds the spans that a recipe may edit. They are stored, so a build need not read text."""

import numpy as np
import pyarrow as pa

from redpajama_spark.text.addresses import email_end, email_start, ipv4_end, ipv6_end
from redpajama_spark.text.buffers import Bytes, Int32s, Int64s, utf8_buffers
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.phones import OPEN, phone_end
from redpajama_spark.text.remotes import is_remote
from redpajama_spark.text.scanning import PLUS, at, digits_end, is_alnum, is_digit
from redpajama_spark.text.span_kinds import EDIT_SPANS_TYPE, SpanKind

_EMAIL, _IP_ADDRESS, _PHONE, _CITATION = map(int, SpanKind)
_AT, _BRACKET, _END_BRACKET, _NEWLINE = b"@[]\n"
_EDIT = np.array(list(b"[edit]"), np.uint8)
_CITATION_NEEDED = np.array(list(b"[citation needed]"), np.uint8)
_CAN_START = np.isin(np.arange(256), list(b"@[+(0123456789"))


def find_edit_spans(texts: pa.Array) -> pa.Array:
    """Return each text's spans in code points: in order, disjoint, and each within one line."""
    data, text_offsets = utf8_buffers(texts)
    # No span is shorter than two bytes, and rows that stay untouched take no memory.
    spans, offsets = np.empty((len(data) // 2, 4), np.int32), np.zeros(len(texts) + 1, np.int32)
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
        while i < len(text):
            while i < len(text) - 1 and not _CAN_START[text[i]]:
                i += 1
            kind, start, end = _span_at(text, i, done) if _CAN_START[text[i]] else (0, 0, 0)
            if not end:
                i = digits_end(text, i) if is_digit(at(text, i)) else i + 1
                continue
            for passed in range(done, end):
                if passed == start:
                    spans[count, 1] = code_points
                code_points += (text[passed] & 0xC0) != 0x80
                line += text[passed] == _NEWLINE
            spans[count, 0], spans[count, 2], spans[count, 3] = kind, code_points, line
            count += 1
            i = done = end
        span_offsets[doc + 1] = count
