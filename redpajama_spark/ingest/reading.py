"""The driver's half of reading input files: share one batch among tasks, and gather the results."""

import logging
from collections.abc import Generator, Sequence
from typing import Any

import numpy as np

from redpajama_spark import storage
from redpajama_spark.engine.overlap import Work
from redpajama_spark.engine.tasks import pack
from redpajama_spark.ingest.plan import EXTRACTOR_ENTRY, SnapshotPlan, language_filter
from redpajama_spark.ingest.task import StagingTask, staged_by
from redpajama_spark.ingest.worker import SourceReader, Stored
from redpajama_spark.inputs.resolve import Source
from redpajama_spark.job.job import Job
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.schemas import DOCUMENTS
from redpajama_spark.lake.staging import StagedBatch

TASK_BYTES = 48 << 20
_log = logging.getLogger(__name__)


def stage_sources(
    job: Job, plan: SnapshotPlan, groups: list[list[Source]], task: StagingTask, run: Run
) -> Generator[Work, Any, StagedBatch]:
    if groups[0] is plan.groups[0]:
        _warn_of_idle_cores(plan, task.cores)
        _warn_of_new_extractor(job, plan)
    sources = [source for group in groups for source in group]
    stored = _stored_positions(job, plan, sources)
    tasks = [
        [(group, {s.key: stored[s.key] for s in group if s.key in stored}) for group in some]
        for some in reading_tasks(groups, task.cores, plan.connections)
    ]
    reader = SourceReader(task, *language_filter(job))
    staged = yield from staged_by(job.lake, tasks, reader.stage)
    for source in staged:
        source.repaired_as = plan.repaired_as.get(source.source)
        if source.kind == "warc" and source.status != "failed":
            source.extractor_version = plan.made_with.get(EXTRACTOR_ENTRY)
    return StagedBatch(
        number=task.batch,
        snapshot=plan.snapshot,
        basis=plan.made_with,
        sources=staged,
        superseded=[plan.superseded[s.uri] for s in sources if s.uri in plan.superseded],
    )


def reading_tasks(
    groups: list[list[Source]], cores: int, connections: int | None
) -> list[list[list[Source]]]:
    return pack(groups, _bytes_in, TASK_BYTES, connections, cores)


def _bytes_in(group: Sequence[Source]) -> int:
    """A remote file gets a task of its own, so that one that stalls holds up no other."""
    return sum(s.size or 0 if storage.is_local(s.uri) else TASK_BYTES for s in group)


def _warn_of_idle_cores(plan: SnapshotPlan, cores: int) -> None:
    limit = plan.connections
    if limit and plan.files > limit and cores > limit:
        _log.warning(
            "Only %d of this job's %d cores will read, as crawl.max_connections is %d. On a "
            "cluster, read from S3 with --set crawl.base=s3://commoncrawl.",
            *(limit, cores, limit),
        )


def _warn_of_new_extractor(job: Job, plan: SnapshotPlan) -> None:
    stored = job.lake.state.snapshots.get(plan.snapshot)
    before, now = stored and stored.basis.get(EXTRACTOR_ENTRY), plan.made_with.get(EXTRACTOR_ENTRY)
    if before and now and before != now:
        _log.warning(
            "Snapshot %s was begun with version %s of the extractor, and goes on with version %s. "
            "Its stored text does not change; `sources.extractor_version` tells the files apart.",
            *(plan.snapshot, before, now),
        )


def _stored_positions(job: Job, plan: SnapshotPlan, sources: Sequence[Source]) -> Stored:
    """For each source that is read again, return the positions of its stored documents."""
    keys = [source.key for source in sources if source.key in plan.read_before]
    if not keys:
        return {}
    from pyspark.sql import functions as F

    position = F.conv(F.substring("id", 17, 16), 16, 10).cast("long")
    found = (
        job.lake.tables.read(DOCUMENTS.name, snapshots=[plan.snapshot])
        .where(F.col("source").isin(keys))
        .groupBy("source")
        .agg(F.collect_list(position))
    )
    stored = {key: np.empty(0, np.int64) for key in keys}
    return stored | {key: np.array(values, np.int64) for key, values in found.toLocalIterator()}
