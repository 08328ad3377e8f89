"""RedPajama-V2's normalised words: no ASCII punctuation, then lower case, then NFD."""

from typing import NamedTuple

import numpy as np

from redpajama_spark.text.buffers import Bytes, Int32s, scratch
from redpajama_spark.text.byte_classes import (
    NOT_PLAIN,
)
from redpajama_spark.text.byte_masks import (
    SHORT,
    between,
    count_bits,
    first_bits,
    having,
    load_short,
    lowered,
    store_block,
)
from redpajama_spark.text.bytewise import (
    count_small_letters,
    load_eight,
    store_eight,
    trailing_zeros,
)
from redpajama_spark.text.hints import seldom
from redpajama_spark.text.jit import helper, indexes, kernel
from redpajama_spark.text.layout import Layout, Spans, empty_spans, filled
from redpajama_spark.text.unicode import (
    ASCII_LETTER,
    ASCII_PUNCTUATION,
    CASE_IGNORABLE,
    CASED,
    COMBINING,
    EXPANDS,
    EXPANSIONS,
    NUMERIC,
    expansion_start,
    properties,
)
from redpajama_spark.text.utf8 import char_before, read_classified, write_char

# No character takes more than three times its bytes once normalised.
MOST_GROWTH = 3
_SPACE = _CASE_BIT = 0x20
_SIGMA, _FINAL_SIGMA = 0x3A3, 0x3C2
_FIRST_HANGUL, _LAST_HANGUL = 0xAC00, 0xD7A3


class Normalised(NamedTuple):
    """In `words.data` one space follows each word, so consecutive words are one span of bytes."""

    words: Spans
    line_words: Int32s  # line l owns words line_words[l:l + 2]
    line_numerics: Int32s


def normalise(layout: Layout) -> Normalised:
    chunks, lines = layout.chunks, len(layout.line_ends)
    documents = len(layout.doc_chars)
    # Twice the room: marks are sorted in the space past their word.
    data = scratch(2 * MOST_GROWTH * len(chunks.data) + documents + SHORT, np.uint8)
    words = empty_spans(data, len(chunks.starts), documents)
    out = Normalised(words, np.zeros(lines + 1, np.int32), scratch(lines))
    _normalise(layout, out)
    return out._replace(words=filled(words))


@kernel
def _normalise(layout: Layout, out: Normalised) -> None:
    raw, chunk_starts, chunk_ends, chunk_sizes, _ = layout.chunks
    classes, line_chunks = layout.classes, layout.line_chunks
    data, starts, ends, sizes, firsts = out.words
    word = at = 0
    for doc in range(len(firsts) - 1):
        for line in range(layout.doc_lines[doc], layout.doc_lines[doc + 1]):
            line_numerics = 0
            for chunk in indexes(line_chunks[line], line_chunks[line + 1]):
                start, end = chunk_starts[np.uint32(chunk)] + 0, chunk_ends[np.uint32(chunk)] + 0
                stop, size = at + end - start, chunk_sizes[np.uint32(chunk)] + 0
                if layout.chunk_classes[np.uint32(chunk)] & NOT_PLAIN or end - start > SHORT:
                    seldom()
                    copied, numerics = _copy_word(raw, classes, start, end, data, at)
                    stop, size = copied, size + copied - stop
                    if copied < 0:
                        seldom()
                        stop, size, numerics = _write_word(raw, start, end, data, at)
                    line_numerics += numerics
                    if size == 0:
                        continue
                else:
                    store_block(data, at, lowered(load_short(raw, start)))
                index = np.uint32(word)
                starts[index], ends[index], sizes[index] = at, stop, size
                data[np.uint32(stop)] = _SPACE
                word, at = word + 1, stop + 1
            out.line_words[line + 1], out.line_numerics[line] = word, line_numerics
        firsts[doc + 1] = word


