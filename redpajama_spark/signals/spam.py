"""Count the terms of `spam_terms.txt` in each document."""

from functools import cache
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.signals.registry import MOST_USES_OF_A_SPAM_TERM
from redpajama_spark.text.buffers import Bytes, Int32s, Int64s
from redpajama_spark.text.byte_classes import IS_UNSPACED
from redpajama_spark.text.bytewise import (
    load_eight,
    lower_ascii,
    match_phrase,
    phrase_table,
)
from redpajama_spark.text.hints import seldom
from redpajama_spark.text.jit import helper, indexes, kernel
from redpajama_spark.text.layout import Layout
from redpajama_spark.text.unicode import UNSPACED, WORD
from redpajama_spark.text.utf8 import read_classified

# A hash of the first four bytes rules out nearly every place in a text.
_FOUR_BYTES, _MULTIPLIER, _SLOT_BITS = 0xFFFFFFFF, 0x61C88647, 14
_CASE_BITS = 0x20202020


class Terms(NamedTuple):
    """Slot s has the spellings from firsts[s] to firsts[s + 1]."""

    firsts: NDArray[np.uint16]
    heads: Int64s  # a spelling's first eight bytes
    masks: Int64s  # which of those it has
    spellings: Bytes
    numbers: Int32s  # of the term that it spells
    is_stem: Bytes


def listed_terms() -> list[str]:
    text = resources.files(__package__).joinpath("spam_terms.txt").read_text(encoding="utf-8")
    lines = (line for line in text.splitlines() if line and not line.startswith("#"))
    return [term.strip() for line in lines for term in line.split(",")]


def spellings_of(term: str) -> list[str]:
    """Return a term as it may stand in a text whose ASCII letters are made small."""
    cased = (term, term.capitalize(), term.title())
    return sorted({one.rstrip("*").encode().lower().decode() for one in cased})


def spam_terms(layout: Layout) -> Int32s:
    terms, counts = _terms(), np.zeros(len(layout.doc_chars), np.int32)
    _count_terms(layout, terms, np.zeros(len(terms.numbers), np.int32), counts)
    return counts


@cache
def _terms() -> Terms:
    terms = listed_terms()
    pairs = [(one, number) for number, term in enumerate(terms) for one in spellings_of(term)]
    spellings = phrase_table([spelling for spelling, _ in pairs])
    heads = spellings[:, :8].copy().view(np.int64).ravel()
    masks = np.where(spellings[:, :8], 0xFF, 0).astype(np.uint8).view(np.int64).ravel()
    numbers = np.array([number for _, number in pairs], np.int32)
    is_stem = np.array([terms[number].endswith("*") for number in numbers], np.uint8)
    slots = _slot.py_func(heads)  # type: ignore[attr-defined]
    order = np.argsort(slots, kind="stable")
    firsts = np.searchsorted(slots[order], np.arange((1 << _SLOT_BITS) + 1)).astype(np.uint16)
    return Terms(
        firsts, heads[order], masks[order], spellings[order], numbers[order], is_stem[order]
    )


@kernel
def _count_terms(layout: Layout, terms: Terms, uses: Int32s, out: Int32s) -> None:
    data, starts, ends, _, firsts = layout.chunks
    for doc in range(len(out)):
        for chunk in indexes(firsts[doc], firsts[doc + 1]):
            # A term starts a chunk, or is anywhere in one that has a script without spaces.
            at = starts[np.uint32(chunk)] + 0
            is_unspaced = layout.chunk_classes[np.uint32(chunk)] & IS_UNSPACED
            stop = ends[np.uint32(chunk)] + 0 if is_unspaced else at
            while True:
                slot = np.uint32(_slot(load_eight(data, at)))
                if terms.firsts[slot] != terms.firsts[slot + 1]:
                    seldom()
                    out[doc] += _new_uses(data, at, ends[firsts[doc + 1] - 1] + 0, terms, uses)
                at += 1
                if at >= stop:
                    break
        if out[doc]:
            for number in range(len(uses)):
                uses[number] = 0


@helper
def _slot(eight: Any) -> Any:
    return ((eight & _FOUR_BYTES | _CASE_BITS) * _MULTIPLIER & _FOUR_BYTES) >> 32 - _SLOT_BITS


@helper
def _new_uses(data: Bytes, at: int, end: int, terms: Terms, uses: Int32s) -> int:
    """Add the terms that start at `at` to `uses`, and return how many of them still count."""
    eight, count = lower_ascii(load_eight(data, at)), 0
    for row in indexes(terms.firsts[_slot(eight)], terms.firsts[_slot(eight) + 1]):
        if eight & terms.masks[row] == terms.heads[row] and _is_at(data, at, end, terms, row):
            uses[terms.numbers[row]] += 1
            count += uses[terms.numbers[row]] <= MOST_USES_OF_A_SPAM_TERM
    return count


@helper
def _is_at(data: Bytes, at: int, end: int, terms: Terms, row: int) -> bool:
    after = match_phrase(data, at, end, terms.spellings[row : row + 1])
    if after < 0 or after == end or terms.is_stem[row]:
        return after >= 0
    is_spaced = not read_classified(data, at)[1] & UNSPACED
    return not (is_spaced and read_classified(data, after)[1] & (WORD | UNSPACED) == WORD)
