"""What annotate needs from anything that fills a `scores_<name>` table."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import pyarrow as pa

from redpajama_spark.fingerprints import fingerprint

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from redpajama_spark.lake.scratch import Scratch


class Score(Protocol):
    @property
    def name(self) -> str:
        """Its table is `scores_<name>`."""

    @property
    def schema(self) -> pa.Schema:
        """Its own columns, without `id`."""

    @property
    def fingerprint(self) -> str:
        """Changes whenever its values could."""


@runtime_checkable
class Scorer(Score, Protocol):
    """It is sent to executors, so it holds only references to models, and loads them when used."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns of `documents` that it reads."""

    def __call__(self, documents: pa.RecordBatch, language: str) -> pa.RecordBatch:
        """Return a row of `schema` for each of the documents, which are all in `language`."""


@runtime_checkable
class JoinedScore(Score, Protocol):
    """Its values come from a join in Spark, so they may be as many as the documents."""

    def prepare(self, scratch: "Scratch") -> Any:
        """Read and check the side to join. This is done once for all snapshots."""

    def join(self, documents: "DataFrame", prepared: Any) -> "DataFrame":
        """Add the columns of `schema` to the documents. One that it drops reads as null."""


@dataclass(frozen=True)
class LimitedScore:
    """A score of only some documents. The others have no row, and read as null."""

    score: Score
    where: str | None
    sample: float | None
    # The fingerprints of the scores that `where` reads.
    depends_on: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.score.name

    @property
    def schema(self) -> pa.Schema:
        return self.score.schema

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.score.fingerprint, self.where, self.sample, self.depends_on)


def unlimited(score: Score) -> Score:
    return score.score if isinstance(score, LimitedScore) else score


def needs_query(score: Score) -> bool:
    """Whether Spark must first choose its documents, so that only some of them get a row."""
    return isinstance(score, LimitedScore | JoinedScore)


def scorers_of(scores: Iterable[Score]) -> list[Scorer]:
    """Return those that are called on executors, without their limits."""
    return [score for score in map(unlimited, scores) if isinstance(score, Scorer)]


def match_condition(score: Score) -> str | None:
    """Return SQL for the rows that count as matches, for a score that may silently have none.

    A scorer gives it as its attribute `matches`.
    """
    return getattr(unlimited(score), "matches", "true" if needs_query(score) else None)


def counted_columns(score: Score) -> tuple[str, ...]:
    """Return the boolean columns that a summary counts, in place of the score's matches.

    A scorer gives them as its attribute `counted`.
    """
    return getattr(unlimited(score), "counted", ())
