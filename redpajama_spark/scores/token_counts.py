"""How many tokens a model's tokenizer makes of a text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from redpajama_spark.models.store import ModelFile, ModelStore
from redpajama_spark.models.tokenizer import Tokenizer, load_tokenizer, locate_tokenizer
from redpajama_spark.scores.column_scorer import ColumnScorer
from redpajama_spark.scores.columns import ScoreColumn
from redpajama_spark.scores.kind import Entry, Kind


@dataclass(frozen=True)
class TokenCounter(ColumnScorer):
    file: ModelFile

    def depends_on(self) -> Any:
        return self.file.sha256

    def score(self, documents: pa.RecordBatch, language: str) -> Sequence[Any]:
        return [pc.list_value_length(_loaded(self.file).encode(documents["text"]))]


@lru_cache(maxsize=2)
def _loaded(file: ModelFile) -> Tokenizer:
    return load_tokenizer(str(file.local_path()), only_counts=True)


def _columns(name: str) -> tuple[ScoreColumn]:
    column, about = f"{name}_tokens", "Tokens, with the end token that an export adds"
    return (ScoreColumn(column, pa.int32(), column, f"scores.tokens.{name}", about),)


def _scorer(entry: Entry, store: ModelStore) -> TokenCounter:
    if is_new := "file" not in entry.notes:
        entry.require_computing()
        entry.notes["file"] = locate_tokenizer(entry.value.tokenizer, entry.setting)[0]
    file = store.require_for(entry.setting, entry.notes["file"], entry.is_replaceable)
    if is_new:
        _loaded(file)
    return TokenCounter(_columns(entry.name), file)


KIND = Kind(_scorer, _columns, chooses_columns=True)
