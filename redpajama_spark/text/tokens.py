"""Tokens in any script: words and punctuation marks.

For scripts with spaces between words, the rules follow spaCy's, because published thresholds were
set with it. For other scripts, a hash of each pair of letters decides whether a word ends between
them. That needs no dictionary, gives pieces about as long as words, and splits equal text equally.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.text.buffers import Bytes, Int32s, scratch
from redpajama_spark.text.byte_classes import (
    ALPHABETIC,
    IS_GARBLED,
    IS_UNSPACED,
    SYMBOL,
)
from redpajama_spark.text.byte_masks import (
    SHORT,
    STEP,
    char_starts,
    count_bits,
    equal,
    first_bits,
    having,
    load_block,
    load_short,
)
from redpajama_spark.text.bytewise import (
    count_small_letters,
    load_prefix,
    lower_ascii,
    match_phrase,
    packed,
    phrase_table,
    trailing_zeros,
)
from redpajama_spark.text.hints import seldom
from redpajama_spark.text.jit import helper, indexes, kernel
from redpajama_spark.text.layout import Layout, Spans, empty_spans, filled
from redpajama_spark.text.unicode import (
    ASCII_LETTER,
    DIGIT,
    IDEOGRAPH,
    INVISIBLE,
    LETTER,
    LOWER,
    MARK,
    NUMBER,
    SENTENCE_END,
    SMALL_LETTER,
    UNSPACED,
    UPPER,
    WORD,
)
from redpajama_spark.text.utf8 import byte_at, read_classified

ABBREVIATIONS = (
    "Mr Mrs Ms Dr Prof St Mt Jr Gen Gov Rep Rev Sen Inc Ltd Co co Corp Bros vs "
    "Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec"
)
_ABBREVIATIONS = np.array([packed(word) for word in ABBREVIATIONS.split()])
_CLITICS = phrase_table(["s", "t", "d", "m", "ll", "re", "ve"])
_URL_STARTS = phrase_table(["http://", "https://", "www."])
_DOT, _HYPHEN, _COMMA, _COLON, _SLASH, _AT, _AMPERSAND, _APOSTROPHE, _BRACKET = b".-,:/@&'["
_UNDERSCORE, _WWW = ord("_"), packed("www.")
_CURLY_APOSTROPHE = ord("’")
_WORD_PART = WORD | MARK | INVISIBLE
_COUNTS = np.dtype(
    [
        (name, np.int32)
        for name in ("words", "word_chars", "with_letter", "letters", "unspaced", "garbled")
    ]
)


class Tokenised(NamedTuple):
    tokens: Spans
    counts: NDArray[Any]  # a record per document
    line_words: Int32s
    line_sentences: Int32s


def tokenise(layout: Layout) -> Tokenised:
    documents, lines = len(layout.doc_chars), len(layout.line_ends)
    tokens = empty_spans(layout.chunks.data, int(layout.doc_chars.sum()), documents)
    out = Tokenised(tokens, np.zeros(documents, _COUNTS), scratch(lines), scratch(lines))
    _tokenise(layout, out)
    return out._replace(tokens=filled(tokens))


@kernel
def _tokenise(layout: Layout, out: Tokenised) -> None:
    token = 0
    for doc in range(len(out.counts)):
        for line in range(layout.doc_lines[doc], layout.doc_lines[doc + 1]):
            token = _tokenise_line(layout, line, token, out, out.counts[doc])
        out.tokens.firsts[doc + 1] = token
        first, stop = layout.chunks.firsts[doc], layout.chunks.firsts[doc + 1]
        if stop > first:
            start, end = layout.chunks.starts[first] + 0, layout.chunks.ends[stop - 1] + 0
            _count_letters(layout.chunks.data, layout.classes, start, end, out.counts[doc])


@helper
def _tokenise_line(layout: Layout, line: int, token: int, out: Tokenised, counts: Any) -> int:
    data, chunk_starts, chunk_ends, chunk_sizes, _ = layout.chunks
    _, starts, ends, sizes, _ = out.tokens
    first, stop = layout.line_chunks[line], layout.line_chunks[line + 1]
    words = word_chars = with_letter = extra_words = 0
    sentences, after_mark = int(stop > first), False
    for chunk in indexes(first, stop):
        at, end = chunk_starts[np.uint32(chunk)] + 0, chunk_ends[np.uint32(chunk)] + 0
        size, flags = chunk_sizes[np.uint32(chunk)] + 0, layout.chunk_classes[np.uint32(chunk)]
        # Most chunks are one word, in the middle of a sentence.
        if flags & (SYMBOL | IS_UNSPACED | ALPHABETIC) == ALPHABETIC and not after_mark:
            index = np.uint32(token)
            starts[index], ends[index], sizes[index] = at, end, size
            token, words, word_chars = token + 1, words + 1, word_chars + size
            with_letter += 1
            continue
        seldom()
        words_before = words
        after, bits = _plain_word(data, layout.classes, at, end)
        size -= end - after
        while at < end:
            if after == at:  # The token is not known yet.
                seldom()
                after, size, bits = _scan_token(data, at, end)
            index = np.uint32(token)
            starts[index], ends[index], sizes[index] = at, after, size
            token, at = token + 1, after
            if bits & (LETTER | NUMBER):
                words, word_chars = words + 1, word_chars + size
                with_letter += (bits & LETTER) != 0
                if after_mark and byte_at(data, starts[index - 1]) != _BRACKET:  # not a citation
                    sentences, after_mark = sentences + 1, False
            elif size == 1 and bits & SENTENCE_END:
                after_mark = True
        if flags & IS_UNSPACED:
            extra_words += max(words - words_before - 1, 0)
    out.line_words[line], out.line_sentences[line] = stop - first + extra_words, sentences
    counts["words"] += words
    counts["word_chars"] += word_chars
    counts["with_letter"] += with_letter
    return token


@helper
def _count_letters(data: Bytes, classes: Bytes, start: int, end: int, counts: Any) -> None:
    for at in range(start, end, STEP):
        chars = char_starts(load_block(data, at)) & first_bits(end - at)
        flags = load_block(classes, at)
        counts["letters"] += count_bits(having(flags, ALPHABETIC) & chars)
        counts["unspaced"] += count_bits(having(flags, IS_UNSPACED) & chars)
        counts["garbled"] += count_bits(having(flags, IS_GARBLED) & chars)


@helper
def _plain_word(data: Bytes, classes: Bytes, at: int, end: int) -> tuple[int, int]:
    """Return the end and the kind of a word that fills its chunk, but for one mark at most.

    That spares it the scan. For any other, the end is `at`.
    """
    flags, inside = load_short(classes, at), first_bits(end - at)
    others = having(flags, SYMBOL | IS_UNSPACED) & inside
    after = at + trailing_zeros(others | inside + 1)
    if end - at > SHORT or end - after > 1:
        return at, 0
    if after < end and byte_at(data, after) == _DOT:  # Some words keep their dot.
        is_initial = count_bits(char_starts(load_short(data, at)) & inside) == 2
        is_host = lower_ascii(load_prefix(data, at, end - at)) == _WWW
        if is_initial or is_host or _is_abbreviation(data, at, after):
            return at, 0
    has_letter = having(flags, ALPHABETIC) & inside != 0
    is_word = inside & ~others & ~equal(load_short(data, at), _UNDERSCORE) != 0
    return after, LETTER * has_letter | NUMBER * is_word


@helper
def _scan_token(data: Bytes, at: int, end: int) -> tuple[int, int, int]:
    """Return the end, the length and the properties of the token that starts at `at`."""
    char, bits, after = read_classified(data, at)
    if bits & UNSPACED:
        return _scan_piece(data, at, end)
    if bits & _WORD_PART:
        if (char == 0x68 or char == 0x77) and match_phrase(data, at, end, _URL_STARTS) >= 0:
            after = _url_end(data, at, end)
            return after, after - at, LETTER
        return _scan_word(data, at, end)
    if char in (_APOSTROPHE, _CURLY_APOSTROPHE):
        clitic_end = _clitic_end(data, after, end)
        if clitic_end >= 0:
            return clitic_end, 1 + clitic_end - after, LETTER
    elif char in (_DOT, _HYPHEN):
        while after < end and byte_at(data, after) == char:
            after += 1
        return after, after - at, bits
    return after, 1, bits


@helper
def _scan_piece(data: Bytes, at: int, end: int) -> tuple[int, int, int]:
    previous, first_bits, at = read_classified(data, at)
    # On average: two ideographs, or three letters of other scripts with their marks.
    odds = 2 if first_bits & IDEOGRAPH else 3
    size, letters, seen = 1, 1, first_bits
    while at < end:
        char, bits, after = read_classified(data, at)
        if not bits & MARK:
            if (bits ^ first_bits) & (UNSPACED | IDEOGRAPH) or letters == 2 * odds:
                break
            draw = (previous * 0x9E3779B1 ^ char * 0x85EBCA77) >> 16 & 0xFFFF
            if draw * odds < 0x10000:
                break
            previous, letters = char, letters + 1
        at, size, seen = after, size + 1, seen | bits
    return at, size, seen


@helper
def _scan_word(data: Bytes, start: int, end: int) -> tuple[int, int, int]:
    at, size, seen, previous_bits = start, 0, 0, 0
    since_dot = 0
    while at < end:
        char, bits, after = read_classified(data, at)
        if bits & (UNSPACED | MARK) == UNSPACED:
            break
        if not bits & _WORD_PART:
            next_char, next_bits = 0, 0
            if after < end:
                next_char, next_bits, _ = read_classified(data, after)
            continues = next_bits & (WORD | UNSPACED) == WORD
            if continues and (char in (_APOSTROPHE, _CURLY_APOSTROPHE)):
                if _clitic_end(data, after, end) < 0:
                    at, size = after, size + 1  # An elision, such as l', keeps its apostrophe.
                break
            if not (continues and _joins(char, previous_bits, next_bits)):
                if char == _DOT and next_char != _DOT:
                    is_initial = since_dot == 1 and previous_bits & (UPPER | LOWER)
                    if is_initial or _is_abbreviation(data, start, at):
                        at, size = after, size + 1
                break
        since_dot = 0 if char == _DOT else since_dot + 1
        at, size, seen, previous_bits = after, size + 1, seen | bits, bits
        if bits & ASCII_LETTER:
            small = count_small_letters(data, at, end)
            at, size, since_dot = at + small, size + small, since_dot + small
            previous_bits = SMALL_LETTER if small else bits
    return at, size, seen


@helper
def _joins(char: int, before: int, after: int) -> bool:
    """Say whether a mark between two word characters leaves them in one word."""
    if char == _DOT:
        return not (before & LOWER and after & UPPER)
    if char == _HYPHEN:
        return (before & LETTER) != 0 and (after & DIGIT) != 0
    if char in (_COMMA, _COLON, _SLASH):
        return (after & DIGIT) != 0
    return char in (_AT, _AMPERSAND)


@helper
def _clitic_end(data: Bytes, at: int, end: int) -> int:
    """Return the end of an English ending such as the ll of we'll, or -1."""
    after = match_phrase(data, at, end, _CLITICS)
    if 0 <= after < end and read_classified(data, after)[1] & _WORD_PART:
        return -1
    return after


@helper
def _is_abbreviation(data: Bytes, start: int, end: int) -> bool:
    word = load_prefix(data, start, end - start)
    found = False
    for index in range(len(_ABBREVIATIONS)):
        found |= word == _ABBREVIATIONS[index]
    return found


@helper
def _url_end(data: Bytes, at: int, end: int) -> int:
    """A URL runs to the last letter, digit or slash of its ASCII characters."""
    last = at
    while at < end and byte_at(data, at) < 0x80:
        char, bits, at = read_classified(data, at)
        if bits & WORD or char == _SLASH:
            last = at
    return last
