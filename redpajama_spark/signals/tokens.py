"""Signals on tokens: Gopher's word and n-gram measures, in a form that suits any script."""

from typing import Any

from numpy.typing import NDArray

from redpajama_spark.signals.columns import Columns, lengths, ratio
from redpajama_spark.signals.registry import DUPLICATE_GRAM_SIZES, TOP_GRAM_SIZES
from redpajama_spark.signals.stop_words import stop_word_signals
from redpajama_spark.text.equality import first_equals
from redpajama_spark.text.layout import Layout
from redpajama_spark.text.ngrams import repeats
from redpajama_spark.text.tokens import Tokenised


def token_signals(
    layout: Layout, tokenised: Tokenised, raw_counts: NDArray[Any], language: str | None
) -> Columns:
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
    columns |= stop_word_signals(layout, tokens, ids, language)

    grams = repeats(tokens, ids, later_only=True)
    for size in TOP_GRAM_SIZES:
        count, length = grams["top_count"][:, size], grams["top_chars"][:, size] + size - 1
        columns[f"doc_frac_top_{size}gram"] = ratio(count * length, chars)
    for size in DUPLICATE_GRAM_SIZES:
        columns[f"doc_frac_dup_{size}gram"] = ratio(grams["copies"][:, size], chars)
    return columns
