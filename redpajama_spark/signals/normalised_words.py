"""RedPajama-V2's signals on normalised words: counts, entropy, listed words and n-grams."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.signals.columns import Columns, ratio, rounded, sums
from redpajama_spark.signals.registry import DUPLICATE_GRAM_SIZES, TOP_GRAM_SIZES
from redpajama_spark.text.buffers import Int32s, scratch
from redpajama_spark.text.bytewise import load_prefix, match_phrase, packed, phrase_table
from redpajama_spark.text.equality import (
    Lexicon,
    first_equals,
    longest_document,
    look_up,
    make_lexicon,
)
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.layout import Layout, Spans
from redpajama_spark.text.ngrams import repeats
from redpajama_spark.text.normalise import Normalised

_BLOCKED, _BEGINS_BLOCKED, _JAVASCRIPT = 1, 2, 4
_LOREM = packed("lorem")
# The original counts with a case-blind pattern, to which ı is an i and ſ an s.
_IPSUM, _ODD_IPSUM = phrase_table(["ipsum"]), phrase_table(["ıpsum", "ipſum", "ıpſum"])
_COUNTS = np.dtype(
    [("entropy", np.float64), ("distinct", np.int32), ("blocked", np.int32), ("lorem", np.int32)]
)


def normalised_word_signals(
    layout: Layout, normalised: Normalised, blocked: tuple[str, ...]
) -> Columns:
    words = normalised.words
    ids = first_equals(words)
    counts = np.zeros(len(layout.doc_chars), _COUNTS)
    listed = scratch(len(ids), np.uint8)
    _count_words(words, ids, _lexicon(blocked), scratch(longest_document(words)), listed, counts)
    grams = repeats(words, ids)

    line_words = np.diff(normalised.line_words)
    line_chars = sums(words.sizes, normalised.line_words)
    total, chars = np.diff(words.firsts), sums(line_chars, layout.doc_lines)
    shares = {
        "rps_doc_mean_word_length": ratio(chars, total, np.nan),
        "rps_doc_frac_unique_words": ratio(counts["distinct"], total, np.nan),
        "rps_doc_unigram_entropy": np.where(total > 0, counts["entropy"], np.nan),
        "rps_doc_lorem_ipsum": ratio(counts["lorem"], _joined_length(chars, total)),
        "rps_lines_numerical_chars_fraction": ratio(
            normalised.line_numerics, _joined_length(line_chars, line_words)
        ),
    }
    for size in TOP_GRAM_SIZES:
        count, length = grams["top_count"][:, size], grams["top_chars"][:, size]
        shares[f"rps_doc_frac_chars_top_{size}gram"] = ratio(length * count * (count > 1), chars)
    for size in DUPLICATE_GRAM_SIZES:
        shares[f"rps_doc_frac_chars_dupe_{size}grams"] = ratio(grams["all_copies"][:, size], chars)
    javascript_words = np.flatnonzero(listed >= _JAVASCRIPT)
    javascript_lines = np.searchsorted(normalised.line_words, javascript_words, "right") - 1
    return {
        **{name: rounded(values) for name, values in shares.items()},
        "rps_doc_word_count": total,
        "rps_doc_ldnoobw_words": counts["blocked"],
        "rps_lines_num_words": line_words,
        "rps_lines_javascript_counts": np.bincount(javascript_lines, minlength=len(line_words)),
    }


def _joined_length(chars: NDArray[Any], words: NDArray[Any]) -> NDArray[Any]:
    length: NDArray[Any] = chars + np.maximum(words - 1, 0)
    return length


@functools.lru_cache(maxsize=64)
def _lexicon(blocked: tuple[str, ...]) -> Lexicon:
    entries = {"javascript": _JAVASCRIPT}
    for phrase in blocked:
        words = phrase.split(" ")
        for length in range(1, len(words) + 1):
            key = " ".join(words[:length])
            role = _BLOCKED if length == len(words) else _BEGINS_BLOCKED
            entries[key] = entries.get(key, 0) | role
    return make_lexicon(entries)


@kernel
def _count_words(
    words: Spans, ids: Int32s, lexicon: Lexicon, copies: Int32s, listed: Any, out: NDArray[Any]
) -> None:
    data, starts, ends, _, firsts = words
    for doc in range(len(out)):
        base, stop = firsts[doc], firsts[doc + 1]
        # Gather first occurrences without a branch, so that each is looked up only once.
        for word in range(base, stop):
            copies[word - base] = 0
            copies[ids[word]] += 1
        entropy, distinct = 0.0, 0
        single = _entropy_term(1, max(stop - base, 1))
        for word in range(base, stop):
            count = copies[word - base]
            if count:
                entropy += single if count == 1 else _entropy_term(count, stop - base)
                distinct += 1
                listed[word] = look_up(lexicon, data, starts[word], ends[word])
        blocked = 0
        for word in range(base, stop):
            listed[word] = role = listed[base + ids[word]]
            last = word + 0
            while role:
                blocked += role & _BLOCKED
                last += 1
                if not role & _BEGINS_BLOCKED or last == stop:
                    break
                role = look_up(lexicon, data, starts[word], ends[last])
        counts = out[doc]
        counts["entropy"], counts["distinct"], counts["blocked"] = entropy, distinct, blocked
        counts["lorem"] = _count_lorem_ipsum(words, base, stop)


@helper
def _entropy_term(count: int, total: int) -> float:
    return -count / total * math.log(count / total)


@helper
def _count_lorem_ipsum(words: Spans, first: int, stop: int) -> int:
    data, starts, ends, _, _ = words
    plain = odd = 0
    for word in range(first, stop - 1):
        # A shorter word gives a space among its five bytes, which cannot match.
        if load_prefix(data, max(ends[word] - 5, starts[word]), 5) == _LOREM:
            plain += match_phrase(data, starts[word + 1], ends[word + 1], _IPSUM) >= 0
            odd += match_phrase(data, starts[word + 1], ends[word + 1], _ODD_IPSUM) >= 0
    return plain + odd if plain else 0
