"""Compute the flags of each trimmed line, such as whether it ends a sentence, as bits."""

import numpy as np

from redpajama_spark.signals.registry import LINE_FLAGS
from redpajama_spark.text.buffers import Bytes, Int32s
from redpajama_spark.text.byte_masks import (
    STEP,
    WHOLE_STEP,
    equal,
    load_block,
    lowered,
)
from redpajama_spark.text.bytewise import (
    load_prefix,
    match_phrase,
    packed,
    phrase_table,
    trailing_zeros,
)
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.layout import Layout, Spans
from redpajama_spark.text.unicode import DIGIT, NOT_WORD, SENTENCE_END, SPACE, properties
from redpajama_spark.text.utf8 import byte_at, char_before, read_char, read_classified

FLAG_MASKS = {flag.name: flag.mask for flag in LINE_FLAGS}
_BLANK = FLAG_MASKS["line_is_blank"]
_ENDS_SENTENCE = FLAG_MASKS["line_ends_sentence"]
_ENDS_C4_MARK = FLAG_MASKS["line_ends_c4_mark"]
_ENDS_APOSTROPHE = FLAG_MASKS["line_ends_apostrophe"]
_ENDS_ELLIPSIS = FLAG_MASKS["line_ends_ellipsis"]
_LIST_ITEM = FLAG_MASKS["line_is_list_item"]
_LONG_WORD = FLAG_MASKS["line_has_long_word"]
_LOREM_IPSUM = FLAG_MASKS["line_has_lorem_ipsum"]
_JAVASCRIPT = FLAG_MASKS["line_has_javascript"]
_CURLY_BRACKET = FLAG_MASKS["line_has_curly_bracket"]
_POLICY = FLAG_MASKS["line_has_policy"]
_UPPERCASE = FLAG_MASKS["line_is_uppercase"]
_DIGITS = FLAG_MASKS["line_is_digits"]
_COUNTER = FLAG_MASKS["line_is_counter"]
_PROMPT = FLAG_MASKS["line_is_prompt"]
# Facts that feed other columns, and are not stored in line_flags.
BULLET, END_MARK, ELLIPSIS, RPS_BULLET, RPS_END_MARK = (1 << bit for bit in range(24, 29))

_LONGEST_WORD, _LONGEST_PROMPT = 1000, 10
_PHRASES = {
    "lorem ipsum": _LOREM_IPSUM,
    "javascript": _JAVASCRIPT,
    "items in cart": _PROMPT,
    "terms of use": _POLICY,
    "privacy policy": _POLICY,
    "cookie policy": _POLICY,
    "uses cookies": _POLICY,
    "use of cookies": _POLICY,
    "use cookies": _POLICY,
}
_PHRASE_TABLE, _PHRASE_FLAGS = phrase_table(list(_PHRASES)), np.array(list(_PHRASES.values()))
# Each phrase holds one of these rare triples, so phrases are only compared where a text has one.
_TRIPLES = ("ips", "vas", "ms ", "icy", "oki")
_TRIPLE_BYTES = tuple(tuple(triple.encode()) for triple in _TRIPLES)
_TRIPLE_OFFSETS = np.array(
    [min(phrase.index(triple) for triple in _TRIPLES if triple in phrase) for phrase in _PHRASES]
)

_COUNTED = "likes shares comments retweets reposts quotes bookmarks upvotes downvotes downloads"
_COUNTER_NOUNS = phrase_table([*_COUNTED.split(), "views", "followers"])
_MAGNITUDES = phrase_table(["k", "m", "b"])
_SIGN_IN, _READ_MORE = phrase_table(["sign-in"]), phrase_table(["read more"])
_EDIT, _CITATION_NEEDED = phrase_table(["[edit]"]), phrase_table(["[citation needed]"])
_DOTS, _SPACED_DOTS = packed("..."), packed(". . .")
_DOT, _COMMA, _APOSTROPHE, _OPENING, _CLOSING, _BRACE = b".,'[]{"
_ELLIPSIS_CHAR = ord("…")
_BULLETS, _LIST_MARKS, _RPS_BULLETS, _C4_MARKS, _RPS_END_MARKS = (
    np.array([ord(char) for char in chars], np.int32)
    for chars in ("•-", "●•*-", "•‣▶◀◦■□▪▫–", '.?!"', ".!?”")
)


def line_facts(layout: Layout, lines: Spans) -> Int32s:
    facts = np.zeros(len(lines.starts), np.int32)
    _find_facts(layout, lines, facts)
    return facts


@kernel
def _find_facts(layout: Layout, lines: Spans, out: Int32s) -> None:
    data, starts, ends, sizes, _ = lines
    line_chunks, chunk_sizes = layout.line_chunks, layout.chunks.sizes
    _find_mentions(lines, out)
    for line in range(len(out)):
        start, end = starts[line] + 0, ends[line] + 0
        if start == end:
            out[line] = _BLANK
            continue
        facts = out[line] | _opening_facts(data, start) | _closing_facts(data, start, end)
        facts |= _UPPERCASE * (2 * layout.line_uppers[line] > sizes[line])
        facts |= _number_facts(data, start, end)
        if line_chunks[line + 1] - line_chunks[line] > _LONGEST_PROMPT:
            facts &= ~_PROMPT
        elif match_phrase(data, start, end, _SIGN_IN) >= 0 or _ends_read_more(data, start, end):
            facts |= _PROMPT
        if sizes[line] > _LONGEST_WORD:
            for chunk in range(line_chunks[line], line_chunks[line + 1]):
                facts |= _LONG_WORD * (chunk_sizes[chunk] > _LONGEST_WORD)
        out[line] = facts


