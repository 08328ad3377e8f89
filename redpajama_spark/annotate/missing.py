"""Find what `signals`, `signatures` and the `scores_` tables lack: batches, or new columns."""

import itertools
import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from redpajama_spark.engine.tasks import spark_schema
from redpajama_spark.errors import UsageError
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.job.job import Job, differences
from redpajama_spark.lake.schemas import (
    SCORES_PREFIX,
    SIGNALS,
    SIGNATURES,
    TABLES,
    Table,
    scores_table,
)
from redpajama_spark.lake.state import Annotation, MadeWith
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import Append
from redpajama_spark.models.wordlists import all_word_lists
from redpajama_spark.recipes.model import stored_columns
from redpajama_spark.scores.lists import MATCHING_VERSION, ListScorer
from redpajama_spark.scores.scorer import LimitedScore, needs_query
from redpajama_spark.signals.registry import ALGORITHM_VERSION, FILLED_ON_DEMAND, SPANS_VERSION

log = logging.getLogger(__name__)
_LIST_MATCHING = "the version of the matching of lists"

SPANS = "edit_spans"


@dataclass(frozen=True)
class MissingRows:
    """What one table lacks for one snapshot: whole batches, new columns, or both."""

    snapshot: str
    table: Table
    made_with: MadeWith
    batches: tuple[int, ...]
    # Columns that were added to the table after its stored rows were computed, or are outdated.
    columns: tuple[str, ...]
    # How the stored rows were made differently. Replacing them needs --recompute.
    changes: tuple[str, ...]
    # Whether it is filled by a query of its own, and not in the one pass over the text.
    needs_query: bool = False

    def describe(self) -> str:
        count = len(self.batches)
        reasons = [f"{count} new {'batch' if count == 1 else 'batches'}"] if count else []
        reasons += [
            "the corrected masks" if column == SPANS else f"the new column {column}"
            for column in self.columns
        ]
        return f"{self.table.name} of {self.snapshot}: {'; '.join(self.changes or reasons)}"


def find_missing(
    job: Job, snapshots: Sequence[str], read: Collection[str] = ()
) -> list[MissingRows]:
    """`read` are the columns that the caller needs, besides those of the job's own recipe."""
    missing = []
    wanted = [*measured_tables(job), *_score_tables(job)]
    by_query = {SCORES_PREFIX + score.name for score in job.scorers if needs_query(score)}
    for name, (table, made_with) in itertools.product(snapshots, wanted):
        snapshot = job.lake.state.snapshots[name]
        stored = snapshot.annotations.get(table.name)
        changes = tuple(differences(_stored_with(job, stored), made_with)) if stored else ()
        through, columns = 0, []
        if stored and not changes and snapshot.documents:
            through = stored.through_batch
            columns = [c for c in table.added_columns if c not in stored.added_columns]
            if job.recompute and table is SIGNALS and stored.spans_version < SPANS_VERSION:
                columns.append(SPANS)
            if columns and _can_wait(job, columns, read):
                columns = []
        batches = tuple(n for n, rows in sorted(snapshot.batches.items()) if rows and n > through)
        if batches or columns:
            lacking = batches, tuple(columns), changes, table.name in by_query
            missing.append(MissingRows(name, table, made_with, *lacking))
    return missing


def _can_wait(job: Job, columns: Collection[str], read: Collection[str]) -> bool:
    """An upgrade must not make a lake read all its text again for signals that it never uses."""
    if job.fills_all_signals or job.recompute or not set(columns) <= FILLED_ON_DEMAND:
        return False
    limits = (one.where for one in job.scorers if isinstance(one, LimitedScore) and one.where)
    return job.recipe.columns().union(read, *map(stored_columns, limits)).isdisjoint(columns)


def _stored_with(job: Job, stored: Annotation) -> MadeWith:
    """A list that older code matched is still valid, so only --recompute replaces it."""
    basis = dict(stored.basis)
    version = basis.pop(_LIST_MATCHING, 1)
    return basis | {_LIST_MATCHING: version} if job.recompute else basis


def warn_of_older_matches(job: Job) -> None:
    annotations = [job.lake.state.snapshots[name].annotations for name in job.snapshots]
    older = [
        table.name.removeprefix(SCORES_PREFIX)
        for table, made_with in _score_tables(job)
        if _LIST_MATCHING in made_with
        and any(
            stored[table.name].basis.get(_LIST_MATCHING) != MATCHING_VERSION
            for stored in annotations
            if table.name in stored
        )
    ]
    if older and not job.recompute:
        log.warning(
            "An earlier release matched %s, and may have missed pages. To match them again, which "
            "reads only URLs, run `redpajama-spark annotate --recompute` once.",
            ", ".join(older),
        )


