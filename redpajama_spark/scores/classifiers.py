"""Scores from fastText classifiers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from redpajama_spark.config.models import ModelEntry
from redpajama_spark.errors import UsageError, did_you_mean
from redpajama_spark.models.loading import LABEL_PREFIX, fasttext_labels, fasttext_model
from redpajama_spark.models.store import ModelFile, ModelStore
from redpajama_spark.scores.column_scorer import ColumnScorer, ModelsByLanguage
from redpajama_spark.scores.columns import classifier_columns
from redpajama_spark.scores.kind import Entry, Kind

CRAWL_LABEL = f"{LABEL_PREFIX}cc"


@dataclass(frozen=True)
class ClassifierScorer(ColumnScorer):
    models: ModelsByLanguage
    label: str | None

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
        return [classify(fasttext_model(file), texts, self._label_in(file))]

    def _label_in(self, file: ModelFile) -> str | None:
        labels = fasttext_labels(file)
        if self.label is None and len(labels) == 2 and CRAWL_LABEL in labels:
            return None
        for spelling in (self.label, f"{LABEL_PREFIX}{self.label}") if self.label else ():
            if spelling in labels:
                return spelling
        raise UsageError(
            f"Set {self.columns[0].setting}.label to the label of '{file.name}' to score: one of "
            f"{', '.join(labels[:20])}.{did_you_mean(self.label, labels) if self.label else ''}"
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


def _probability(labels: list[str], scores: Sequence[float], label: str | None) -> float:
    if label is None:
        return 1 - float(scores[0]) if labels[0] == CRAWL_LABEL else float(scores[0])
    # Hierarchical softmax leaves out labels that are all but impossible.
    return float(scores[labels.index(label)]) if label in labels else 0.0


def _scorer(entry: Entry, store: ModelStore) -> ClassifierScorer | None:
    models, columns = ModelsByLanguage.find(entry.value, store), classifier_columns(entry.name)
    return ClassifierScorer(columns, models, entry.value.label) if models else None


KIND = Kind(_scorer, classifier_columns, ModelEntry.required_files)
