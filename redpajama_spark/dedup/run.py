"""Fill `duplicates` from `signatures`, for each scope in which something has changed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from redpajama_spark.annotate.missing import require_annotated
from redpajama_spark.dedup.sizes import DOCUMENTS_IN_ONE_TASK
from redpajama_spark.dedup.summary import summarise
from redpajama_spark.errors import UsageError
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.job.job import Job
from redpajama_spark.job.progress import Tracker
from redpajama_spark.job.scopes import contents, scopes
from redpajama_spark.lake.path_tables import PathTables
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.schemas import DOCUMENTS, DUPLICATES, SIGNATURES
from redpajama_spark.lake.scratch import Scratch
from redpajama_spark.lake.state import DedupIndex, Derived
from redpajama_spark.lake.tables import Replace, in_files, one_of

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def stale_scopes(job: Job) -> list[list[str]]:
    stored = {name: snapshot.duplicates for name, snapshot in job.lake.state.snapshots.items()}
    return [
        scope
        for scope in scopes(job)
        if {getattr(stored[name], "inputs", None) for name in scope} != {_inputs(job, scope)}
    ]


def require_deduplicated(job: Job) -> None:
    if stale := stale_scopes(job):
        raise UsageError(
            f"The duplicates of {', '.join(stale[0])} are out of date. Run `redpajama-spark dedup` "
            "first, with the same settings, or `run` for all that is left."
        )


def dedup(job: Job) -> int:
    """Return how many documents were compared."""
    require_annotated(job, [name for scope in scopes(job) for name in scope], [SIGNATURES.name])
    stale = stale_scopes(job)
    if not stale:
        return 0
    snapshots = job.lake.state.snapshots
    sizes = [sum(snapshots[name].documents for name in scope) for scope in stale]
    with job.recorded("dedup") as run, job.tracking("dedup", "pages", sum(sizes)) as tracker:
        run.reads(SIGNATURES.name)
        for scope, documents in zip(stale, sizes, strict=True):
            _dedup_scope(job, scope, documents, run, tracker)
            if scope is not stale[-1]:
                run.save()
            tracker.settle(done=documents, pages=documents)
        run.counts["documents"] = sum(sizes)
        run.wrote(DUPLICATES.name)
    return sum(sizes)


def audit_lake(job: Job) -> dict[str, Any]:
    """Check a sample of the stored clusters against their text. Changes no table."""
    from redpajama_spark.dedup.audit import audit

    names = [name for scope in scopes(job) for name in scope]
    signatures, duplicates, documents = (
        job.lake.tables.read(table.name, snapshots=names)
        for table in (SIGNATURES, DUPLICATES, DOCUMENTS)
    )
    return audit(signatures, duplicates, documents, job.settings.minhash, job.settings.dedup)


def _inputs(job: Job, scope: Sequence[str]) -> str:
    return fingerprint(_settings(job), contents(job.lake.state, scope, [SIGNATURES.name]))


def _settings(job: Job) -> dict[str, Any]:
    return job.settings.dedup.model_dump(exclude={"scope", "by_url"})


def _dedup_scope(job: Job, scope: list[str], documents: int, run: Run, tracker: Tracker) -> None:
    from redpajama_spark.dedup.clusters import COMPARED, duplicates_in_memory, find_duplicates
    from redpajama_spark.dedup.incremental import delete_unused

    lake, settings, is_small = job.lake, job.settings.dedup, documents <= DOCUMENTS_IN_ONE_TASK
    tracker.step("reading signatures")
    if is_small and isinstance(lake.tables, PathTables):
        # Spark's three queries would cost several times as much as the work.
        held = lake.tables.on_driver(SIGNATURES, COMPARED, scope)
        tracker.step("comparing signatures")
        _store(job, scope, duplicates_in_memory(held, settings), run, tracker)
        return
    signatures = lake.tables.read(SIGNATURES.name, snapshots=scope)
    is_indexed = settings.scope == "all" and not is_small
    with lake.scratch("dedup") as scratch:
        if is_indexed:
            members = _through_index(job, scope, signatures, scratch, tracker)
        else:
            members = find_duplicates(signatures, settings, scratch, documents, tracker.step)
        # A larger search has stored its result already.
        _store(job, scope, scratch.keep(members, "result") if is_small else members, run, tracker)
    if is_indexed and lake.state.dedup_index:
        run.save()
        delete_unused(lake.index_folder, lake.state.dedup_index.generations)


def _store(
    job: Job, scope: list[str], members: "DataFrame | pa.Table", run: Run, tracker: Tracker
) -> None:
    """Replace the rows of each snapshot whose duplicates have changed."""
    tables, snapshots = job.lake.tables, job.lake.state.snapshots
    summaries, results = summarise(members), {}
    for name in scope:
        counts = summaries.get(name, {"members": 0, "clusters": 0, "digest": 0})
        results[name] = Derived(
            inputs=_inputs(job, scope),
            digest=fingerprint(counts["members"], counts.pop("digest")),
            run=run.number,
            through_batch=snapshots[name].last_batch,
            counts=counts,
        )
    changed = tuple(
        name
        for name in scope
        if getattr(snapshots[name].duplicates, "digest", None) != results[name].digest
    )
    if changed:
        tracker.step("writing duplicates")
        # First mark the old rows as invalid, in case the job is killed during the write.
        if any(snapshots[name].duplicates for name in changed):
            for name in changed:
                snapshots[name].duplicates = None
            run.save()
        if isinstance(members, pa.Table):
            assert isinstance(tables, PathTables)
            tables.write_from_driver(DUPLICATES, members, Replace(changed))
        else:
            count = sum(results[name].counts["members"] for name in changed)
            rows = in_files(DUPLICATES, members.where(one_of("snapshot", changed)), count)
            tables.write(DUPLICATES, lambda: rows, Replace(changed))
    for name in scope:
        snapshots[name].duplicates = results[name]


def _through_index(
    job: Job, scope: list[str], signatures: "DataFrame", scratch: Scratch, tracker: Tracker
) -> "DataFrame":
    """Index the documents that are new, or all of them if the stored index no longer holds."""
    from redpajama_spark.dedup.incremental import extend, find_indexed_duplicates, is_whole
    from redpajama_spark.dedup.index import Index

    lake, settings = job.lake, job.settings.dedup
    snapshots, stored = {name: lake.state.snapshots[name] for name in scope}, lake.state.dedup_index
    now = DedupIndex(
        settings=fingerprint(_settings(job)),
        writers={name: s.annotations[SIGNATURES.name].writer for name, s in snapshots.items()},
        through_batch=lake.state.last_batch,
        generations=[],
    )
    index, through = Index(lake.index_folder, []), 0
    if stored and stored.settings == now.settings and stored.writers.items() <= now.writers.items():
        kept = Index(lake.index_folder, stored.generations)
        if is_whole(kept):
            index, through = kept, stored.through_batch
    new = {
        name: count
        for name, snapshot in snapshots.items()
        if (count := sum(rows for batch, rows in snapshot.batches.items() if batch > through))
    }
    if new:
        added = lake.tables.read(SIGNATURES.name, snapshots=new).where(f"batch > {through:d}")
        index = extend(index, added, sum(new.values()), settings, scratch, tracker.step)
    lake.state.dedup_index = now.model_copy(update={"generations": index.generations})
    documents = sum(snapshot.documents for snapshot in snapshots.values())
    return find_indexed_duplicates(index, signatures, documents, settings, scratch, tracker.step)
