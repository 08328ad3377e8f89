"""The learned part of extraction: two passes of boosted trees, and two tables of word scores."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.crawl.html.blocks import Layout
from redpajama_spark.crawl.html.context import add_context
from redpajama_spark.crawl.html.features import Matrix, describe
from redpajama_spark.crawl.html.lookup import Table
from redpajama_spark.crawl.html.outline import outline
from redpajama_spark.crawl.html.tokens import Records
from redpajama_spark.crawl.html.words import name_stems, text_words
from redpajama_spark.text.jit import kernel

MODEL_FILE = Path(__file__).with_name("model.npz")

# Complete binary trees, so that walking one takes no branch. Node n has children 2n and 2n + 1.
DEPTH = 5
TREE = np.dtype(
    [
        ("column", np.uint8, (2**DEPTH,)),
        ("threshold", np.float32, (2**DEPTH,)),
        ("leaf", np.float32, (2**DEPTH,)),
    ]
)
# Most blocks are plainly furniture. Below this belief they skip the second pass.
HOPELESS = 0.04


class Model(NamedTuple):
    stem_scores: Table
    word_scores: Table
    first_pass: Records
    second_pass: Records


@cache
def shipped_model() -> Model:
    with np.load(MODEL_FILE) as arrays:
        return Model(*(arrays[name] for name in Model._fields))


def features(layout: Layout, stem_scores: Table, word_scores: Table) -> tuple[Records, Matrix]:
    """Return a page's sections, and the first pass's row for each block."""
    sections, core = outline(layout, name_stems(layout), stem_scores)
    return sections, describe(layout, sections, core, text_words(layout), word_scores)


def judge(layout: Layout, sections: Records, rows: Matrix, model: Model) -> Matrix:
    """Return the belief, from 0 to 1, that each block is main content."""
    beliefs = predict(model.first_pass, rows, np.arange(len(rows)))
    add_context(layout, sections, beliefs, rows)
    hopeful = np.flatnonzero(beliefs >= HOPELESS)
    beliefs[hopeful] = predict(model.second_pass, rows, hopeful)
    return beliefs


def predict(trees: Records, rows: Matrix, chosen: NDArray[np.intp]) -> Matrix:
    """Return the trees' belief in each chosen row."""
    beliefs = np.zeros(len(chosen), np.float32)
    _predict(trees, rows, chosen, beliefs)
    return beliefs


_CHUNK = 32


@kernel
def _predict(trees: Records, rows: Matrix, chosen: NDArray[np.intp], beliefs: Matrix) -> None:
    # A chunk of rows stays in the processor's cache while every tree is walked.
    for start in range(0, len(chosen), _CHUNK):
        for number in range(len(trees)):
            tree = trees[number]
            for index in range(start, min(start + _CHUNK, len(chosen))):
                row = np.uint64(chosen[np.uint64(index)])
                place = np.uint64(1)
                for _ in range(DEPTH):
                    right = rows[row, tree["column"][place]] > tree["threshold"][place]
                    place = place + place + np.uint64(right)
                beliefs[np.uint64(index)] += tree["leaf"][place - np.uint64(2**DEPTH)]
    for index in range(len(beliefs)):
        # Shaped like the logistic function, without exp(), whose last digit varies by platform.
        odds = 1 + abs(beliefs[index]) / 16
        for _ in range(4):
            odds *= odds
        beliefs[index] = (odds if beliefs[index] > 0 else 1) / (odds + 1)
