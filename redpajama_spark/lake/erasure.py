"""Erasing the pages of the last takedown, in steps that can be repeated after a kill."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from redpajama_spark import storage
from redpajama_spark.lake.cleanup import (
    all_tables,
    needed_versions,
    repoint_builds,
    rewritten_tables,
)
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.schemas import CORPUS, RELEASE_SOURCES, REMOVED, RUNS, SOURCES
from redpajama_spark.lake.store import LakeStore

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# More ids than this are spread over most files anyway.
_FEW_IDS = 1000
_WITHOUT_PAGES = {table.name for table in (SOURCES, RUNS, RELEASE_SOURCES, REMOVED)}


def start_erasure(
    lake: LakeStore,
    per_batch: Mapping[tuple[str, int], int],
    per_build: Mapping[str, int],
    per_release: Mapping[str, int],
) -> None:
    """Record the takedown in the state. From then until it ends, only `remove` may write."""
    state = lake.state
    state.removals += 1
    if per_batch:
        state.dedup_index = None
    for (name, batch), count in per_batch.items():
        snapshot = state.snapshots[name]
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
    for table in _tables_with_pages(lake):
        current = lake.tables.version(table)
        kept = needed_versions(lake, table) if table in rewritten_tables(lake) else []
        state.erasing[table] = sorted({*kept, current})


def erase_pages(
    lake: LakeStore, run: Run, on_step: Callable[[str], None] = lambda step: None
) -> None:
    state, tables = lake.state, lake.tables
    pages = tables.read(REMOVED.name).where(f"removal = {state.removals} AND id IS NOT NULL")
    remaining = state.erasing or {}
    if bounds := _bounds(pages):
        for table, versions in list(remaining.items()):
            on_step(f"erasing from {table}")
            repoint_builds(lake, table, tables.erase(table, pages, bounds, versions))
            del remaining[table]
            run.wrote(table)
            run.save()
        on_step("deleting files")
        if not state.dedup_index:
            storage.remove(lake.index_folder)
        for table in _tables_with_pages(lake):
            keep = needed_versions(lake, table)
            if not tables.purge(table, keep, bounds["snapshot"]) and table == CORPUS.name:
                state.builds = state.builds[-1:]
    state.erasing = None


def _bounds(pages: "DataFrame") -> dict[str, set[str]]:
    """Return the snapshots and languages of `pages`, and their ids if those are few."""
    rows = pages.select("snapshot", "language", "id").take(_FEW_IDS + 1)
    if len(rows) > _FEW_IDS:
        rows = pages.select("snapshot", "language").distinct().collect()
    columns = rows[0].asDict() if rows else ()
    return {column: {row[column] for row in rows} - {None} for column in columns}


def _tables_with_pages(lake: LakeStore) -> list[str]:
    return [table for table in all_tables(lake) if table not in _WITHOUT_PAGES]
