"""Delete the files that no kept build, release or running reader needs."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from redpajama_spark import storage
from redpajama_spark.lake.pins import Pin, held_pins
from redpajama_spark.lake.schemas import (
    BASE_TABLES,
    CORPUS,
    DECISIONS,
    DUPLICATES,
    LATER_TABLES,
    RUNS,
    SOURCES,
)
from redpajama_spark.lake.store import LakeStore


def all_tables(lake: LakeStore) -> list[str]:
    base = [table.name for table in BASE_TABLES if not lake.tables.is_not_created_yet(table.name)]
    later = [table.name for table in LATER_TABLES if lake.tables.exists(table.name)]
    return [*base, *lake.state.score_columns, *later]


def rewritten_tables(lake: LakeStore) -> list[str]:
    """Return the tables that can have old files. The rest only grow, and are slow to list."""
    always = [CORPUS.name, DUPLICATES.name, SOURCES.name, RUNS.name]
    decisions = [DECISIONS.name] if lake.tables.exists(DECISIONS.name) else []
    return [*always, *decisions, *sorted(lake.state.rewritten)]


def needed_versions(lake: LakeStore, table: str) -> list[int]:
    """Return the versions that builds need, or that a takedown has yet to erase from."""
    built = (build.versions[table] for build in lake.state.builds if table in build.versions)
    return sorted({*built, *(lake.state.erasing or {}).get(table, ())})


def free_old_files(
    lake: LakeStore,
    tables: Iterable[str],
    snapshots: Collection[str] | None = None,
    dry_run: bool = False,
    pins: Sequence[Pin] | None = None,
) -> dict[str, int | None]:
    """Return the bytes freed in each table. The state must be saved first.

    A pin that comes after `pins` were listed can hold only what is kept anyway.
    """
    pins = held_pins(lake) if pins is None else pins

    def free(name: str) -> int | None:
        keep = needed_versions(lake, name)
        if name == CORPUS.name and None not in pins:
            keep += [version for pin in pins for version in pin or ()]
        elif pins and name not in (RUNS.name, SOURCES.name):
            # A reader takes whichever version of these is current when it comes to them.
            return 0
        return lake.tables.free(name, keep, snapshots, dry_run)

    return {name: free(name) for name in tables}


def readers_leftovers(lake: LakeStore) -> list[str]:
    """Return the folders of readers. Unless the lake has a pin, those have all ended."""
    # The first release's `estimate` made its trial lake at the top.
    trials = (n for n in storage.names_in(lake.work()) if n.startswith("redpajama-estimate-"))
    readers = (f"readers/{name}" for name in storage.names_in(lake.work("readers")))
    return list(map(lake.work, [*trials, *readers]))


def clean_up_after_build(lake: LakeStore) -> None:
    """Free the old files of the snapshots that can have any. The state must be saved first."""
    state, pins = lake.state, held_pins(lake)
    built = {name: snapshot.corpus for name, snapshot in state.snapshots.items()}
    changed = [name for name, last in built.items() if not last or last.run > state.cleaned_through]
    free_old_files(lake, [t for t in rewritten_tables(lake) if t != RUNS.name], changed, pins=pins)
    if not pins:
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
