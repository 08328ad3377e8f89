"""Read crawl files into `documents`, `rejects` and `sources`, a batch at a time."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from redpajama_spark import storage
from redpajama_spark.engine.session import task_slots
from redpajama_spark.engine.tasks import pack, run_tasks
from redpajama_spark.errors import RedPajamaError
from redpajama_spark.ingest.commit import commit_batch
from redpajama_spark.ingest.plan import SnapshotPlan, language_filter
from redpajama_spark.ingest.worker import BLOCKED_MARKER, IngestTask
from redpajama_spark.inputs.resolve import Source, connection_limit
from redpajama_spark.job.job import Job
from redpajama_spark.job.progress import Tracker
from redpajama_spark.lake.removals import takedowns
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.schemas import DOCUMENTS
from redpajama_spark.lake.staging import (
    StagedBatch,
    staging_folder,
    uncommitted_batch,
    write_manifest,
)
from redpajama_spark.lake.tables import one_of

_TASK_BYTES = 48 << 20
_log = logging.getLogger(__name__)


@dataclass
class Ingested:
    counts: Counter[str] = field(default_factory=Counter)
    # URI -> why it is still unread.
    unread: dict[str, str] = field(default_factory=dict)


def finish_staged(job: Job) -> None:
    """Close the batch that a killed run had staged, and drop what it had only begun."""
    if batch := uncommitted_batch(job.lake):
        with job.recorded("ingest") as run:
            run.counts = {"documents": sum(source.new_documents for source in batch.sources)}
            commit_batch(job.lake, batch, run)
    storage.remove(job.lake.work("staging"))


def ingest(job: Job, plans: Sequence[SnapshotPlan]) -> Ingested:
    result = Ingested(unread={uri: why for plan in plans for uri, why in plan.changed.items()})
    files = sum(plan.files for plan in plans)
    if not files:
        return result
    job.lake.incoming = sum(plan.likely_documents for plan in plans)
    with job.recorded("ingest") as run, job.tracking("ingest", "files", files) as tracker:
        run.counts = result.counts
        run.save()
        for plan in plans:
            connections = _connections(job, plan)
            for groups in plan.batches(job.settings.ingest.batch_files):
                _ingest_batch(job, plan, groups, connections, run, tracker, result)
    return result


def _ingest_batch(
    job: Job,
    plan: SnapshotPlan,
    groups: list[list[Source]],
    connections: int | None,
    run: Run,
    tracker: Tracker,
    result: Ingested,
) -> None:
    lake, number = job.lake, job.lake.state.last_batch + 1
    folder = staging_folder(lake, number)
    sources = [source for group in groups for source in group]
    stored = _stored_positions(job, plan, sources)
    reading = IngestTask(
        job.settings,
        *language_filter(job),
        plan.snapshot,
        number,
        folder,
        tracker.meter,
        stored,
        takedowns(lake),
    )
    tracker.step(f"reading batch {number}")
    tasks = pack(groups, _bytes_in, _TASK_BYTES, at_most=connections)
    batch = StagedBatch(
        number=number,
        snapshot=plan.snapshot,
        basis=plan.basis,
        sources=run_tasks(lake.spark, tasks, reading.stage),
        superseded=[plan.superseded[s.uri] for s in sources if s.uri in plan.superseded],
    )
    for staged in batch.sources:
        staged.repaired_as = plan.repaired_as.get(staged.source)
    marker = storage.join(folder, BLOCKED_MARKER)
    refusal = storage.read_bytes(marker).decode() if storage.exists(marker) else None
    write_manifest(lake, batch)
    _count(batch, tracker, result)
    tracker.step(f"committing batch {number}")
    commit_batch(lake, batch, run)
    if refusal:
        raise RedPajamaError(f"{refusal} The run has stopped; what it read is kept.")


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


def _bytes_in(group: Sequence[Source]) -> int:
    """A remote file gets a task of its own, so that one that stalls holds up no other."""
    return sum(s.size or 0 if storage.is_local(s.uri) else _TASK_BYTES for s in group)


def _connections(job: Job, plan: SnapshotPlan) -> int | None:
    limit = connection_limit([group[0] for group in plan.groups], job.settings.crawl)
    if limit and plan.files > limit and (cores := task_slots(job.lake.spark)) > limit:
        _log.warning(
            "Only %d of this job's %d cores will read, as crawl.max_connections is %d. On a "
            "cluster, read from S3 with --set crawl.base=s3://commoncrawl.",
            *(limit, cores, limit),
        )
    return limit


def _stored_positions(
    job: Job, plan: SnapshotPlan, sources: Sequence[Source]
) -> dict[str, NDArray[np.int64]]:
    keys = [source.key for source in sources if source.key in plan.read_before]
    if not keys:
        return {}
    from pyspark.sql import functions as F

    position = F.conv(F.substring("id", 17, 16), 16, 10).cast("long")
    found = (
        job.lake.tables.read(DOCUMENTS.name)
        .where(one_of("snapshot", [plan.snapshot]))
        .where(F.col("source").isin(keys))
        .groupBy("source")
        .agg(F.collect_list(position))
    )
    stored = {key: np.empty(0, np.int64) for key in keys}
    return stored | {key: np.array(values, np.int64) for key, values in found.toLocalIterator()}
