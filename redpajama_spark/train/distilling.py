"""Fit fastText to the values of a costly score, and measure how well it agrees. No Spark here."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from redpajama_spark.errors import UsageError
from redpajama_spark.scores.classifiers import (
    NUMBER_LABEL,
    class_label,
    expected_values,
    likeliest_classes,
)
from redpajama_spark.train.fitting import MAX_HELD_OUT, MIN_TEXTS, train_fasttext
from redpajama_spark.train.sample import TextSample

# fastText only classifies, so numbers are put into this many groups, each labelled by its mean.
_GROUPS = 8
_MAX_CLASSES = 1000


def distil(sample: TextSample, column: str, out: str, seed: int) -> dict[str, Any]:
    """`sample.values()` are numbers, booleans or strings. A fifth is held out."""
    values = sample.values()
    held_out = min(len(values) // 5, MAX_HELD_OUT)
    known, unseen = values[held_out:], values[:held_out]
    if len(values) < MIN_TEXTS or len(set(known)) < 2:
        raise UsageError(
            f"{column} has {len(set(values)):,} distinct values on {len(values):,} distinct texts. "
            f"At least 2 on {MIN_TEXTS} are needed, and thousands make a fair model. Score more."
        )
    is_text = isinstance(known[0], str)
    if is_text and len(set(known)) > _MAX_CLASSES:
        raise UsageError(f"{column} has over {_MAX_CLASSES:,} classes. Choose another column.")
    labels = list(map(class_label, known)) if is_text else number_labels(known)
    model = train_fasttext(zip(labels, sample.texts(held_out), strict=True), len(known), out, seed)
    texts = list(sample.texts(0, held_out))
    if is_text:
        agreement = _accuracy(unseen, likeliest_classes(model, texts)[0], known)
    else:
        mean = float(np.mean(known))
        predicted = [mean if one is None else one for one in expected_values(model, texts)]
        agreement = _closeness(unseen, predicted, mean)
        if isinstance(known[0], bool):
            agreement |= _accuracy(unseen, [one >= 0.5 for one in predicted], known)
    return {"texts": len(known), "held_out": held_out, "agreement": agreement}


def number_labels(values: Sequence[float]) -> list[str]:
    numbers = np.array(values, float)
    distinct = np.unique(numbers)
    if len(distinct) <= 2 * _GROUPS:
        groups = np.searchsorted(distinct, numbers)
    else:
        # The outer groups are smaller, since thresholds are set in the tails.
        shares = (1 - np.cos(np.linspace(0, np.pi, _GROUPS + 1)[1:-1])) / 2
        cuts = np.unique(np.quantile(numbers, shares, method="lower"))
        # A value that most documents share, such as 0, must not swallow its neighbours.
        groups = np.searchsorted(
            cuts[cuts < distinct[-1]] if cuts[0] < distinct[-1] else distinct[-2:-1], numbers
        )
    means = {group: float(numbers[groups == group].mean()) for group in np.unique(groups)}
    return [f"{NUMBER_LABEL}{means[group]!r}" for group in groups]


def _closeness(true: Sequence[float], predicted: Sequence[float], mean: float) -> dict[str, Any]:
    from scipy.stats import pearsonr, spearmanr

    actual, guessed = np.array(true, float), np.array(predicted)
    varies = len(set(actual)) > 1 and len(set(guessed)) > 1
    return {
        "pearson": round(float(pearsonr(actual, guessed)[0]), 4) if varies else None,
        "spearman": round(float(spearmanr(actual, guessed)[0]), 4) if varies else None,
        "mean_error": float(np.abs(actual - guessed).mean()),
        "baseline_error": float(np.abs(actual - mean).mean()),
    }


def _accuracy(
    true: Sequence[Any], predicted: Sequence[Any], known: Sequence[Any]
) -> dict[str, Any]:
    commonest = Counter(known).most_common(1)[0][0]
    return {
        "accuracy": round(
            float(np.mean([a == b for a, b in zip(true, predicted, strict=True)])), 4
        ),
        "baseline_accuracy": round(float(np.mean([one == commonest for one in true])), 4),
    }
