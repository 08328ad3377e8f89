"""Repeated n-grams, found exactly and in linear time.

An n-gram's name is the position where it first occurs. Two n-grams are equal if the two (n-1)-grams
in them are, so the names for each n follow from those for n - 1. Only repeated ones are followed.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.text.buffers import Int32s, Int64s, UInt32s, scratch
from redpajama_spark.text.bytewise import scramble
from redpajama_spark.text.equality import SEED, clear_slots, longest_document, occupant, slots_for
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.layout import Spans

LONGEST_TOP, LONGEST = 4, 10
_REPEATS = np.dtype(
    [
        # Up to LONGEST_TOP: the commonest n-gram, the earliest if several tie.
        ("top_count", np.int64),
        ("top_chars", np.int64),
        # Beyond it: characters in the copies of repeated n-grams.
        ("copies", np.int64),
    ]
)


class _Work(NamedTuple):
    """Scratch arrays, indexed by position in one document."""

    names: Int32s  # inverted, so negative, where the n-gram is unique
    longer: UInt32s  # the names of the n-grams one longer
    lasts: UInt32s  # by name: the last position that has it
    repeated: UInt32s  # the positions whose n-gram occurs elsewhere too
    unsettled: UInt32s
    keys: Int64s  # one for each of the unsettled
    chars_before: Int32s
    slots: Int32s


def repeats(spans: Spans, ids: Int32s, later_only: bool) -> NDArray[Any]:
    """Return a record for each document and n up to LONGEST. `ids` is `first_equals(spans)`.

    With `later_only`, the copies are just those that follow another and do not overlap.
    """
    room = longest_document(spans) + 1
    work = _Work(
        names=scratch(room),
        longer=scratch(room, np.uint32),
        lasts=scratch(room, np.uint32),
        keys=scratch(room, np.int64),
        repeated=scratch(room, np.uint32),
        unsettled=scratch(room, np.uint32),
        chars_before=scratch(room),
        slots=slots_for(room),
    )
    out = np.zeros((len(spans.firsts) - 1, LONGEST + 1), _REPEATS)
    _find_repeats(spans.firsts, spans.sizes, ids, later_only, SEED, work, out)
    return out


@kernel
def _find_repeats(
    firsts: Int32s,
    sizes: Int32s,
    ids: Int32s,
    later_only: bool,
    seed: int,
    work: _Work,
    out: NDArray[Any],
) -> None:
    for doc in range(len(out)):
        base, length = firsts[doc], firsts[doc + 1] - firsts[doc]
        if length < 2:
            continue
        own_sizes, chars = sizes[base:], 0
        work.chars_before[0] = 0
        for at in range(length):
            chars += own_sizes[at]
            work.chars_before[at + 1] = chars
        live = length - 1
        for size in range(2, min(LONGEST, length) + 1):
            if size == 2:
                waiting = _name_pairs(work, ids[base : base + length])
            else:
                waiting = _name_longer(work, live)
            _settle(work, waiting, seed)
            live = _drop_unique(work, live)
            if size <= LONGEST_TOP:
                _record_top(work, live, size, out[doc, size])
            elif later_only:
                out[doc, size]["copies"] = _count_later_copies(work, live, size)
            else:
                out[doc, size]["copies"] = _count_all_copies(work, live, size)


@helper
def _name_pairs(work: _Work, ids: Int32s) -> int:
    """Name the pairs that are like the first one with their head or tail. Count the unsettled.

    Arithmetic stands in for branches, which would mispredict. The loop reads nothing that it
    writes, so its rounds need not wait for each other.
    """
    names, longer, lasts, repeated, unsettled, keys, _, _ = work
    waiting = 0
    for at in range(len(ids) - 1):
        head, tail = np.uint32(ids[at]), np.uint32(ids[at + 1])
        by_head = -np.int64(ids[head + 1] == tail)
        by_tail = -np.int64((ids[np.uint32(tail - (tail > 0))] == head) & (tail > 0))
        name = np.uint32(at ^ (at ^ head) & by_head)
        name = np.uint32(name ^ (name ^ tail - 1) & by_tail)
        longer[at], lasts[name], repeated[at] = name, at, at
        unsettled[np.uint32(waiting)], keys[np.uint32(waiting)] = at, head + 0 << 32 | tail + 0
        waiting += 1 + int(by_head | by_tail)
    names[len(ids) - 1] = -len(ids)
    return waiting


@helper
def _name_longer(work: _Work, live: int) -> int:
    """Do the same for the n-grams one longer than those that are repeated."""
    names, longer, lasts, repeated, unsettled, keys, _, _ = work
    waiting = 0
    for index in range(live):
        at = repeated[index]
        head, tail = np.uint32(names[at]), names[at + 1]
        # Most continue like their first copy, or become unique. Neither case needs the hash table.
        is_alike = names[head + 1] == tail
        name = np.uint32(at ^ (at ^ head) & -np.int64(is_alike))
        longer[at], lasts[name] = name, at
        unsettled[np.uint32(waiting)], keys[np.uint32(waiting)] = at, head + 0 << 32 | tail
        waiting += (tail >= 0) & ~is_alike
    return waiting


@helper
def _settle(work: _Work, waiting: int, seed: int) -> None:
    """Name the unsettled n-grams through a hash table."""
    _, longer, lasts, _, unsettled, keys, _, slots = work
    mask = clear_slots(slots, waiting)
    for index in range(waiting):
        slot = scramble(keys[index] ^ seed) & mask
        while keys[np.uint32(occupant(slots, slot, index))] != keys[index]:
            slot = (slot + 1) & mask
        first = np.uint32(occupant(slots, slot, index))
        at, name = unsettled[index], unsettled[first]
        slots[np.uint32(slot)], longer[at], lasts[name] = first, name, at


@helper
def _drop_unique(work: _Work, live: int) -> int:
    """Take on the longer names, and keep only the positions that share theirs."""
    names, longer, lasts, repeated, _, _, _, _ = work
    kept = 0
    for index in range(live):
        at = repeated[index]
        name = longer[at]
        if_unique = -np.int64(lasts[name] == name)
        names[at] = name ^ if_unique
        repeated[np.uint32(kept)] = at
        kept += 1 + int(if_unique)
    return kept


@helper
def _record_top(work: _Work, live: int, size: int, out: Any) -> None:
    # The lasts are no longer needed, so their room can hold the counts.
    names, _, counts, repeated, _, _, _, _ = work
    for index in range(live):
        counts[repeated[index]] = 0
    # The count is in the high half, and the low half lets the earliest name win a tie.
    best = 1 << 32 | 0xFFFFFFFF
    for index in range(live):
        name = np.uint32(names[repeated[index]])
        counts[name] += 1
        best = max(best, int(np.int64(counts[name]) << 32 | 0xFFFFFFFF - np.int64(name)))
    top, top_count = ~best & 0xFFFFFFFF, best >> 32
    out["top_count"] = top_count
    out["top_chars"] = work.chars_before[top + size] - work.chars_before[top]


@helper
def _count_all_copies(work: _Work, live: int, size: int) -> int:
    chars = covered = 0
    for index in range(live):
        at = work.repeated[index]
        end = work.chars_before[np.uint32(at + size)]
        chars += end - max(work.chars_before[at], covered)
        covered = end
    return chars


@helper
def _count_later_copies(work: _Work, live: int, size: int) -> int:
    names, _, lasts, repeated, _, _, chars_before, _ = work
    chars = jumped_to = 0
    for index in range(live):
        at = repeated[index]
        if at < jumped_to:
            continue
        # No repeated n-gram is last at 0, so that can mark one that the scan has seen.
        name = np.uint32(names[at])
        if lasts[name] == 0:
            chars += chars_before[np.uint32(at + size)] - chars_before[at]
            jumped_to = at + size
        lasts[name] = 0
    return chars
