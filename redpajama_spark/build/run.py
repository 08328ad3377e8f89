"""Apply the recipe, keep the best of each cluster, and replace the snapshots that differ."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from redpajama_spark.annotate.matches import count_matches, match_tables
from redpajama_spark.annotate.missing import require_annotated
from redpajama_spark.annotate.run import DOCUMENTS_IN_A_FILE
from redpajama_spark.build.decisions import (
    has_percentiles,
    judged_documents,
    recipe_tables,
    resolved,
)
from redpajama_spark.dedup.run import require_deduplicated
from redpajama_spark.engine.tasks import Batches, Rows
from redpajama_spark.fingerprints import fingerprint
from redpajama_spark.job.job import Job
from redpajama_spark.job.progress import Meter, Tracker
from redpajama_spark.job.scopes import contents, scopes
from redpajama_spark.lake.cleanup import clean_up_after_build, free_old_files
from redpajama_spark.lake.runs import Run
from redpajama_spark.lake.schemas import CORPUS, DECISIONS, DOCUMENTS, DUPLICATES, RUNS, SIGNALS
from redpajama_spark.lake.state import Build, Derived
from redpajama_spark.lake.tables import Replace, in_files, one_of
from redpajama_spark.lake.versions import with_edits_applied
from redpajama_spark.lake.views import SignalViews
from redpajama_spark.recipes.check import warn_of_unused_lists
from redpajama_spark.recipes.model import Recipe

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# Raise this when the same recipe and signals would give another corpus.
_BUILD_VERSION = 1
_CHOSEN = ("id", "snapshot", "language", "batch", "cluster_size", "kept_lines", "splices")


@dataclass
class _Tally:
    """One snapshot's decisions, summed."""

    dropped: Counter[str] = field(default_factory=Counter)
    languages: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    kept_characters: dict[str, int] = field(default_factory=dict)
    digests: dict[str, list[int]] = field(default_factory=dict)
    edited: int = 0
    # For each language and reason: a hash of the ids.
    decisions: dict[str, int] = field(default_factory=dict)
    # For each rule and edit: whether it dropped or changed any document.
    had_effect: dict[str, bool] = field(default_factory=dict)


def stale_scopes(job: Job) -> list[list[str]]:
    state, every_scope = job.lake.state, scopes(job)
    tables = recipe_tables(job, job.recipe, [name for scope in every_scope for name in scope])
    return [
        scope
        for scope in every_scope
        if {getattr(state.snapshots[name].corpus, "inputs", None) for name in scope}
        != {_inputs(job, scope, tables)}
    ]


def is_unnumbered(job: Job) -> bool:
    """Whether a build was killed after it wrote snapshots, but before it numbered the version."""
    builds = job.lake.state.builds
    return bool(_decided_by(job)) and (not builds or builds[-1].decided_by != _decided_by(job))


def build(job: Job) -> Build | None:
    """Return the new version of the corpus, or None if it is up to date."""
    lake = job.lake
    snapshots = [name for scope in scopes(job) for name in scope]
    tables = recipe_tables(job, job.recipe, snapshots, will_annotate=False)
    require_annotated(job, snapshots, [SIGNALS.name, *tables], job.recipe.columns())
    require_deduplicated(job)
    stale = stale_scopes(job)
    if not stale and not is_unnumbered(job):
        return None
    scores = pa.schema([field for scorer in job.scorers for field in scorer.schema])
    warn_of_unused_lists(job.recipe, scores)
    pages = sum(lake.state.snapshots[name].documents for scope in stale for name in scope)
    with job.tracking("build", "pages", pages) as tracker:
        with job.recorded("build") as run:
            run.reads(DOCUMENTS.name, SIGNALS.name, DUPLICATES.name, *tables)
            lake.create_tables([DECISIONS])
            _build_scopes(job, stale, tables, run, tracker)
            version = _number(job, run)
            run.save()
            tracker.step("cleaning up")
            clean_up_after_build(lake)
        free_old_files(lake, [RUNS.name])
    return version


def _inputs(job: Job, scope: Sequence[str], score_tables: Sequence[str]) -> str:
    state = job.lake.state
    # Percentiles are taken over the whole lake.
    seen = job.lake.snapshots() if has_percentiles(job.recipe) else scope
    return fingerprint(
        _BUILD_VERSION,
        # As text, since the order of rules matters.
        job.recipe.model_dump_json(exclude={"name", "needs"}),
        job.settings.dedup.by_url,
        contents(state, seen, [SIGNALS.name, *score_tables, *match_tables(job)]),
        {name: getattr(state.snapshots[name].duplicates, "digest", None) for name in scope},
    )


def _build_scopes(
    job: Job, stale: Sequence[list[str]], tables: Sequence[str], run: Run, tracker: Tracker
) -> None:
    from redpajama_spark.recipes.decide import drop_duplicates, recipe_semantics

    lake = job.lake
    with recipe_semantics(lake.spark):
        recipe = resolved(lake, job.recipe, tables)
        run.recipe = recipe.model_dump(mode="json")
        for scope in stale:
            with lake.scratch("build") as scratch:
                tracker.step("applying the recipe")
                judged = judged_documents(SignalViews(lake, scope), recipe, tables, traced=True)
                by_url = job.settings.dedup.by_url
                judged = scratch.keep(judged if by_url else judged.drop("url"), "judged")
                tracker.step("choosing among copies")
                decided = drop_duplicates(judged, by_url=by_url, across_snapshots=True)
                decided = scratch.keep(decided.drop("url", "date", "cluster_id"), "decided")
                tallies = _tally(decided, recipe)
                for name in scope:
                    tracker.step(f"writing {name}")
                    inputs = _inputs(job, scope, tables)
                    _store(job, name, decided, tallies[name], inputs, run, tracker)
                    if name != stale[-1][-1]:  # The last is saved with the version's number.
                        run.save()


