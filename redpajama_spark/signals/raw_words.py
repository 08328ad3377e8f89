"""Signals on the raw text, split at whitespace into chunks, and the chunks split into runs.

A run is what RedPajama-V2 calls a raw word: a match of the pattern `\\w+|[^\\w\\s]+`.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.signals.columns import Columns, lengths, ratio, rounded
from redpajama_spark.signals.registry import SHORT_STOP_LISTS
from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.byte_classes import (
    ALPHABETIC,
    CAPITAL,
    IN_WORD,
    NOT_CAPITAL,
    SYMBOL,
)
from redpajama_spark.text.byte_masks import (
    STEP,
    char_starts,
    count_bits,
    equal,
    first_bits,
    having,
    load_block,
    run_edges,
    runs_with,
)
from redpajama_spark.text.bytewise import (
    EACH_BYTE,
    load_prefix,
    packed,
    trailing_zeros,
)
from redpajama_spark.text.equality import Lexicon, look_up, make_lexicon
from redpajama_spark.text.jit import helper, indexes, kernel
from redpajama_spark.text.layout import Layout

_DOT, _EXCLAMATION, _QUESTION, _HASH, _OPENING_BRACE, _CLOSING_BRACE = b".!?#{}"
_ELLIPSIS_FIRST, _, _ELLIPSIS_LAST = "…".encode()
_ELLIPSIS = int.from_bytes("…".encode(), "little")
_DOTS, _SPACED_DOTS = packed("..."), packed(". . .")
# No two English stop words get the same slot.
_STOP_MULTIPLIER, _STOP_SHIFT = 0x2545F4914F6CDD1D, 56
_STOP_KEYS = [packed(word.ljust(8)) for word in SHORT_STOP_LISTS["en"].split()]
_ENGLISH_STOP_WORDS = np.zeros(1 << 64 - _STOP_SHIFT, np.int64)
_ENGLISH_STOP_WORDS[[key * _STOP_MULTIPLIER % 2**64 >> _STOP_SHIFT for key in _STOP_KEYS]] = (
    _STOP_KEYS
)
_FIELDS = (
    "runs capitals with_ascii_letter stop_words sentences hashes ellipses spaced_ellipses braces "
    "chunk_chars chunks_with_letter stop_chunks"
)
_COUNTS = np.dtype([(name, np.int32) for name in _FIELDS.split()])


def count_raw(layout: Layout, stopwords: tuple[str, ...]) -> NDArray[Any]:
    """Return a record of counts for each document."""
    counts = np.zeros(len(layout.doc_chars), _COUNTS)
    _count(layout, _lexicon(stopwords), counts)
    return counts


def raw_word_signals(layout: Layout, counts: NDArray[Any], has_words: NDArray[Any]) -> Columns:
    runs, chunks = counts["runs"], lengths(layout.chunks.firsts)
    symbols = counts["hashes"] + counts["ellipses"]
    shares = {
        "rps_doc_symbol_to_word_ratio": ratio(symbols, runs, np.nan),
        "rps_doc_frac_all_caps_words": ratio(counts["capitals"], runs, np.nan),
        "rps_doc_frac_no_alph_words": 1.0 - ratio(counts["with_ascii_letter"], runs, np.nan),
        "rps_doc_stop_word_fraction": ratio(counts["stop_words"] * has_words, runs),
        "rps_doc_curly_bracket": ratio(counts["braces"], layout.doc_chars),
    }
    return {
        **{name: rounded(values) for name, values in shares.items()},
        "rps_doc_num_sentences": counts["sentences"],
        "doc_chars": layout.doc_chars,
        "doc_chunks": chunks,
        "doc_mean_chunk_length": ratio(counts["chunk_chars"], chunks),
        "doc_frac_chunks_without_letter": ratio(chunks - counts["chunks_with_letter"], chunks),
        "doc_symbol_chunk_ratio": ratio(symbols + counts["spaced_ellipses"], chunks),
        "doc_stop_chunks_en": counts["stop_chunks"],
    }


@functools.lru_cache(maxsize=64)
def _lexicon(stopwords: tuple[str, ...]) -> Lexicon:
    return make_lexicon(dict.fromkeys(stopwords, 1))


@kernel
def _count(layout: Layout, stopwords: Lexicon, out: NDArray[Any]) -> None:
    data, starts, ends, _, firsts = layout.chunks
    for doc in range(len(out)):
        first, stop = firsts[doc], firsts[doc + 1]
        if first == stop:
            continue
        counts, start, end = out[doc], starts[first] + 0, ends[stop - 1] + 0
        _count_runs(data, layout.classes, start, end, counts)
        _count_symbols(data, start, end, counts)
        counts["stop_words"] = _count_listed_runs(data, layout.classes, start, end, stopwords)
        _count_english_stop_words(layout, first, stop, counts)


@helper
def _count_english_stop_words(layout: Layout, first: int, stop: int, counts: Any) -> None:
    data, starts, ends, _, _ = layout.chunks
    for chunk in indexes(first, stop):
        start, end = starts[np.uint32(chunk)] + 0, ends[np.uint32(chunk)] + 0
        # Among word characters, only letters end up as small letters, and none as a space.
        word = load_prefix(data, start, end - start) | 0x20 * EACH_BYTE
        slot = np.uint64(word) * np.uint64(_STOP_MULTIPLIER) >> np.uint64(_STOP_SHIFT)
        is_listed = _ENGLISH_STOP_WORDS[slot] == word
        counts["stop_chunks"] += is_listed & (layout.chunk_classes[np.uint32(chunk)] & SYMBOL == 0)


@helper
def _count_runs(data: Bytes, classes: Bytes, start: int, end: int, counts: Any) -> None:
    """Count the runs, chunks and sentences that hold a kind of character."""
    last_words = last_symbols = 0
    # Each is the carry of one count: whether what is still open has such a character.
    word_upper = word_lower = symbol_upper = symbol_lower = has_ascii = has_letter = has_word = 0
    for at in range(start, end + 1, STEP):
        block, flags, inside = load_block(data, at), load_block(classes, at), first_bits(end - at)
        words, symbols = having(flags, IN_WORD) & inside, having(flags, SYMBOL) & inside
        opening = run_edges(words, last_words)[0] | run_edges(symbols, last_symbols)[0]
        last_words, last_symbols = words, symbols
        counts["runs"] += count_bits(opening)
        counts["chunk_chars"] += count_bits((words | symbols) & char_starts(block))

        upper, lower = having(flags, CAPITAL), having(flags, NOT_CAPITAL)
        with_upper, word_upper = runs_with(words, upper, word_upper)
        with_lower, word_lower = runs_with(words, lower, word_lower)
        counts["capitals"] += count_bits(with_upper & ~with_lower)
        with_upper, symbol_upper = runs_with(symbols, upper, symbol_upper)
        with_lower, symbol_lower = runs_with(symbols, lower, symbol_lower)
        counts["capitals"] += count_bits(with_upper & ~with_lower)

        letters = having(flags, ALPHABETIC) & words
        found, has_ascii = runs_with(words, letters & ~having(block, 0x80), has_ascii)
        counts["with_ascii_letter"] += count_bits(found)
        found, has_letter = runs_with(words | symbols, letters, has_letter)
        counts["chunks_with_letter"] += count_bits(found)
        marks = equal(block, _DOT) | equal(block, _EXCLAMATION) | equal(block, _QUESTION)
        found, has_word = runs_with(inside & ~marks, words, has_word)
        counts["sentences"] += count_bits(found)


@helper
def _count_symbols(data: Bytes, start: int, end: int, counts: Any) -> None:
    dots_end = spaced_dots_end = 0
    for step in range(start, end, STEP):
        block, inside = load_block(data, step), first_bits(end - step)
        braces = equal(block, _OPENING_BRACE) | equal(block, _CLOSING_BRACE)
        counts["braces"] += count_bits(braces & inside)
        counts["hashes"] += count_bits(equal(block, _HASH) & inside)
        # Each kind of ellipsis shows in its first and third byte.
        thirds = load_block(data, step + 2)
        likely = equal(block, _ELLIPSIS_FIRST) & equal(thirds, _ELLIPSIS_LAST)
        likely = (likely | equal(block, _DOT) & equal(thirds, _DOT)) & inside
        while likely:
            at = step + trailing_zeros(likely)
            three = load_prefix(data, at, min(3, end - at))
            if (three == _DOTS and at >= dots_end) or three == _ELLIPSIS:
                counts["ellipses"] += 1
                dots_end = at + 3
            elif load_prefix(data, at, min(5, end - at)) == _SPACED_DOTS and at >= spaced_dots_end:
                counts["spaced_ellipses"] += 1
                spaced_dots_end = at + 5
            likely &= likely - 1


@helper
def _count_listed_runs(data: Bytes, classes: Bytes, start: int, end: int, listed: Lexicon) -> int:
    count = last_words = last_symbols = run = 0
    for at in range(start, end + 1, STEP):
        flags, inside = load_block(classes, at), first_bits(end - at)
        words, symbols = having(flags, IN_WORD) & inside, having(flags, SYMBOL) & inside
        word_starts, word_ends = run_edges(words, last_words)
        symbol_starts, symbol_ends = run_edges(symbols, last_symbols)
        opening, closing = word_starts | symbol_starts, word_ends | symbol_ends
        if not (last_words | last_symbols) >> STEP - 1:  # No run is open.
            run, opening = at + trailing_zeros(opening), opening & opening - 1
        while closing:
            count += look_up(listed, data, run, at + trailing_zeros(closing))
            run = at + trailing_zeros(opening)
            opening, closing = opening & opening - 1, closing & closing - 1
        last_words, last_symbols = words, symbols
    return count
