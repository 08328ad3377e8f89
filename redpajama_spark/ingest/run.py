"""The loop that `ingest` and `import` share: stage a batch, commit it, and go on to the next."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from redpajama_spark import storage
from redpajama_spark.errors import RedPajamaError
from redpajama_spark.ingest.commit import commit_batch
from redpajama_spark.ingest.plan import Plan
from redpajama_spark.ingest.task import StagingTask
from redpajama_spark.job.job import Job
from redpajama_spark.job.progress import Tracker
from redpajama_spark.lake.removals import takedowns
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.staging import (
    StagedBatch,
    staging_folder,
    uncommitted_batch,
    write_manifest,
)

AnyPlan = TypeVar("AnyPlan", bound=Plan[Any])
# Reads one batch of a plan's groups of files into the staging folder, on the executors.
StageBatch = Callable[[Job, AnyPlan, list[list[Any]], StagingTask, Run], StagedBatch]

_log = logging.getLogger(__name__)


@dataclass
class Ingested:
    counts: Counter[str] = field(default_factory=Counter)
    # URI -> why it is still unread.
    unread: dict[str, str] = field(default_factory=dict)


def finish_staged(job: Job) -> None:
    """Commit the batch that a killed run had staged in full, and delete any that it had begun."""
    if batch := uncommitted_batch(job.lake):
        with job.recorded("ingest") as run:
            run.counts = {"documents": sum(source.new_documents for source in batch.sources)}
            commit_batch(job.lake, batch, run)
    storage.remove(job.lake.work("staging"))


def ingest(
    job: Job, plans: Sequence[AnyPlan], stage_batch: StageBatch[AnyPlan], command: str = "ingest"
) -> Ingested:
    lake = job.lake
    result = Ingested(unread={uri: why for plan in plans for uri, why in plan.changed.items()})
    files = sum(plan.files for plan in plans)
    if not files:
        return result
    lake.incoming = sum(plan.likely_documents for plan in plans)
    batches = ((p, groups) for p in plans for groups in p.batches(job.settings.ingest.batch_files))
    with job.recorded(command) as run, job.tracking(command, "files", files) as tracker:
        run.counts = result.counts
        run.save()
        for plan, groups in batches:
            number = lake.state.last_batch + 1
            folder = staging_folder(lake, number)
            task = StagingTask(
                job.settings, plan.snapshot, number, folder, tracker.meter, takedowns(lake)
            )
            tracker.step(f"reading batch {number}")
            batch = stage_batch(job, plan, groups, task, run)
            refusal = task.refusal()
            write_manifest(lake, batch)
            _count(batch, tracker, result)
            tracker.step(f"committing batch {number}")
            commit_batch(lake, batch, run)
            if refusal:
                raise RedPajamaError(f"{refusal} The run has stopped; what it read is kept.")
    return result


def _count(batch: StagedBatch, tracker: Tracker, result: Ingested) -> None:
    counts = Counter[str](files=len(batch.sources))
    for source in batch.sources:
        counts.update({source.status: 1}, documents=source.new_documents, rejected=source.rejected)
        if source.status == "failed":
            result.unread[source.uri] = source.error or ""
        elif source.status == "damaged":
            _log.warning("%s is damaged. Its whole records are kept; see `rejects`.", source.uri)
    result.counts.update(counts)
    tracker.settle(
        done=counts["files"],
        pages=counts["documents"],
        rejects=counts["rejected"],
        errors=counts["failed"],
    )
