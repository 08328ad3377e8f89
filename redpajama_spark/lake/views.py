"""All that a recipe can see: `signals`, with the scores, the clusters and the page joined on."""

from collections.abc import Collection, Mapping
from functools import reduce
from typing import TYPE_CHECKING

import pyarrow as pa

from redpajama_spark.lake.schemas import (
    DOCUMENTS,
    DUPLICATES,
    PARTITIONS,
    PATTERN_SPANS_PREFIX,
    SCORES_PREFIX,
    SIGNALS,
    TOKEN_HASHES,
)
from redpajama_spark.lake.store import LakeStore

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

CLUSTER_COLUMNS = ("cluster_id", "cluster_size", "similarity")
# Rules see these columns of `documents` too, and `site`. A recipe that uses none joins nothing.
FROM_DOCUMENTS = ("title", "truncated", "content_type", "license", "opted_out")
PAGE_FIELDS = (*map(DOCUMENTS.schema.field, FROM_DOCUMENTS), pa.field("site", pa.string()))
_KEYS = ["id", *PARTITIONS]


class SignalViews:
    """Of some snapshots, as they are now or at the table versions of a build."""

    def __init__(
        self, lake: LakeStore, snapshots: Collection[str], versions: Mapping[str, int] | None = None
    ) -> None:
        self._lake, self._snapshots, self._versions = lake, snapshots, versions or {}

    def everything(self) -> "DataFrame":
        signals = self.with_clusters(self.signals(shown_scores(self._lake)))
        return self._with_page(signals, [field.name for field in PAGE_FIELDS])

    def signals(
        self, score_tables: Collection[str] = (), columns: Collection[str] = ()
    ) -> "DataFrame":
        """Of `PAGE_FIELDS`, it has those that are among `columns`."""
        signals = self._with_page(self._read(SIGNALS.name), columns)
        score_tables = set(score_tables) - {SCORES_PREFIX + TOKEN_HASHES}
        if not score_tables:
            return signals
        scores = one_row_each([self._read(name).drop("batch") for name in sorted(score_tables)])
        added = [column for column in scores.columns if column not in _KEYS]
        return signals.join(scores, _KEYS, "left").select(*signals.columns, *added)

    def with_clusters(self, documents: "DataFrame") -> "DataFrame":
        """Outside a cluster, `cluster_size` is 1 and the other two are null."""
        joined = documents.join(self._read(DUPLICATES.name), _KEYS, "left")
        return joined.select(*documents.columns, *CLUSTER_COLUMNS).fillna({"cluster_size": 1})

    def of_snapshots(self, snapshots: Collection[str]) -> "SignalViews":
        return SignalViews(self._lake, snapshots, self._versions)

    def token_hashes(self) -> "DataFrame":
        return self._read(SCORES_PREFIX + TOKEN_HASHES).select("id", TOKEN_HASHES)

    def _with_page(self, rows: "DataFrame", columns: Collection[str]) -> "DataFrame":
        from redpajama_spark.lake.page_keys import site

        if stored := [column for column in FROM_DOCUMENTS if column in columns]:
            # Spark drops a join that no column is read from, if it knows the keys to be distinct.
            pages = _grouped(self._read(DOCUMENTS.name).select(*_KEYS, *stored))
            rows = rows.join(pages, _KEYS, "left").select(*rows.columns, *stored)
        return rows.withColumn("site", site(rows["domain"])) if "site" in columns else rows

    def _read(self, name: str) -> "DataFrame":
        return self._lake.tables.read(name, self._versions.get(name), self._snapshots)


def one_row_each(tables: list["DataFrame"]) -> "DataFrame":
    """Return one row for each document, with the columns of all `tables`.

    Joins would do the same, but dynamic partition pruning triples Spark's plan with each one.
    """
    if len(tables) == 1:
        return tables[0]
    return _grouped(reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), tables))


def _grouped(rows: "DataFrame") -> "DataFrame":
    from pyspark.sql import functions as F

    values = [F.first(c, ignorenulls=True).alias(c) for c in rows.columns if c not in _KEYS]
    return rows.groupBy(*_KEYS).agg(*values)


def shown_scores(lake: LakeStore) -> dict[str, list[str]]:
    """Return the own columns of each `scores_` table, but for those that no rule can read."""
    hidden = (SCORES_PREFIX + PATTERN_SPANS_PREFIX, SCORES_PREFIX + TOKEN_HASHES)
    return {
        table: [column for column in held if column not in (*_KEYS, "batch")]
        for table, held in lake.state.score_columns.items()
        if not table.startswith(hidden)
    }


def tables_holding(score_columns: Mapping[str, list[str]], columns: Collection[str]) -> list[str]:
    """Return the `scores_` tables that have any of `columns`."""
    wanted = set(columns) - {*_KEYS, "batch"}
    return sorted(name for name, held in score_columns.items() if wanted.intersection(held))
