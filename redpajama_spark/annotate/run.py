"""Fill `signals`, `signatures` and the `scores_` tables for the batches that lack them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from redpajama_spark.annotate.worker import Annotator
from redpajama_spark.errors import UsageError
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.job.job import Job, differences
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.schemas import DOCUMENTS, SIGNALS, SIGNATURES, Table, scores_table
from redpajama_spark.lake.state import Annotation, MadeWith
from redpajama_spark.lake.tables import Append, one_of
from redpajama_spark.models.wordlists import WordLists, all_word_lists
from redpajama_spark.signals.registry import ALGORITHM_VERSION


@dataclass(frozen=True)
class MissingBatches:
    """Batches of a snapshot that one table has no rows for, or stale ones."""

    snapshot: str
    table: Table
    basis: MadeWith
    batches: tuple[int, ...]
    # How the stored rows were made differently. Replacing them needs --recompute.
    changes: tuple[str, ...] = ()

    def describe(self) -> str:
        count = len(self.batches)
        why = "; ".join(self.changes) or f"{count} new {'batch' if count == 1 else 'batches'}"
        return f"{self.table.name} of {self.snapshot}: {why}"


def find_missing(job: Job, snapshots: Sequence[str]) -> list[MissingBatches]:
    gaps = []
    wanted = [*measured_tables(job), *_score_tables(job)]
    for name in snapshots:
        snapshot = job.lake.state.snapshots[name]
        for table, basis in wanted:
            stored = snapshot.annotations.get(table.name)
            changes = tuple(differences(stored.basis, basis)) if stored else ()
            through = stored.through_batch if stored and not changes else 0
            batches = tuple(
                n for n, rows in sorted(snapshot.batches.items()) if rows and n > through
            )
            if batches:
                gaps.append(MissingBatches(name, table, basis, batches, changes))
    return gaps


def check_annotate(job: Job, snapshots: Sequence[str]) -> list[MissingBatches]:
    """Return the gaps to fill, or refuse to replace stored rows unasked."""
    gaps = find_missing(job, snapshots)
    stale = next((gap for gap in gaps if gap.changes), None)
    if stale and not job.recompute:
        raise UsageError(
            f"The stored {stale.describe()}. Add --recompute to `run` or `annotate` to replace "
            "them, or go back to what it was."
        )
    return gaps


def require_annotated(job: Job, snapshots: Sequence[str], tables: Sequence[str]) -> None:
    for gap in find_missing(job, snapshots):
        if gap.table.name in tables:
            command = "annotate --recompute" if gap.changes else "annotate"
            raise UsageError(
                f"Out of date: {gap.describe()}. Run `redpajama-spark {command}` first, with the "
                "same settings."
            )


def annotate(job: Job) -> int:
    """Return how many documents were read."""
    gaps = check_annotate(job, job.snapshots)
    state = job.lake.state
    work = sorted({(gap.snapshot, batch) for gap in gaps for batch in gap.batches})
    pages = sum(state.snapshots[snapshot].batches[batch] for snapshot, batch in work)
    if not work:
        return 0
    with job.recorded("annotate") as run, job.tracking("annotate", "pages", pages) as tracker:
        _prepare_tables(job, gaps, run)
        run.reads(DOCUMENTS.name)
        annotator = Annotator(_word_lists(job), job.settings.minhash, job.scorers, tracker.meter)
        for name, batch in work:
            tracker.step(f"batch {batch} of {name}")
            snapshot = state.snapshots[name]
            tables = [gap.table for gap in gaps if gap.snapshot == name and batch in gap.batches]
            outputs = [(t, Append(snapshot.annotations[t.name].writer, batch)) for t in tables]
            job.lake.tables.derive(name, batch, annotator.inputs(tables), annotator, outputs)
            for table in tables:
                snapshot.annotations[table.name].through_batch = batch
            run.counts["documents"] = run.counts.get("documents", 0) + snapshot.batches[batch]
            run.wrote(*(table.name for table in tables))
            run.save()
            tracker.settle(done=snapshot.batches[batch], pages=snapshot.batches[batch])
    return pages


def measured_tables(job: Job) -> Iterator[tuple[Table, MadeWith]]:
    """Yield the tables that need no model, each with what its rows depend on."""
    lists = {code: [entry.stopwords, entry.blocked] for code, entry in _word_lists(job).items()}
    code = {"the version of the signal code": ALGORITHM_VERSION}
    yield SIGNALS, code | {"the checksum of the word lists": fingerprint(lists)}
    yield SIGNATURES, {f"minhash.{k}": v for k, v in job.settings.minhash.identity().items()}


def _score_tables(job: Job) -> Iterator[tuple[Table, MadeWith]]:
    for scorer in job.scorers:
        basis = {f"the checksum of the model and settings of '{scorer.name}'": scorer.fingerprint}
        yield scores_table(scorer.name, scorer.schema), basis


def _word_lists(job: Job) -> dict[str, WordLists]:
    return all_word_lists(job.models)


def _prepare_tables(job: Job, gaps: Sequence[MissingBatches], run: Run) -> None:
    """Make room for each filling that starts now. The state forgets old rows before they go."""
    state, tables = job.lake.state, job.lake.tables
    reshaped = {
        gap.table.name: gap.table
        for gap in gaps
        if gap.table not in (SIGNALS, SIGNATURES)
        and state.score_columns.get(gap.table.name) != gap.table.schema.names
    }
    for snapshot in state.snapshots.values():
        for name in reshaped:
            snapshot.annotations.pop(name, None)
    for gap in gaps:
        if gap.changes:
            state.snapshots[gap.snapshot].annotations.pop(gap.table.name, None)
            state.rewritten.add(gap.table.name)
    run.save()
    for table in reshaped.values():
        tables.create(table)
        state.score_columns[table.name] = table.schema.names
    for gap in gaps:
        annotations = state.snapshots[gap.snapshot].annotations
        if gap.table.name not in annotations:
            if gap.table.name in state.rewritten:
                tables.delete(gap.table.name, one_of("snapshot", [gap.snapshot]))
            writer = f"redpajama-annotate-{run.number}-{gap.snapshot}"
            annotations[gap.table.name] = Annotation(basis=gap.basis, writer=writer)
    run.save()
