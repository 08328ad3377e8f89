"""Merge the small files that rare languages get from every batch, once a snapshot is annotated."""

from redpajama_spark.job.job import Job
from redpajama_spark.lake.cleanup import compact, free_old_files
from redpajama_spark.lake.schemas import DOCUMENTS, REJECTS
from redpajama_spark.lake.state import Snapshot

# A snapshot that grows by a batch at a time is merged after this many.
_BATCHES_APART = 8


def merge_small_files(job: Job) -> None:
    """Old files are deleted before the state says that it is done, so a kill leaves none."""
    lake = job.lake
    due = [name for name in job.snapshots if _is_due(lake.state.snapshots[name])]
    if not due:
        return
    with job.recorded("gc") as run:
        for name in due:
            snapshot = lake.state.snapshots[name]
            tables = [DOCUMENTS.name, REJECTS.name, *sorted(snapshot.annotations)]
            run.counts[name] = compact(lake, tables, name)
            run.save()
            free_old_files(lake, tables, [name])
            snapshot.merged_through = snapshot.last_batch


def _is_due(snapshot: Snapshot) -> bool:
    def batches_after(number: int) -> int:
        return sum(batch > number and rows > 0 for batch, rows in snapshot.batches.items())

    deduplicated = snapshot.duplicates.through_batch if snapshot.duplicates else 0
    new = batches_after(max(deduplicated, snapshot.merged_through))
    return new > 1 or (new == 1 and batches_after(snapshot.merged_through) >= _BATCHES_APART)
