"""Scores from regular expressions: counts and line flags, and the places that an edit replaces."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from redpajama_spark.errors import UsageError
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.lake.schemas import PATTERN_SPANS_PREFIX
from redpajama_spark.scores.column_scorer import ColumnScorer
from redpajama_spark.scores.columns import ScoreColumn
from redpajama_spark.scores.kind import Entry, Kind
from redpajama_spark.text import patterns

COUNT_PREFIX, LINE_PREFIX = "matches_", "line_matches_"


@dataclass(frozen=True)
class PatternScorer(ColumnScorer):
    pattern: str

    @property
    def matches(self) -> str:
        return f"{self.name} > 0"

    def depends_on(self) -> Any:
        return self.pattern

    def score(self, documents: pa.RecordBatch, language: str) -> Sequence[Any]:
        counts = patterns.count_matches(documents["text"], self.pattern)
        return [counts, patterns.matching_lines(documents["text"], self.pattern, counts)]


@dataclass(frozen=True)
class SpanScorer(ColumnScorer):
    pattern: str

    def depends_on(self) -> Any:
        return self.pattern

    def score(self, documents: pa.RecordBatch, language: str) -> Sequence[Any]:
        return [patterns.match_spans(documents["text"], self.pattern)]


def spans_column(pattern: str) -> str:
    """It is named by the pattern, so that recipes share it whatever they call the edit."""
    return PATTERN_SPANS_PREFIX + fingerprint(pattern)


def span_scorer(pattern: str) -> SpanScorer:
    name = spans_column(pattern)
    column = ScoreColumn(name, patterns.SPANS_TYPE, name, "recipe", "Where an edit would apply")
    return SpanScorer((column,), pattern)


def _scorer(entry: Entry, store: object) -> PatternScorer:
    if problem := patterns.pattern_problem(entry.value.pattern):
        raise UsageError(f"{entry.setting} {problem}.")
    count, flag = COUNT_PREFIX + entry.name, LINE_PREFIX + entry.name
    columns = (
        ScoreColumn(count, pa.int32(), count, entry.setting, "Matches in the text"),
        ScoreColumn(flag, pa.list_(pa.bool_()), count, entry.setting, "Whether the line matches"),
    )
    return PatternScorer(columns, entry.value.pattern)


KIND = Kind(_scorer)
