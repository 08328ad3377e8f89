"""A byte 6-gram model with interpolated Kneser-Ney smoothing (Chen and Goodman 1998).

Bytes need no tokenizer, so every script is treated alike and no word is unknown. An n-gram is a
uint64 with its last byte lowest, so sorting groups n-grams by context.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

ORDER = 6
_DISCOUNT = 0.75
_PASSAGE_BYTES = 64
# UTF-8 never holds this byte. It keeps a context from reaching into the previous text.
_GAP = 0xFF
_BYTE = np.uint64(8)

Keys = NDArray[np.uint64]
Floats = NDArray[np.float64]


def _joined(texts: Sequence[bytes]) -> NDArray[np.uint8]:
    gap = bytes([_GAP]) * 8
    return np.frombuffer(gap + gap.join(texts), np.uint8)


def _eights(data: NDArray[np.uint8]) -> Keys:
    """Return the eight bytes that end at each position from the eighth on."""
    return np.ndarray((len(data) - 7,), ">u8", data, strides=(1,)).astype(np.uint64)


def _last(grams: Keys, size: int) -> Keys:
    return grams & np.uint64((1 << 8 * size) - 1)


def _grams(texts: Sequence[bytes]) -> Keys:
    """Return the n-gram that ends at each byte of `texts`."""
    data = _joined(texts)
    return _last(_eights(data)[data[7:] != _GAP], ORDER)


def _runs(ordered: Keys) -> NDArray[np.intp]:
    """Return where each run of equal values starts."""
    return np.flatnonzero(np.concatenate((ordered[:1] == ordered[:1], ordered[1:] != ordered[:-1])))


def _look_up(keys: Keys, wanted: Keys, *columns: NDArray[np.intp]) -> list[Floats]:
    """Return each column's value for each of `wanted`, or 0 where `keys` lacks it."""
    if not len(keys):
        return [np.zeros(len(wanted)) for _ in columns]
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    is_known = keys[places] == wanted
    return [np.where(is_known, column[places], 0.0) for column in columns]


@dataclass(frozen=True)
class _Level:
    grams: Keys
    """The distinct n-grams of one order, sorted."""
    shorter: NDArray[np.intp]
    """Where each is in the level below, less its first byte."""


class Reference:
    """Texts to predict. Their distinct n-grams are found once, for any number of models."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        self.sizes = np.array([len(text) for text in texts])
        grams, self._gram_of_byte = np.unique(_grams(texts), return_inverse=True)
        self._text_of_byte = np.repeat(np.arange(len(texts)), self.sizes)
        self._levels: list[_Level] = []
        for size in reversed(range(ORDER)):
            shorter, places = np.unique(_last(grams, size), return_inverse=True)
            self._levels.insert(0, _Level(grams, places))
            grams = shorter

    def bits(self, training: Sequence[bytes]) -> Floats:
        """Train a model on `training`, and return the bits that it needs for each text."""
        chance = np.array([1 / 256])
        for level, (grams, counts) in zip(self._levels, _counts(training), strict=True):
            starts = _runs(grams >> _BYTE)
            bounds = np.append(starts, len(grams))
            totals = np.diff(np.concatenate(([0], np.cumsum(counts)))[bounds])
            contexts = grams[starts] >> _BYTE
            (count,) = _look_up(grams, level.grams, counts)
            seen, kinds = _look_up(contexts, level.grams >> _BYTE, totals, np.diff(bounds))
            lower = chance[level.shorter]
            mixed = np.maximum(count - _DISCOUNT, 0) + _DISCOUNT * kinds * lower
            chance = np.where(seen > 0, mixed / np.maximum(seen, 1), lower)
        per_byte = -np.log2(chance)[self._gram_of_byte]
        return np.bincount(self._text_of_byte, per_byte, len(self.sizes)).astype(np.float64)


def _counts(texts: Sequence[bytes]) -> list[tuple[Keys, NDArray[np.intp]]]:
    """Return the n-grams of each order, shortest first, with their counts.

    Below the top order, an n-gram counts once for each different byte that precedes it.
    """
    levels = [np.unique(_grams(texts), return_counts=True)]
    for size in reversed(range(1, ORDER)):
        levels.insert(0, np.unique(_last(levels[0][0], size), return_counts=True))
    return levels


def repeated_share(texts: Sequence[bytes]) -> float:
    """Return the share of 64-byte passages, one at each offset, that repeat an earlier one."""
    data = _joined(texts)
    count = len(data) - _PASSAGE_BYTES + 1
    if count <= 0:
        return 0.0
    eights, hashes = _eights(data), np.zeros(count, np.uint64)
    for offset in range(0, _PASSAGE_BYTES, 8):
        # Overflow is intended.
        hashes = (hashes ^ eights[offset : offset + count]) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    gaps = np.concatenate(([0], np.cumsum(data == _GAP)))
    passages = np.sort(hashes[gaps[_PASSAGE_BYTES:] == gaps[:count]])
    return 1 - len(_runs(passages)) / len(passages) if len(passages) else 0.0
