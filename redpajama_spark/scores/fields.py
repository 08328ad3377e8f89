"""Scores that are fields of the input's own rows, which `documents.metadata` holds as JSON."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import pyarrow as pa

from redpajama_spark.inputs.field_names import ABSENT, value_at
from redpajama_spark.scores.column_scorer import ColumnScorer
from redpajama_spark.scores.columns import ScoreColumn
from redpajama_spark.scores.kind import Entry, Kind
from redpajama_spark.scores.value_types import TYPES

_OWN_COLUMN = "metadata."


@dataclass(frozen=True)
class FieldScorer(ColumnScorer):
    path: str
    type: str

    inputs: ClassVar[tuple[str, ...]] = ("metadata",)

    @property
    def matches(self) -> str:
        return f"`{self.name}` IS NOT NULL"

    def depends_on(self) -> Any:
        return self.path, self.type

    def score(self, documents: pa.RecordBatch, language: str) -> Sequence[Any]:
        convert = _CONVERTERS[self.type]
        found = (self._find(json.loads(row or "{}")) for row in documents["metadata"].to_pylist())
        return [pa.array([None if v is None else convert(v) for v in found], TYPES[self.type])]

    def _find(self, fields: Any) -> Any:
        """`metadata.edu` is a nested field of the input, or else the `edu` in our own column."""
        value = value_at(fields, self.path)
        if (value is ABSENT or value is None) and self.path.startswith(_OWN_COLUMN):
            value = value_at(fields, self.path.removeprefix(_OWN_COLUMN))
        return None if value is ABSENT else value


def _double(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def _long(value: Any) -> int | None:
    try:
        number = int(value)
    except (TypeError, ValueError):
        return None
    is_whole = isinstance(value, str) or number == value
    return number if is_whole and -(2**63) <= number < 2**63 else None


def _boolean(value: Any) -> bool | None:
    return {"true": True, "1": True, "false": False, "0": False}.get(str(value).lower())


def _string(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # JSON can hold half of a surrogate pair, and Arrow cannot.
    return text.encode(errors="replace").decode()


_CONVERTERS = {"double": _double, "long": _long, "boolean": _boolean, "string": _string}


def _scorer(entry: Entry, store: object) -> FieldScorer:
    path, kind = entry.value.path, entry.value.type
    column = ScoreColumn(entry.name, TYPES[kind], entry.name, entry.setting, f"The field {path}")
    return FieldScorer((column,), path, kind)


KIND = Kind(_scorer, chooses_columns=True)