@helper
def _among(char: int, chars: Int32s) -> bool:
    found = False
    for index in range(len(chars)):
        found |= char == chars[index]
    return found


@helper
def _opening_facts(data: Bytes, start: int) -> int:
    char = read_char(data, start)[0]
    facts = BULLET * _among(char, _BULLETS) | _LIST_ITEM * _among(char, _LIST_MARKS)
    return facts | RPS_BULLET * _among(char, _RPS_BULLETS)


@helper
def _ends_with(data: Bytes, start: int, end: int, ending: int, length: int) -> bool:
    return end - start >= length and load_prefix(data, end - length, length) == ending


@helper
def _closing_facts(data: Bytes, start: int, end: int) -> int:
    char = char_before(data, end)[0]
    facts = RPS_END_MARK * _among(char, _RPS_END_MARKS)
    facts |= END_MARK * ((properties(char) & SENTENCE_END) != 0)
    if char == _ELLIPSIS_CHAR or _ends_with(data, start, end, _DOTS, 3):
        facts |= ELLIPSIS | _ENDS_ELLIPSIS
    facts |= _ENDS_ELLIPSIS * _ends_with(data, start, end, _SPACED_DOTS, 5)

    # C4 deletes citations before it looks at the end of a line.
    if char == _CLOSING:
        end = _before_citations(data, start, end)
        char = char_before(data, end)[0] if end > start else 0
    facts |= _ENDS_SENTENCE * ((properties(char) & SENTENCE_END) != 0)
    facts |= _ENDS_APOSTROPHE * (char == _APOSTROPHE)
    if _among(char, _C4_MARKS) and not _ends_with(data, start, end, _DOTS, 3):
        facts |= _ENDS_C4_MARK
    return facts


@helper
def _before_citations(data: Bytes, start: int, end: int) -> int:
    while end > start and byte_at(data, end - 1) == _CLOSING:
        at, only_digits = end - 2, True
        while at >= start and byte_at(data, at) != _OPENING:
            only_digits &= 0x30 <= byte_at(data, at) <= 0x39
            at -= 1
        if at < start or not (
            only_digits
            or match_phrase(data, at, end, _EDIT) == end
            or match_phrase(data, at, end, _CITATION_NEEDED) == end
        ):
            break
        end = at
    return end


@helper
def _find_mentions(lines: Spans, out: Int32s) -> None:
    """Flag the lines that have a phrase or a brace, in one pass over all texts."""
    data, starts, ends, _, _ = lines
    line = 0
    for step in range(0, len(data), STEP):
        first, second = lowered(load_block(data, step)), lowered(load_block(data, step + 1))
        third, likely = lowered(load_block(data, step + 2)), equal(first, _BRACE)
        for triple in _TRIPLE_BYTES:
            likely |= equal(first, triple[0]) & equal(second, triple[1]) & equal(third, triple[2])
        likely &= WHOLE_STEP
        while likely:
            at = step + trailing_zeros(likely)
            while ends[line] <= at:  # Some line holds each byte that is not a space.
                line += 1
            if byte_at(data, at) == _BRACE:
                out[line] |= _CURLY_BRACKET
            else:
                out[line] |= _phrases_around(data, starts[line] + 0, at, ends[line] + 0)
            likely &= likely - 1


@helper
def _phrases_around(data: Bytes, start: int, triple: int, end: int) -> int:
    facts = 0
    for row in range(len(_PHRASE_FLAGS)):
        at = triple - _TRIPLE_OFFSETS[row]
        if at >= start and match_phrase(data, at, end, _PHRASE_TABLE[row : row + 1]) >= 0:
            facts |= _PHRASE_FLAGS[row]
    return facts


@helper
def _ends_read_more(data: Bytes, start: int, end: int) -> bool:
    """Match `read more` and any three characters: in DCLM's pattern the dots are not escaped."""
    for _ in range(3):
        if end > start:
            end = char_before(data, end)[1]
    at = end - len("read more")
    return at >= start and match_phrase(data, at, end, _READ_MORE) >= 0


@helper
def _skip(data: Bytes, at: int, end: int, wanted: int) -> int:
    """Return the offset of the first character from `at` that has none of the `wanted` bits."""
    while at < end:
        _, bits, after = read_classified(data, at)
        if not bits & wanted:
            break
        at = after
    return at


@helper
def _number_facts(data: Bytes, start: int, end: int) -> int:
    number = _skip(data, start, end, NOT_WORD | SPACE)
    at = _skip(data, number, end, DIGIT)
    if at == number:
        return 0
    if at == end:
        return _DIGITS * (number == start)
    while at < end and (byte_at(data, at) == _DOT or byte_at(data, at) == _COMMA):
        at = _skip(data, at + 1, end, DIGIT)
    at = max(at, match_phrase(data, at, end, _MAGNITUDES))
    noun = _skip(data, at, end, SPACE)
    noun_end = match_phrase(data, noun, end, _COUNTER_NOUNS)
    if noun == at or noun_end < 0:
        return 0
    return _COUNTER * (_skip(data, noun_end, end, NOT_WORD | SPACE) == end)
