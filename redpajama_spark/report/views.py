"""The views that `sql` reads, as Spark DataFrames."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from redpajama_spark.lake.schemas import DECISIONS, DOCUMENTS, DUPLICATES, REJECTS, SOURCES
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import one_of
from redpajama_spark.lake.versions import Version
from redpajama_spark.lake.views import SignalViews

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

STORED_VIEWS = tuple(table.name for table in (DOCUMENTS, DUPLICATES, SOURCES, REJECTS))
# These two are of one version or release. The others show the lake as it is now.
BUILT_VIEWS = ("decisions", "corpus")
VIEWS = (*STORED_VIEWS, "signals", *BUILT_VIEWS)


def spark_views(
    lake: LakeStore, snapshots: Sequence[str], version: Version | None
) -> dict[str, Callable[[], "DataFrame"]]:
    """Return a function for each view, since even planning one reads its table's log."""
    views: dict[str, Callable[[], DataFrame]] = {
        name: partial(lake.tables.read, name, snapshots=snapshots) for name in STORED_VIEWS
    }
    views["signals"] = SignalViews(lake, snapshots).everything
    if version:
        views["decisions"] = partial(_decisions, version, snapshots)
        views["corpus"] = partial(version.read, snapshots)
    return views


def _decisions(version: Version, snapshots: Sequence[str]) -> "DataFrame":
    if version.has_decisions(snapshots):
        return version.decisions(snapshots).select(*DECISIONS.schema.names)
    from redpajama_spark.report.corpora import StoredCorpus
    from redpajama_spark.report.selection import EVERYTHING

    # The first release stored none, so its rules are run again.
    older = [name for name in snapshots if not version.has_decisions([name])]
    decided = StoredCorpus(version).decisions(EVERYTHING).where(one_of("snapshot", older))
    decided = decided.selectExpr("*", "dropped_by IS NULL AS kept").select(*DECISIONS.schema.names)
    if not version.build.with_decisions:
        return decided
    return decided.unionByName(version.decisions(snapshots))
