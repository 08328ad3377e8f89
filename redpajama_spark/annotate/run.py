"""The stage `annotate`: compute the missing rows, in jobs that overlap, and commit them."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from redpajama_spark.annotate.matches import count_own_matches, record_matches, uncounted_scores
from redpajama_spark.annotate.missing import (
    SPANS,
    MissingRows,
    check_annotate,
    has_another_shape,
    lacking_tables,
    skip_committed,
    warn_of_older_matches,
)
from redpajama_spark.annotate.planned import plan_rows
from redpajama_spark.annotate.worker import Annotator
from redpajama_spark.engine.overlap import Steps, Window, run_overlapped
from redpajama_spark.engine.session import task_slots
from redpajama_spark.job.job import Job
from redpajama_spark.job.progress import Meter, Tracker
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.schemas import DOCUMENTS, MEASURED_COLUMNS, SCORES_PREFIX, SIGNALS, Table
from redpajama_spark.lake.state import Annotation
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import Append, Replace, Write
from redpajama_spark.models.wordlists import all_word_lists
from redpajama_spark.scores.scorer import LimitedScore, scorers_of
from redpajama_spark.signals.registry import SPANS_VERSION

# A rough guess, for telling how many tasks a job will have.
DOCUMENTS_IN_A_FILE = 50_000
# A query cannot overlap with the next, so it takes more at once.
_QUERIED_PER_CORE = 2_000_000
WINDOW = Window(starting=8, unfinished=16)


@dataclass
class BatchGroup:
    """Batches of one snapshot that the same tables lack, and that one Spark job annotates."""

    snapshot: str
    batches: list[int]
    tables: list[Table]
    documents: int
    # The result of `Write.prepare`, if that has been run already.
    written: Any = None


def annotate(job: Job, prepared: Sequence[BatchGroup] = ()) -> int:
    """Return how many documents were read."""
    missing = check_annotate(job, job.snapshots)
    warn_of_older_matches(job)
    if not missing:
        # A killed run may have stored a score and not counted its matches.
        if any(uncounted_scores(job)):
            with job.recorded("annotate"):
                count_own_matches(job)
        return 0
    snapshots = job.lake.state.snapshots
    # Each query is a pass of its own.
    batches = {(r.snapshot, n, r.needs_query and r.table.name) for r in missing for n in r.batches}
    grown = [rows for rows in missing if rows.columns]
    filled = sum(snapshots[rows.snapshot].documents for rows in grown)
    pages = sum(snapshots[name].batches[batch] for name, batch, _ in batches) + filled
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
            _fill_columns(job.lake, rows, annotator_for(job, meter), run)
            _finish(run, tracker, rows.snapshot, [rows.table], documents)
        _fill_by_queries(job, [rows for rows in missing if rows.needs_query], run, tracker)
        record_matches(job, run, {rows.snapshot for rows in missing})
        count_own_matches(job)
    read = {(name, batch) for name, batch, _ in batches}
    return sum(snapshots[name].batches[batch] for name, batch in read) + filled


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
    scorers = scorers_of(job.scorers)
    return Annotator(all_word_lists(job.models), job.settings.minhash, scorers, meter)


def _fill_by_queries(job: Job, missing: Sequence[MissingRows], run: Run, tracker: Tracker) -> None:
    from redpajama_spark.recipes.decide import recipe_semantics

    lake = job.lake
    # A limited score's condition may read a joined one.
    for score in sorted(job.scorers, key=lambda score: isinstance(score, LimitedScore)):
        own = [rows for rows in missing if rows.table.name == SCORES_PREFIX + score.name]
        if not own:
            continue
        tracker.step(own[0].table.name)
        wanted = task_slots(lake.spark) * _QUERIED_PER_CORE
        with recipe_semantics(lake.spark), lake.scratch("annotate") as scratch:
            rows_of = plan_rows(job, score, own[0].table, scratch)
            for rows in own:
                table, snapshot = rows.table, lake.state.snapshots[rows.snapshot]
                stored = snapshot.annotations[table.name]
                lacking = {n: [table] for n in rows.batches if n > stored.through_batch}
                for numbers, _ in group_batches(snapshot.batches, lacking, wanted):
                    documents = sum(snapshot.batches[number] for number in numbers)
                    meter = tracker.meter(table.name, documents // DOCUMENTS_IN_A_FILE)
                    made = partial(rows_of, rows.snapshot, numbers, annotator_for(job, meter))
                    lake.tables.write(table, made, Append(stored.writer, numbers[-1]))
                    stored.through_batch = numbers[-1]
                    _finish(run, tracker, table.name, [table], documents)


def _finish(
    run: Run, tracker: Tracker, part: object, tables: Sequence[Table], documents: int
) -> None:
    run.counts["documents"] += documents
    run.wrote(*(table.name for table in tables))
    if run.counts["documents"] < tracker.total:  # The run's end saves the last part.
        run.save()
    tracker.settle(part, done=documents, pages=documents)


def _fill_columns(lake: LakeStore, missing: MissingRows, annotator: Annotator, run: Run) -> None:
    """Replace a snapshot's rows in one commit. Old columns keep their values, imported ones too."""
    table, snapshot, new = missing.table, missing.snapshot, missing.columns
    signals = lake.tables.read(SIGNALS.name, snapshots=[snapshot])
    sizes = {row[0]: row[1] + 1 for row in signals.groupBy("language").sum("doc_chars").collect()}
    stored = lake.tables.read(table.name, snapshots=[snapshot]).drop(*new)
    needed = [*MEASURED_COLUMNS, *(column for column in new if column in DOCUMENTS.schema.names)]
    joined = lake.tables.join_documents(snapshot, stored, sizes, needed)
    filled = joined.then(lambda batches: annotator.fill(batches, table))
    lake.tables.write(table, lambda: filled, Replace((snapshot,)))
    annotation = lake.state.snapshots[snapshot].annotations[table.name]
    annotation.added_columns = table.added_columns
    if SPANS in new:
        # A new writer tells `build` that the rows have changed.
        annotation.writer = f"redpajama-annotate-{run.number}-{snapshot}"
        annotation.spans_version = SPANS_VERSION