def check_annotate(job: Job, snapshots: Sequence[str]) -> list[MissingRows]:
    """Return what annotate has to compute. Refuse to replace stored rows without --recompute."""
    missing = find_missing(job, snapshots)
    _refuse_stored_columns(job)
    stale = next((rows for rows in missing if rows.changes and _has_rows(job, rows)), None)
    if stale and not job.recompute:
        raise UsageError(
            f"The stored {stale.describe()}. Add --recompute to `run` or `annotate` to replace "
            "them, or go back to what it was."
        )
    _check_reshaping(job, missing)
    return missing


def has_another_shape(lake: LakeStore, rows: MissingRows) -> bool:
    """Whether a score's table must be made anew, which empties it for every snapshot."""
    table = rows.table
    if table.name in TABLES:
        return False
    if lake.state.score_columns.get(table.name) != table.schema.names:
        return True
    annotations = (one.annotations.get(table.name) for one in lake.state.snapshots.values())
    if any(one and one.basis == rows.made_with for one in annotations):
        return False
    stored, wanted = map(spark_schema, (lake.tables.schema(table.name), table.schema))
    return stored.simpleString() != wanted.simpleString()


def _check_reshaping(job: Job, missing: Sequence[MissingRows]) -> None:
    """The rows of snapshots that the command did not select would go too."""
    for name, rows in {rows.table.name: rows for rows in missing}.items():
        selected = {one.snapshot for one in missing if one.table.name == name}
        others = [
            other
            for other, snapshot in job.lake.state.snapshots.items()
            if other not in selected and name in snapshot.annotations
        ]
        if others and has_another_shape(job.lake, rows):
            raise UsageError(
                f"{name} now has other columns, so its rows of {others[0]} would be lost. Leave "
                "--snapshot out and add --recompute, or give the score another name."
            )


def _has_rows(job: Job, rows: MissingRows) -> bool:
    """A score that failed on its first batch has none, and may simply be corrected."""
    stored = job.lake.state.snapshots[rows.snapshot].annotations[rows.table.name]
    return bool(stored.through_batch) or not rows.table.name.startswith(SCORES_PREFIX)


def _refuse_stored_columns(job: Job) -> None:
    """A score that is turned off keeps its table, and rules still see its columns."""
    wanted = {SCORES_PREFIX + score.name: score for score in job.scorers}
    stored = job.lake.state.score_columns
    owners = {column: table for table in stored.keys() - wanted for column in stored[table]}
    for table, score in wanted.items():
        for column in sorted((owners.keys() & score.schema.names) - {*stored.get(table, ())}):
            raise UsageError(
                f"The score '{score.name}' would give the column {column}, which the lake has in "
                f"{owners[column]}. Give the score another name."
            )


def require_annotated(
    job: Job, snapshots: Sequence[str], tables: Sequence[str], columns: Collection[str] = ()
) -> None:
    """Refuse to go on if `tables` lack a batch, or one of `columns` is not computed yet."""
    for rows in find_missing(job, snapshots, columns):
        if rows.table.name in tables and (rows.batches or set(rows.columns) & set(columns)):
            command = "annotate --recompute" if rows.changes else "annotate"
            raise UsageError(
                f"Out of date: {rows.describe()}. Run `redpajama-spark {command}` first, with the "
                "same settings."
            )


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
    """Return, by batch, the tables that have no rows of it and that one pass can fill."""
    lacking: dict[int, list[Table]] = {}
    annotations = lake.state.snapshots[snapshot].annotations
    for rows in missing:
        stored = annotations.get(rows.table.name)
        for batch in rows.batches if rows.snapshot == snapshot and not rows.needs_query else ():
            if not stored or batch > stored.through_batch:
                lacking.setdefault(batch, []).append(rows.table)
    return lacking


def measured_tables(job: Job) -> Iterator[tuple[Table, MadeWith]]:
    """Yield the tables that need no model, each with what its rows depend on."""
    lists = {code: [e.stopwords, e.blocked] for code, e in all_word_lists(job.models).items()}
    code = {"the version of the signal code": ALGORITHM_VERSION}
    yield SIGNALS, code | {"the checksum of the word lists": fingerprint(lists)}
    yield SIGNATURES, {f"minhash.{k}": v for k, v in job.settings.minhash.identity().items()}


def _score_tables(job: Job) -> Iterator[tuple[Table, MadeWith]]:
    for scorer in job.scorers:
        basis = {f"the checksum of the model and settings of '{scorer.name}'": scorer.fingerprint}
        matching = {_LIST_MATCHING: MATCHING_VERSION} if isinstance(scorer, ListScorer) else {}
        yield scores_table(scorer.name, scorer.schema), basis | matching
