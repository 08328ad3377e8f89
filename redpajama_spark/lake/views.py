"""All that a recipe can see: `signals`, with the scores and the clusters joined on."""

from collections.abc import Collection, Mapping
from functools import reduce
from typing import TYPE_CHECKING

from redpajama_spark.lake.schemas import DUPLICATES, PARTITIONS, SIGNALS
from redpajama_spark.lake.store import LakeStore

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

CLUSTER_COLUMNS = ("cluster_id", "cluster_size", "similarity")
_KEYS = ["id", *PARTITIONS]


class SignalViews:
    """Of some snapshots, as they are now or at the table versions of a build."""

    def __init__(
        self, lake: LakeStore, snapshots: Collection[str], versions: Mapping[str, int] | None = None
    ) -> None:
        self._lake, self._snapshots, self._versions = lake, snapshots, versions or {}

    def everything(self) -> "DataFrame":
        return self.with_clusters(self.signals(self._lake.state.score_columns))

    def signals(self, score_tables: Collection[str] = ()) -> "DataFrame":
        signals = self._read(SIGNALS.name)
        if not score_tables:
            return signals
        scores = _one_row_each([self._read(name).drop("batch") for name in sorted(score_tables)])
        added = [column for column in scores.columns if column not in _KEYS]
        return signals.join(scores, _KEYS, "left").select(*signals.columns, *added)

    def with_clusters(self, documents: "DataFrame") -> "DataFrame":
        """Outside a cluster, `cluster_size` is 1 and the other two are null."""
        joined = documents.join(self._read(DUPLICATES.name), _KEYS, "left")
        return joined.select(*documents.columns, *CLUSTER_COLUMNS).fillna({"cluster_size": 1})

    def _read(self, name: str) -> "DataFrame":
        return self._lake.tables.read(name, self._versions.get(name), self._snapshots)


def _one_row_each(tables: list["DataFrame"]) -> "DataFrame":
    """Return one row for each document, with the columns of all `tables`.

    Joins would do the same, but dynamic partition pruning triples Spark's plan with each one.
    """
    from pyspark.sql import functions as F

    if len(tables) == 1:
        return tables[0]
    rows = reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), tables)
    values = [F.first(c, ignorenulls=True).alias(c) for c in rows.columns if c not in _KEYS]
    return rows.groupBy(*_KEYS).agg(*values)


def tables_holding(score_columns: Mapping[str, list[str]], columns: Collection[str]) -> list[str]:
    """Return the `scores_` tables that have any of `columns`."""
    wanted = set(columns) - {*_KEYS, "batch"}
    return sorted(name for name, held in score_columns.items() if wanted.intersection(held))
