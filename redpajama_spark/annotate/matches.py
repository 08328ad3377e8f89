"""How many documents each list, evaluation set, pattern, table and field matches."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from redpajama_spark.job.job import Job
from redpajama_spark.lake.runs import Run, read_runs
from redpajama_spark.lake.schemas import SCORES_PREFIX
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.scores.registry import holds_matches
from redpajama_spark.scores.scorer import Score, counted_columns, match_condition

log = logging.getLogger(__name__)


def match_tables(job: Job) -> list[str]:
    return [SCORES_PREFIX + scorer.name for scorer in job.scorers if holds_matches(scorer.name)]


def count_matches(job: Job, snapshot: str) -> dict[str, int]:
    """Count, by column. This reads that one column of each table, and no document."""
    from redpajama_spark.recipes.hits import hits_per_set

    hits: dict[str, int] = {}
    for table in filter(job.lake.state.snapshots[snapshot].is_annotated, match_tables(job)):
        hits |= hits_per_set(job.lake.tables.read(table, snapshots=[snapshot]))
    return hits


def record_matches(job: Job, run: Run, annotated: Collection[str]) -> None:
    """Keep the counts of the `annotated` snapshots with the run, and warn of any that is zero."""
    if not (tables := match_tables(job)):
        return
    hits = latest_matches(job.lake, job.snapshots)
    for name in job.snapshots:
        # A killed run may have annotated a snapshot and not counted it.
        is_counted = {SCORES_PREFIX + column for column in hits.get(name, ())} >= set(tables)
        if job.lake.state.snapshots[name].documents and (name in annotated or not is_counted):
            hits[name] = run.counts.setdefault("hits", {})[name] = count_matches(job, name)
    matched = sum(map(Counter, hits.values()), Counter[str]())
    for column in (table.removeprefix(SCORES_PREFIX) for table in tables):
        if not matched[column]:
            log.warning("%s matches no document. If it should, check its file.", column)


def uncounted_scores(job: Job) -> Iterator[tuple[Score, str]]:
    """Yield each score that may match few documents, with each snapshot that lacks its count."""
    for score in job.scorers:
        if not match_condition(score) or holds_matches(score.name):
            continue
        for name in job.snapshots:
            stored = job.lake.state.snapshots[name].annotations.get(SCORES_PREFIX + score.name)
            if stored and stored.matched is None:
                yield score, name


def count_own_matches(job: Job) -> None:
    """Unlike a list's, these counts are no part of a build, so a new score makes none stale."""
    snapshots, counted = job.lake.state.snapshots, set()
    for score, name in list(uncounted_scores(job)):
        table = SCORES_PREFIX + score.name
        stored, flags = snapshots[name].annotations[table], counted_columns(score)
        counts = (f"count_if({condition})" for condition in (match_condition(score), *flags))
        rows = job.lake.tables.read(table, snapshots=[name])
        stored.matched, *flagged = rows.selectExpr(*counts).collect()[0]
        stored.flagged = dict(zip(flags, flagged, strict=True))
        counted.add(score.name)
    for name in sorted(counted):
        annotations = (
            snapshots[one].annotations.get(SCORES_PREFIX + name) for one in job.snapshots
        )
        if not any(annotation and annotation.matched for annotation in annotations):
            log.warning(
                "%s matches no document. If it should, check its entry under `scores`.", name
            )


def own_matches(lake: LakeStore, snapshots: Sequence[str]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for name in snapshots:
        for table, stored in lake.state.snapshots[name].annotations.items():
            if stored.matched is not None:
                totals.update(stored.flagged or {table.removeprefix(SCORES_PREFIX): stored.matched})
    return totals


def latest_matches(lake: LakeStore, snapshots: Sequence[str]) -> dict[str, dict[str, int]]:
    """Return each snapshot's counts, from its build or from an annotate that came after that."""
    built = {name: corpus for name in snapshots if (corpus := lake.state.snapshots[name].corpus)}
    hits = {name: corpus.counts["hits"] for name, corpus in built.items()}
    if any(holds_matches(table.removeprefix(SCORES_PREFIX)) for table in lake.state.score_columns):
        since = {
            name: built[name].run if name in built else 0
            for name in snapshots
            if lake.state.snapshots[name].documents
        }
        for run in read_runs(
            lake, f"stage = 'annotate' AND run > {min(since.values(), default=0)}"
        ):
            counted = run["counts"].get("hits", {})
            hits |= {
                name: counted[name] for name in since.keys() & counted if run["run"] > since[name]
            }
    return hits
