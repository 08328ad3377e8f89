"""Delete the files that no kept build, release or running reader needs."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from redpajama_spark.lake.schemas import (
    BASE_TABLES,
    CORPUS,
    DUPLICATES,
    LATER_TABLES,
    RUNS,
    SOURCES,
)
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.versions import pinned_versions


def all_tables(lake: LakeStore) -> list[str]:
    base = [table.name for table in BASE_TABLES if not lake.tables.is_not_created_yet(table.name)]
    later = [table.name for table in LATER_TABLES if lake.tables.exists(table.name)]
    return [*base, *lake.state.score_columns, *later]


def rewritten_tables(lake: LakeStore) -> list[str]:
    """Return the tables that can have old files. The rest only grow, and are slow to list."""
    return [CORPUS.name, DUPLICATES.name, SOURCES.name, RUNS.name, *sorted(lake.state.rewritten)]


def needed_versions(lake: LakeStore, table: str) -> list[int]:
    needed = [*(build.versions for build in lake.state.builds), *pinned_versions(lake)]
    return sorted({held[table] for held in needed if table in held})


def free_old_files(
    lake: LakeStore,
    tables: Iterable[str],
    snapshots: Collection[str] | None = None,
    dry_run: bool = False,
) -> dict[str, int | None]:
    """Return the bytes freed in each table. The state must be saved first."""
    return {
        name: lake.tables.free(name, needed_versions(lake, name), snapshots, dry_run)
        for name in tables
    }


def clean_up_after_build(lake: LakeStore) -> None:
    """Free the old files of the snapshots that can have any. The state must be saved first."""
    state = lake.state
    built = {name: snapshot.corpus for name, snapshot in state.snapshots.items()}
    changed = [name for name, last in built.items() if not last or last.run > state.cleaned_through]
    # Pins that come later can hold only builds that are kept.
    is_pinned = bool(pinned_versions(lake))
    free_old_files(lake, [t for t in rewritten_tables(lake) if t != RUNS.name], changed)
    if not is_pinned:
        state.cleaned_through = state.builds[0].run


def compact(
    lake: LakeStore, tables: Sequence[str], snapshot: str | None = None
) -> Mapping[str, int | None]:
    """Merge small files, and point the builds at the result. Return how many fewer there are."""
    before = {name: lake.tables.version(name) for name in tables}
    fewer = lake.tables.compact(tables, snapshot)
    for name in tables:
        repoint_builds(lake, name, {before[name]: lake.tables.version(name)})
    return fewer


def repoint_builds(lake: LakeStore, table: str, successors: Mapping[int, int]) -> None:
    """Point each build at the table version that replaced its own, so that old files can go.

    If a table only grows, its newest version serves every build, as a build records its batches.
    """
    only_grows = table not in rewritten_tables(lake)
    for build in lake.state.builds:
        if (version := build.versions.get(table)) is not None:
            fallback = max(successors.values()) if only_grows else version
            build.versions[table] = successors.get(version, fallback)
