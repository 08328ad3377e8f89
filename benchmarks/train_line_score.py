"""Train the model of `line_main_score`, or cross-validate its training.

pip install lightgbm trafilatura
python -m benchmarks.train_line_score              # rewrites the model in the package
python -m benchmarks.train_line_score --validate   # scores on sites left out of training

Neither sees the sites that are set aside for `python -m benchmarks.clean`.
"""

import argparse
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse, special

from benchmarks import renderings
from benchmarks.labels import LabelledPage, precision_and_recall
from benchmarks.line_examples import Example, examples_of, is_cut_as_repeat, lines_of
from benchmarks.line_gradients import Pass, Weights
from benchmarks.splits import (
    FOLDS,
    all_pages,
    fold_of,
    is_set_aside,
)
from redpajama_spark.signals.line_score.features import FEATURES, WEIGHT
from redpajama_spark.signals.line_score.lanes import WIDTH
from redpajama_spark.signals.line_score.model import MODEL_FILE, Model, line_scores
from redpajama_spark.signals.line_score.network import Network
from redpajama_spark.signals.line_score.words import (
    PLACE_BITS,
    VECTOR_SIZE,
    VECTOR_UNIT,
    VECTOR_ZERO,
)

# The chance that an example is shown in an epoch.
CHANCES = {
    "wet": 0.35,
    "cc": 0.35,
    "all": 0.1,
    "main": 0.8,
    "plain": 0.3,
    "small": 0.3,
    "empty": 0.1,
    "joined": 0.08,
    "wrapped": 0.06,
    "foreign": 0.3,
}
# Pages without a correct text are labelled by the `main` extractor, and are shown less often.
WEAK_CHANCE = 0.5
# A word is learned only if this many sites use it, which keeps out one site's names and phrases.
MIN_SITES = 12
# Hiding all the words of some pages prepares the model for languages that it does not know.
HIDDEN_PAGES, HIDDEN_WORDS = 0.15, 0.25
LAYERS = 2
EPOCHS = 40
PAGES_PER_STEP = 16
RATE, DECAY = 0.006, 0.05
VECTOR_RATE, VECTOR_DECAY = 0.5, 0.2
# Each page's features are shifted a little, so that the network cannot recognise the page.
NOISE = 0.02
# Extracted text is mostly right already, so a point of precision is worth several of recall.
PRECISION_WORTH = 3


def vocabulary_of(examples: Sequence[Example]) -> np.ndarray:
    """Return the keys to learn. Of those that share a place in the table, the commonest wins."""
    by_site = defaultdict(list)
    for example in examples:
        if example.rendering != "foreign":
            by_site[example.site].append(example.keys)
    votes = np.concatenate([np.unique(np.concatenate(keys)) for keys in by_site.values()])
    keys, sites = np.unique(votes, return_counts=True)
    keys = keys[np.argsort(-sites, kind="stable")[: np.count_nonzero(sites >= MIN_SITES)]]
    return keys[np.unique(keys % (1 << PLACE_BITS), return_index=True)[1]]


