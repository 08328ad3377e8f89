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
from redpajama_spark.text.bytewise import count_small_letters, load_prefix, lower_ascii, packed
from redpajama_spark.text.equality import Lexicon, look_up, make_lexicon
from redpajama_spark.text.jit import helper, indexes, kernel
from redpajama_spark.text.layout import Layout
from redpajama_spark.text.unicode import (
    ASCII_LETTER,
    LETTER,
    LOWER,
    NOT_WORD,
    SMALL_LETTER,
    TITLE,
    UPPER,
    WORD,
)
from redpajama_spark.text.utf8 import read_classified

_DOT, _EXCLAMATION, _QUESTION, _HASH, _OPENING_BRACE, _CLOSING_BRACE = b".!?#{}"
_ELLIPSIS = ord("…")
_SPACED_DOTS = packed(". . .")
_ENGLISH_STOP_WORDS = np.array([packed(word) for word in SHORT_STOP_LISTS["en"].split()])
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
    data, starts, ends, sizes, firsts = layout.chunks
    chunk_properties = layout.chunk_properties
    for doc in range(len(out)):
        counts = out[doc]
        in_sentence, spaced_dots_end = False, 0
        for chunk in indexes(firsts[doc], firsts[doc + 1]):
            at, end, bits = starts[chunk] + 0, ends[chunk] + 0, chunk_properties[chunk] + 0
            counts["chunk_chars"] += sizes[chunk]
            counts["chunks_with_letter"] += (bits & LETTER) != 0
            if not bits & NOT_WORD:
                counts["stop_chunks"] += _is_english_stop_word(data, at, end)
                _count_run(data, at, end, bits, stopwords, counts)
                counts["sentences"] += not in_sentence
                in_sentence = True
                continue
            in_sentence = _count_mixed_chunk(data, at, end, in_sentence, stopwords, counts)
            if (
                load_prefix(data, end - 1, 5) == _SPACED_DOTS
                and end > spaced_dots_end
                and end + 4 <= ends[firsts[doc + 1] - 1]
            ):
                counts["spaced_ellipses"] += 1
                spaced_dots_end = end + 4


@helper
def _is_english_stop_word(data: Bytes, start: int, end: int) -> bool:
    word = lower_ascii(load_prefix(data, start, end - start))
    found = False
    for index in range(len(_ENGLISH_STOP_WORDS)):
        found |= word == _ENGLISH_STOP_WORDS[index]
    return found


@helper
def _count_run(
    data: Bytes, start: int, end: int, bits: int, stopwords: Lexicon, counts: Any
) -> None:
    counts["runs"] += 1
    counts["capitals"] += bits & (UPPER | LOWER | TITLE) == UPPER
    counts["with_ascii_letter"] += (bits & ASCII_LETTER) != 0
    counts["stop_words"] += look_up(stopwords, data, start, end)


@helper
def _count_mixed_chunk(
    data: Bytes, at: int, end: int, in_sentence: bool, stopwords: Lexicon, counts: Any
) -> bool:
    """Count the runs and symbols of a chunk, and return whether a sentence is left open."""
    while at < end:
        start, seen, dots = at, 0, 0
        while at < end:
            char, bits, after = read_classified(data, at)
            if (seen | bits) & (WORD | NOT_WORD) == WORD | NOT_WORD:
                break
            if bits & NOT_WORD:
                dots = dots + 1 if char == _DOT else 0
                counts["ellipses"] += (dots == 3) | (char == _ELLIPSIS)
                dots = 0 if dots == 3 else dots
                counts["hashes"] += char == _HASH
                counts["braces"] += (char == _OPENING_BRACE) | (char == _CLOSING_BRACE)
                in_sentence &= (char != _DOT) & (char != _EXCLAMATION) & (char != _QUESTION)
            elif bits & ASCII_LETTER:
                small = count_small_letters(data, after, end)
                bits, after = bits | SMALL_LETTER * (small > 0), after + small
            seen, at = seen | bits, after
        _count_run(data, start, at, seen, stopwords, counts)
        if seen & WORD:
            counts["sentences"] += not in_sentence
            in_sentence = True
    return in_sentence
