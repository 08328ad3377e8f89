"""Language identification with fastText."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from redpajama_spark.config.language_codes import base_code
from redpajama_spark.config.models import LanguageSettings
from redpajama_spark.errors import UsageError
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.models.fasttext.layout import LABEL_PREFIX
from redpajama_spark.models.loading import fasttext_labels, fasttext_model
from redpajama_spark.models.store import ModelFile
from redpajama_spark.text.buffers import as_texts

UNDETERMINED = "und"
_METHOD_VERSION = 1
_PIECE_CHARS = 125
# The pieces of a text that each round reads. Only texts with an uncertain result go on.
_ROUNDS = (6, 32)
_SURE = 0.75


@dataclass(frozen=True)
class LanguageIdentifier:
    model: ModelFile
    settings: LanguageSettings

    def __post_init__(self) -> None:
        fasttext_labels(self.model)

    @property
    def fingerprint(self) -> str:
        method, min_score = self.settings.method, self.settings.min_score
        return fingerprint(_METHOD_VERSION, self.model.sha256, method, min_score)

    def identify(self, texts: Sequence[str]) -> tuple[list[str], list[str], list[float]]:
        """Return each text's language (`und` when unsure), its top label, and that one's score."""
        if self.settings.method == "ccnet":
            labels, scores = self._predict([text.replace("\n", "") for text in texts])
            scores = np.round(scores, 2).tolist()
        else:
            labels, scores = self._predict_sampled(texts)
        languages = [
            label if score >= self.settings.min_score else UNDETERMINED
            for label, score in zip(labels, scores, strict=True)
        ]
        return languages, labels, scores

    def canonical(self, code: str) -> str:
        """Return the model's label for a code such as `fr`, `FR` or `fra`."""
        labels = [UNDETERMINED, *map(_language_of, fasttext_labels(self.model))]
        spelled = code.strip().lower().replace("-", "_")
        matches = [label for label in labels if label.lower().replace("-", "_") == spelled] or [
            label for label in labels if base_code(label) == base_code(code)
        ]
        if len(matches) == 1:
            return matches[0]
        choices = matches or [label for label in labels if label[:1] == spelled[:1]] or labels
        raise UsageError(
            f"The language '{code}' is not one label of {self.model.name}. "
            f"Use one of its labels, such as: {', '.join(sorted(choices)[:20])}."
        )

    def _predict_sampled(self, texts: Sequence[str]) -> tuple[list[str], list[float]]:
        labels, scores = [UNDETERMINED] * len(texts), [0.0] * len(texts)
        unsure = list(range(len(texts)))
        for pieces in _ROUNDS:
            found = self._predict([_sample(texts[row], pieces) for row in unsure])
            for row, label, score in zip(unsure, *found, strict=True):
                # fastText adds 1e-5 to every probability.
                labels[row], scores[row] = label, min(score, 1.0)
            read = pieces * _PIECE_CHARS
            unsure = [row for row in unsure if scores[row] < _SURE and len(texts[row]) > read]
        return labels, scores

    def _predict(self, lines: list[str]) -> tuple[list[str], list[float]]:
        labels, scores = fasttext_model(self.model).likeliest(as_texts(lines))
        return [_language_of(label) if label else UNDETERMINED for label in labels], scores


def _sample(text: str, pieces: int) -> str:
    """Return the middles of `pieces` equal parts of the text."""
    if len(text) > pieces * _PIECE_CHARS:
        step = len(text) // pieces
        first = (step - _PIECE_CHARS) // 2
        starts = range(first, first + pieces * step, step)
        text = " ".join([text[start : start + _PIECE_CHARS] for start in starts])
    return text


@cache
def _language_of(label: str) -> str:
    """Return a label without its prefix, in characters that are safe in a folder's name."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", label.removeprefix(LABEL_PREFIX))[:64] or UNDETERMINED
