"""Count the distinct words of Gopher's and FineWeb-2's short stop lists that a text has."""

import functools
from typing import NamedTuple

import numpy as np

from redpajama_spark.models import fineweb2
from redpajama_spark.signals.columns import Columns
from redpajama_spark.signals.registry import SHORT_STOP_LISTS
from redpajama_spark.text.buffers import Bytes, Int32s, Int64s, UInt32s, scratch
from redpajama_spark.text.bytewise import equal_spans, padded
from redpajama_spark.text.equality import (
    Lexicon,
    gather_distinct,
    longest_document,
    look_up,
    make_lexicon,
)
from redpajama_spark.text.jit import kernel
from redpajama_spark.text.layout import Layout, Spans
from redpajama_spark.text.utf8 import read_char

_SLOTS = 1 << 12


class _Strings(NamedTuple):
    """Strings in order of their slot, which is their first character modulo _SLOTS."""

    data: Bytes
    offsets: Int64s
    slot_starts: Int64s


def stop_word_signals(layout: Layout, tokens: Spans, ids: Int32s, language: str | None) -> Columns:
    """`ids` has the first equal of each token."""
    lists = _stop_lists(language)
    counts = np.zeros((len(SHORT_STOP_LISTS) + 1, len(layout.doc_chars)), np.int32)
    room = scratch(longest_document(tokens), np.uint32)
    _count_distinct_listed(tokens, ids, lists.tokens, room, counts)
    *fixed, own = counts
    if lists.strings:
        _count_distinct_strings(layout.chunks, lists.strings, own)
    names = (f"doc_stop_words_{code}" for code in SHORT_STOP_LISTS)
    return dict(zip(names, fixed, strict=True)) | {"doc_stop_words": own}


class _StopLists(NamedTuple):
    # Maps each word to a bit for each list that has it. The language's own list comes last.
    tokens: Lexicon
    strings: _Strings | None


@functools.lru_cache(maxsize=256)
def _stop_lists(language: str | None) -> _StopLists:
    own = fineweb2.languages().get(language) if language else None
    is_english = language in ("en", "eng_Latn")
    words = own.stop_words if own else SHORT_STOP_LISTS["en"].split() * is_english
    entries: dict[str, int] = {}
    for bit, listed in enumerate([*map(str.split, SHORT_STOP_LISTS.values()), words]):
        for word in listed:
            entries[word] = entries.get(word, 0) | 1 << bit
    strings = _strings(own.stop_strings) if own and own.stop_strings else None
    return _StopLists(make_lexicon(entries), strings)


def _strings(words: list[str]) -> _Strings:
    slots, ordered = zip(
        *sorted((ord(word[0]) % _SLOTS, word.encode()) for word in words), strict=True
    )
    return _Strings(
        padded(np.frombuffer(b"".join(ordered), np.uint8)),
        np.cumsum([0, *map(len, ordered)], dtype=np.int64),
        np.searchsorted(slots, np.arange(_SLOTS + 1)).astype(np.int64),
    )


@kernel
def _count_distinct_listed(
    tokens: Spans, ids: Int32s, lists: Lexicon, distinct: UInt32s, out: Int32s
) -> None:
    data, starts, ends, _, firsts = tokens
    for doc in range(len(firsts) - 1):
        found = 0
        for index in range(gather_distinct(ids, firsts[doc], firsts[doc + 1], distinct)):
            bits = look_up(lists, data, starts[distinct[index]], ends[distinct[index]])
            distinct[np.uint32(found)] = bits  # Keeping them for later spares a branch.
            found += bits != 0
        for bit in range(len(out)):
            for index in range(found):
                out[bit, doc] += distinct[index] >> bit & 1


@kernel
def _count_distinct_strings(chunks: Spans, strings: _Strings, out: Int32s) -> None:
    """Add to `out`. A string may lie anywhere inside a chunk."""
    data, starts, ends, _, firsts = chunks
    listed, offsets, slot_starts = strings
    last_seen_in = np.full(len(offsets) - 1, -1)
    for doc in range(len(out)):
        for chunk in range(firsts[doc], firsts[doc + 1]):
            at, end = starts[chunk] + 0, ends[chunk] + 0
            while at < end:
                char, after = read_char(data, at)
                slot = char % _SLOTS
                for string in range(slot_starts[slot], slot_starts[slot + 1]):
                    length = offsets[string + 1] - offsets[string]
                    is_new = last_seen_in[string] != doc and at + length <= end
                    if is_new and equal_spans(data, at, listed, offsets[string], length):
                        last_seen_in[string] = doc
                        out[doc] += 1
                at = after
