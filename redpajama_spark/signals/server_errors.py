"""Find the lines that are messages from a broken server, as PHP prints them into a page."""

from redpajama_spark.text.buffers import Bytes, Int32s, scratch
from redpajama_spark.text.bytewise import match_phrase, phrase_table
from redpajama_spark.text.jit import helper, indexes, kernel
from redpajama_spark.text.layout import Spans
from redpajama_spark.text.utf8 import byte_at

# A message ends by saying where it arose: one of these, and a number.
PLACES = (".php on line ", ".inc on line ", "eval()'d code on line ", "in unknown on line ")
# Drupal says `(line 12 of /path)` instead, and starts with one of these.
LEVELS = ("warning: ", "notice: ", "deprecated function: ", "strict warning: ", "user warning: ")
_PLACES, _LEVELS = phrase_table(PLACES), phrase_table(LEVELS)
_PLACE_SIZES = tuple(len(place) for place in PLACES)
_BRACKETED_PLACE = phrase_table(["(line "])
_DOT, _CLOSING = b".)"


def server_errors(lines: Spans) -> Int32s:
    """Return 1 for each trimmed line that is such a message, and 0 for the others."""
    found = scratch(len(lines.starts))
    _find_errors(lines, found)
    return found


@kernel
def _find_errors(lines: Spans, out: Int32s) -> None:
    data, starts, ends, _, _ = lines
    for line in indexes(0, len(out)):
        start, end = starts[line] + 0, ends[line] + 0
        end -= end > start and byte_at(data, end - 1) == _DOT
        out[line] = _is_from_php(data, start, end) or _is_from_drupal(data, start, end)


@helper
def _is_from_php(data: Bytes, start: int, end: int) -> bool:
    at = end
    while at > start and 0x30 <= byte_at(data, at - 1) <= 0x39:
        at -= 1
    if at < end:
        for size in _PLACE_SIZES:
            if at - size >= start and match_phrase(data, at - size, at, _PLACES) == at:
                return True
    return False


@helper
def _is_from_drupal(data: Bytes, start: int, end: int) -> bool:
    is_closed = end > start and byte_at(data, end - 1) == _CLOSING
    if is_closed and match_phrase(data, start, end, _LEVELS) >= 0:
        for at in range(start, end):
            if match_phrase(data, at, end, _BRACKETED_PLACE) >= 0:
                return True
    return False
