"""The statistics of `evaluate`: random draws of training texts, and a paired bootstrap."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from redpajama_spark.errors import UsageError
from redpajama_spark.report.ngrams import Floats, Reference

# How many models are trained on each corpus. With one, chance would look like a difference.
DRAWS = 8
CONFIDENCE = 0.95
_RESAMPLES = 1000
_REFERENCE_BYTES = 4_000_000
_FEW_TEXTS = 10
_SHORTEST_PASSAGE = 32


@dataclass(frozen=True)
class Candidate:
    """A document that may be drawn. Its `place` is a hash of its id, from 0 to 1."""

    id: str
    place: float
    words: int


def draws(pool: Sequence[Candidate], budget: int) -> list[list[tuple[str, float]]]:
    """Return, for each model, documents of `budget` words and the share of each to take.

    The draws start at evenly spaced places, and wrap around at 1. They overlap only in a small
    corpus, and a document that is in both corpora falls in the same draw of each.
    """
    pool = sorted(pool, key=lambda candidate: (candidate.place, candidate.id))
    places = np.array([candidate.place for candidate in pool])
    words = np.array([candidate.words for candidate in pool])
    chosen = []
    for start in np.searchsorted(places, np.arange(DRAWS) / DRAWS):
        order = np.roll(np.arange(len(pool)), -start)
        left = budget - (np.cumsum(words[order]) - words[order])
        shares = np.minimum(1, left / words[order])
        chosen.append(
            [(pool[i].id, s) for i, s in zip(order, shares.tolist(), strict=True) if s > 0]
        )
    return chosen


def reference_of(texts: Sequence[str]) -> Reference:
    """Give each text an equal allowance of bytes. A few texts are cut into passages."""
    if not texts:
        raise UsageError("--reference holds no text. Give JSONL, Parquet, WET or .txt files.")
    units = [text.encode()[: _REFERENCE_BYTES // len(texts)] for text in texts]
    if len(units) < _FEW_TEXTS:
        size = max(_SHORTEST_PASSAGE, sum(map(len, units)) // (2 * _FEW_TEXTS))
        units = [unit[at : at + size] for unit in units for at in range(0, len(unit), size)]
        if len(units) < 2:
            raise UsageError("--reference is too short to judge by. Give some dozens of texts.")
        logging.getLogger(__name__).warning(
            "--reference has fewer than %d texts, so the result may not hold for others.",
            _FEW_TEXTS,
        )
    return Reference(units)


def compare(bits_a: Floats, bits_b: Floats, sizes: Floats, seed: int) -> dict[str, Any]:
    """Compare the bits that each model (row) needs for each reference text (column).

    The bootstrap resamples models and texts, the same for both corpora. With so few models its own
    percentiles would be too narrow, so its standard error is widened by Student's t.
    """
    from scipy.special import stdtrit

    random = np.random.default_rng(seed)
    models, texts = (
        random.multinomial(count, np.full(count, 1 / count), _RESAMPLES) for count in bits_a.shape
    )
    fewest = min(bits_a.shape)
    width = stdtrit(fewest - 1, (1 + CONFIDENCE) / 2) * np.sqrt(fewest / (fewest - 1))

    def estimate(bits: Floats) -> dict[str, Any]:
        resampled = (models @ bits * texts).sum(axis=1) / len(bits) / (texts @ sizes)
        mean, margin = bits.sum() / len(bits) / sizes.sum(), width * resampled.std()
        # Rounding also keeps the order of a sum from deciding between equals.
        mean, low, high = (round(float(x), 6) + 0.0 for x in (mean, mean - margin, mean + margin))
        return {"bits_per_byte": mean, "interval": [low, high]}

    difference = estimate(bits_b - bits_a)
    low, high = difference["interval"]
    return {
        "a": estimate(bits_a),
        "b": estimate(bits_b),
        "difference": difference,
        "better": "a" if low > 0 else "b" if high < 0 else "tie",
    }