def _first_weights(words: int, rng: np.random.Generator) -> Weights:
    square = (LAYERS, WIDTH, WIDTH)
    weights = {
        "entry": rng.normal(0, 0.2, (FEATURES, WIDTH)),
        "entry_bias": np.full(WIDTH, 0.1),
        "gate": rng.normal(0, 0.1, square),
        "own": rng.normal(0, 0.05, square) + 0.8 * np.eye(WIDTH),
        "memory": rng.normal(0, 0.08, square),
        "page": rng.normal(0, 0.03, square),
        # From memories of one line to memories of dozens, in each direction.
        "gate_bias": np.tile(3 - np.geomspace(1, 20, WIDTH // 2), (LAYERS, 2)),
        "bias": np.zeros((LAYERS, WIDTH)),
        "exit": rng.normal(0, 0.1, WIDTH + 1),
        "vectors": np.zeros((words, VECTOR_SIZE)),
    }
    return {name: value.astype(np.float32) for name, value in weights.items()}


def _batches(examples: Sequence[Example], rng: np.random.Generator) -> Iterator[list[Example]]:
    chances = [CHANCES[e.rendering] * (WEAK_CHANCE if e.is_weak else 1) for e in examples]
    for _ in range(EPOCHS):
        shown = rng.permutation(np.flatnonzero(rng.random(len(examples)) < chances))
        for start in range(0, len(shown) - PAGES_PER_STEP, PAGES_PER_STEP):
            yield [examples[index] for index in shown[start : start + PAGES_PER_STEP]]


def _bags(batch: list[Example], numbers: np.ndarray, rng: np.random.Generator) -> sparse.csr_array:
    """Return how much of each word's vector goes into each line's features."""
    counts = np.concatenate([example.key_counts for example in batch])
    words = numbers[np.concatenate([example.keys for example in batch])]
    is_shown = np.repeat(rng.random(len(batch)) >= HIDDEN_PAGES, [len(e.keys) for e in batch])
    is_shown &= (words >= 0) & (rng.random(len(words), np.float32) >= HIDDEN_WORDS)
    shares = np.repeat(1 / counts.astype(np.float32), counts) * is_shown
    return sparse.csr_array((shares, np.maximum(words, 0), np.append(0, np.cumsum(counts))))


def _slopes(example: Example, log_odds: np.ndarray) -> np.ndarray:
    """Return the gradient of a page's loss: cross-entropy, less its text's expected quality."""
    chances, labels, words = special.expit(log_odds.clip(-20, 20)), example.labels, example.words
    sizes = (np.minimum(words, 300) + 2 * (words > 0)) ** 0.9
    entropy = (chances - labels) * sizes / (sizes @ labels + 0.15 * sizes.sum() + 30)
    kept, wanted, right = words @ chances + 20, words @ labels + 20, words @ (chances * labels)
    if example.rendering == "main":
        gain = 0.7 * (PRECISION_WORTH * (labels - (right + 18) / kept) / kept + labels / wanted)
    else:  # half of F1
        gain = (labels - right / (kept + wanted)) / (kept + wanted)
    return entropy - chances * (1 - chances) * words * gain


def _gradients(
    weights: Weights, batch: list[Example], numbers: np.ndarray, rng: np.random.Generator
) -> Weights:
    features = np.concatenate([example.features for example in batch])
    firsts = np.cumsum([0, *(len(example.labels) for example in batch)])
    bags = _bags(batch, numbers, rng)
    bags.resize(len(features), len(weights["vectors"]))
    features[:, :VECTOR_SIZE] = bags @ weights["vectors"]
    shifts = rng.normal(0, NOISE, (len(batch), FEATURES)).astype(np.float32)
    shifts[:, WEIGHT] = 0
    features += np.repeat(shifts, np.diff(firsts), axis=0)
    forward = Pass(weights, features, firsts)
    by_page = map(_slopes, batch, np.split(forward.log_odds, firsts[1:-1]))
    slopes, of_features = forward.gradients(np.concatenate(list(by_page)) / len(batch))
    return slopes | {"vectors": bags.T @ of_features[:, :VECTOR_SIZE]}


def train(examples: Sequence[Example]) -> Model:
    """Fit the word vectors and the network together, with AdamW."""
    rng = np.random.default_rng(0)
    vocabulary = vocabulary_of(examples)
    numbers = np.full(1 << PLACE_BITS + 8, -1, np.int32)
    numbers[vocabulary] = np.arange(len(vocabulary))
    weights = _first_weights(len(vocabulary), rng)
    means = {name: np.zeros_like(value) for name, value in weights.items()}
    squares = {name: np.zeros_like(value) for name, value in weights.items()}
    batches = list(_batches(examples, rng))
    for step, batch in enumerate(batches, 1):
        rate = RATE * min(step / 50, 1 - step / len(batches))
        for name, slope in _gradients(weights, batch, numbers, rng).items():
            means[name] += 0.1 * (slope - means[name]) + 1e-20
            # With one scale for all vectors, a rare word moves less than a common one.
            square = (slope**2).mean() if name == "vectors" else slope**2
            squares[name] += 0.01 * (square - squares[name]) + 1e-20
            change = means[name] / np.sqrt(squares[name] / (1 - 0.99**step))
            if name == "vectors":
                weights[name] -= rate * (VECTOR_RATE * change + VECTOR_DECAY * weights[name])
            else:
                weights[name] -= rate * (change + DECAY * weights[name] * ("bias" not in name))
    return Model(_table(vocabulary, weights.pop("vectors")), Network(**weights))


def _table(vocabulary: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    entries = np.full((1 << PLACE_BITS, 8), VECTOR_ZERO, np.uint8)
    values = np.rint(vectors * VECTOR_UNIT).clip(-127, 127) + VECTOR_ZERO
    entries[vocabulary % len(entries)] = np.column_stack([values, vocabulary >> PLACE_BITS])
    return entries.view(np.int64).ravel()


def render(pages: Sequence[LabelledPage]) -> list[dict[str, str]]:
    """Return each page's texts. That of `main` is from an extractor that did not see the site."""
    unseen = renderings.main_texts_by_fold(pages)
    return [
        {
            "wet": renderings.resiliparse_wet(page),
            "cc": renderings.common_crawl_wet(page),
            "all": renderings.all_text(page),
            "main": unseen[page.url],
        }
        for page in pages
    ]


def kept_text(text: str, model: Model, threshold: int) -> str | None:
    """Apply the rules of `clean` on the score and on repeats, without its rules on pages."""
    lines = lines_of([text])
    is_kept = (line_scores(lines, model) >= threshold) & ~is_cut_as_repeat(lines)
    return "\n".join(itertools.compress(text.split("\n"), is_kept)) or None


def validate(
    pages: Sequence[LabelledPage], texts: Sequence[dict[str, str]], examples: Sequence[Example]
) -> None:
    models = [train([e for e in examples if e.fold != fold]) for fold in range(FOLDS)]
    known = [(page, by_name) for page, by_name in zip(pages, texts, strict=True) if page.text]
    print(f"Precision and recall on {len(known)} pages, in {FOLDS} folds by site")
    for name, threshold in itertools.product(("wet", "cc", "main"), (0, 30, 40, 50, 60, 70)):
        kept = [kept_text(text[name], models[fold_of(page)], threshold) for page, text in known]
        precision, recall = precision_and_recall(kept, [page.text for page, _ in known])
        print(f"{name:5} score >= {threshold:2}  {precision:.1%}  {recall:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--validate", action="store_true", help="cross-validate; write nothing")
    arguments = parser.parse_args()
    pages = [page for page in all_pages() if not is_set_aside(page)]
    texts = render(pages)
    examples = [
        example
        for page, by_name in zip(pages, texts, strict=True)
        for example in examples_of(page, by_name, page.text or renderings.main_text(page))
    ]
    if arguments.validate:
        validate(pages, texts, examples)
    else:
        model = train(examples)
        np.savez_compressed(MODEL_FILE, vectors=model.vectors, **model.network._asdict())
        print(f"Wrote {MODEL_FILE}. If the old one was released, raise ALGORITHM_VERSION.")


if __name__ == "__main__":
    main()
