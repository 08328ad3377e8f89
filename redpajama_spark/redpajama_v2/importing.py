"""Take RedPajama-V2's published files into a lake, with their signals, scores and signatures.

A batch is staged and closed like one of ingest, so the same guarantees hold after a kill.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from redpajama_spark.annotate.run import measured_tables
from redpajama_spark.engine.tasks import pack, run_tasks
from redpajama_spark.errors import UsageError
from redpajama_spark.ingest.commit import commit_batch
from redpajama_spark.ingest.plan import check_snapshot_name
from redpajama_spark.ingest.run import Ingested, finish_staged
from redpajama_spark.job.job import Job
from redpajama_spark.job.progress import Tracker
from redpajama_spark.lake.removals import takedowns
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.schemas import SOURCES
from redpajama_spark.lake.staging import StagedBatch, StagedSource, staging_folder, write_manifest
from redpajama_spark.lake.state import Annotation, MadeWith, Snapshot
from redpajama_spark.lake.tables import one_of
from redpajama_spark.models.wordlists import all_word_lists
from redpajama_spark.redpajama_v2.files import Shard, name_some
from redpajama_spark.redpajama_v2.layout import lake_snapshot
from redpajama_spark.redpajama_v2.tables import IMPORTED_WITH, PUBLISHED_SCORES
from redpajama_spark.redpajama_v2.worker import PUBLISHED_MINHASH, ImportTask

log = logging.getLogger(__name__)

# No scorer's basis has this key, so annotate never finds a published score stale.
_PUBLISHED_SCORE: MadeWith = {"origin": "published"}
_TASK_BYTES = 48 << 20
_BATCH_FILES = 256


@dataclass
class ImportPlan:
    by_snapshot: dict[str, list[Shard]] = field(default_factory=dict)
    # URI -> why it is left unread.
    changed: dict[str, str] = field(default_factory=dict)

    @property
    def files(self) -> int:
        return sum(map(len, self.by_snapshot.values()))


def import_shards(job: Job, shards: Sequence[Shard]) -> Ingested:
    with job.lake.writing("import"):
        job = _with_published_minhash(job)
        finish_staged(job)
        plan = plan_import(job, shards)
        result = Ingested(unread=dict(plan.changed))
        if not plan.files:
            return result
        if job.settings.minhash.identity() != PUBLISHED_MINHASH.identity():
            log.warning("Signatures are computed, as this lake's `minhash` is not RedPajama-V2's.")
        size = job.settings.ingest.batch_files or _BATCH_FILES
        with job.recorded("import") as run, job.tracking("import", "files", plan.files) as tracker:
            run.counts = result.counts
            run.save()
            for snapshot, members in plan.by_snapshot.items():
                for start in range(0, len(members), size):
                    batch = _stage(job, snapshot, members[start : start + size], run, tracker)
                    write_manifest(job.lake, batch)
                    _count(batch.sources, tracker, result)
                    tracker.step(f"committing batch {batch.number}")
                    commit_batch(job.lake, batch, run)
        return result


def plan_import(job: Job, shards: Sequence[Shard]) -> ImportPlan:
    spelling = {name.lower(): name for name in job.lake.state.snapshots}
    by_snapshot: dict[str, list[Shard]] = defaultdict(list)
    for shard in shards:
        name = job.snapshot or lake_snapshot(shard.snapshot)
        by_snapshot[spelling.get(name.lower(), name)].append(shard)
    plan = ImportPlan()
    for snapshot, members in by_snapshot.items():
        check_snapshot_name(snapshot)
        if snapshot in job.lake.state.snapshots:
            members = _not_yet_imported(job, snapshot, members, plan.changed)
        if members:
            _check_snapshot(job, snapshot)
            plan.by_snapshot[snapshot] = members
    return plan


def _with_published_minhash(job: Job) -> Job:
    """A new lake takes the scheme of the published signatures, unless it is given another."""
    job = replace(job)
    if job.lake.last_run or job.settings.minhash.model_fields_set:
        return job
    assigned = job.overrides.assigned | {"minhash": PUBLISHED_MINHASH.model_dump()}
    return replace(job, overrides=replace(job.overrides, assigned=assigned))


def _not_yet_imported(
    job: Job, snapshot: str, shards: Sequence[Shard], changed: dict[str, str]
) -> list[Shard]:
    where = f"status <> 'failed' AND {one_of('snapshot', [snapshot])}"
    rows = job.lake.tables.rows(SOURCES, ["source", "size", "error"], where).to_pylist()
    done, late = {row["source"]: row for row in rows}, []
    for shard in shards:
        if row := done.get(shard.source):
            late += [u for kind, u in shard.uris.items() if f"no {kind} " in (row["error"] or "")]
            if None not in (shard.size, row["size"]) and shard.size != row["size"]:
                changed[shard.uri] = "It has changed since it was imported. Use --snapshot NEW."
    if late:
        log.warning(
            "Not used, as their documents were imported before they came: %s. To use them, "
            "import with --snapshot NEW or into a new lake.",
            name_some(late),
        )
    return [shard for shard in shards if shard.source not in done]


def _check_snapshot(job: Job, name: str) -> None:
    snapshot = job.lake.state.snapshots.get(name, Snapshot(basis={}))
    if snapshot.basis not in ({}, IMPORTED_WITH):
        raise UsageError(
            f"Snapshot {name} was ingested here, and published files would repeat its pages. "
            "Import them with --snapshot NEW."
        )
    for table, basis in measured_tables(job):
        stored = snapshot.annotations.get(table.name)
        if not snapshot.is_annotated(table.name) or (stored and stored.basis != basis):
            raise UsageError(
                f"The stored {table.name} of {name} were made with other settings or lists. Go "
                "back to those, or run `annotate --recompute` with these first."
            )


def _stage(job: Job, name: str, shards: list[Shard], run: Run, tracker: Tracker) -> StagedBatch:
    lake, number = job.lake, job.lake.state.last_batch + 1
    folder, lists = staging_folder(lake, number), all_word_lists(job.models)
    importing = ImportTask(
        job.settings, lists, name, number, folder, tracker.meter, takedowns(lake)
    )
    tracker.step(f"reading batch {number}")
    tasks = pack(shards, lambda shard: shard.size or _TASK_BYTES, _TASK_BYTES)
    sources = run_tasks(lake.spark, tasks, importing.stage)

    stored = lake.state.snapshots.get(name, Snapshot(basis={})).annotations
    filled = {piece.table for source in sources for piece in source.pieces}
    bases = {table.name: basis for table, basis in measured_tables(job)}
    for table, columns in PUBLISHED_SCORES:
        # A table that annotate began for this snapshot, with a model, stays its own.
        begun = stored.get(table.name)
        if begun.basis == _PUBLISHED_SCORE if begun else table.name in filled:
            bases[table.name] = _PUBLISHED_SCORE
            if table.name not in lake.state.score_columns:
                lake.tables.create(table)
                lake.state.score_columns[table.name] = columns.names
    run.save()
    new_writer = f"redpajama-import-{run.number}-{name}"
    annotations = {
        table: Annotation(
            basis=basis,
            writer=stored[table].writer if table in stored else new_writer,
            through_batch=number,
        )
        for table, basis in bases.items()
    }
    return StagedBatch(
        number=number,
        snapshot=name,
        basis=IMPORTED_WITH,
        sources=sources,
        annotations=annotations,
    )


def _count(sources: Sequence[StagedSource], tracker: Tracker, result: Ingested) -> None:
    incomplete: dict[str, list[str]] = defaultdict(list)
    for source in sources:
        counts = {"documents": source.documents, "rejected": source.rejected}
        result.counts.update({"files": 1, source.status: 1, **counts})
        if source.status == "failed":
            result.unread[source.uri] = source.error or ""
        elif source.error:
            incomplete[source.error].append(source.source)
    for note, names in incomplete.items():
        log.warning(
            "Imported, but %s: %s. What can be computed from the text was; the rest is null.",
            *(note, name_some(names)),
        )
    tracker.settle(
        done=len(sources),
        pages=sum(source.documents for source in sources),
        rejects=sum(source.rejected for source in sources),
        errors=sum(source.status == "failed" for source in sources),
    )
