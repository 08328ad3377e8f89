"""Signals on tokens: Gopher's word and n-gram measures, in a form that suits any script."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.signals.columns import Columns, lengths, ratio
from redpajama_spark.signals.registry import DUPLICATE_GRAM_SIZES, SHORT_STOP_LISTS, TOP_GRAM_SIZES
from redpajama_spark.text.buffers import Int32s, UInt32s, scratch
from redpajama_spark.text.equality import (
    Lexicon,
    first_equals,
    gather_distinct,
    longest_document,
    look_up,
    make_lexicon,
)
from redpajama_spark.text.jit import kernel
from redpajama_spark.text.layout import Layout, Spans
from redpajama_spark.text.ngrams import repeats
from redpajama_spark.text.tokens import Tokenised


def token_signals(layout: Layout, tokenised: Tokenised, raw_counts: NDArray[Any]) -> Columns:
    tokens, counts, line_words, line_sentences = tokenised
    total, words, chars = lengths(tokens.firsts), counts["words"], layout.doc_chars
    columns = {
        "doc_tokens": total,
        "doc_words": words,
        "doc_mean_word_length": ratio(counts["word_chars"], words),
        "doc_hash_ratio": ratio(raw_counts["hashes"], total),
        "doc_ellipsis_ratio": ratio(raw_counts["ellipses"], total),
        "doc_frac_tokens_with_letter": ratio(counts["with_letter"], total),
        "doc_frac_words_with_letter": ratio(counts["with_letter"], words),
        "doc_frac_letter_chars": ratio(counts["letters"], raw_counts["chunk_chars"]),
        "doc_frac_unspaced_chars": ratio(counts["unspaced"], counts["letters"]),
        "doc_frac_garbled_chars": ratio(counts["garbled"], chars),
        "line_words": line_words,
        "line_sentences": line_sentences,
    }

    ids = first_equals(tokens)
    stop_words = np.zeros((len(SHORT_STOP_LISTS), len(total)), np.int32)
    room = scratch(longest_document(tokens), np.uint32)
    _count_distinct_listed(tokens, ids, _stop_lists(), room, stop_words)
    for language, distinct in zip(SHORT_STOP_LISTS, stop_words, strict=True):
        columns[f"doc_stop_words_{language}"] = distinct

    grams = repeats(tokens, ids)
    for size in TOP_GRAM_SIZES:
        count, length = grams["top_count"][:, size], grams["top_chars"][:, size] + size - 1
        columns[f"doc_frac_top_{size}gram"] = ratio(count * length, chars)
    for size in DUPLICATE_GRAM_SIZES:
        columns[f"doc_frac_dup_{size}gram"] = ratio(grams["later_copies"][:, size], chars)
    return columns


@functools.cache
def _stop_lists() -> Lexicon:
    """Map each stop word to a bit for each list that has it."""
    entries: dict[str, int] = {}
    for bit, words in enumerate(SHORT_STOP_LISTS.values()):
        for word in words.split():
            entries[word] = entries.get(word, 0) | 1 << bit
    return make_lexicon(entries)


@kernel
def _count_distinct_listed(
    tokens: Spans, ids: Int32s, lists: Lexicon, distinct: UInt32s, out: Int32s
) -> None:
    data, starts, ends, _, firsts = tokens
    for doc in range(len(firsts) - 1):
        for index in range(gather_distinct(ids, firsts[doc], firsts[doc + 1], distinct)):
            bits = look_up(lists, data, starts[distinct[index]], ends[distinct[index]])
            if bits:
                for bit in range(len(out)):
                    out[bit, doc] += bits >> bit & 1
