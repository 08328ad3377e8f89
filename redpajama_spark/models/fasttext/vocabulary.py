"""Finds the entry of a word. The words stay in the file, and their index takes 12 bytes each."""

from typing import NamedTuple

import numpy as np

from redpajama_spark.models.fasttext.layout import ENTRY_BITS, ENTRY_TAIL, Layout
from redpajama_spark.models.fasttext.vectors import prefetch
from redpajama_spark.text.buffers import Bytes, UInt32s
from redpajama_spark.text.bytewise import equal_spans, load_prefix
from redpajama_spark.text.jit import helper, indexes, kernel
from redpajama_spark.text.utf8 import byte_at

EMPTY_HASH = 2166136261
_PRIME = 16777619
# A zero byte only multiplies a hash by the prime. These undo that, for a piece of each length.
_UNPADDING = np.array([pow(_PRIME, length - 8, 2**32) for length in range(9)])
_ENTRY_MASK = (1 << ENTRY_BITS) - 1
_WORDS_AT_ONCE = 256


class Vocabulary(NamedTuple):
    """Entry `e` is `data[starts[e]:starts[e + 1] - ENTRY_TAIL]`.

    `slots` is a hash table with linear probing, at most half full. A slot holds an entry plus one,
    and above that the low bits of its hash.
    """

    data: Bytes
    starts: UInt32s
    slots: UInt32s


def index_vocabulary(layout: Layout) -> Vocabulary:
    entries = layout.header.entries
    # Small vocabularies can afford more room, which makes it quicker to miss an unknown word.
    slots = np.zeros(max(2 * entries, 1 << 16), np.uint32)
    vocabulary = Vocabulary(layout.vocabulary, np.zeros(entries + 1, np.uint32), slots)
    _fill(vocabulary, np.empty(_WORDS_AT_ONCE, np.uint32))
    return vocabulary


@helper
def hash_byte(hashed: int, byte: int) -> int:
    """One step of FNV-1a, with the byte taken as signed, as fastText takes it."""
    return (hashed ^ np.int8(byte)) * _PRIME & 0xFFFFFFFF  # type: ignore[return-value]


@helper
def hash_word(text: Bytes, start: int, end: int) -> int:
    """Go eight bytes at a time, since a loop over bytes would mispredict the end of each word."""
    hashed = EMPTY_HASH
    while True:
        eight = load_prefix(text, start, end - start)
        for shift in range(0, 64, 8):
            hashed = hash_byte(hashed, eight >> shift)
        if end - start <= 8:
            unpadded: int = hashed * _UNPADDING[np.uint64(end - start)] & 0xFFFFFFFF
            return unpadded
        start += 8


@helper
def first_slot(slots: UInt32s, hashed: int) -> int:
    return (hashed * 0x9E3779B1 & 0xFFFFFFFF) * len(slots) >> 32


@helper
def entry_in(slots: UInt32s, slot: int) -> int:
    """Return -1 for an empty slot."""
    entry: int = (slots[np.uint64(slot)] & _ENTRY_MASK) - 1
    return entry


@helper
def likely_slot(slots: UInt32s, hashed: int, slot: int) -> int:
    """Return the first slot from `slot` on that is empty, or has the low bits of the hash."""
    bits = hashed << ENTRY_BITS & 0xFFFFFFFF
    while slots[np.uint64(slot)] and slots[np.uint64(slot)] & ~_ENTRY_MASK != bits:
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@helper
def find_slot(
    vocabulary: Vocabulary, hashed: int, slot: int, text: Bytes, start: int, length: int
) -> int:
    """Go on from a likely slot to the word's own, or else to the empty one where it would go."""
    data, starts, slots = vocabulary
    while slots[np.uint64(slot)]:
        entry = entry_in(slots, slot) & _ENTRY_MASK
        at, after = starts[entry] & 0xFFFFFFFF, starts[entry + 1] & 0xFFFFFFFF
        if after - at == length + ENTRY_TAIL and equal_spans(data, at, text, start, length):
            break
        slot = likely_slot(slots, hashed, slot + 1 if slot + 1 < len(slots) else 0)
    return slot


@kernel
def _fill(vocabulary: Vocabulary, hashes: UInt32s) -> None:
    data, starts, slots = vocabulary
    at = 0
    for first in range(0, len(starts) - 1, len(hashes)):
        entries = indexes(first, min(first + len(hashes), len(starts) - 1))
        for entry in entries:
            hashed = EMPTY_HASH
            while byte_at(data, at):
                hashed, at = hash_byte(hashed, byte_at(data, at)), at + 1
            at += ENTRY_TAIL
            starts[entry + 1], hashes[entry - first] = at, hashed
            prefetch(slots, 4 * first_slot(slots, hashed))
        for entry in entries:
            hashed, start = hashes[entry - first] & 0xFFFFFFFF, starts[entry] & 0xFFFFFFFF
            length = starts[entry + 1] - start - ENTRY_TAIL
            slot = likely_slot(slots, hashed, first_slot(slots, hashed))
            slot = find_slot(vocabulary, hashed, slot, data, start, length)
            slots[slot] = hashed << ENTRY_BITS | entry + 1
