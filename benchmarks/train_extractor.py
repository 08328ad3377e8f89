"""Train the model of the `main` extractor, and rewrite it in the package.

pip install lightgbm trafilatura
python -m benchmarks.train_extractor
"""

import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import lightgbm
import numpy as np

from benchmarks.block_labels import label_blocks
from benchmarks.labels import LabelledPage
from benchmarks.peers.measure import trafilatura_texts
from benchmarks.splits import FOLDS, all_pages, fold_of
from redpajama_spark.extract.charsets import to_utf8
from redpajama_spark.extract.html.choose.context import add_context
from redpajama_spark.extract.html.choose.model import MODEL_FILE, SECOND_PASS_MIN, Model, features
from redpajama_spark.extract.html.choose.trees import (
    DEPTH,
    LEAF_SCALE,
    LEAVES,
    TREE,
    predict,
    shortened,
)
from redpajama_spark.extract.html.choose.words import Words, name_stems, text_words
from redpajama_spark.extract.html.lookup import Table, make_table
from redpajama_spark.extract.html.parse.layout import Layout, parse
from redpajama_spark.extract.pages import main_text

# A word is learned only if this many sites use it, which keeps out one site's names and phrases.
MIN_SITES = 8
FIRST_PASS_TREES = 50
SECOND_PASS_TREES = 240
SAMPLED_BLOCKS = 100_000
BOOSTING = {
    "objective": "cross_entropy",
    "max_depth": DEPTH,
    "num_leaves": LEAVES,
    "min_data_in_leaf": 20,
    "lambda_l2": 10,
    "feature_fraction": 0.2,
    "bagging_fraction": 0.7,
    "bagging_freq": 1,
    "max_bin": 63,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}

Evidence = tuple[np.ndarray, np.ndarray]  # Distinct keys, and the mean label that each goes with.


@dataclass(frozen=True)
class Example:
    page: LabelledPage
    site: int
    layout: Layout
    labels: np.ndarray
    weights: np.ndarray
    stems: Evidence
    words: Evidence


def make_examples(pages: Sequence[LabelledPage]) -> list[Example]:
    unlabelled = [page for page in pages if not page.text]
    weak_texts = iter(trafilatura_texts(unlabelled)[0])
    return [_make_example(page, "" if page.text else next(weak_texts)) for page in pages]


def _make_example(page: LabelledPage, weak_text: str) -> Example:
    layout = parse(to_utf8(page.html, page.content_type)[0])
    labels, weights = label_blocks(page, layout, weak_text)
    sizes = layout.blocks["end"] - layout.blocks["start"]

    totals = np.zeros((len(layout.nodes), 2))
    np.add.at(totals, layout.blocks["node"], np.column_stack([labels * sizes, sizes]))
    for node, parent in reversed(list(enumerate(layout.nodes["parent"]))[1:]):
        totals[parent] += totals[node]
    stems = _evidence(name_stems(layout), totals[:, 0] / np.maximum(totals[:, 1], 1) - 0.3)
    # Long blocks tend to be content, so subtract what length predicts before crediting a word.
    words = _evidence(text_words(layout), labels - 0.75 * sizes / (sizes + 80))
    site = zlib.crc32(page.site.encode())
    return Example(page, site, layout, labels, weights, stems, words)


def _evidence(words: Words, targets: np.ndarray) -> Evidence:
    offsets = words.offsets[: len(targets) + 1]
    return _means(words.keys[: offsets[-1]], np.repeat(targets, np.diff(offsets)))[:2]


