"""Merge small files, and delete everything that nothing needs."""

from typing import Any

from redpajama_spark import storage
from redpajama_spark.job.job import Job
from redpajama_spark.lake.cleanup import all_tables, compact, free_old_files
from redpajama_spark.lake.staging import uncommitted_batch
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.versions import pinned_versions


def collect_garbage(job: Job, dry_run: bool) -> dict[str, Any]:
    """On a catalog lake the counts are None, since OPTIMIZE and VACUUM do not report them."""
    lake = job.lake
    lake.require_existing()
    leftovers = storage.total_size(lake.work("scratch")) if not lake.writer() else 0
    if dry_run:
        return _collect(job, leftovers, dry_run)
    with lake.writing("gc"):
        return _collect(job, leftovers, dry_run)


def _collect(job: Job, leftovers: int, dry_run: bool) -> dict[str, Any]:
    lake = job.lake
    tables = all_tables(lake)
    # In a dry run this changes only our copy of the state.
    lake.state.builds = lake.state.builds[-job.settings.retention.keep_versions :]
    if job.settings.dedup.scope != "all":
        lake.state.dedup_index = None
    if dry_run:
        merged = lake.tables.compact(tables, dry_run=True)
    else:
        with job.recorded("gc") as run:
            merged = run.counts["files_merged"] = compact(lake, tables)
    freed = free_old_files(lake, tables, dry_run=dry_run)
    for uri in _unused_work(lake):
        leftovers += storage.total_size(uri)
        if not dry_run:
            storage.remove(uri)
    return {
        "dry_run": dry_run,
        "bytes_freed": leftovers + sum(size or 0 for size in freed.values()),
        "scratch_bytes": leftovers,
        "tables": {name: {"bytes": freed[name], "files_merged": merged[name]} for name in tables},
    }


def _unused_work(lake: LakeStore) -> list[str]:
    """What killed commands left in the work folder, and models that have been replaced."""
    if lake.writer() and not lake.is_writer:
        return []
    in_use = set(lake.state.models.values())
    replaced = [name for name in storage.names_in(lake.work("models")) if _is_checksum(name)]
    unused = [lake.work("models", name) for name in replaced if name not in in_use]
    if not uncommitted_batch(lake):
        unused.append(lake.work("staging"))
    if not lake.state.dedup_index:
        unused.append(lake.index_folder)
    if not pinned_versions(lake):
        unused.append(lake.work("readers"))
    return unused


def _is_checksum(name: str) -> bool:
    return len(name) == 64
