"""Delete everything that nothing needs, and then merge small files."""

import logging
from collections import Counter
from collections.abc import Mapping
from typing import Any

from redpajama_spark import storage
from redpajama_spark.job.job import Job
from redpajama_spark.lake.cleanup import all_tables, compact, free_old_files, readers_leftovers
from redpajama_spark.lake.pins import held_pins
from redpajama_spark.lake.schemas import RUNS
from redpajama_spark.lake.staging import uncommitted_batch
from redpajama_spark.lake.store import LakeStore

_SCRATCH = "scratch data"
_log = logging.getLogger(__name__)


def collect_garbage(job: Job, dry_run: bool) -> dict[str, Any]:
    """On a catalog lake the counts are None, since OPTIMIZE and VACUUM do not report them."""
    lake = job.lake
    lake.require_existing()
    freed = Counter({_SCRATCH: 0 if lake.writer() else storage.total_size(lake.work("scratch"))})
    if dry_run:
        # This changes only our copy of the state.
        _forget(job)
        merged = lake.tables.compact(all_tables(lake), dry_run=True)
        freed.update(_free(lake, dry_run=True))
    else:
        with lake.writing("gc", during_takedown=True):
            merged = _collect(job, freed)
    return {
        "dry_run": dry_run,
        "bytes_freed": freed.total(),
        "scratch_bytes": freed[_SCRATCH],
        "tables": {
            name: {"bytes": freed.get(name), "files_merged": fewer}
            for name, fewer in merged.items()
        },
    }


def _collect(job: Job, freed: Counter[str]) -> Mapping[str, int | None]:
    lake = job.lake
    # Deleting comes before any write, as the disk may be full. So it also makes room for a
    # takedown that has run out of it.
    freed.update(_free(lake))
    lake.require_no_takedown()
    if _forget(job):
        _save_forgotten(job, freed)
        freed.update(_free(lake))
    merged = _merge(job)
    # VACUUM goes by age, so it would find nothing new.
    if lake.tables.purge_keeps_versions:
        # A merge that failed may have left files in any table.
        changed = [t for t in all_tables(lake) if merged is None or merged[t] or t == RUNS.name]
        freed.update(_counted(free_old_files(lake, changed)))
    return merged or dict.fromkeys(all_tables(lake), 0)


def _save_forgotten(job: Job, freed: Counter[str]) -> None:
    try:
        with job.recorded("gc"):
            pass
    except OSError as error:
        if not _is_out_of_space(error):
            raise
        # Only these versions' files can make the room to record that they have gone.
        freed.update(_free(job.lake))
        with job.recorded("gc"):
            pass


def _merge(job: Job) -> Mapping[str, int | None] | None:
    lake, merged = job.lake, None
    try:
        with job.recorded("gc") as run:
            if held_pins(lake):
                _log.warning("An export or a report is reading the lake. Run gc again after it.")
            else:
                merged = run.counts["files_merged"] = compact(lake, all_tables(lake))
    except Exception as error:
        if not _is_out_of_space(error):
            raise
        _log.warning("Small files are not merged, since the disk is full.")
        lake.reload()
    return merged


def _is_out_of_space(error: Exception) -> bool:
    # An executor's error comes as text.
    return "No space left" in str(error) or "quota exceeded" in str(error)


def _forget(job: Job) -> bool:
    """Drop from the state what the settings no longer keep. Return whether there was any."""
    state = job.lake.state
    before = state.builds, state.dedup_index
    state.builds = state.builds[-job.settings.retention.keep_versions :]
    if job.settings.dedup.scope != "all":
        state.dedup_index = None
    return before != (state.builds, state.dedup_index)


def _free(lake: LakeStore, dry_run: bool = False) -> dict[str, int]:
    leftovers = 0
    for uri in _unused_work(lake):
        leftovers += storage.total_size(uri)
        if not dry_run:
            storage.remove(uri)
    return {_SCRATCH: leftovers} | _counted(free_old_files(lake, all_tables(lake), dry_run=dry_run))


def _counted(freed: Mapping[str, int | None]) -> dict[str, int]:
    return {name: size for name, size in freed.items() if size is not None}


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
    # Listed first, so that the folder of a reader that starts just now is not among them.
    leftovers = readers_leftovers(lake)
    return unused if held_pins(lake) else unused + leftovers


def _is_checksum(name: str) -> bool:
    return len(name) == 64
