"""CCNet's perplexity, and the head, middle and tail buckets."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from redpajama_spark.models.loading import kenlm_model, sentencepiece_model
from redpajama_spark.models.store import ModelFile
from redpajama_spark.scores.column_scorer import ColumnScorer, ModelsByLanguage, checksums


@dataclass(frozen=True)
class PerplexityScorer(ColumnScorer):
    tokenizers: ModelsByLanguage
    models: ModelsByLanguage
    cutoffs: Mapping[str, tuple[float, float]]

    def __post_init__(self) -> None:
        # Loading is the only check that these libraries offer. Nothing is kept on the driver.
        for language, model in self.models.items():
            sentencepiece_model.__wrapped__(self.tokenizers[language])
            kenlm_model.__wrapped__(model)

    def depends_on(self) -> Any:
        return checksums(self.tokenizers), checksums(self.models), self.cutoffs

    def score(self, documents: pa.RecordBatch, language: str) -> Sequence[Any] | None:
        if language not in self.models:
            return None
        values = perplexities(documents["text"], self.tokenizers[language], self.models[language])
        cutoffs = self.cutoffs.get(language)
        buckets = [
            None if value is None or cutoffs is None else bisect_right(cutoffs, value)
            for value in values
        ]
        return [values, buckets]


def perplexities(texts: pa.Array, tokenizer: ModelFile, model: ModelFile) -> list[float | None]:
    """Score each text as one sentence. A text without any piece gets None."""
    # Imported here, so that the driver of a lake with nothing new never loads Numba.
    from redpajama_spark.text.ccnet import language_model_forms

    encode, score = sentencepiece_model(tokenizer).encode_as_pieces, kenlm_model(model).score
    return [
        round(10.0 ** (-score(" ".join(pieces)) / (len(pieces) + 1)), 1) if pieces else None
        for pieces in map(encode, language_model_forms(texts).to_pylist())
    ]
