"""A user's regular expressions, run by Arrow's RE2 on whole arrays of text."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redpajama_spark.text.buffers import Int64s, utf8_buffers

MAX_PATTERN_CHARS = 20_000
# Matches are found by putting these around them. Neither byte occurs in UTF-8.
_OPEN, _CLOSE = 0xFE, 0xFF
_MARKED = bytes([_OPEN, *b"\\0", _CLOSE])
SPANS_TYPE = pa.list_(pa.struct([("start", pa.int32()), ("end", pa.int32()), ("line", pa.int32())]))


class _Lines(NamedTuple):
    """The lines of some texts, as `signals` counts them: a final newline starts no other."""

    texts: pa.Array
    # Text `row` has the lines from `first[row]` up to `first[row + 1]`.
    first: Int64s


def pattern_problem(pattern: str) -> str | None:
    """Return why RE2 refuses `pattern`, and what to do."""
    if len(pattern) > MAX_PATTERN_CHARS:
        return f"is over {MAX_PATTERN_CHARS:,} characters. Split it into several"
    if "\\C" in pattern.replace("\\\\", ""):
        return "holds \\C, which would match half a character. Use a dot"
    # Built from buffers, since `pa.array` would import pandas.
    empty = pa.Array.from_buffers(pa.string(), 1, [None, *[pa.py_buffer(bytes(8))] * 2])
    try:
        pc.match_substring_regex(empty, pattern)
        _marked(empty, pattern)
    except (pa.ArrowInvalid, UnicodeError) as error:
        reason = str(error).removeprefix("Invalid regular expression: ").replace("(?m)", "")
        return (
            f"is not a valid regular expression ({reason[:200]}). Write it in RE2's syntax, which "
            "has no look-around and no backreferences"
        )
    return None


def count_matches(texts: pa.Array, pattern: str) -> Int64s:
    """`^` and `$` match at each line. Arrow's own count would match `^` after every match too."""
    data, offsets = utf8_buffers(_marked(texts, pattern))
    return np.diff(np.searchsorted(np.flatnonzero(data == _OPEN), offsets))


def matching_lines(texts: pa.Array, pattern: str, counts: Int64s) -> pa.ListArray:
    """Return a flag for each line. Only the texts with a count are searched again."""
    lines = _lines_of(texts)
    searched = np.repeat(counts > 0, np.diff(lines.first))
    flags = np.zeros(len(lines.texts), bool)
    if searched.any():
        found = pc.match_substring_regex(lines.texts.filter(pa.array(searched)), pattern)
        flags[searched] = found.to_numpy(zero_copy_only=False)
    return pa.ListArray.from_arrays(lines.first.astype(np.int32), flags)


def match_spans(texts: pa.Array, pattern: str) -> pa.ListArray:
    """Return each text's matches within lines, in code points. Empty matches are left out."""
    lines = _lines_of(texts)
    data, offsets = utf8_buffers(_marked(lines.texts, pattern))
    opens, closes = np.flatnonzero(data == _OPEN), np.flatnonzero(data == _CLOSE)
    line = np.searchsorted(offsets, opens, "right") - 1
    row = np.searchsorted(lines.first, line, "right") - 1
    within = line - lines.first[row]
    # The bytes that start no character: continuations, and our marks.
    skipped = np.flatnonzero((data & 0xC0 == 0x80) | (data >= _OPEN))

    def characters_before(places: Int64s) -> Int64s:
        return places - np.searchsorted(skipped, places)

    # The lines lack their newlines.
    origin = characters_before(offsets[lines.first[row]]) - within
    start, end = characters_before(opens) - origin, characters_before(closes) - origin
    kept = start < end
    spans = pa.StructArray.from_arrays(
        [pa.array(values[kept].astype(np.int32)) for values in (start, end, within)],
        fields=list(SPANS_TYPE.value_type),
    )
    first_span = np.searchsorted(row[kept], np.arange(len(texts) + 1))
    return pa.ListArray.from_arrays(first_span.astype(np.int32), spans)


def _marked(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.replace_substring_regex(texts, f"(?m){pattern}", _MARKED)


def _lines_of(texts: pa.Array) -> _Lines:
    split = pc.split_pattern(texts.fill_null(""), "\n")
    pieces, ends = split.flatten(), split.offsets.to_numpy().astype(np.int64)
    has_empty_end = np.diff(utf8_buffers(pieces).offsets)[ends[1:] - 1] == 0
    is_line = np.ones(len(pieces), bool)
    is_line[ends[1:][has_empty_end] - 1] = False
    return _Lines(
        pieces.filter(pa.array(is_line)), ends - np.concatenate([[0], np.cumsum(has_empty_end)])
    )
