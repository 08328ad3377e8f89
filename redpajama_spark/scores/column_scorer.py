"""A base for scorers: it derives the table, the schema and the fingerprint from their columns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import pyarrow as pa

from redpajama_spark.config.language_codes import base_code
from redpajama_spark.config.models import ANY_LANGUAGE, ModelEntry
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.models.store import ModelFile, ModelStore
from redpajama_spark.scores.columns import ScoreColumn, schema_of


@dataclass(frozen=True)
class ColumnScorer(ABC):
    columns: tuple[ScoreColumn, ...]

    inputs: ClassVar[tuple[str, ...]] = ("text",)
    version: ClassVar[int] = 1
    """Raise this when values change, so that lakes know their stored scores are stale."""

    @property
    def name(self) -> str:
        return self.columns[0].table

    @property
    def schema(self) -> pa.Schema:
        return schema_of(self.columns)

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.schema.names, self.version, self.depends_on())

    def __call__(self, documents: pa.RecordBatch, language: str) -> pa.RecordBatch:
        values = self.score(documents, base_code(language))
        if values is None:
            values = [pa.nulls(len(documents))] * len(self.columns)
        arrays = [
            (value if isinstance(value, pa.Array) else pa.array(value)).cast(column.type)
            for value, column in zip(values, self.columns, strict=True)
        ]
        return pa.RecordBatch.from_arrays(arrays, schema=self.schema)

    @abstractmethod
    def depends_on(self) -> Any:
        """Return the settings and checksums that decide the values, as JSON."""

    @abstractmethod
    def score(self, documents: pa.RecordBatch, language: str) -> Sequence[Any] | None:
        """Return the values of each column, or None if there is no model for `language`."""


class ModelsByLanguage(dict[str, ModelFile]):
    """A model file for each language code, or one for ANY_LANGUAGE."""

    @classmethod
    def find(cls, entry: ModelEntry, store: ModelStore) -> Self:
        """Return an entry's models. An optional one that is not found is left out."""
        find = store.find if entry.optional else store.require
        return cls({code: f for code, name in entry.file_names().items() if (f := find(name))})

    def for_language(self, language: str) -> ModelFile | None:
        return self.get(language) or self.get(ANY_LANGUAGE)

    def checksums(self) -> dict[str, str]:
        return {language: file.sha256 for language, file in self.items()}
