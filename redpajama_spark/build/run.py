"""Apply the recipe, keep the best of each cluster, and replace the snapshots that differ."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from redpajama_spark.annotate.matches import count_matches, match_tables
from redpajama_spark.annotate.missing import require_annotated
from redpajama_spark.annotate.run import DOCUMENTS_IN_A_FILE
from redpajama_spark.build.decisions import (
    final_decisions,
    judged_documents,
    resolved,
)
from redpajama_spark.build.recipe_inputs import (
    recipe_tables,
    warn_of_unknown_values,
    with_fallbacks,
)
from redpajama_spark.build.tally import Tally, repeated, tally_decisions
from redpajama_spark.dedup.run import require_deduplicated
from redpajama_spark.engine.session import is_one_process, temporary_conf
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
# The verdicts on this many take some 100 MB. Holding them saves starting Spark's Parquet writer.
_DOCUMENTS_IN_MEMORY = 100_000
# Spark 4 measures an Arrow batch after each row, and walks every null list in it to do so.
_SHORT_BATCHES = {"spark.sql.execution.arrow.maxRecordsPerBatch": "512"}
_CHOSEN = ("id", "snapshot", "language", "batch", "cluster_size", "kept_lines", "splices", "copies")


def stale_scopes(job: Job) -> list[list[str]]:
    state, every_scope = job.lake.state, scopes(job)
    tables = recipe_tables(job, job.recipe, _in_scope(job))
    return [
        scope
        for scope in every_scope
        if {getattr(state.snapshots[name].corpus, "inputs", None) for name in scope}
        != {_inputs(job, scope, tables)}
    ]


def _in_scope(job: Job) -> list[str]:
    return [name for scope in scopes(job) for name in scope]


def _recipe(job: Job) -> Recipe:
    return with_fallbacks(job, job.recipe, _in_scope(job))


def is_unnumbered(job: Job) -> bool:
    """Whether a build was killed after it wrote snapshots, but before it numbered the version."""
    builds = job.lake.state.builds
    return bool(_decided_by(job)) and (not builds or builds[-1].decided_by != _decided_by(job))


def build(job: Job) -> Build | None:
    """Return the new version of the corpus, or None if it is up to date."""
    lake, snapshots, recipe = job.lake, _in_scope(job), _recipe(job)
    tables = recipe_tables(job, recipe, snapshots, will_annotate=False)
    require_annotated(job, snapshots, [SIGNALS.name, *tables], recipe.columns())
    require_deduplicated(job)
    stale = stale_scopes(job)
    if not stale and not is_unnumbered(job):
        return None
    scores = pa.schema([field for scorer in job.scorers for field in scorer.schema])
    warn_of_unused_lists(recipe, scores)
    warn_of_unknown_values(job, recipe, [name for scope in stale for name in scope])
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
    state, recipe = job.lake.state, _recipe(job)
    seen = job.lake.snapshots() if recipe.needs_whole_lake() else scope
    deduplicated = seen if recipe.lacks_plan() else scope
    return fingerprint(
        _BUILD_VERSION,
        # As text, since the order of rules matters.
        recipe.model_dump_json(exclude={"name", "needs"}),
        job.settings.dedup.by_url,
        contents(state, seen, [SIGNALS.name, *score_tables, *match_tables(job)]),
        {name: getattr(state.snapshots[name].duplicates, "digest", None) for name in deduplicated},
    )


def _build_scopes(
    job: Job, stale: Sequence[list[str]], tables: Sequence[str], run: Run, tracker: Tracker
) -> None:
    from redpajama_spark.recipes.decide import drop_duplicates, recipe_semantics

    lake = job.lake
    with recipe_semantics(lake.spark), temporary_conf(lake.spark, _SHORT_BATCHES):
        with lake.scratch("build") as scratch:
            recipe = resolved(job, _recipe(job), tables, scratch.keep)
        run.recipe = recipe.model_dump(mode="json")
        for scope in stale:
            documents = sum(lake.state.snapshots[name].documents for name in scope)
            # Paragraph dedup keeps far more than a verdict for each document.
            is_small = documents <= _DOCUMENTS_IN_MEMORY and not recipe.dedup_paragraphs
            with lake.scratch("build", is_small and is_one_process(lake.spark)) as scratch:
                tracker.step("applying the recipe")
                views = SignalViews(lake, scope)
                judged = judged_documents(views, recipe, tables, traced=True)
                by_url = job.settings.dedup.by_url
                judged = scratch.keep(judged if by_url else judged.drop("url"), "judged")
                tracker.step("choosing among copies")
                decided = drop_duplicates(judged, by_url=by_url, across_snapshots=True)
                decided = final_decisions(
                    decided.drop("url", "date", "cluster_id"), views, recipe, [scope], scratch.keep
                )
                decided = scratch.keep(decided, "decided")
                tallies = tally_decisions(decided, recipe)
                for name in scope:
                    tracker.step(f"writing {name}")
                    inputs = _inputs(job, scope, tables)
                    _store(job, name, decided, tallies[name], inputs, run, tracker)
                    if name != stale[-1][-1]:  # The last is saved with the version's number.
                        run.save()


def _store(
    job: Job,
    name: str,
    decided: "DataFrame",
    tally: Tally,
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
            "repeated": tally.repeated,
            "cut_paragraphs": tally.cut_paragraphs,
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
        has_copies=sum(repeated(corpus)["copies"] for corpus in built.values()) > totals["kept"],
    )
    state.builds = [*state.builds, version][-job.settings.retention.keep_versions :]
    return version
