"""Which spans are equal, to each other or to an entry of a list.

A hash only chooses the slot in a hash table, and equality is checked on the bytes. So the seed
changes no result. It is random, so that a crafted page cannot make all its words collide.
"""

import secrets
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from redpajama_spark.text.buffers import Bytes, Int32s, Int64s, UInt32s, scratch
from redpajama_spark.text.byte_masks import load_fifteen
from redpajama_spark.text.bytewise import equal_spans, load_eight, padded, scramble
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.layout import Spans

SEED = secrets.randbits(63)
EMPTY = -1
_LONGEST_KEY = 15
_PASSED = 1 << 30
# Emptier tables mean fewer mispredicted probes, until they outgrow the processor's cache.
_ROOMY_SLOTS = 1 << 15


class Lexicon(NamedTuple):
    """A fixed map from strings to positive numbers, for kernels. Entry 0 stands for no entry."""

    data: Bytes
    offsets: Int64s
    keys: Int64s  # two for each entry
    values: Int32s
    slots: Int32s  # an entry, and the bit _PASSED if another one had to go on to the next slot
    seed: int


def longest_document(spans: Spans) -> int:
    return int(np.diff(spans.firsts).max(initial=0))


def slots_for(entries: int) -> Int32s:
    """Allocate a hash table for up to `entries`. Call `clear_slots` before using it."""
    return scratch(max(4 * entries, 2 * _ROOMY_SLOTS))


@helper
def clear_slots(slots: Int32s, entries: int) -> int:
    """Empty as many slots as `entries` need, a power of two, and return their mask."""
    size = 8
    while size < max(2 * entries, min(4 * entries, _ROOMY_SLOTS)):
        size *= 2
    for slot in range(size):
        slots[slot] = EMPTY
    return size - 1


@helper
def occupant(slots: Int32s, slot: int, newcomer: int) -> int:
    """Return the entry in a slot, or `newcomer` if it is empty. This needs no branch."""
    holder: int = slots[np.uint32(slot)]
    return holder + (holder >> 31 & newcomer + 1)


@helper
def _key(data: Bytes, start: int, end: int, seed: int) -> tuple[int, int]:
    """Return sixteen bytes: a short span itself with its length, or a long one's hash."""
    length = end - start
    if length <= _LONGEST_KEY:
        low, high = load_fifteen(data, start, length)
        return low, high | length << 56
    state = seed
    while start < end - 8:
        state = scramble(state ^ load_eight(data, start))
        start += 8
    return state ^ load_eight(data, end - 8), -length


@helper
def _home(low: int, high: int, seed: int) -> int:
    slot: int = scramble(scramble(low ^ seed) ^ high)
    return slot


@helper
def _listed_home(low: int, high: int, seed: int) -> int:
    """No page adds to a lexicon, so a cheaper hash is safe."""
    slot: int = scramble(low ^ high ^ seed)
    return slot


def first_equals(spans: Spans) -> Int32s:
    """Return, for each span, the index within its document of the first span equal to it."""
    longest = longest_document(spans)
    ids = scratch(len(spans.starts))
    _find_first_equals(spans, SEED, slots_for(longest), scratch(2 * longest, np.int64), ids)
    return ids


@kernel
def _find_first_equals(spans: Spans, seed: int, slots: Int32s, keys: Int64s, ids: Int32s) -> None:
    data, starts, ends, _, firsts = spans
    for doc in range(len(firsts) - 1):
        base, count = firsts[doc], firsts[doc + 1] - firsts[doc]
        if count == 1:  # This spares hashing the whole of a text that is one paragraph.
            ids[base] = 0
            continue
        mask = clear_slots(slots, count)
        # With the hashing done first, many probes can wait for memory at the same time.
        for index in range(count):
            span = np.uint32(base + index)
            low, high = _key(data, starts[span] + 0, ends[span] + 0, seed)
            keys[np.uint64(2 * index)], keys[np.uint64(2 * index + 1)] = low, high
            ids[span] = _home(low, high, seed) & mask
        for index in range(count):
            span = np.uint32(base + index)
            low, high = keys[np.uint64(2 * index)], keys[np.uint64(2 * index + 1)]
            slot = ids[span] + 0
            while True:
                first = occupant(slots, slot, index)
                difference = (
                    keys[np.uint64(2 * first)] ^ low | keys[np.uint64(2 * first + 1)] ^ high
                )
                if difference == 0 and (
                    high >= 0
                    or first == index
                    or equal_spans(data, starts[span], data, starts[base + first], -high)
                ):
                    break
                slot = (slot + 1) & mask
            slots[np.uint32(slot)] = ids[span] = first


@helper
def gather_distinct(ids: Int32s, base: int, stop: int, out: UInt32s) -> int:
    """List the spans of one document that equal no earlier one, and return their number."""
    count = 0
    own = ids[base:stop]
    for index in range(len(own)):
        out[np.uint64(count)] = base + index
        count += own[index] == index
    return count


def make_lexicon(entries: Mapping[str, int]) -> Lexicon:
    strings = [b"", *(entry.encode(errors="surrogatepass") for entry in entries)]
    lexicon = Lexicon(
        data=padded(np.frombuffer(b"".join(strings), np.uint8)),
        offsets=np.cumsum([0, *map(len, strings)], dtype=np.int64),
        keys=np.zeros(2 * len(strings), np.int64),
        values=np.array([0, *entries.values()], np.int32),
        slots=np.zeros(8 << len(strings).bit_length(), np.int32),
        seed=SEED,
    )
    _fill_slots(lexicon)
    return lexicon


@kernel
def _fill_slots(lexicon: Lexicon) -> None:
    data, offsets, keys, values, slots, seed = lexicon
    for entry in range(1, len(values)):
        low, high = _key(data, offsets[entry], offsets[entry + 1], seed)
        keys[2 * entry], keys[2 * entry + 1] = low, high
        slot = _listed_home(low, high, seed) & len(slots) - 1
        while slots[slot]:
            slots[slot] |= _PASSED
            slot = (slot + 1) & len(slots) - 1
        slots[slot] = entry


@helper
def look_up(lexicon: Lexicon, data: Bytes, start: int, end: int) -> int:
    """Return the value of a span, or 0 if it is not listed."""
    entries, offsets, keys, values, slots, seed = lexicon
    low, high = _key(data, start + 0, end + 0, seed)
    slot = _listed_home(low, high, seed)
    while True:
        held = slots[np.uint32(slot & len(slots) - 1)]
        entry = np.uint64(held & _PASSED - 1)
        is_equal = keys[np.uint64(2 * entry)] ^ low | keys[np.uint64(2 * entry + 1)] ^ high == 0
        if high < 0 and is_equal:
            is_equal = equal_spans(data, start, entries, offsets[entry], -high)
        # Few slots were passed, so nothing here branches on whether a short span is listed.
        value: int = values[entry] & -np.int64(is_equal)
        if held < _PASSED or value:
            return value
        slot += 1
