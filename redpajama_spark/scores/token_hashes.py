"""The hashes that `dedup_paragraphs` compares. They are stored only for a recipe that asks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from redpajama_spark.lake.schemas import TOKEN_HASHES
from redpajama_spark.scores.column_scorer import ColumnScorer
from redpajama_spark.scores.columns import ScoreColumn


@dataclass(frozen=True)
class TokenHasher(ColumnScorer):
    def depends_on(self) -> Any:
        return None

    def score(self, documents: pa.RecordBatch, language: str) -> Sequence[Any]:
        # Imported here so that the driver never loads Numba.
        from redpajama_spark.text.segments import hash_segments

        return [hash_segments(documents["text"])]


TOKEN_HASHER = TokenHasher(
    (ScoreColumn(TOKEN_HASHES, pa.binary(), TOKEN_HASHES, "recipe", "Two bytes for each token"),)
)
