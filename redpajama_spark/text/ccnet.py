"""CCNet's two normal forms of a text: one to compare lines, one for its language models."""

import numpy as np
import pyarrow as pa

from redpajama_spark.text.buffers import Bytes, Int64s, UInt64s, pieces, utf8_buffers
from redpajama_spark.text.ccnet_sha1 import sha1_prefixes
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.unicode import (
    CASE_IGNORABLE,
    CASED,
    COMBINING_SHIFT,
    DIGIT,
    EXPANDS,
    EXPANSIONS,
    NONSPACING,
    SPACE,
    expansion_start,
    lower,
    properties,
)
from redpajama_spark.text.utf8 import char_before, read_char, write_char

_PUNCTUATION = {
    "，、": ",", "。": ".", "．": ". ", "…": "...", "“”„«»《》「」": '"', "´’": "'", "∶：": ":",
    "–━►": "-", "—": " - ", "？": "?", "！": "!", "；": ";", "～": "~", "％": "%", "（": "(",
    "）": ")", "\u3008": "<", "\u3009": ">", "【": "[", "】": "]",
}  # fmt: skip
# For each punctuation mark, the offset in _REPLACEMENTS of its zero-terminated replacement; else 0.
_REPLACEMENT_STARTS = np.zeros(0x10000, np.uint8)
_REPLACEMENTS = np.frombuffer(
    b"".join(text.encode().ljust(4, b"\0") for text in ("", *_PUNCTUATION.values())), np.uint8
)
for _number, _chars in enumerate(_PUNCTUATION, 1):
    _REPLACEMENT_STARTS[list(map(ord, _chars))] = 4 * _number

_SIGMA, _FINAL_SIGMA, _DOTTED_I, _DOT_ABOVE, _ZERO = 0x3A3, 0x3C2, 0x130, 0x307, 0x30
_HANGUL_FIRST, _HANGUL_LAST = 0xAC00, 0xD7A3


def line_hashes(lines: pa.Array) -> UInt64s:
    """Return the hash by which CCNet compares lines."""
    return np.concatenate(
        [sha1_prefixes(*_dedup_forms(*utf8_buffers(piece))) for piece in pieces(lines)]
    )


def language_model_forms(texts: pa.Array) -> pa.Array:
    """Return each text as one line in lower case, without accents, and with every digit 0."""
    forms = (_language_model_forms(*utf8_buffers(piece)) for piece in pieces(texts))
    return pa.concat_arrays(
        [
            pa.LargeStringArray.from_buffers(len(ends) - 1, pa.py_buffer(ends), pa.py_buffer(data))
            for data, ends in forms
        ]
    )


@kernel
def _dedup_forms(data: Bytes, offsets: Int64s) -> tuple[Bytes, Int64s]:
    out, ends, size = np.empty(2 * len(data), np.uint8), np.zeros_like(offsets), 0
    for row in range(len(offsets) - 1):
        start, end = _trimmed(data, offsets[row], offsets[row + 1])
        at = start
        while at < end:
            char, at = read_char(data, at)
            if properties(char) & DIGIT:
                size = write_char(out, size, _ZERO)
            elif char == _SIGMA and _is_final(data, start, at, end):
                size = write_char(out, size, _FINAL_SIGMA)
            elif not _is_control(char) and _replacement_start(char) == 0:
                size = write_char(out, size, lower(char))
                if char == _DOTTED_I:
                    size = write_char(out, size, _DOT_ABOVE)
        ends[row + 1] = size
    return out[:size], ends


@kernel
def _language_model_forms(data: Bytes, offsets: Int64s) -> tuple[Bytes, Int64s]:
    out, ends, size = np.empty(3 * len(data), np.uint8), np.zeros_like(offsets), 0
    parts = np.empty(8, np.int64)
    for row in range(len(offsets) - 1):
        start, end = _trimmed(data, offsets[row], offsets[row + 1])
        # out[marks:size] is the run of combining marks that NFD has yet to put in order.
        at, marks = start, size
        while at < end:
            char, at = read_char(data, at)
            if char == _SIGMA and _is_final(data, start, at, end):
                char = _FINAL_SIGMA
            for index in range(_decompose(char, parts)):
                facts = properties(parts[index])
                is_starter = facts >> COMBINING_SHIFT == 0
                if is_starter and marks < size:
                    _sort_marks(out, marks, size)
                size = _write_for_model(out, size, parts[index], facts)
                if is_starter:
                    marks = size
        if marks < size:
            _sort_marks(out, marks, size)
        ends[row + 1] = size
    return out[:size], ends


@helper
def _decompose(char: int, parts: Int64s) -> int:
    """Put the NFD of the lower-case form in `parts`, and return its length."""
    if not properties(char) & EXPANDS:
        parts[0] = lower(char)
        return 1
    if _HANGUL_FIRST <= char <= _HANGUL_LAST:
        syllable = char - _HANGUL_FIRST
        parts[0] = 0x1100 + syllable // 588
        parts[1] = 0x1161 + syllable % 588 // 28
        parts[2] = 0x11A7 + syllable % 28
        return 3 if syllable % 28 else 2
    start, count = expansion_start(char), 0
    while EXPANSIONS[start + count]:
        parts[count] = EXPANSIONS[start + count]
        count += 1
    return count


@helper
def _write_for_model(out: Bytes, size: int, char: int, facts: int) -> int:
    if facts & NONSPACING or _is_control(char):
        return size
    at = _replacement_start(char)
    if at == 0:
        return write_char(out, size, _ZERO if facts & DIGIT else char)
    while _REPLACEMENTS[at]:
        out[size] = _REPLACEMENTS[at]
        size, at = size + 1, at + 1
    return size


@kernel
def _sort_marks(out: Bytes, start: int, end: int) -> None:
    """Order marks by combining class, stably. Those that CCNet keeps have few classes."""
    marks, size, current = out[start:end].copy(), start, 0
    while size < end:
        at, following = 0, 256
        while at < len(marks):
            char, at = read_char(marks, at)
            combining = properties(char) >> COMBINING_SHIFT
            if combining == current:
                size = write_char(out, size, char)
            elif combining > current:
                following = min(following, combining)
        current = following


@helper
def _is_control(char: int) -> bool:
    return char < 0x20 or 0x7F <= char <= 0x9F


@helper
def _replacement_start(char: int) -> int:
    return int(_REPLACEMENT_STARTS[char]) if char < 0x10000 else 0


@helper
def _trimmed(data: Bytes, start: int, end: int) -> tuple[int, int]:
    while start < end:
        char, after = read_char(data, start)
        if not properties(char) & SPACE:
            break
        start = after
    while start < end:
        char, before = char_before(data, end)
        if not properties(char) & SPACE:
            break
        end = before
    return start, end


@helper
def _is_final(data: Bytes, start: int, after: int, end: int) -> bool:
    """Say whether the capital sigma that ends at byte `after` ends a word."""
    at, facts = after - 2, CASE_IGNORABLE
    while at > start and facts & CASE_IGNORABLE:
        char, at = char_before(data, at)
        facts = properties(char)
    if not facts & CASED:
        return False
    at, facts = after, CASE_IGNORABLE
    while at < end and facts & CASE_IGNORABLE:
        char, at = read_char(data, at)
        facts = properties(char)
    return not facts & CASED
