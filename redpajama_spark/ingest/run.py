"""The loop that `ingest` and `import` share: stage batches, and commit them in order."""

import logging
import uuid
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from redpajama_spark import storage
from redpajama_spark.engine.overlap import Steps, Window, Work, run_overlapped
from redpajama_spark.engine.session import task_slots
from redpajama_spark.errors import RedPajamaError
from redpajama_spark.ingest.commit import commit_batch
from redpajama_spark.ingest.plan import Plan, reading_window
from redpajama_spark.ingest.task import StagingTask
from redpajama_spark.inputs.records import PageWarning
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
from redpajama_spark.text.terminal import plural

AnyPlan = TypeVar("AnyPlan", bound=Plan[Any])
# Reads one batch of a plan's groups of files into the staging folder, on the executors.
StageBatch = Callable[
    [Job, AnyPlan, list[list[Any]], StagingTask, Run], Generator[Work, Any, StagedBatch]
]

_WARNINGS = {
    PageWarning.URL: (
        "The URL of %s cannot be read, such as %s. Lists and takedowns may miss such a page: give "
        "whole URLs, or name another field with --url-field."
    ),
    PageWarning.DATE: (
        "The date of %s cannot be read, such as %s. It is kept only in `metadata`. Write dates as "
        "2024-02-01; for Unix time, name the field with --date-field."
    ),
    PageWarning.ENCODING: (
        "The text of %s is not UTF-8, such as %s, and was read as Windows-1252. If it has another "
        "encoding, save it as UTF-8."
    ),
    PageWarning.CELLS: (
        "The row of %s has fewer cells than the header, such as %s. A cell with line breaks must "
        "be in quotes."
    ),
}
_log = logging.getLogger(__name__)


@dataclass
class Ingested:
    counts: Counter[str] = field(default_factory=Counter)
    # URI -> why it is still unread.
    unread: dict[str, str] = field(default_factory=dict)
    # By kind of warning: how many pages it is about, and where the first is.
    warnings: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)


def finish_staged(job: Job) -> None:
    """Commit the batches that a killed run had staged in full, and delete those it had begun."""
    lake = job.lake
    if batch := uncommitted_batch(lake):
        with job.recorded("ingest") as run:
            run.counts = {"documents": 0}
            while batch:
                run.counts["documents"] += sum(source.new_documents for source in batch.sources)
                run_overlapped(lake.spark, [commit_batch(lake, batch, run)], Window(1, 1))
                batch = uncommitted_batch(lake)
    storage.remove(lake.work("staging"))


def ingest(
    job: Job,
    plans: Sequence[AnyPlan],
    stage_batch: StageBatch[AnyPlan],
    command: str = "ingest",
    on_idle_cores: Callable[[str, int], Steps] | None = None,
) -> Ingested:
    """Once all files are handed out, `on_idle_cores(snapshot, cores)` follows each commit."""
    lake = job.lake
    result = Ingested(unread={uri: why for plan in plans for uri, why in plan.changed.items()})
    files = sum(plan.files for plan in plans)
    if not files:
        return result
    lake.incoming = sum(plan.likely_documents for plan in plans)
    with job.recorded(command) as run, job.tracking(command, "files", files) as tracker:
        run.counts = result.counts
        run.save()
        cores, given = task_slots(lake.spark), job.settings.ingest.batch_files
        batches = [(plan, groups) for plan in plans for groups in plan.batches(given, cores)]
        first, removed, refusals = lake.state.last_batch + 1, takedowns(lake), []
        waiting = deque((number, *batch) for number, batch in enumerate(batches, first))
        last = first + len(batches) - 1
        # Named anew, so that the tasks of a killed run cannot stop this one.
        refusal_uri = lake.work("scratch", f"refusal-{uuid.uuid4().hex}")

        def read_and_commit(number: int, plan: AnyPlan, groups: list[list[Any]]) -> Steps:
            folder, meter = staging_folder(lake, number), tracker.meter(number, len(groups))
            task = StagingTask(
                job.settings, plan.snapshot, number, folder, refusal_uri, meter, removed, cores
            )
            batch = yield from stage_batch(job, plan, groups, task, run)
            keys = (source.source for source in batch.sources)
            batch.is_new = not batch.superseded and plan.known.isdisjoint(keys)
            has_failures = any(source.status == "failed" for source in batch.sources)
            if has_failures and (refusal := storage.read_if_exists(refusal_uri)):
                refusals.append(refusal.decode())
            write_manifest(lake, batch)
            _count(batch, tracker, result)
            is_last = refusals or number == last
            tracker.step("committing" if is_last else f"reading batch {number + 1}")
            yield from commit_batch(lake, batch, run, is_last=number == last and not refusals)
            if on_idle_cores and not waiting and not refusals and number < last:
                yield from on_idle_cores(plan.snapshot, cores)

        def until_refused() -> Iterator[Steps]:
            while waiting and not refusals:
                yield read_and_commit(*waiting.popleft())

        limit = min((plan.connections for plan in plans if plan.connections), default=None)
        window = reading_window(max(len(groups) for _, groups in batches), cores, limit)
        tracker.step(f"reading batch {first}")
        run_overlapped(lake.spark, until_refused(), window)
        for kind, pages in result.warnings.items():
            _log.warning(_WARNINGS[PageWarning(kind)], plural(pages, "page"), result.examples[kind])
        if refusals:
            raise RedPajamaError(f"{refusals[0]} The run has stopped; what it read is kept.")
    return result


def _count(batch: StagedBatch, tracker: Tracker, result: Ingested) -> None:
    counts = Counter[str](files=len(batch.sources))
    for source in batch.sources:
        counts.update({source.status: 1}, documents=source.new_documents, rejected=source.rejected)
        result.warnings.update(source.warnings)
        for kind in source.warnings:
            result.examples.setdefault(kind, f"{source.examples[kind]} in {source.uri}")
        if source.status == "failed":
            result.unread[source.uri] = source.error or ""
        elif source.status == "damaged":
            _log.warning("%s is damaged. Its whole records are kept; see `rejects`.", source.uri)
    result.counts.update(counts)
    tracker.settle(
        batch.number,
        done=counts["files"],
        pages=counts["documents"],
        rejects=counts["rejected"],
        errors=counts["failed"],
    )
