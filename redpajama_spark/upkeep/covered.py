"""The pages that a takedown covers, found on the driver in a small lake and by Spark in any."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from redpajama_spark.lake.erasure import removed_pages
from redpajama_spark.lake.path_tables import PathTables
from redpajama_spark.lake.removals import Takedowns
from redpajama_spark.lake.schemas import CORPUS, DOCUMENTS, DUPLICATES, REJECTS, RELEASES, REMOVED
from redpajama_spark.lake.scratch import Scratch
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import Append, in_files, one_of
from redpajama_spark.lake.versions import Version
from redpajama_spark.upkeep.matching import covered_by

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

EXAMPLES = 10
# Going through this many URLs takes the driver about as long as Spark's search of a few.
SMALL_ROWS = 1_000_000
_COPIES_LOOKED_UP = 1000
_GROUP = ("snapshot", "language", "batch")
# How many pages there are of each snapshot, language and batch. A reject's language is None.
Counts = Counter[tuple[str, str | None, int]]
_Row = dict[str, Any]


class Covered(ABC):
    """Earlier takedowns' pages are looked at too, so that a repeated target is no miss."""

    # The pages that are still to erase.
    counts: Counts
    # How many of the documents are in an earlier takedown.
    earlier: int
    # The targets that cover any page of either kind.
    matched: set[str]

    @property
    def documents(self) -> Counts:
        return Counter({group: count for group, count in self.counts.items() if group[1]})

    @abstractmethod
    def examples(self) -> list[str]: ...

    @abstractmethod
    def held_by(self, versions: Sequence[Version]) -> dict[str, Counts]:
        """Count the pages in each version, by its name."""

    @abstractmethod
    def copies(self) -> list[str]:
        """Return some URLs that are not taken down, but have the same or nearly the same text."""

    @abstractmethod
    def record(self, targets: Collection[str], about: Mapping[str, Any], once: Append) -> None:
        """Add a row to `removed` for each target and each page, with the columns `about`."""


def find_covered(lake: LakeStore, asked: Takedowns, scratch: str) -> Covered:
    tables, documents = lake.tables, sum(s.documents for s in lake.state.snapshots.values())
    if isinstance(tables, PathTables) and documents <= SMALL_ROWS:
        others = [REJECTS.name, *([REMOVED.name] if lake.state.removals else [])]
        if documents + sum(file.rows for t in others for file in tables.files(t)) <= SMALL_ROWS:
            return _OnDriver(lake, tables, asked)
    return _InSpark(lake, asked, Scratch(lake.spark, scratch))


class _OnDriver(Covered):
    def __init__(self, lake: LakeStore, tables: PathTables, asked: Takedowns) -> None:
        self._tables, self.matched, state = tables, set(), lake.state

        def covered(name: str, *more: str) -> list[_Row]:
            found = []
            for row in tables.iter_rows(name, ["id", "url", "snapshot", "language", *more]):
                is_recorded = row.get("removal", 0) <= state.removals
                if is_recorded and (targets := asked.all_covering(row["url"])):
                    self.matched.update(targets)
                    found.append(row | {"target": targets[0]})
            return found

        removed = covered(REMOVED.name, "removal") if state.removals else []
        erasing = {
            row["id"] for row in removed if state.erasing and row["removal"] == state.removals
        }
        stored = [*covered(DOCUMENTS.name, "batch"), *covered(REJECTS.name, "batch")]
        self._pages = {row["id"]: row for row in stored if row["id"] not in erasing}
        self.earlier = sum(bool(row["language"]) for row in removed)
        self.counts = self._counted(self._pages)

    def examples(self) -> list[str]:
        return sorted({row["url"] for row in self._pages.values()})[:EXAMPLES]

    def held_by(self, versions: Sequence[Version]) -> dict[str, Counts]:
        def members(version: Version) -> set[str]:
            if version.release:
                rows = self._tables.iter_rows(RELEASES.name, ["id"], release=version.release)
            else:
                rows = self._tables.iter_rows(CORPUS.name, ["id"], version.corpus_version)
            return {row["id"] for row in rows if row["id"] in self._pages}

        return {version.name: self._counted(members(version)) for version in versions}

    def copies(self) -> list[str]:
        members = partial(self._tables.iter_rows, DUPLICATES.name, ["id", "cluster_id"])
        clusters = {row["cluster_id"] for row in members() if row["id"] in self._pages}
        if not clusters:
            return []
        others = {row["id"] for row in members() if row["cluster_id"] in clusters}
        others -= self._pages.keys()
        rows = self._tables.iter_rows(DOCUMENTS.name, ["id", "url"]) if others else iter(())
        return sorted({row["url"] or row["id"] for row in rows if row["id"] in others})[:EXAMPLES]

    def record(self, targets: Collection[str], about: Mapping[str, Any], once: Append) -> None:
        rows = [*({"target": target} for target in sorted(targets)), *self._pages.values()]
        rows = [{**row, **about} for row in rows]
        self._tables.insert(REMOVED, pa.Table.from_pylist(rows, REMOVED.schema))

    def _counted(self, ids: Collection[str]) -> Counts:
        rows = map(self._pages.__getitem__, ids)
        return Counter((row["snapshot"], row["language"], row["batch"]) for row in rows)


