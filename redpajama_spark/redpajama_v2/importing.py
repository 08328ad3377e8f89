"""Take RedPajama-V2's published files into a lake, with their signals, scores and signatures.

Batches go through the same loop as those of `ingest`, so a kill is just as harmless.
"""

import logging
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from redpajama_spark.annotate.missing import measured_tables
from redpajama_spark.engine.overlap import Work
from redpajama_spark.engine.tasks import pack
from redpajama_spark.errors import UsageError
from redpajama_spark.ingest.plan import Plan, batch_size, by_snapshot
from redpajama_spark.ingest.reading import TASK_BYTES
from redpajama_spark.ingest.run import Ingested, finish_staged, ingest
from redpajama_spark.ingest.task import StagingTask, staged_by
from redpajama_spark.job.job import Job
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.schemas import SOURCES, Table
from redpajama_spark.lake.staging import StagedBatch, StagedSource
from redpajama_spark.lake.state import IMPORTED_WITH, Annotation, MadeWith, Snapshot
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import one_of
from redpajama_spark.models.wordlists import all_word_lists
from redpajama_spark.redpajama_v2.files import Shard, name_some
from redpajama_spark.redpajama_v2.layout import lake_snapshot
from redpajama_spark.redpajama_v2.tables import PUBLISHED_SCORES
from redpajama_spark.redpajama_v2.worker import PUBLISHED_MINHASH, ShardReader
from redpajama_spark.signals.registry import SPANS_VERSION

log = logging.getLogger(__name__)

# No scorer records this key, so annotate never finds a published score stale.
_PUBLISHED_SCORE: MadeWith = {"origin": "published"}
_BATCH_FILES = 256


@dataclass
class ImportPlan(Plan[Shard]):
    # What the batches so far will make of the snapshot's annotations, once they are committed.
    annotations: dict[str, Annotation] = field(default_factory=dict)

    def batches(self, files_in_batch: int | None, cores: int) -> Iterator[list[list[Shard]]]:
        default = max(_BATCH_FILES, batch_size([], None, cores))
        return super().batches(files_in_batch or default, cores)


def import_shards(job: Job, shards: Sequence[Shard]) -> Ingested:
    with job.lake.writing("import"):
        job = _with_published_minhash(job)
        finish_staged(job)
        plans = plan_import(job, shards)
        is_published_scheme = job.settings.minhash.identity() == PUBLISHED_MINHASH.identity()
        if any(plan.files for plan in plans) and not is_published_scheme:
            log.warning("Signatures are computed, as this lake's `minhash` is not RedPajama-V2's.")
        return ingest(job, plans, _stage_shards, "import")


def plan_import(job: Job, shards: Sequence[Shard]) -> list[ImportPlan]:
    plans = []
    for name, members in by_snapshot(job, shards, lambda s: lake_snapshot(s.snapshot)).items():
        plan = ImportPlan(name, IMPORTED_WITH)
        if name in job.lake.state.snapshots:
            members = _not_yet_imported(job, plan, members)
        if members:
            _check_snapshot(job, name)
        plan.groups = [[shard] for shard in members]
        plans.append(plan)
    return plans


def _with_published_minhash(job: Job) -> Job:
    """A new lake takes the scheme of the published signatures, unless it is given another."""
    job = replace(job)
    if job.lake.last_run or job.settings.minhash.model_fields_set:
        return job
    assigned = job.overrides.assigned | {"minhash": PUBLISHED_MINHASH.model_dump()}
    return replace(job, overrides=replace(job.overrides, assigned=assigned))


def _not_yet_imported(job: Job, plan: ImportPlan, shards: Sequence[Shard]) -> list[Shard]:
    columns = ["source", "status", "size", "error", "missing_files"]
    rows = job.lake.tables.rows(SOURCES, columns, one_of("snapshot", [plan.snapshot])).to_pylist()
    plan.known = {row["source"] for row in rows}
    done, late = {row["source"]: row for row in rows if row["status"] != "failed"}, []
    for shard in shards:
        if row := done.get(shard.source):
            missing = (row["missing_files"] or "").split(",")
            late += [uri for kind, uri in shard.uris.items() if kind in missing]
            # The first release did not record which files were missing, only that something was.
            if row["missing_files"] is None and row["error"]:
                late.append(f"anything added to {shard.source}, which had {row['error']}")
            if None not in (shard.size, row["size"]) and shard.size != row["size"]:
                plan.changed[shard.uri] = (
                    "It has changed since it was imported. Use --snapshot NEW."
                )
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
    for table, made_with in measured_tables(job):
        stored = snapshot.annotations.get(table.name)
        if not snapshot.is_annotated(table.name) or (stored and stored.basis != made_with):
            raise UsageError(
                f"The stored {table.name} of {name} were made with other settings or lists. Go "
                "back to those, or run `annotate --recompute` with these first."
            )


def _stage_shards(
    job: Job, plan: ImportPlan, groups: list[list[Shard]], task: StagingTask, run: Run
) -> Generator[Work, Any, StagedBatch]:
    shards = [shard for (shard,) in groups]
    tasks = pack(shards, lambda s: s.size or TASK_BYTES, TASK_BYTES, cores=task.cores)
    reader = ShardReader(task, all_word_lists(job.models))
    sources = yield from staged_by(job.lake, tasks, reader.stage)
    _warn_of_incomplete(sources)
    stored = job.lake.state.snapshots.get(plan.snapshot, Snapshot(basis={})).annotations
    stored = stored | plan.annotations
    tables = [*measured_tables(job), *_score_tables(job.lake, sources, stored)]
    run.save()
    annotations = {}
    for table, made_with in tables:
        writer = f"redpajama-import-{run.number}-{plan.snapshot}"
        first = Annotation(
            basis=made_with,
            writer=writer,
            added_columns=table.added_columns,
            spans_version=SPANS_VERSION,
        )
        begun = stored.get(table.name, first)
        annotations[table.name] = begun.model_copy(update={"through_batch": task.batch})
    if any(source.status != "failed" for source in sources):
        plan.annotations |= annotations
    return StagedBatch(
        number=task.batch,
        snapshot=plan.snapshot,
        basis=plan.made_with,
        sources=sources,
        annotations=annotations,
    )


def _score_tables(
    lake: LakeStore, sources: Sequence[StagedSource], stored: Mapping[str, Annotation]
) -> Iterator[tuple[Table, MadeWith]]:
    """Yield the tables of published scores that this batch fills, and create those that are new."""
    filled = {piece.table for source in sources for piece in source.pieces}
    for table, columns in PUBLISHED_SCORES:
        # If annotate began this table for the snapshot with a model, import leaves it alone.
        begun = stored.get(table.name)
        if begun.basis == _PUBLISHED_SCORE if begun else table.name in filled:
            if table.name not in lake.state.score_columns:
                lake.tables.create(table)
                lake.state.score_columns[table.name] = columns.names
            yield table, _PUBLISHED_SCORE


def _warn_of_incomplete(sources: Sequence[StagedSource]) -> None:
    incomplete: dict[str, list[str]] = defaultdict(list)
    for source in sources:
        if source.error and source.status != "failed":
            incomplete[source.error].append(source.source)
    for note, names in incomplete.items():
        log.warning(
            "Imported, but %s: %s. What can be computed from the text was; the rest is null.",
            *(note, name_some(names)),
        )
