"""The loops of paragraph dedup: list n-grams, find the first of each, and name who has them."""

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.text.buffers import Bytes, Int32s, Int64s
from redpajama_spark.text.bytewise import scramble
from redpajama_spark.text.equality import EMPTY, SEED
from redpajama_spark.text.jit import kernel
from redpajama_spark.text.segments import LINE_END

_CUT = ord("0")
_BASE, _SPREAD = 0x1B03738712FAD5C9, 0x2545F4914F6CDD1D


@kernel
def list_ngrams(
    tokens: NDArray[np.uint16], marks: Bytes, min_words: int, ngram: int
) -> tuple[Int64s, Int64s]:
    """Return the hash of every n-gram, and where those of each line start and end among them.

    `marks` has a digit for each line. A line that is cut already, or too short, has no n-grams.
    """
    grams, bounds = np.empty(len(tokens), np.int64), np.zeros(len(marks) + 1, np.int64)
    oldest = 1
    for _ in range(ngram):
        oldest *= _BASE
    start = count = 0
    for line in range(len(marks)):
        end = start
        while tokens[end] != LINE_END:
            end += 1
        if marks[line] != _CUT and end - start >= min_words:
            state = 0
            for at in range(start, end):
                state = state * _BASE + tokens[at]
                if at - start >= ngram:
                    state -= oldest * tokens[at - ngram]
                if at - start >= ngram - 1 or at == end - 1:
                    spread = (state ^ state >> 32 & 0xFFFFFFFF) * _SPREAD
                    grams[count] = spread ^ spread >> 32 & 0xFFFFFFFF
                    count += 1
        start, bounds[line + 1] = end + 1, count
    return grams[:count], bounds


def first_places(values: Int64s) -> Int32s:
    """Return, for each value, the index of the first that equals it."""
    slots = np.full(1 << (3 * len(values) // 2).bit_length(), EMPTY, np.int32)
    firsts = np.empty(len(values), np.int32)
    _find_first_places(values, SEED, slots, firsts)
    return firsts


@kernel
def _find_first_places(values: Int64s, seed: int, slots: Int32s, firsts: Int32s) -> None:
    mask = len(slots) - 1
    for index in range(len(values)):
        slot = scramble(values[index] ^ seed) & mask
        while slots[slot] != EMPTY and values[slots[slot]] != values[index]:
            slot = (slot + 1) & mask
        if slots[slot] == EMPTY:
            slots[slot] = index
        firsts[index] = slots[slot]


@kernel
def choose_holders(holders: Int64s, starts: Int64s, ends: Int64s, least_share: float) -> Int64s:
    """Return a page for each paragraph, given the first page of each n-gram, or -1 if it is new.

    It is the last page that was first with `least_share` of them: so much was new there that it
    kept its paragraph. Failing that, it is the page that was first with the most.
    """
    chosen = np.empty(len(starts), np.int64)
    for paragraph in range(len(starts)):
        pages = np.sort(holders[starts[paragraph] : ends[paragraph]])
        enough = least_share * len(pages)
        run = longest = 0
        for at in range(len(pages)):
            run = run + 1 if at and pages[at] == pages[at - 1] else 1
            if pages[at] >= 0 and (run > longest or run >= enough):
                chosen[paragraph], longest = pages[at], max(longest, run)
    return chosen
