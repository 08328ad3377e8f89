"""Which spans are equal, to each other or to an entry of a list.

Hashes only choose a slot; bytes decide. So the seed changes no result, and can be random,
which keeps a crafted page from piling its words into one slot.
"""

import secrets
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from redpajama_spark.text.buffers import Bytes, Int32s, Int64s, scratch
from redpajama_spark.text.bytewise import equal_spans, hash_span, padded
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.layout import Spans

SEED = secrets.randbits(63)
EMPTY = -1
# Emptier tables mean fewer mispredicted probes, until they outgrow the processor's cache.
_ROOMY_SLOTS = 1 << 16


class Lexicon(NamedTuple):
    """A fixed map from strings to positive numbers, for kernels."""

    data: Bytes
    offsets: Int64s
    values: Int32s
    slots: Int32s
    seed: int


def longest_document(spans: Spans) -> int:
    return int(np.diff(spans.firsts).max(initial=0))


def slots_for(entries: int) -> Int32s:
    """Return room for `clear_slots` to make a table of up to `entries` in."""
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


def first_equals(spans: Spans) -> Int32s:
    """Return, for each span, the index within its document of the first span equal to it."""
    longest = longest_document(spans)
    ids = scratch(len(spans.starts))
    _find_first_equals(spans, SEED, slots_for(longest), scratch(longest, np.int64), ids)
    return ids


@kernel
def _find_first_equals(spans: Spans, seed: int, slots: Int32s, hashes: Int64s, ids: Int32s) -> None:
    data, starts, ends, _, firsts = spans
    for doc in range(len(firsts) - 1):
        base, count = firsts[doc], firsts[doc + 1] - firsts[doc]
        mask = clear_slots(slots, count)
        for index in range(count):
            hashes[index] = hash_span(data, starts[base + index], ends[base + index], seed)
        for index in range(count):
            start, hashed = starts[base + index], hashes[index]
            length = ends[base + index] - start
            slot = hashed & mask
            while True:
                first = slots[slot]
                if first == EMPTY:
                    slots[slot] = first = index
                    break
                if (
                    hashes[first] == hashed
                    and ends[base + first] - starts[base + first] == length
                    and equal_spans(data, start, data, starts[base + first], length)
                ):
                    break
                slot = (slot + 1) & mask
            ids[base + index] = first


def make_lexicon(entries: Mapping[str, int]) -> Lexicon:
    keys = [key.encode(errors="surrogatepass") for key in entries]
    lexicon = Lexicon(
        data=padded(np.frombuffer(b"".join(keys), np.uint8)),
        offsets=np.cumsum([0, *map(len, keys)], dtype=np.int64),
        values=np.array(list(entries.values()), np.int32),
        slots=np.full(8 << len(keys).bit_length(), EMPTY, np.int32),
        seed=SEED,
    )
    _fill_slots(lexicon)
    return lexicon


@kernel
def _fill_slots(lexicon: Lexicon) -> None:
    data, offsets, values, slots, seed = lexicon
    for entry in range(len(values)):
        slot = hash_span(data, offsets[entry], offsets[entry + 1], seed) & len(slots) - 1
        while slots[slot] != EMPTY:
            slot = (slot + 1) & len(slots) - 1
        slots[slot] = entry


@helper
def look_up(lexicon: Lexicon, data: Bytes, start: int, end: int) -> int:
    """Return the value of a span, or 0 if it is not listed."""
    entries, offsets, values, slots, seed = lexicon
    slot = hash_span(data, start, end, seed) & len(slots) - 1
    while slots[slot] != EMPTY:
        entry = slots[slot]
        if offsets[entry + 1] - offsets[entry] == end - start and equal_spans(
            data, start, entries, offsets[entry], end - start
        ):
            value: int = values[entry]
            return value
        slot = (slot + 1) & len(slots) - 1
    return 0
