"""Run stages in order, each only where something is new."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from redpajama_spark.annotate.head_start import HeadStart
from redpajama_spark.annotate.merging import merge_small_files
from redpajama_spark.annotate.missing import check_annotate, find_missing
from redpajama_spark.annotate.run import annotate
from redpajama_spark.build import run as build
from redpajama_spark.build.recipe_inputs import recipe_tables
from redpajama_spark.dedup import run as dedup
from redpajama_spark.errors import UsageError
from redpajama_spark.ingest.inputs import Inputs
from redpajama_spark.ingest.plan import (
    SnapshotPlan,
    check_snapshot_name,
    damaged_sources,
    plan_ingest,
)
from redpajama_spark.ingest.reading import stage_sources
from redpajama_spark.ingest.run import finish_staged, ingest
from redpajama_spark.inputs.resolve import Source
from redpajama_spark.inputs.selection import describe_totals, totals
from redpajama_spark.job.job import Job
from redpajama_spark.lake.staging import uncommitted_batch

STAGES = ("ingest", "annotate", "dedup", "build")
NO_INPUTS = Inputs()
_log = logging.getLogger(__name__)


@dataclass
class Outcome:
    # For each stage that ran, how much it did: files, documents, or the version it built.
    work: dict[str, dict[str, int]] = field(default_factory=dict)
    # URI -> why it is still unread.
    unread: dict[str, str] = field(default_factory=dict)


def run_stages(job: Job, stages: Sequence[str], inputs: Inputs = NO_INPUTS) -> Outcome:
    """Check every setting, input and recipe first, so that a mistake changes nothing."""
    sources = _resolve(job, stages, inputs)
    if not job.lake.last_run:
        # Taking the lock makes the lake's folder, which a refused command should not leave behind.
        check_run(job, sources, inputs, stages)
    outcome = Outcome()
    with job.lake.writing(stages[0] if len(stages) == 1 else "run"):
        # The lake may have changed before the lock was ours.
        job = replace(job, fills_all_signals=list(stages) == ["annotate"])
        _check(job, stages)
        head_start = HeadStart(job)
        if "ingest" in stages:
            finish_staged(job)
            plans, idle = _plans(job, sources, inputs), head_start if "annotate" in stages else None
            for line in filter(None, map(_describe_selection, plans)):
                _log.info("%s.", line)
            ingested = ingest(job, plans, stage_sources, on_idle_cores=idle)
            outcome.unread = ingested.unread
            outcome.work["ingest"] = dict(ingested.counts)
        if "annotate" in stages:
            outcome.work["annotate"] = _counted("documents", annotate(job, head_start.prepared))
            merge_small_files(job)
        if "dedup" in stages:
            outcome.work["dedup"] = _counted("documents", dedup.dedup(job))
        if "build" in stages:
            outcome.work["build"] = _counted("version", getattr(build.build(job), "number", 0))
        if job.lake.last_run and job.remember():
            with job.recorded("settings"):
                pass
    return outcome


def check_run(
    job: Job, sources: Sequence[Source], inputs: Inputs, stages: Sequence[str] = STAGES
) -> list[SnapshotPlan]:
    """Raise whatever would stop a run before its first change, or return what it would read."""
    job.lake.require_no_takedown()
    job.lake.require_own_work_folder()
    _check(job, stages)
    return _plans(job, sources, inputs)


def pending_work(
    job: Job, stages: Sequence[str], inputs: Inputs = NO_INPUTS
) -> dict[str, list[str]]:
    """Return, for each of `stages`, what it would compute and why. Changes no table."""
    job = replace(job, fills_all_signals=True) if list(stages) == ["annotate"] else job
    sources = _resolve(job, stages, inputs)
    pending: dict[str, list[str]] = {stage: [] for stage in STAGES}
    if "ingest" in stages:
        if job.lake.last_run and (batch := uncommitted_batch(job.lake)):
            pending["ingest"].append(f"batch {batch.number}: read, but not yet committed")
        for plan in _plans(job, sources, inputs):
            pending["ingest"] += _describe(plan)
    existing = _existing_snapshots(job)
    if existing:
        pending["annotate"] = [
            rows.describe() + (" (needs --recompute)" if rows.changes and not job.recompute else "")
            for rows in find_missing(job, existing)
        ]
        pending["dedup"] = [_why(job, scope, "duplicates") for scope in dedup.stale_scopes(job)]
    if "build" in stages:
        recipe_tables(job, job.recipe, existing)
        if existing:
            pending["build"] = [_why(job, scope, "corpus") for scope in build.stale_scopes(job)]
        if build.is_unnumbered(job):
            pending["build"].append("the last build was interrupted")
    for earlier, later in itertools.pairwise(STAGES):
        if pending[earlier] and not pending[later]:
            pending[later].append(f"whatever {earlier} changes")
    return {stage: pending[stage] for stage in stages}


def _resolve(job: Job, stages: Sequence[str], inputs: Inputs) -> list[Source]:
    if not inputs.names:
        if list(stages) == ["ingest"] and not inputs.retry_damaged:
            raise UsageError("ingest needs --input: a file, folder, glob, listing or crawl id.")
        if inputs.limit:
            raise UsageError("--limit chooses among the files of --input. Give that too.")
        job.lake.require_existing()
        job.lake.snapshots(job.snapshot)
    elif job.snapshot is not None:
        check_snapshot_name(job.snapshot)
    _ = job.recipe
    return inputs.resolve(job) if inputs.names else []


def _check(job: Job, stages: Sequence[str]) -> None:
    existing = _existing_snapshots(job)
    if "annotate" in stages:
        check_annotate(job, existing)
    if "build" in stages or job.overrides.names_recipe:
        recipe_tables(job, job.recipe, existing)


def _existing_snapshots(job: Job) -> list[str]:
    """`--snapshot` may name one that ingest is about to make."""
    known = {name.lower() for name in job.lake.state.snapshots}
    return job.snapshots if job.snapshot is None or job.snapshot.lower() in known else []


def _plans(job: Job, sources: Sequence[Source], inputs: Inputs) -> list[SnapshotPlan]:
    if inputs.names or not inputs.retry_damaged:
        return plan_ingest(job, sources, inputs.retry_damaged)
    return [
        plan
        for (snapshot, fields), uris in damaged_sources(job).items()
        for plan in plan_ingest(
            replace(job, snapshot=snapshot),
            Inputs(uris, fields=fields).resolve(job),
            retry_damaged=True,
        )
    ]


def _describe(plan: SnapshotPlan) -> list[str]:
    lines = [f"{uri} is left unread. {why}" for uri, why in plan.changed.items()]
    if plan.files:
        lines.append(
            f"{plan.snapshot}: {plan.files:,} files to read, {plan.finished:,} done before"
        )
    return [*lines, *filter(None, [_describe_selection(plan)])]


def _describe_selection(plan: SnapshotPlan) -> str | None:
    if not (chosen := totals(source.selection for group in plan.groups for source in group)):
        return None
    rest = ", less those that were read before" * bool(plan.selected_before)
    return f"{plan.snapshot}: {describe_totals(chosen)}{rest}"


def _why(job: Job, scope: Sequence[str], table: str) -> str:
    snapshots = [job.lake.state.snapshots[name] for name in scope]
    stored = [getattr(snapshot, table) for snapshot in snapshots]
    if not all(stored):
        why = "not done yet"
    elif any(done.through_batch < s.last_batch for done, s in zip(stored, snapshots, strict=True)):
        why = "there are new documents"
    elif table == "corpus":
        why = "the recipe, the signals or the duplicates have changed"
    else:
        why = "the dedup settings or the signatures have changed"
    return f"{', '.join(scope)}: {why}"


def _counted(unit: str, count: int) -> dict[str, int]:
    return {unit: count} if count else {}
