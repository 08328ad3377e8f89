"""Compute what `signals`, `signatures` and the `scores_` tables lack: batches, or new columns."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from redpajama_spark.annotate.worker import Annotator
from redpajama_spark.engine.overlap import Steps, Window, run_overlapped
from redpajama_spark.engine.session import task_slots
from redpajama_spark.errors import UsageError
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.job.job import Job, differences
from redpajama_spark.job.progress import Meter, Tracker
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.schemas import DOCUMENTS, SIGNALS, SIGNATURES, TABLES, Table, scores_table
from redpajama_spark.lake.state import Annotation, MadeWith
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import Append, Replace, Write
from redpajama_spark.models.wordlists import all_word_lists
from redpajama_spark.signals.registry import ALGORITHM_VERSION

# A rough guess, for telling how many tasks a job will have.
DOCUMENTS_IN_A_FILE = 50_000
WINDOW = Window(starting=8, unfinished=16)


@dataclass(frozen=True)
class MissingRows:
    """What one table lacks for one snapshot: whole batches, new columns, or both."""

    snapshot: str
    table: Table
    made_with: MadeWith
    batches: tuple[int, ...]
    # Columns that were added to the table after its stored rows were computed.
    columns: tuple[str, ...]
    # How the stored rows were made differently. Replacing them needs --recompute.
    changes: tuple[str, ...]

    def describe(self) -> str:
        count = len(self.batches)
        reasons = [f"{count} new {'batch' if count == 1 else 'batches'}"] if count else []
        reasons += [f"the new column {column}" for column in self.columns]
        return f"{self.table.name} of {self.snapshot}: {'; '.join(self.changes or reasons)}"


@dataclass
class BatchGroup:
    """Batches of one snapshot that the same tables lack, and that one Spark job annotates."""

    snapshot: str
    batches: list[int]
    tables: list[Table]
    documents: int
    # The result of `Write.prepare`, if that has been run already.
    written: Any = None


def find_missing(job: Job, snapshots: Sequence[str]) -> list[MissingRows]:
    missing = []
    wanted = [*measured_tables(job), *_score_tables(job)]
    for name, (table, made_with) in itertools.product(snapshots, wanted):
        snapshot = job.lake.state.snapshots[name]
        stored = snapshot.annotations.get(table.name)
        changes = tuple(differences(stored.basis, made_with)) if stored else ()
        through, columns = 0, []
        if stored and not changes and snapshot.documents:
            through = stored.through_batch
            columns = [c for c in table.added_columns if c not in stored.added_columns]
        batches = tuple(n for n, rows in sorted(snapshot.batches.items()) if rows and n > through)
        if batches or columns:
            missing.append(MissingRows(name, table, made_with, batches, tuple(columns), changes))
    return missing


def check_annotate(job: Job, snapshots: Sequence[str]) -> list[MissingRows]:
    """Return what annotate has to compute. Refuse to replace stored rows without --recompute."""
    missing = find_missing(job, snapshots)
    stale = next((rows for rows in missing if rows.changes), None)
    if stale and not job.recompute:
        raise UsageError(
            f"The stored {stale.describe()}. Add --recompute to `run` or `annotate` to replace "
            "them, or go back to what it was."
        )
    return missing


def require_annotated(
    job: Job, snapshots: Sequence[str], tables: Sequence[str], columns: Collection[str] = ()
) -> None:
    """Refuse to go on if `tables` lack a batch, or one of `columns` is not computed yet."""
    for rows in find_missing(job, snapshots):
        if rows.table.name in tables and (rows.batches or set(rows.columns) & set(columns)):
            command = "annotate --recompute" if rows.changes else "annotate"
            raise UsageError(
                f"Out of date: {rows.describe()}. Run `redpajama-spark {command}` first, with the "
                "same settings."
            )


def annotate(job: Job, prepared: Sequence[BatchGroup] = ()) -> int:
    """Return how many documents were read."""
    missing = check_annotate(job, job.snapshots)
    if not missing:
        return 0
    snapshots = job.lake.state.snapshots
    batches = sorted({(rows.snapshot, batch) for rows in missing for batch in rows.batches})
    grown = [rows for rows in missing if rows.columns]
    pages = sum(snapshots[name].batches[batch] for name, batch in batches)
    pages += sum(snapshots[rows.snapshot].documents for rows in grown)
    with job.recorded("annotate") as run, job.tracking("annotate", "pages", pages) as tracker:
        skip_committed(job.lake, missing)
        _prepare_tables(job, missing, run)
        run.reads(DOCUMENTS.name)
        run.counts["documents"] = 0
        wanted = task_slots(job.lake.spark) * job.lake.tables.derived_per_core
        steps = (
            _annotate_group(job, group, run, tracker)
            for name in sorted({rows.snapshot for rows in missing})
            for group in _groups(job.lake, name, missing, wanted, prepared)
        )
        run_overlapped(job.lake.spark, steps, WINDOW)
        # Last, since a killed run of an earlier release may have written one of the batches above.
        for rows in grown:
            tracker.step(f"new columns of {rows.snapshot}")
            documents = snapshots[rows.snapshot].documents
            meter = tracker.meter(rows.snapshot, documents // DOCUMENTS_IN_A_FILE)
            _fill_columns(job.lake, rows, annotator_for(job, meter))
            _finish(run, tracker, rows.snapshot, [rows.table], documents)
    return pages


def group_batches(
    sizes: Mapping[int, int], lacking: Mapping[int, list[Table]], wanted: int
) -> Iterator[tuple[list[int], list[Table]]]:
    """Group batches that the same tables lack, until a group has `wanted` documents."""
    for tables, numbers in itertools.groupby(sorted(lacking), lacking.__getitem__):
        group: list[int] = []
        for number in numbers:
            group.append(number)
            if sum(sizes[member] for member in group) >= wanted:
                yield group, tables
                group = []
        if group:
            yield group, tables


def skip_committed(lake: LakeStore, missing: Sequence[MissingRows]) -> None:
    """A killed run may have committed batches that the state does not have yet."""
    for rows in missing:
        stored = lake.state.snapshots[rows.snapshot].annotations.get(rows.table.name)
        if stored and rows.batches and not rows.changes:
            known = Append(stored.writer, stored.through_batch)
            stored.through_batch = lake.tables.derived_through(
                rows.table.name, rows.snapshot, known
            )


def lacking_tables(
    lake: LakeStore, snapshot: str, missing: Sequence[MissingRows]
) -> dict[int, list[Table]]:
    """Return, by batch, the tables that have no rows of it."""
    lacking: dict[int, list[Table]] = {}
    annotations = lake.state.snapshots[snapshot].annotations
    for rows in missing:
        stored = annotations.get(rows.table.name)
        for batch in rows.batches if rows.snapshot == snapshot else ():
            if not stored or batch > stored.through_batch:
                lacking.setdefault(batch, []).append(rows.table)
    return lacking


def _groups(
    lake: LakeStore,
    snapshot: str,
    missing: Sequence[MissingRows],
    wanted: int,
    prepared: Sequence[BatchGroup],
) -> Iterator[BatchGroup]:
    """Yield the groups in the order of their batches, first those that are `prepared`."""
    lacking, sizes = lacking_tables(lake, snapshot, missing), lake.state.snapshots[snapshot].batches
    for group in prepared:
        comes_next = (
            group.snapshot == snapshot and sorted(lacking)[: len(group.batches)] == group.batches
        )
        if comes_next and all(lacking[number] == group.tables for number in group.batches):
            lacking = {n: tables for n, tables in lacking.items() if n > group.batches[-1]}
            yield group
    for numbers, tables in group_batches(sizes, lacking, wanted):
        yield BatchGroup(snapshot, numbers, tables, sum(sizes[number] for number in numbers))


def _annotate_group(job: Job, group: BatchGroup, run: Run, tracker: Tracker) -> Steps:
    annotations, last = job.lake.state.snapshots[group.snapshot].annotations, group.batches[-1]
    tracker.step(group.snapshot)
    write = plan_write(job, group, tracker.meter(last, group.documents // DOCUMENTS_IN_A_FILE))
    written = yield write.prepare if group.written is None else lambda: group.written
    write.commit(written, [Append(annotations[table.name].writer, last) for table in group.tables])
    for table in group.tables:
        annotations[table.name].through_batch = last
    _finish(run, tracker, last, group.tables, group.documents)


def plan_write(job: Job, group: BatchGroup, meter: Meter) -> Write:
    annotator, batches = annotator_for(job, meter), range(group.batches[0], group.batches[-1] + 1)
    columns = annotator.inputs(group.tables)
    return job.lake.tables.derive(group.snapshot, batches, columns, annotator, group.tables)


def annotator_for(job: Job, meter: Meter) -> Annotator:
    return Annotator(all_word_lists(job.models), job.settings.minhash, job.scorers, meter)


def _finish(
    run: Run, tracker: Tracker, part: object, tables: Sequence[Table], documents: int
) -> None:
    run.counts["documents"] += documents
    run.wrote(*(table.name for table in tables))
    run.save()
    tracker.settle(part, done=documents, pages=documents)


def _fill_columns(lake: LakeStore, missing: MissingRows, annotator: Annotator) -> None:
    """Replace a snapshot's rows in one commit. Old columns keep their values, imported ones too."""
    table, snapshot, new = missing.table, missing.snapshot, missing.columns
    signals = lake.tables.read(SIGNALS.name, snapshots=[snapshot])
    sizes = {row[0]: row[1] + 1 for row in signals.groupBy("language").sum("doc_chars").collect()}
    stored = lake.tables.read(table.name, snapshots=[snapshot]).drop(*new)
    needed = ["text", *(column for column in new if column in DOCUMENTS.schema.names)]
    joined = lake.tables.join_documents(snapshot, stored, sizes, needed)
    filled = joined.then(lambda batches: annotator.fill(batches, table))
    lake.tables.write(table, lambda: filled, Replace((snapshot,)))
    lake.state.snapshots[snapshot].annotations[table.name].added_columns = table.added_columns


