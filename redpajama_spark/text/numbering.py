"""Tell the number of a section or a version, such as 3.1.2.4, from an IPv4 address.

A doubtful one counts as an address: it is worse to miss one than to mask a heading.
"""

import numpy as np

from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.jit import routine
from redpajama_spark.text.scanning import (
    COLON,
    COMMA,
    DOT,
    NEWLINE,
    SLASH,
    SPACE,
    at,
    cues,
    dash_end,
    dash_start,
    follows,
    is_alnum,
    is_digit,
    is_letter,
    space_end,
    space_start,
    word_ends_at,
)
from redpajama_spark.text.unicode import LETTER, LOWER, properties
from redpajama_spark.text.utf8 import read_char

_SURE_CUES = cues(
    "§ ¶ version versions versión versione versão versie wersja revision firmware oid "
    "版本 版本号 バージョン 버전 версия версии Версия"
)
# An address can follow these too, as in `curl -v` and "update".
_LIKELY_CUES = cues(
    "v ver build release releases rev update patch section sections subsection subsections sec "
    "sect chapter chapters chap clause clauses subclause paragraph paragraphs para article "
    "articles art annex appendix item step requirement exercise theorem figure figures fig table "
    "tables kapitel abschnitt absatz artikel ziffer punkt chapitre paragraphe sección seção "
    "capítulo artículo apartado sezione capitolo articolo раздел Раздел разделе пункт Пункт пункте"
)
_JOINING_WORDS = cues("and or to through und bis et y e")
# A line with one of these is from a log or a list of servers.
_LOG_WORDS = cues(
    "accepted banned blocked connected denied disconnected dropped failed logged refused rejected "
    "timed unreachable mozilla sshd dns resolver nameserver cloudflare"
)
_LOG_CAPITALS = cues(
    "get post put head delete options connect patch tcp udp icmp ok error warn warning info debug "
    "allow deny accept drop reject"
)
# 8.8.8.8, 8.8.4.4, 9.9.9.9 and 1.0.0.1
_RESOLVERS = (0x08080808, 0x08080404, 0x09090909, 0x01000001)
_BEFORE_HEADING = np.isin(np.arange(256), list(b" \t#*->"))
_TAB, _CLOSE, _EQUALS, _STAR = b"\t)=*"
# Two addresses in 10,000 have no larger part.
_LARGEST_PART = 30
# These bound the work for each number.
_MOST_INDENT, _MOST_TITLE_BYTES, _MOST_LISTED = 24, 120, 6


@routine
def _starts_line(text: Bytes, start: int) -> bool:
    for _ in range(_MOST_INDENT):
        if start == 0 or at(text, start - 1) == NEWLINE:
            return True
        start = start - 1 if _BEFORE_HEADING[at(text, start - 1)] else space_start(text, start)
    return False


@routine
def _reads_as_log(text: Bytes, start: int) -> bool:
    for i in range(start, min(start + _MOST_TITLE_BYTES, len(text))):
        byte, before, after = at(text, i), at(text, i - 1), at(text, i + 1)
        if byte == NEWLINE:
            break
        is_time = byte == COLON and is_digit(before) and is_digit(after)
        if is_time or byte == _EQUALS or (byte == SLASH and before == SPACE and is_alnum(after)):
            return True
        if is_letter(byte) and not is_letter(after):
            is_capital = byte <= ord("Z")
            if word_ends_at(text, i + 1, _LOG_WORDS) or (
                is_capital and word_ends_at(text, i + 1, _LOG_CAPITALS)
            ):
                return True
    return False


@routine
def _has_title(text: Bytes, end: int) -> bool:
    """Whether a gap comes at `end`, and then words that start as a title does."""
    gap = i = end + (at(text, end) in (DOT, _CLOSE, COLON))
    for _ in range(_MOST_INDENT):
        i = i + 1 if at(text, i) in (_TAB, _STAR) else dash_end(text, space_end(text, i))
    if i >= len(text) or (i == gap and at(text, i) < 0x80):
        return False
    is_capital_or_caseless = properties(read_char(text, i)[0]) & (LETTER | LOWER) == LETTER
    return is_capital_or_caseless and not _reads_as_log(text, i)


@routine
def _previous_in_list(text: Bytes, start: int) -> int:
    """Return where 3.1 starts, given the start of 3.2 in "3.1 and 3.2". Otherwise `start`."""
    end = space_start(text, start)
    if word_ends_at(text, end, _JOINING_WORDS):
        while is_letter(at(text, end - 1)):
            end -= 1
    end = space_start(text, dash_start(text, end))
    end -= at(text, end - 1) == COMMA
    first = end
    while end - first < 16 and (is_digit(at(text, first - 1)) or at(text, first - 1) == DOT):
        first -= 1
    return first if first < end and is_digit(at(text, end - 1)) else start


@routine
def is_numbering(text: Bytes, start: int, end: int, address: int) -> bool:
    """Whether start:end, which would be the IPv4 `address`, numbers a section or a version."""
    if follows(text, start, _SURE_CUES):
        return True
    if address in _RESOLVERS:
        return False
    large = 0
    for shift in (0, 8, 16, 24):
        large += address >> shift & 0xFF > _LARGEST_PART
    starts_small = max(address >> 24, address >> 16 & 0xFF) <= _LARGEST_PART
    if (large <= 1 or starts_small) and follows(text, start, _LIKELY_CUES):
        return True
    if large:
        return False
    if _starts_line(text, start):
        return _has_title(text, end)
    for _ in range(_MOST_LISTED):
        start = _previous_in_list(text, start)
    return follows(text, start, _SURE_CUES) or follows(text, start, _LIKELY_CUES)
