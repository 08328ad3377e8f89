"""The driver's half of reading input files: share one batch among tasks, and gather the results."""

import logging
import sys
from collections.abc import Callable, Generator, Iterable
from typing import Any

from redpajama_spark import storage
from redpajama_spark.engine.overlap import Work
from redpajama_spark.engine.tasks import pack, run_tasks
from redpajama_spark.ingest.earlier_reads import EarlierReads
from redpajama_spark.ingest.parts import WHOLE, Part, find_parts, joined, parts_wanted
from redpajama_spark.ingest.plan import EXTRACTOR_ENTRY, SnapshotPlan, language_filter
from redpajama_spark.ingest.task import StagingTask, staged_by
from redpajama_spark.ingest.worker import Assignment, SourceReader
from redpajama_spark.inputs.resolve import Source
from redpajama_spark.job.job import Job
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.staging import StagedBatch

TASK_BYTES = 48 << 20
_SMALL_FILE_BYTES = 1 << 20
# A chosen record takes 1 ms to process and 30 ms to arrive.
_CONNECTIONS_OF_A_TASK = 16
# Making a request takes about as much CPU as processing this many bytes.
_REQUEST_BYTES = 16 << 10
_log = logging.getLogger(__name__)


def stage_sources(
    job: Job, plan: SnapshotPlan, groups: list[list[Source]], task: StagingTask, run: Run
) -> Generator[Work, Any, StagedBatch]:
    if groups[0] is plan.groups[0]:
        _warn_of_idle_cores(plan, task.cores)
        _warn_of_new_extractor(job, plan)
        if not job.settings.ccnet.enabled:
            unread = [source for [source] in plan.groups if source.key not in plan.read_before]
            plan.parts = parts_wanted(unread, min(task.cores, plan.connections or task.cores))
    sources = {source.key: source for group in groups for source in group}
    earlier = EarlierReads.look_up(job.lake, plan, list(sources.values()))
    parts = _find_parts(job, plan, sources.values())
    assignments = [
        Assignment(
            list(map(earlier.left_of, group)),
            {s.key: earlier.stored[s.key] for s in group if s.key in earlier.stored},
            part,
        )
        for group in groups
        for part in parts.get(group[0].key, [WHOLE])
    ]
    tasks = reading_tasks(assignments, task.cores, plan.connections)
    connections = min((plan.connections or sys.maxsize) // len(tasks), _CONNECTIONS_OF_A_TASK)
    reader = SourceReader(task, *language_filter(job), connections)
    staged = joined((yield from staged_by(job.lake, tasks, reader.stage)))
    for source in staged:
        earlier.complete(source, sources[source.source])
        source.repaired_as = plan.repaired_as.get(source.source)
        if sources[source.source].holds_html and source.status != "failed":
            source.extractor_version = plan.made_with.get(EXTRACTOR_ENTRY)
    return StagedBatch(
        number=task.batch,
        snapshot=plan.snapshot,
        basis=plan.made_with,
        sources=staged,
        superseded=[plan.superseded[s.uri] for s in sources.values() if s.uri in plan.superseded],
    )


def _find_parts(job: Job, plan: SnapshotPlan, sources: Iterable[Source]) -> dict[str, list[Part]]:
    def on_executors(work: Callable[[Any], Any], items: list[Any]) -> list[Any]:
        shares = job.lake.tables.shares(pack(items, lambda _: 1, 1, plan.connections))
        return run_tasks(job.lake.spark, shares, lambda some: map(work, some))

    wanted = [(source, plan.parts[source.key]) for source in sources if source.key in plan.parts]
    return find_parts(wanted, job.settings.crawl, plan.connections, on_executors)


def reading_tasks(
    assignments: list[Assignment], cores: int, connections: int | None
) -> list[list[Assignment]]:
    # Chosen records are fetched in threads, so a few tasks can use all the connections.
    if connections and assignments[0].group[0].selection is not None:
        connections = min(connections, cores)
    return pack(assignments, _bytes_in, TASK_BYTES, connections, cores)


def _bytes_in(assignment: Assignment) -> int:
    """A remote file gets a task of its own unless it is small, so a stall holds up no other."""

    def cost(source: Source) -> int:
        if source.selection is not None:
            return source.selection.bytes + _REQUEST_BYTES * len(source.selection)
        size = round((source.size or 0) * assignment.part.share)
        if storage.is_local(source.uri):
            return size
        return _SMALL_FILE_BYTES if 0 < size < _SMALL_FILE_BYTES else TASK_BYTES

    return sum(map(cost, assignment.group))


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
