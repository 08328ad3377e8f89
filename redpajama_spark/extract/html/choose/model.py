"""The learned part of extraction: two passes of boosted trees, and two tables of word scores."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from redpajama_spark.extract.html.choose.cards import describe_cards
from redpajama_spark.extract.html.choose.context import add_context
from redpajama_spark.extract.html.choose.features import Matrix, describe
from redpajama_spark.extract.html.choose.outline import outline
from redpajama_spark.extract.html.choose.trees import TREE, predict, revise
from redpajama_spark.extract.html.choose.words import name_stems, text_words
from redpajama_spark.extract.html.lookup import Records, Table
from redpajama_spark.extract.html.parse.layout import Layout
from redpajama_spark.text.jit import jitable

MODEL_FILE = Path(__file__).with_name("model.npz")

# Most blocks are clearly boilerplate. Below this probability they skip the second pass.
SECOND_PASS_MIN = 0.04


class Model(NamedTuple):
    """Trained by benchmarks/train_extractor.py. Train it again after any change to a feature."""

    stem_scores: Table
    word_scores: Table
    first_pass: Records
    second_pass: Records


@cache
def shipped_model() -> Model:
    with np.load(MODEL_FILE) as arrays:
        stems, words, first, second = (arrays[name] for name in Model._fields)
    # With one dtype object for both, Numba does not compare their fields on each call.
    return Model(stems, words, first.view(TREE), second.view(TREE))


@jitable
def features(layout: Layout, stem_scores: Table, word_scores: Table) -> tuple[Records, Matrix]:
    """Return a page's sections, and the first pass's row for each block."""
    sections, core = outline(layout, name_stems(layout), stem_scores)
    rows = describe(layout, sections, core, text_words(layout), word_scores)
    describe_cards(layout, sections, rows)
    return sections, rows


@jitable
def judge(layout: Layout, sections: Records, rows: Matrix, model: Model) -> Matrix:
    """Return the probability that each block is main content."""
    probs = predict(model.first_pass, rows)
    add_context(layout, sections, probs, rows)
    revise(model.second_pass, rows, probs, SECOND_PASS_MIN)
    return probs