def _tally(decided: "DataFrame", recipe: Recipe) -> dict[str, _Tally]:
    from pyspark.sql import functions as F

    from redpajama_spark.recipes.decide import CHANGING_PARTS
    from redpajama_spark.recipes.vocabulary import DUPLICATE, DUPLICATE_URL

    changing = [rule.name for rule in recipe.rules(*CHANGING_PARTS)]
    groups = decided.groupBy("snapshot", "language", "dropped_by").agg(
        F.expr("count(*) AS documents"),
        F.expr("sum(words) AS words"),
        F.expr("sum(doc_chars) AS characters"),
        F.expr("count_if(kept_lines IS NOT NULL OR splices IS NOT NULL) AS edited"),
        F.expr("bit_xor(xxhash64(id, cluster_size, kept_lines, splices)) AS digest"),
        F.expr("bit_xor(xxhash64(id)) AS ids"),
        F.array(*(F.bool_or(F.col("changed_by")[n]) for n in range(len(changing)))).alias(
            "changed"
        ),
    )
    order = {rule.name: rank for rank, rule in enumerate(recipe.rules())}
    tallies: dict[str, _Tally] = defaultdict(_Tally)
    for row in sorted(groups.collect(), key=lambda row: order.get(row.dropped_by, len(order))):
        tally = tallies[row.snapshot]
        effects = {*itertools.compress(changing, row.changed), row.dropped_by}
        for name in [*order, *changing]:
            tally.had_effect[name] = tally.had_effect.get(name, False) or name in effects
        tally.decisions[f"{row.language}/{row.dropped_by or ''}"] = row.ids
        counts = tally.languages[row.language]
        counts["documents"] += row.documents
        if row.dropped_by is None:
            counts.update(kept=row.documents, words=row.words)
            tally.kept_characters[row.language] = row.characters
            tally.edited += row.edited
            tally.digests[row.language] = [row.documents, row.digest]
        else:
            tally.dropped[row.dropped_by] += row.documents
            is_copy = row.dropped_by in (DUPLICATE, DUPLICATE_URL)
            counts["duplicates" if is_copy else "dropped"] += row.documents
    return tallies


def _store(
    job: Job,
    name: str,
    decided: "DataFrame",
    tally: _Tally,
    inputs: str,
    run: Run,
    tracker: Tracker,
) -> None:
    tables, snapshot = job.lake.tables, job.lake.state.snapshots[name]
    digest, decisions, before = (
        fingerprint(tally.digests),
        fingerprint(tally.decisions),
        snapshot.corpus,
    )
    decided = decided.where(one_of("snapshot", [name]))
    if before and (before.digest, before.decisions) != (digest, decisions):
        # The state first marks the old rows as invalid, in case a kill comes during the write.
        snapshot.corpus = None
        run.save()
    if not before or before.decisions != decisions:
        verdicts = decided.selectExpr("*", "dropped_by IS NULL AS kept")
        tables.write(
            DECISIONS, lambda: in_files(DECISIONS, verdicts, snapshot.documents), Replace((name,))
        )
    if not before or before.digest != digest:
        kept = decided.where("dropped_by IS NULL").select(*_CHOSEN)

        def rows() -> Rows:
            with_text = tables.join_documents(name, kept, tally.kept_characters, ["url", "text"])
            if with_text.transform is iter and not tally.edited:
                # The text is in the JVM, and has no reason to pass through Python.
                return Rows(with_text.frame.selectExpr("*", "octet_length(text) AS text_bytes"))
            return _edited(
                with_text, tracker.meter(name, snapshot.documents // DOCUMENTS_IN_A_FILE)
            )

        tables.write(CORPUS, rows, Replace((name,)))
    snapshot.corpus = Derived(
        inputs=inputs,
        digest=digest,
        decisions=decisions,
        run=run.number,
        through_batch=snapshot.last_batch,
        counts={
            "dropped": tally.dropped,
            "languages": tally.languages,
            "hits": count_matches(job, name),
            "had_effect": tally.had_effect,
        },
    )
    run.counts[name] = snapshot.corpus.counts
    tracker.settle(done=snapshot.documents, pages=snapshot.documents)


def _edited(rows: Rows, meter: Meter) -> Rows:
    def edit(batches: Batches) -> Batches:
        with meter.counting() as count:
            for batch in with_edits_applied(batches):
                count(done=len(batch), pages=len(batch))
                yield batch

    return rows.then(edit)


def _decided_by(job: Job) -> dict[str, int]:
    return {name: s.corpus.run for name, s in job.lake.state.snapshots.items() if s.corpus}


def _number(job: Job, run: Run) -> Build:
    """Record what `corpus` holds now as a version, and forget versions past the retention limit."""
    state = job.lake.state
    built = {name: snapshot.corpus for name, snapshot in state.snapshots.items() if snapshot.corpus}
    totals: Counter[Any] = Counter()
    for corpus in built.values():
        for counts in corpus.counts["languages"].values():
            totals.update(counts)
    run.wrote(CORPUS.name, DECISIONS.name)
    run.build = state.builds[-1].number + 1 if state.builds else 1
    version = Build(
        number=run.build,
        run=run.number,
        time=datetime.now(UTC),
        recipe_name=job.recipe.name,
        versions=run.versions_read | run.versions_written,
        decided_by=_decided_by(job),
        through_batch={name: corpus.through_batch for name, corpus in built.items()},
        documents=totals["kept"],
        words=totals["words"],
        bytes=job.lake.tables.size(CORPUS.name),
        with_decisions=sorted(name for name, corpus in built.items() if corpus.decisions),
    )
    state.builds = [*state.builds, version][-job.settings.retention.keep_versions :]
    return version