@helper
def _copy_word(
    raw: Bytes, classes: Bytes, at: int, end: int, data: Bytes, out: int
) -> tuple[int, int]:
    """Write a chunk's normal form if only ASCII changes. Return its end, or -1, and its digits."""
    numerics = 0
    while True:
        block, inside = load_short(raw, at), first_bits(min(end - at, SHORT))
        special = having(load_short(classes, at), NOT_PLAIN) & inside
        if special & having(block, 0x80):
            return -1, 0
        digits = between(block, 0x30, 0x39) & inside
        numerics, kept = numerics + count_bits(digits), inside & ~special | digits
        while kept:
            rest = kept & kept + (kept & -kept)  # without the first run
            store_block(data, out, lowered(load_short(raw, at + trailing_zeros(kept))))
            out, kept = out + count_bits(kept ^ rest), rest
        at += SHORT
        if at >= end:
            return out, numerics


@helper
def _write_word(raw: Bytes, start: int, end: int, data: Bytes, out: int) -> tuple[int, int, int]:
    """Write a chunk's normal form. Return its end, its code points and the numeric ones."""
    at, first = start + 0, out
    size = numerics = previous_class = 0
    in_order = True
    while at < end:
        char, bits, after = read_classified(raw, at)
        if bits & ASCII_LETTER:
            after += min(count_small_letters(raw, after, end), 7)
            store_eight(data, out, load_eight(raw, at) | _CASE_BIT)
            out, size, previous_class = out + after - at, size + after - at, 0
        elif not bits & (EXPANDS | COMBINING):
            store_eight(data, out, load_eight(raw, at))
            if not bits & ASCII_PUNCTUATION:
                out, size, previous_class = out + after - at, size + 1, 0
                numerics += (bits & NUMERIC) != 0
        elif _FIRST_HANGUL <= char <= _LAST_HANGUL:
            out, jamo = _write_jamo(data, out, char - _FIRST_HANGUL)
            size, previous_class = size + jamo, 0
        elif char == _SIGMA and _ends_word(raw, start, at, after, end):
            out, size, previous_class = write_char(data, out, _FINAL_SIGMA), size + 1, 0
        else:
            entry = expansion_start(char)  # 0, an empty expansion, for a mark that stays
            part = EXPANSIONS[entry] if entry else char
            while part:
                bits = properties(part)
                in_order &= not 0 < bits & COMBINING < previous_class
                out, size, previous_class = write_char(data, out, part), size + 1, bits & COMBINING
                numerics += (bits & NUMERIC) != 0
                entry += entry != 0
                part = EXPANSIONS[entry]
        at = after
    if not in_order:
        _sort_marks(data, first, out)
    return out, size, numerics


@helper
def _write_jamo(data: Bytes, out: int, syllable: int) -> tuple[int, int]:
    out = write_char(data, out, 0x1100 + syllable // 588)
    out = write_char(data, out, 0x1161 + syllable % 588 // 28)
    if syllable % 28 == 0:
        return out, 2
    return write_char(data, out, 0x11A7 + syllable % 28), 3


@helper
def _ends_word(raw: Bytes, start: int, before: int, after: int, end: int) -> bool:
    """Unicode's Final_Sigma: a cased letter comes before, and none after."""
    passed_over = CASE_IGNORABLE | ASCII_PUNCTUATION
    bits = passed_over
    while before > start and bits & passed_over:
        char, before = char_before(raw, before)
        bits = properties(char)
    if not bits & CASED:
        return False
    bits = passed_over
    while after < end and bits & passed_over:
        _, bits, after = read_classified(raw, after)
    return not bits & CASED


@helper
def _sort_marks(data: Bytes, at: int, end: int) -> None:
    """Order each run of marks by combining class, with a pass per class to stay linear."""
    while at < end:
        _, bits, after = read_classified(data, at)
        if not bits & COMBINING:
            at = after
            continue
        out, wanted = end, 0
        while wanted < COMBINING:
            scan, following = at, COMBINING
            while scan < end:
                char, bits, after = read_classified(data, scan)
                combining = bits & COMBINING
                if combining == 0:
                    break
                if combining == wanted:
                    out = write_char(data, out, char)
                elif wanted < combining < following:
                    following = combining
                scan = after
            wanted = following
        for index in range(out - end):
            data[at + index] = data[end + index]
        at += out - end
