"""Erasing the pages of the last takedown, in steps that can be repeated after a kill."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from redpajama_spark import storage
from redpajama_spark.lake.cleanup import (
    all_tables,
    needed_versions,
    readers_leftovers,
    repoint_builds,
    rewritten_tables,
)
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.schemas import (
    CORPUS,
    DECISIONS,
    DOCUMENTS,
    RELEASE_SOURCES,
    REMOVED,
    RUNS,
    SOURCES,
)
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import Erased

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# Up to this many ids are brought to the driver, and sent to every task.
FEW_IDS = 100_000
_WITHOUT_PAGES = {table.name for table in (SOURCES, RUNS, RELEASE_SOURCES, REMOVED)}


def start_erasure(
    lake: LakeStore,
    per_batch: Mapping[tuple[str, int], int],
    per_build: Mapping[str, int],
    per_release: Mapping[str, int],
) -> None:
    """Record the takedown in the state. From then until it ends, only `remove` may use the lake."""
    state = lake.state
    state.removals += 1
    if per_batch:
        state.dedup_index = None
    for (name, batch), count in per_batch.items():
        snapshot = state.snapshots.get(name)
        if not snapshot or batch not in snapshot.batches:
            # Its ingest was killed while committing, and the work folder was then lost.
            continue
        snapshot.batches[batch] -= count
        snapshot.taken_down += count
        if not snapshot.documents:
            # No later stage visits an empty snapshot, so its counts would stay for ever.
            snapshot.duplicates = snapshot.corpus = None
    for build in state.builds:
        build.documents -= per_build[str(build.number)]
    for name, count in per_release.items():
        state.releases[name].removed += count
    state.erasing = {}
    rewritten = rewritten_tables(lake)
    for table in _tables_with_pages(lake):
        current = lake.tables.version(table)
        kept = needed_versions(lake, table) if table in rewritten else []
        state.erasing[table] = sorted({*kept, current})


def erase_pages(
    lake: LakeStore, run: Run, on_step: Callable[[str], None] = lambda step: None
) -> None:
    state, tables = lake.state, lake.tables
    pages = _erased(lake)
    if pages and state.erasing is not None:
        if not tables.purge_keeps_versions:
            _keep_only_the_last_build(lake, state.erasing)
        for table, versions in list(state.erasing.items()):
            on_step(f"erasing from {table}")
            repoint_builds(lake, table, tables.erase(table, pages, versions))
            del state.erasing[table]
            run.wrote(table)
            run.save()
    on_step("deleting files")
    state.erasing = {}
    delete_unused(lake, after_erasing=bool(pages))
    state.erasing = None


def delete_unused(lake: LakeStore, after_erasing: bool) -> None:
    """Go through every snapshot, since a killed command leaves files that no table lists."""
    state, tables = lake.state, lake.tables
    for uri in [*readers_leftovers(lake), *([] if state.dedup_index else [lake.index_folder])]:
        storage.remove(uri)
    # A takedown that matches nothing must not cost a lake its older versions.
    is_harmless = after_erasing or tables.purge_keeps_versions
    for table in _tables_with_pages(lake) if is_harmless else [DOCUMENTS.name]:
        tables.purge(table, needed_versions(lake, table))


def removed_pages(lake: LakeStore) -> "DataFrame":
    """Return the pages of the last takedown."""
    return lake.tables.read(REMOVED.name).where(_of_last_takedown(lake))


def _of_last_takedown(lake: LakeStore) -> str:
    return f"removal = {lake.state.removals:d} AND id IS NOT NULL"


def _erased(lake: LakeStore) -> Erased | None:
    report, columns, ids = lake.state.unreported, ["snapshot", "language"], None
    if report and report["documents"] + report["rejects"] <= FEW_IDS:
        rows = lake.tables.rows(REMOVED, [*columns, "id"], _of_last_takedown(lake)).to_pylist()
        ids = sorted(row["id"] for row in rows)
    else:
        rows = removed_pages(lake).select(*columns).distinct().collect()
    snapshots, languages = ({row[column] for row in rows} - {None} for column in columns)
    return Erased(lambda: removed_pages(lake), snapshots, languages, ids) if rows else None


def _keep_only_the_last_build(lake: LakeStore, remaining: dict[str, list[int]]) -> None:
    """A purge will leave only each table's current version, so the last build must be that one."""
    state = lake.state
    state.builds = state.builds[-1:]
    for table, versions in remaining.items():
        remaining[table] = versions[-1:]
        for build in state.builds:
            if table in (CORPUS.name, DECISIONS.name) and table in build.versions:
                remaining[table] = [build.versions[table]]
            elif table in build.versions:
                build.versions[table] = versions[-1]
    for build in state.builds:
        for name, snapshot in state.snapshots.items():
            # What a killed build wrote is undone.
            if snapshot.corpus and snapshot.corpus.run != build.decided_by.get(name):
                snapshot.corpus = None


def _tables_with_pages(lake: LakeStore) -> list[str]:
    return [table for table in all_tables(lake) if table not in _WITHOUT_PAGES]
