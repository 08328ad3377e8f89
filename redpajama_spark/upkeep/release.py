"""Pin a version of the corpus for good: its ids and edits, without its text."""

import logging
import re
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from redpajama_spark.engine.tasks import Rows
from redpajama_spark.errors import UsageError
from redpajama_spark.job.job import Job
from redpajama_spark.lake.schemas import (
    DECISIONS,
    RELEASE_COPIES,
    RELEASE_DECISIONS,
    RELEASE_SOURCES,
    RELEASES,
    REMOVED,
    Table,
)
from redpajama_spark.lake.state import Release
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import Append, in_files, one_of
from redpajama_spark.lake.versions import LATEST, Version, find_version

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,99}")


def release(job: Job, name: str, materialize: bool, source: str | None = None) -> dict[str, Any]:
    """Release the latest build, or the version `source`."""
    lake, name = job.lake, name.lower()
    if not _NAME.fullmatch(name) or name.isdigit() or name == LATEST:
        raise UsageError(
            f"'{name}' cannot name a release. Use up to 100 letters, digits, dots, hyphens and "
            f"underscores, but not '{LATEST}' or digits alone, which name builds."
        )
    lake.require_existing()
    with lake.writing("release"):
        if taken := lake.state.releases.get(name):
            raise UsageError(
                f"The release '{name}' exists: version {taken.build.number}, pinned on "
                f"{taken.time:%Y-%m-%d}. A release never changes, so choose another name."
            )
        version = find_version(lake, source)
        if source is None and _is_behind(lake, version):
            logging.getLogger(__name__).warning(
                "The lake has documents that version %s does not cover.", version.name
            )
        with job.recorded("release") as run, job.tracking("release", "steps", 1) as tracker:
            # Saving now reserves the run's number, which its Delta transaction ids use.
            run.save()
            _store(version, name, materialize, Append("redpajama-release", run.number))
            removed = lake.state.releases[version.release].removed if version.release else 0
            lake.state.releases[name] = Release(
                time=datetime.now(UTC),
                build=version.build.model_copy(deep=True),
                materialized=materialize,
                removed=removed,
            )
            run.counts = {"release": name, "version": version.build.number}
            tracker.settle(done=1)
    return run.counts | {
        "documents": version.build.documents - removed,
        "materialized": materialize,
    }


def verify(lake: LakeStore, name: str) -> dict[str, Any]:
    """Read a release in full, and compare each source's documents with its stored digest."""
    from pyspark.sql import functions as F

    version = find_version(lake, name)
    if not version.release:
        raise UsageError(f"'{name}' is a build, and only a release has digests to verify.")
    stored = lake.tables.read(RELEASE_SOURCES.name).where(one_of("release", [version.release]))
    compared = stored.alias("pinned").join(_digests(version).alias("now"), "id_prefix", "full")
    if lake.state.releases[version.release].removed:
        touched = lake.tables.read(REMOVED.name).selectExpr("substr(id, 1, 16) AS id_prefix")
        compared = compared.join(touched, "id_prefix", "left_anti")
    same = "pinned.documents <=> now.documents AND pinned.digest <=> now.digest"
    sources, different = compared.agg(F.count("*"), F.expr(f"count_if(NOT ({same}))")).collect()[0]
    return {"release": version.release, "sources": sources, "different": different}


def _is_behind(lake: LakeStore, version: Version) -> bool:
    covered = version.build.through_batch
    return any(
        rows and batch > covered.get(name, 0)
        for name, snapshot in lake.state.snapshots.items()
        for batch, rows in snapshot.batches.items()
    )


def _store(version: Version, name: str, materialize: bool, once: Append) -> None:
    from pyspark.sql import functions as F

    lake, documents = version.lake, version.build.documents

    def named(frame: "DataFrame") -> "DataFrame":
        return frame.withColumn("release", F.lit(name))

    outputs: list[tuple[Table, Rows]] = [
        (RELEASES, in_files(RELEASES, named(version.members()), documents)),
        (RELEASE_SOURCES, in_files(RELEASE_SOURCES, named(_digests(version)), 1)),
    ]
    if DECISIONS.name in version.build.versions:
        decided = sum(lake.state.snapshots[one].documents for one in version.build.with_decisions)
        rows = in_files(RELEASE_DECISIONS, named(version.decisions()), decided)
        outputs.append((RELEASE_DECISIONS, rows))
    if materialize:
        copy = named(version.read()).sortWithinPartitions(*RELEASE_COPIES.partitions, "id")
        outputs.append((RELEASE_COPIES, Rows(copy)))
    lake.create_tables([table for table, _ in outputs])
    for table, rows in outputs:
        # Delete what a killed attempt may have written under this name.
        lake.tables.delete(table.name, one_of("release", [name]))
        lake.tables.write(table, lambda rows=rows: rows, once)  # type: ignore[misc]


def _digests(version: Version) -> "DataFrame":
    from pyspark.sql import functions as F

    return (
        version.read()
        .groupBy(F.expr("substr(id, 1, 16) AS id_prefix"))
        .agg(F.expr("count(*) AS documents"), F.expr("bit_xor(xxhash64(id, text)) AS digest"))
    )
