"""RedPajama-V2's signals on normalised words: counts, entropy, listed words and n-grams."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.signals.columns import Columns, lengths, ratio, rounded, sums
from redpajama_spark.signals.registry import DUPLICATE_GRAM_SIZES, TOP_GRAM_SIZES
from redpajama_spark.text.buffers import Bytes, Floats, Int32s, UInt32s, scratch
from redpajama_spark.text.bytewise import load_prefix, match_phrase, packed, phrase_table
from redpajama_spark.text.equality import (
    Lexicon,
    first_equals,
    gather_distinct,
    longest_document,
    look_up,
    make_lexicon,
)
from redpajama_spark.text.jit import helper, indexes, kernel
from redpajama_spark.text.layout import Layout, Spans
from redpajama_spark.text.ngrams import repeats
from redpajama_spark.text.normalise import Normalised

_BLOCKED, _BEGINS_BLOCKED, _ENDS_LOREM, _JAVASCRIPT = 1, 2, 4, 8
_COMMON_COUNTS = 12
_LOREM = packed("lorem")
# RedPajama-V2 counts with a case-insensitive pattern, in which ı matches i and ſ matches s.
_IPSUM, _ODD_IPSUM = phrase_table(["ipsum"]), phrase_table(["ıpsum", "ipſum", "ıpſum"])
_COUNTS = np.dtype(
    [("entropy", np.float64), ("distinct", np.int32), ("blocked", np.int32), ("lorem", np.int32)]
)


class _Room(NamedTuple):
    """Room for one document."""

    distinct: UInt32s
    roles: Bytes  # by id
    copies: Int32s  # by id
    terms: Floats  # of the entropy, by count


def normalised_word_signals(
    layout: Layout, normalised: Normalised, blocked: tuple[str, ...]
) -> Columns:
    words = normalised.words
    ids = first_equals(words)
    counts = np.zeros(len(layout.doc_chars), _COUNTS)
    javascript, longest = scratch(len(ids)), longest_document(words)
    room = _Room(
        scratch(longest, np.uint32),
        scratch(longest, np.uint8),
        scratch(longest),
        np.empty(_COMMON_COUNTS),
    )
    mentions = _count_words(words, ids, _lexicon(blocked), room, javascript, counts)
    grams = repeats(words, ids, later_only=False)

    line_words = lengths(normalised.line_words)
    line_chars = sums(words.sizes, normalised.line_words)
    total, chars = lengths(words.firsts), sums(line_chars, layout.doc_lines)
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
        shares[f"rps_doc_frac_chars_dupe_{size}grams"] = ratio(grams["copies"][:, size], chars)
    javascript_lines = np.searchsorted(normalised.line_words, javascript[:mentions], "right") - 1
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
    words: Spans,
    ids: Int32s,
    lexicon: Lexicon,
    room: _Room,
    javascript: Int32s,
    out: NDArray[Any],
) -> int:
    """List the words that are `javascript`, and return their number."""
    data, starts, ends, _, firsts = words
    distinct, roles, copies, _ = room
    mentions = 0
    for doc in range(len(out)):
        base, stop = firsts[doc], firsts[doc + 1]
        count = gather_distinct(ids, base, stop, distinct)
        for index in range(count):
            word = distinct[index]
            start, end = starts[word] + 0, ends[word] + 0
            # A shorter word gives a space among its five bytes, which cannot match.
            ends_lorem = load_prefix(data, max(end - 5, start), 5) == _LOREM
            roles[np.uint32(word - base)] = (
                look_up(lexicon, data, start, end) | _ENDS_LOREM * ends_lorem
            )
            copies[np.uint32(word - base)] = 0
        blocked = plain = odd = 0
        for word in indexes(base, stop):
            first = np.uint32(ids[np.uint32(word)])
            copies[first] += 1
            role, last = roles[first] + 0, word + 0
            while role:
                if role & _JAVASCRIPT:
                    javascript[mentions], mentions = word, mentions + 1
                blocked += role & _BLOCKED
                last += 1
                if last == stop:
                    break
                if role & _ENDS_LOREM:
                    plain += match_phrase(data, starts[last], ends[last], _IPSUM) >= 0
                    odd += match_phrase(data, starts[last], ends[last], _ODD_IPSUM) >= 0
                if not role & _BEGINS_BLOCKED:
                    break
                role = look_up(lexicon, data, starts[word], ends[last])
        counts = out[doc]
        counts["distinct"], counts["blocked"] = count, blocked
        counts["lorem"] = plain + odd if plain else 0
        counts["entropy"] = _entropy(room, base, count, stop - base)
    return mentions


@helper
def _entropy(room: _Room, base: int, distinct: int, total: int) -> float:
    """Sum the entropy over words in order of first appearance, to round as RedPajama-V2 does."""
    terms, entropy = room.terms, 0.0
    for count in range(1, min(len(terms), total + 1)):
        terms[count] = _entropy_term(count, total)
    for index in range(distinct):
        copies = room.copies[np.uint32(room.distinct[index] - base)]
        entropy += terms[copies] if copies < len(terms) else _entropy_term(copies, total)
    return entropy


@helper
def _entropy_term(count: int, total: int) -> float:
    return -count / total * math.log(count / total)