def _means(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    distinct, positions, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return distinct, np.bincount(positions, values, len(distinct)) / counts, counts


def _score_table(examples: Sequence[Example], pick: Callable[[Example], Evidence]) -> Table:
    """Score each common word from -100 to 100. A site has one vote, however many pages it has."""
    by_site = defaultdict(list)
    for example in examples:
        by_site[example.site].append(pick(example))
    votes = [_means(*map(np.concatenate, zip(*site, strict=True)))[:2] for site in by_site.values()]
    keys, means, sites = _means(*map(np.concatenate, zip(*votes, strict=True)))
    scores = np.rint(100 * means * sites / (sites + 10)).astype(int)
    common = (sites >= MIN_SITES) & (keys != 0)
    return make_table(dict(zip(keys[common].tolist(), (scores[common] | 1).tolist(), strict=True)))


def _score_tables(examples: Sequence[Example]) -> tuple[Table, Table]:
    return _score_table(examples, lambda e: e.stems), _score_table(examples, lambda e: e.words)


def _boost(
    rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, trees: int, rate: float
) -> np.ndarray:
    # Rows of low weight are sampled, and those that are taken get more weight to make up for it.
    chance = np.minimum(1, weights * SAMPLED_BLOCKS / weights.sum())
    taken = np.random.default_rng(0).random(len(rows)) < chance
    weights = weights[taken] / chance[taken]
    short_rows = shortened(rows[taken]).astype(np.float32)
    data = lightgbm.Dataset(short_rows, labels[taken], weight=weights / weights.mean())
    booster = lightgbm.train({**BOOSTING, "learning_rate": rate}, data, trees)
    dumped = booster.dump_model()["tree_info"]
    forest = np.zeros(len(dumped), TREE)
    for tree, info in zip(forest, dumped, strict=True):
        _fill(tree, info["tree_structure"], 1)
    return forest


def _fill(tree: np.void, node: dict, place: int) -> None:
    """Copy a LightGBM tree into a complete binary tree. A shallow leaf fills its whole subtree."""
    if place >= LEAVES:
        tree["leaf"][place - LEAVES] = round(node["leaf_value"] * LEAF_SCALE)
        return
    tree["column"][place] = node.get("split_feature", 0)
    tree["threshold"][place] = math.floor(node.get("threshold", 0))
    _fill(tree, node.get("left_child", node), 2 * place)
    _fill(tree, node.get("right_child", node), 2 * place + 1)


def train(examples: Sequence[Example]) -> Model:
    """Fit the word scores, then the first pass of trees, then the second.

    Each step trains on out-of-fold outputs of the steps before it, with folds split by site. So
    its inputs are as noisy as they will be on a new site.
    """
    # A few pages are in two collections.
    examples = list({e.page.url: e for e in examples if len(e.labels)}.values())
    folds = np.array([example.site // 100 % 6 for example in examples])
    tables = [
        _score_tables([e for e, other in zip(examples, folds, strict=True) if other != fold])
        for fold in range(6)
    ]
    described = [features(e.layout, *tables[fold]) for e, fold in zip(examples, folds, strict=True)]
    rows = np.concatenate([page_rows for _, page_rows in described])
    labels = np.concatenate([example.labels for example in examples])
    weights = np.concatenate([example.weights for example in examples])
    lengths = [len(example.labels) for example in examples]
    first_pass = _boost(rows, labels, weights, FIRST_PASS_TREES, 0.17)

    probs = np.zeros(len(rows), np.float32)
    for third in range(3):
        held = np.repeat(folds % 3 == third, lengths)
        trees = _boost(rows[~held], labels[~held], weights[~held], FIRST_PASS_TREES, 0.17)
        probs[held] = predict(trees, rows[held])
    for example, (sections, _), end in zip(examples, described, np.cumsum(lengths), strict=True):
        page = slice(end - len(example.labels), end)
        add_context(example.layout, sections, probs[page], rows[page])
    candidates = probs >= SECOND_PASS_MIN
    second_pass = _boost(
        rows[candidates], labels[candidates], weights[candidates], SECOND_PASS_TREES, 0.08
    )
    return Model(*_score_tables(examples), first_pass, second_pass)


def held_out_texts(examples: Sequence[Example], held: Sequence[Example]) -> list[str]:
    """Extract the `held` pages with a model that saw no page of their sites."""
    sites = {example.site for example in held}
    model = train([example for example in examples if example.site not in sites])
    return [main_text(example.layout, model) for example in held]


def cross_validated_texts(examples: Sequence[Example]) -> list[str]:
    """Extract each page with a model that was trained on the other folds of sites."""
    texts = {}
    for fold in range(FOLDS):
        rows = [row for row, example in enumerate(examples) if fold_of(example.page) == fold]
        texts.update(
            zip(rows, held_out_texts(examples, [examples[row] for row in rows]), strict=True)
        )
    return [texts[row] for row in range(len(examples))]


if __name__ == "__main__":
    np.savez_compressed(MODEL_FILE, **train(make_examples(all_pages()))._asdict())
    print(f"Wrote {MODEL_FILE}. Raise EXTRACTOR_VERSION.")
