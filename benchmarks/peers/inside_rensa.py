"""Runs in rensa's environment: times R-MinHash from text, and from ready shingles.

rensa leaves shingling to the caller, so several ways are timed. None normalises the text. Its `rho`
sketches are left out: they sample a text's shingles, and so are not a MinHash of the set.
"""

from functools import partial

import offline  # noqa: F401
from timing import Ways, print_best_seconds

# isort: split
import numpy as np
from rensa import RMinHash

SEED = 42
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def joined_shingles(text: str, size: int) -> list[str]:
    words = text.split()
    return list(map(" ".join, zip(*(words[skip:] for skip in range(size)), strict=False)))


def from_strings(shingles: list[list[str]], hashes: int) -> object:
    return RMinHash.digest_matrix_from_token_sets(shingles, hashes, SEED)


def hashed_shingles(text: str, size: int) -> np.ndarray:
    """Combine the hashes of words in NumPy, which makes no string for a shingle."""
    words = text.encode().split()
    hashed = np.fromiter(map(hash, words), np.int64, len(words)).view(np.uint64)
    count = max(len(words) - size + 1, 0)
    shingles = hashed[:count].copy()
    for skip in range(1, size):
        shingles *= MULTIPLIER
        shingles += hashed[skip : skip + count]
    return shingles


def from_text(texts: list[str], hashes: int, size: int) -> Ways:
    def join_words() -> object:
        return [from_strings([joined_shingles(text, size)], hashes) for text in texts]

    def combine_hashes() -> object:
        rows = [hashed_shingles(text, size) for text in texts]
        offsets = np.cumsum([0, *map(len, rows)], dtype=np.uint64)
        flat = np.concatenate(rows)
        return RMinHash.digest_matrix_from_flat_token_hashes(flat, offsets, hashes, SEED)

    return {"joined words": join_words, "word hashes combined in NumPy": combine_hashes}


def from_shingles(texts: list[str], hashes: int, size: int) -> Ways:
    shingles = [joined_shingles(text, size) for text in texts]
    return {"strings": partial(from_strings, shingles, hashes)}


if __name__ == "__main__":
    print_best_seconds(text=from_text, shingles=from_shingles)