def _prepare_tables(job: Job, missing: Sequence[MissingRows], run: Run) -> None:
    """Create new score tables, and delete the rows that are about to be recomputed.

    The state first marks the old rows as invalid, so that a kill cannot leave it counting on them.
    """
    state, tables = job.lake.state, job.lake.tables
    reshaped = {
        rows.table.name: rows.table for rows in missing if has_another_shape(job.lake, rows)
    }
    for name in reshaped.keys() & state.score_columns.keys():
        # Its old files no longer fit it, so no build may keep them.
        state.rewritten.add(name)
        for build in state.builds:
            build.versions.pop(name, None)
    for snapshot, name in itertools.product(state.snapshots.values(), reshaped):
        snapshot.annotations.pop(name, None)
    for rows in missing:
        if rows.changes:
            state.snapshots[rows.snapshot].annotations.pop(rows.table.name, None)
        if rows.changes or rows.columns:
            state.rewritten.add(rows.table.name)
    if reshaped or any(rows.changes or rows.columns for rows in missing):
        run.save()
    for table in reshaped.values():
        tables.create(table)
        state.score_columns[table.name] = table.schema.names
    for rows in missing:
        name, annotations = rows.table.name, state.snapshots[rows.snapshot].annotations
        if name in annotations:
            annotations[name].matched = None
        else:
            if name in state.rewritten:
                tables.clear(name, rows.snapshot)
            annotations[name] = Annotation(
                basis=rows.made_with,
                writer=f"redpajama-annotate-{run.number}-{rows.snapshot}",
                added_columns=rows.table.added_columns,
                spans_version=SPANS_VERSION,
            )
    run.save()