def measured_tables(job: Job) -> Iterator[tuple[Table, MadeWith]]:
    """Yield the tables that need no model, each with what its rows depend on."""
    lists = {code: [e.stopwords, e.blocked] for code, e in all_word_lists(job.models).items()}
    code = {"the version of the signal code": ALGORITHM_VERSION}
    yield SIGNALS, code | {"the checksum of the word lists": fingerprint(lists)}
    yield SIGNATURES, {f"minhash.{k}": v for k, v in job.settings.minhash.identity().items()}


def _score_tables(job: Job) -> Iterator[tuple[Table, MadeWith]]:
    for scorer in job.scorers:
        basis = {f"the checksum of the model and settings of '{scorer.name}'": scorer.fingerprint}
        yield scores_table(scorer.name, scorer.schema), basis


def _prepare_tables(job: Job, missing: Sequence[MissingRows], run: Run) -> None:
    """Create new score tables, and delete the rows that are about to be recomputed.

    The state first marks the old rows as invalid, so that a kill cannot leave it counting on them.
    """
    state, tables = job.lake.state, job.lake.tables
    reshaped = {
        rows.table.name: rows.table
        for rows in missing
        if rows.table.name not in TABLES
        and state.score_columns.get(rows.table.name) != rows.table.schema.names
    }
    for snapshot, name in itertools.product(state.snapshots.values(), reshaped):
        snapshot.annotations.pop(name, None)
    for rows in missing:
        if rows.changes:
            state.snapshots[rows.snapshot].annotations.pop(rows.table.name, None)
        if rows.changes or rows.columns:
            state.rewritten.add(rows.table.name)
    run.save()
    for table in reshaped.values():
        tables.create(table)
        state.score_columns[table.name] = table.schema.names
    for rows in missing:
        name, annotations = rows.table.name, state.snapshots[rows.snapshot].annotations
        if name not in annotations:
            if name in state.rewritten:
                tables.clear(name, rows.snapshot)
            annotations[name] = Annotation(
                basis=rows.made_with,
                writer=f"redpajama-annotate-{run.number}-{rows.snapshot}",
                added_columns=rows.table.added_columns,
            )
    run.save()
