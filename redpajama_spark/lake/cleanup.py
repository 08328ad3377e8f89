"""Free the disk of what no kept build, release or running reader needs."""

from collections.abc import Iterable

from redpajama_spark.lake.lake import Lake
from redpajama_spark.lake.schemas import (
    BASE_TABLES,
    CORPUS,
    DUPLICATES,
    RELEASE_COPIES,
    RELEASE_SOURCES,
    RELEASES,
    RUNS,
    SOURCES,
)
from redpajama_spark.lake.versions import pinned_versions


def all_tables(lake: Lake) -> list[str]:
    optional = [table.name for table in (RELEASES, RELEASE_SOURCES, RELEASE_COPIES)]
    existing = [name for name in optional if lake.tables.exists(name)]
    return [*(table.name for table in BASE_TABLES), *lake.state.score_columns, *existing]


def rewritten_tables(lake: Lake) -> list[str]:
    """The others only grow, and listing their files after every build would be slow."""
    return [CORPUS.name, DUPLICATES.name, SOURCES.name, RUNS.name, *sorted(lake.state.rewritten)]


def free_old_files(
    lake: Lake, tables: Iterable[str], dry_run: bool = False
) -> dict[str, int | None]:
    """Return the bytes freed in each table. The state must be saved first."""
    needed = [*(build.versions for build in lake.state.builds), *pinned_versions(lake)]
    return {
        name: lake.tables.free(name, [held[name] for held in needed if name in held], dry_run)
        for name in tables
    }
