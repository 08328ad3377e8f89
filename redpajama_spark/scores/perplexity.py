"""CCNet's perplexity, and the head, middle and tail buckets."""

import logging
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from redpajama_spark.config.models import PerplexitySettings
from redpajama_spark.errors import require
from redpajama_spark.models.catalog import CCNET_CUTOFFS
from redpajama_spark.models.loading import kenlm_model, sentencepiece_model
from redpajama_spark.models.store import ModelFile, ModelStore
from redpajama_spark.scores.column_scorer import ColumnScorer, ModelsByLanguage
from redpajama_spark.scores.columns import PERPLEXITY_COLUMNS
from redpajama_spark.scores.kind import Entry, Kind

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PerplexityScorer(ColumnScorer):
    tokenizers: ModelsByLanguage
    models: ModelsByLanguage
    cutoffs: Mapping[str, tuple[float, float]]

    def __post_init__(self) -> None:
        # These libraries can check a file only by loading it. Bypass the cache to free the memory.
        for language, model in self.models.items():
            sentencepiece_model.__wrapped__(self.tokenizers[language])
            kenlm_model.__wrapped__(model)

    def depends_on(self) -> Any:
        return self.tokenizers.checksums(), self.models.checksums(), self.cutoffs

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


def perplexity_models(
    settings: PerplexitySettings, language: str, store: ModelStore
) -> tuple[ModelFile, ModelFile]:
    """Return a language's SentencePiece model and its KenLM model."""
    # Check the libraries first, so that gigabytes are not downloaded in vain.
    require("sentencepiece", "perplexity")
    require("kenlm", "perplexity")
    tokenizer, model = settings.file_names(language)
    return store.require(tokenizer), store.require(model)


def _scorer(entry: Entry, store: ModelStore) -> PerplexityScorer | None:
    settings: PerplexitySettings = entry.value
    tokenizers, models, cutoffs = ModelsByLanguage(), ModelsByLanguage(), {}
    for code in settings.languages:
        tokenizers[code], models[code] = perplexity_models(settings, code, store)
        if code in settings.cutoffs:
            cutoffs[code] = settings.cutoffs[code]
        elif code in CCNET_CUTOFFS and models[code].name == f"ccnet/{code}.arpa.bin":
            cutoffs[code] = float(CCNET_CUTOFFS[code][0]), float(CCNET_CUTOFFS[code][1])
        else:
            log.warning("ccnet_bucket is null for '%s' until `train cutoffs` fits cut-offs.", code)
    return PerplexityScorer(PERPLEXITY_COLUMNS, tokenizers, models, cutoffs) if models else None


def _model_files(settings: PerplexitySettings) -> dict[str, bool]:
    return {name: True for code in settings.languages for name in settings.file_names(code)}


KIND = Kind(_scorer, models=_model_files)