class _InSpark(Covered):
    def __init__(self, lake: LakeStore, asked: Takedowns, scratch: Scratch) -> None:
        self._lake = lake
        covered = scratch.keep(covered_by(asked, _every_page(lake)), "pages")
        self._pages = covered.where("NOT is_removed")
        groups = covered.groupBy(*_GROUP, "is_removed").count().collect()
        self.counts = Counter({row[:3]: row["count"] for row in groups if not row.is_removed})
        self.earlier = sum(row["count"] for row in groups if row.is_removed and row.language)
        targets = covered.selectExpr("explode(targets)").distinct().collect() if groups else []
        self.matched = {row[0] for row in targets}
        self._snapshots = {snapshot for snapshot, _, _ in self.documents}

    def examples(self) -> list[str]:
        return [row.url for row in self._pages.select("url").distinct().sort("url").take(EXAMPLES)]

    def held_by(self, versions: Sequence[Version]) -> dict[str, Counts]:
        from pyspark.sql import functions as F

        held: dict[str, Counts] = {version.name: Counter() for version in versions}
        members = (v.members(self._snapshots).select("id", F.lit(v.name)) for v in versions)
        found = reduce(lambda one, other: one.union(other), members).toDF("id", "version")
        for row in found.join(self._pages, "id").groupBy(*_GROUP, "version").count().collect():
            held[row.version][row[:3]] = row["count"]
        return held

    def copies(self) -> list[str]:
        tables, pages = self._lake.tables, self._pages
        own = tables.read(DUPLICATES.name, snapshots=self._snapshots)
        clusters = own.join(pages, "id", "left_semi").select("cluster_id")
        members = tables.read(DUPLICATES.name).join(clusters, "cluster_id", "left_semi")
        # Some are enough, and few ids let the look-up of their URLs skip most files.
        others = members.join(pages, "id", "left_anti").sort("id").take(_COPIES_LOOKED_UP)
        if not others:
            return []
        copies = tables.read(DOCUMENTS.name, snapshots={row.snapshot for row in others})
        for column in ("language", "id"):
            copies = copies.where(one_of(column, {row[column] for row in others}))
        return sorted({row.url or row.id for row in copies.select("url", "id").collect()})[
            :EXAMPLES
        ]

    def record(self, targets: Collection[str], about: Mapping[str, Any], once: Append) -> None:
        from pyspark.sql import functions as F

        asked = self._lake.spark.createDataFrame([(t,) for t in sorted(targets)], "target string")
        rows = asked.unionByName(self._pages, allowMissingColumns=True)
        rows = rows.withColumns({column: F.lit(value) for column, value in about.items()})
        self._lake.tables.write(REMOVED, lambda: in_files(REMOVED, rows, self.counts.total()), once)


def _every_page(lake: LakeStore) -> "DataFrame":
    keys = ["id", "url", "snapshot"]
    documents = lake.tables.read(DOCUMENTS.name).select(*keys, "batch", "language")
    rejects = lake.tables.read(REJECTS.name).select(*keys, "batch")
    stored = documents.unionByName(rejects, allowMissingColumns=True)
    stored = stored.selectExpr("*", "false AS is_removed")
    if not lake.state.removals:
        return stored
    if lake.state.erasing:
        stored = stored.join(removed_pages(lake), "id", "left_anti")
    removed = lake.tables.read(REMOVED.name).where(f"removal <= {lake.state.removals:d}")
    removed = removed.selectExpr(*keys, "language", "true AS is_removed")
    return stored.unionByName(removed, allowMissingColumns=True)
