"""Scores from fastText classifiers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa

from redpajama_spark.config.models import ModelEntry
from redpajama_spark.errors import UsageError, did_you_mean
from redpajama_spark.models.loading import LABEL_PREFIX, fasttext_labels, fasttext_model
from redpajama_spark.models.store import ModelFile, ModelStore
from redpajama_spark.scores.column_scorer import ColumnScorer, ModelsByLanguage
from redpajama_spark.scores.columns import classifier_columns
from redpajama_spark.scores.kind import Entry, Kind

CRAWL_LABEL = f"{LABEL_PREFIX}cc"
# The labels of a model that imitates a column: each is one of these, and then a value of it.
NUMBER_LABEL, CLASS_LABEL = f"{LABEL_PREFIX}number=", f"{LABEL_PREFIX}class="
_RATING = re.compile(rf"{LABEL_PREFIX}\d+(\.\d+)?")


@dataclass(frozen=True)
class ClassifierScorer(ColumnScorer):
    models: ModelsByLanguage
    label: str | None
    # What the labels are, for a model that does not say so itself.
    labels: str | None = None

    def __post_init__(self) -> None:
        for file in self.models.values():
            self._label_in(file)

    def depends_on(self) -> Any:
        return self.models.checksums(), self.label and self.label.removeprefix(LABEL_PREFIX)

    def score(self, documents: pa.RecordBatch, language: str) -> Sequence[Any] | None:
        file = self.models.for_language(language)
        if file is None:
            return None
        texts = documents["text"].to_pylist()
        model, label = fasttext_model(file), self._label_in(file)
        if label is None and _has_numbers(fasttext_labels(file), self.labels):
            return [expected_values(model, texts)]
        if len(self.columns) == 1:
            return [classify(model, texts, label)]
        classes, chances = likeliest_classes(model, texts)
        return [classify(model, texts, label) if label else chances, pa.array(classes, pa.string())]

    def _label_in(self, file: ModelFile) -> str | None:
        labels = fasttext_labels(file)
        needs_none = _has_numbers(labels, self.labels) or _has_classes(labels, self.labels)
        if self.label is None and (needs_none or (len(labels) == 2 and CRAWL_LABEL in labels)):
            return None
        given = self.label or ""
        for spelling in (given, LABEL_PREFIX + given, class_label(given)) if given else ():
            if spelling in labels:
                return spelling
        raise UsageError(
            f"Set {self.columns[0].setting}.label to the label of '{file.name}' to score: one of "
            f"{', '.join(labels[:20])}.{did_you_mean(self.label, labels) if self.label else ''} "
            "To use them all, set its `labels` to `classes`, or to `ratings` if they are numbers."
        )


def as_one_line(text: str) -> str:
    """Prepare a text for fastText, in training and in scoring, as RedPajama-V2 and DCLM do."""
    return " ".join(text.splitlines()).strip()


def classify(model: Any, texts: Sequence[str | None], label: str | None) -> list[float | None]:
    """Return the probability of `label`, or of not being crawl text. Empty texts get None."""
    found = model.predict([as_one_line(text or "") for text in texts], k=-1 if label else 1)
    return [
        round(_probability(labels, scores, label), 8) if text and labels else None
        for text, labels, scores in zip(texts, *found, strict=True)
    ]


def expected_values(model: Any, texts: Sequence[str | None]) -> list[float | None]:
    """Return the mean of the labels' numbers, each weighted by its probability."""

    def mean(labels: Sequence[str], chances: Sequence[float]) -> float:
        numbers = [
            float(label.removeprefix(NUMBER_LABEL).removeprefix(LABEL_PREFIX)) for label in labels
        ]
        return float(f"{np.dot(numbers, chances) / np.sum(chances, dtype=float):.8g}")

    found = model.predict([as_one_line(text or "") for text in texts], k=-1)
    rows = zip(texts, *found, strict=True)
    return [mean(labels, chances) if text and labels else None for text, labels, chances in rows]


def likeliest_classes(model: Any, texts: Sequence[str | None]) -> tuple[list[Any], list[Any]]:
    """Return each text's class, and the probability of that."""
    labels, chances = model.predict([as_one_line(text or "") for text in texts], k=1)
    return (
        [_class_of(some[0]) if len(some) else None for some in labels],
        [min(round(float(some[0]), 8), 1.0) if len(some) else None for some in chances],
    )


def class_label(value: str) -> str:
    # A space would end the label.
    return CLASS_LABEL + quote(value, safe="")


def _class_of(label: str) -> str:
    is_quoted = label.startswith(CLASS_LABEL)
    return (
        unquote(label.removeprefix(CLASS_LABEL)) if is_quoted else label.removeprefix(LABEL_PREFIX)
    )


def _has_numbers(labels: Sequence[str], declared: str | None) -> bool:
    are_ratings = declared == "ratings" and all(map(_RATING.fullmatch, labels))
    return are_ratings or _all_start(labels, NUMBER_LABEL)


def _has_classes(labels: Sequence[str], declared: str | None) -> bool:
    return declared == "classes" or _all_start(labels, CLASS_LABEL)


def _all_start(labels: Sequence[str], prefix: str) -> bool:
    return all(label.startswith(prefix) for label in labels)


def _probability(labels: list[str], scores: Sequence[float], label: str | None) -> float:
    if label is None:
        return 1 - float(scores[0]) if labels[0] == CRAWL_LABEL else float(scores[0])
    # Hierarchical softmax leaves out labels that are all but impossible.
    return float(scores[labels.index(label)]) if label in labels else 0.0


def _scorer(entry: Entry, store: ModelStore) -> ClassifierScorer | None:
    models, columns = ModelsByLanguage.find(entry.value, store), classifier_columns(entry.name)
    given, labels = entry.value, map(fasttext_labels, models.values())
    if all(_has_classes(some, given.labels) for some in labels):
        columns += (replace(columns[0], name=f"{entry.name}_label", type=pa.string()),)
    return ClassifierScorer(columns, models, given.label, given.labels) if models else None


KIND = Kind(_scorer, classifier_columns, ModelEntry.required_files)
