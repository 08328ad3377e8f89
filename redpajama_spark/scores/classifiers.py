"""Scores from fastText classifiers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redpajama_spark.config.models import ModelEntry
from redpajama_spark.errors import UsageError, did_you_mean
from redpajama_spark.models.fasttext.layout import LABEL_PREFIX
from redpajama_spark.models.loading import fasttext_labels, fasttext_model
from redpajama_spark.models.store import ModelFile, ModelStore
from redpajama_spark.scores.column_scorer import ColumnScorer, ModelsByLanguage
from redpajama_spark.scores.columns import classifier_columns
from redpajama_spark.scores.kind import Entry, Kind
from redpajama_spark.text.buffers import as_texts

if TYPE_CHECKING:
    from redpajama_spark.models.fasttext.classifier import Classifier

Texts: TypeAlias = Sequence[str | None] | pa.Array

CRAWL_LABEL = f"{LABEL_PREFIX}cc"
# The labels of a model that imitates a column: each is one of these, and then a value of it.
NUMBER_LABEL, CLASS_LABEL = f"{LABEL_PREFIX}number=", f"{LABEL_PREFIX}class="
_RATING = re.compile(rf"{LABEL_PREFIX}\d+(\.\d+)?")
# What `str.strip` removes. The last is the ideographic space.
_WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))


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
        texts = documents["text"]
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
    """Prepare a text for fastText as RedPajama-V2 and DCLM do. Scoring finds the same words."""
    return " ".join(text.splitlines()).strip()


def classify(model: "Classifier", texts: Texts, label: str | None) -> list[float | None]:
    """Return the probability of `label`, or of not being crawl text. Empty texts get None."""
    stripped, lengths = _stripped(texts)
    if label is None:
        chances = [
            None if top is None else 1 - chance if top == CRAWL_LABEL else chance
            for top, chance in zip(*model.likeliest(stripped, unwrap=True), strict=True)
        ]
    else:
        column = model.labels.index(label)
        rows = model.probabilities(stripped, unwrap=True)
        chances = [None if row is None else float(row[column]) for row in rows]
    return [
        round(chance, 8) if length and chance is not None else None
        for length, chance in zip(lengths, chances, strict=True)
    ]


def expected_values(model: "Classifier", texts: Texts) -> list[float | None]:
    """Return the mean of the labels' numbers, each weighted by its probability."""
    numbers = np.array(
        [float(each.removeprefix(NUMBER_LABEL).removeprefix(LABEL_PREFIX)) for each in model.labels]
    )
    stripped, lengths = _stripped(texts)
    rows = zip(lengths, model.probabilities(stripped, unwrap=True), strict=True)
    return [
        float(f"{np.dot(numbers, chances) / chances.sum(dtype=float):.8g}")
        if length and chances is not None
        else None
        for length, chances in rows
    ]


def likeliest_classes(model: "Classifier", texts: Texts) -> tuple[list[Any], list[Any]]:
    """Return each text's class, and the probability of that."""
    labels, chances = model.likeliest(_stripped(texts)[0], unwrap=True)
    pairs = zip(labels, chances, strict=True)
    return (
        [label and _class_of(label) for label in labels],
        [min(round(chance, 8), 1.0) if label else None for label, chance in pairs],
    )


def _stripped(texts: Texts) -> tuple[pa.Array, list[int | None]]:
    """Return the texts without white space at their ends, and their lengths with it."""
    array = as_texts(texts)
    return pc.utf8_trim(array, _WHITESPACE), pc.binary_length(array).to_pylist()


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


def _scorer(entry: Entry, store: ModelStore) -> ClassifierScorer | None:
    models, columns = ModelsByLanguage.find(entry.value, store), classifier_columns(entry.name)
    given, labels = entry.value, map(fasttext_labels, models.values())
    if all(_has_classes(some, given.labels) for some in labels):
        columns += (replace(columns[0], name=f"{entry.name}_label", type=pa.string()),)
    return ClassifierScorer(columns, models, given.label, given.labels) if models else None


KIND = Kind(_scorer, classifier_columns, ModelEntry.required_files)
