"""A corpus to look at: a release, a version, or what a recipe would build."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

from redpajama_spark import storage
from redpajama_spark.annotate.missing import require_annotated
from redpajama_spark.build.decisions import (
    KEPT_WORDS,
    NO_CUT_PARAGRAPHS,
    computed_once,
    final_decisions,
    judged_documents,
    resolved,
)
from redpajama_spark.build.recipe_inputs import (
    recipe_tables,
    warn_of_unknown_values,
    with_fallbacks,
)
from redpajama_spark.config.files import preset_names
from redpajama_spark.dedup.run import require_deduplicated
from redpajama_spark.errors import UsageError, did_you_mean
from redpajama_spark.job.job import Job
from redpajama_spark.job.scopes import scopes
from redpajama_spark.lake.pins import reading
from redpajama_spark.lake.runs import read_runs
from redpajama_spark.lake.schemas import PARTITIONS, SIGNALS
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import one_of
from redpajama_spark.lake.versions import LATEST, Version, is_version_name, pinned
from redpajama_spark.lake.views import CLUSTER_COLUMNS, PAGE_FIELDS, SignalViews, tables_holding
from redpajama_spark.recipes.load import PRESETS, load_recipe
from redpajama_spark.recipes.model import Recipe
from redpajama_spark.recipes.vocabulary import DUPLICATE
from redpajama_spark.report.selection import EVERYTHING, Selection

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# Two more reasons why a version may lack a document: it was ingested after the build, or the
# signals and clusters that the build read have been replaced, so that the reason is unknown.
NOT_BUILT = "not_built"
UNRECORDED = "unrecorded"

_RECIPE_PREFIX = "recipe:"
# What a corpus does with a document that it keeps.
_EDITS = ("kept_lines", "splices", "copies")
_VERDICT = ("dropped_by", "cut_paragraphs")
_FACTS = ("batch", "url", "words", "doc_chars", "cluster_id", "cluster_size", "similarity")


@dataclass(frozen=True)
class DecisionInputs:
    """Snapshots built with one recipe, and the table versions that it read."""

    lake: LakeStore
    recipe: Recipe
    snapshots: Sequence[str]
    score_tables: Sequence[str] = ()
    by_url: bool = False
    across_snapshots: bool = False
    versions: Mapping[str, int] = field(default_factory=dict)
    # For each snapshot that has grown since the build: the last batch that the build saw.
    through_batch: Mapping[str, int] = field(default_factory=dict)

    def views(self, selection: Selection = EVERYTHING) -> SignalViews:
        late = [f"{one_of('snapshot', [s])} AND batch > {n}" for s, n in self.through_batch.items()]
        known = f"NOT ({' OR '.join(late)})" if late else "true"
        return _NarrowedViews(self, lambda rows: selection.narrow(rows.where(known)))

    def lost_columns(self) -> list[str]:
        """Return what the rules read from a function or table that now gives other columns."""
        stored = (name for held in self.lake.state.score_columns.values() for name in held)
        fixed = (field.name for field in (*SIGNALS.schema, *PAGE_FIELDS))
        return sorted(self.recipe.columns() - {*stored, *fixed, *CLUSTER_COLUMNS})

    def signals(self, selection: Selection) -> "DataFrame":
        """Return the columns that the rules read, the recipe's own among them."""
        from redpajama_spark.recipes.columns import with_recipe_columns

        views = self.views(selection)
        if lost := self.lost_columns():
            raise UsageError(
                f"The recipe '{self.recipe.name}' used {lost[0]}, which the lake no longer has. "
                "Choose a later version, or a recipe."
            )
        signals = views.signals(self.score_tables, self.recipe.columns())
        reads_clusters = not self.recipe.columns() <= {name.lower() for name in signals.columns}
        signals = views.with_clusters(signals) if reads_clusters else signals
        return with_recipe_columns(signals, self.recipe)

    def verdicts(self, selection: Selection, only_rules: bool = False) -> "DataFrame":
        """Decide as `build` does, or with `only_rules` leave out all that comes after them."""
        from redpajama_spark.recipes.decide import drop_duplicates

        # Captures of one URL can be in different clusters, and a paragraph can be anywhere.
        is_early = selection.is_cheap and not self.by_url and not self.recipe.dedup_paragraphs
        views = self.views(selection if is_early else EVERYTHING)
        decided = judged_documents(views, self.recipe, self.score_tables)
        if only_rules:
            decided = decided.selectExpr("*", "1 AS copies", NO_CUT_PARAGRAPHS)
        else:
            across = self.across_snapshots
            decided = drop_duplicates(
                computed_once(decided), by_url=self.by_url, across_snapshots=across
            )
            groups = [self.snapshots] if across else [[name] for name in self.snapshots]
            decided = final_decisions(decided, views, self.recipe, groups)
        return decided if is_early else selection.narrow(decided)


class _NarrowedViews(SignalViews):
    def __init__(
        self, inputs: DecisionInputs, narrow: Callable[["DataFrame"], "DataFrame"]
    ) -> None:
        super().__init__(inputs.lake, inputs.snapshots, inputs.versions)
        self._narrow = narrow

    def signals(
        self, score_tables: Collection[str] = (), columns: Collection[str] = ()
    ) -> "DataFrame":
        return self._narrow(super().signals(score_tables, columns))


class RecipeCorpus:
    """What `build` would make of a recipe now. It refuses what `build` would refuse."""

    def __init__(self, job: Job, recipe: Recipe) -> None:
        self._in_scope = [name for scope in scopes(job) for name in scope]
        recipe = with_fallbacks(job, recipe, self._in_scope)
        self._job, self._recipe = job, recipe
        self._tables = recipe_tables(job, recipe, self._in_scope, will_annotate=False)
        require_annotated(job, self._in_scope, [SIGNALS.name, *self._tables], recipe.columns())
        require_deduplicated(job)

    def describe(self) -> dict[str, Any]:
        name = self._recipe.name
        return {"kind": "recipe", "name": name, "recipe": name, "label": f"recipe {name}"}

    @cached_property
    def decision_inputs(self) -> list[DecisionInputs]:
        from redpajama_spark.recipes.decide import recipe_semantics

        lake, dedup = self._job.lake, self._job.settings.dedup
        warn_of_unknown_values(self._job, self._recipe, self._in_scope)
        with recipe_semantics(lake.spark):
            recipe = resolved(self._job, self._recipe, self._tables)
        return [
            DecisionInputs(
                lake, recipe, self._in_scope, self._tables, dedup.by_url, dedup.scope == "all"
            )
        ]

    def decisions(self, selection: Selection) -> "DataFrame":
        """Return a narrow row per document. `dropped_by` is null for those in the corpus."""
        decided = self.decision_inputs[0].verdicts(selection)
        return decided.select("id", *PARTITIONS, *_FACTS, *_VERDICT, *_EDITS)


class StoredCorpus:
    """A version or a release. The first release stored no decisions, so its rules are run again."""

    def __init__(self, version: Version) -> None:
        self.version = version

    def describe(self) -> dict[str, Any]:
        kind, name = "release" if self.version.release else "version", self.version.name
        recipe = self.version.build.recipe_name
        label = f"{kind} {name} (recipe {recipe})"
        return {"kind": kind, "name": name, "recipe": recipe, "label": label}

    @cached_property
    def decision_inputs(self) -> list[DecisionInputs]:
        lake, build = self.version.lake, self.version.build
        # If clean-up has removed the table versions that the build read, use the current ones.
        versions = next((b.versions for b in lake.state.builds if b.number == build.number), {})
        numbers = ", ".join(map(str, {build.run, *build.decided_by.values()}))
        runs = {run["run"]: run for run in read_runs(lake, f"run IN ({numbers})")}
        alike: dict[tuple[str, bool, bool], list[str]] = {}
        for snapshot, number in sorted(build.decided_by.items()):
            recipe, dedup = runs[number]["recipe"], runs[number]["settings"]["dedup"]
            as_text = Recipe.model_validate(recipe).model_dump_json()
            alike.setdefault((as_text, dedup["by_url"], dedup["scope"] == "all"), []).append(
                snapshot
            )
        decision_inputs = []
        for (as_text, by_url, across), snapshots in alike.items():
            recipe = Recipe.model_validate_json(as_text)
            tables = tables_holding(lake.state.score_columns, recipe.columns())
            grown = {
                name: build.through_batch[name]
                for name in snapshots
                if build.through_batch[name] < lake.state.snapshots[name].last_batch
            }
            decision_inputs.append(
                DecisionInputs(lake, recipe, snapshots, tables, by_url, across, versions, grown)
            )
        return decision_inputs or [DecisionInputs(lake, Recipe(name=build.recipe_name), [])]

    def decisions(self, selection: Selection) -> "DataFrame":
        """Return a narrow row per document. `dropped_by` is null for those in the corpus."""
        keys = ["id", *PARTITIONS]
        if self.version.has_decisions():
            return self._stored_decisions(selection)
        # A page that passes the rules and is no member is a duplicate, unless more can drop it.
        parts = [
            one.verdicts(
                selection, not (one.by_url or one.recipe.copies or one.recipe.dedup_paragraphs)
            )
            for one in self.decision_inputs
        ]
        verdicts = reduce(lambda one, other: one.unionByName(other), parts).drop(*_EDITS)
        members = self.version.members().selectExpr(*keys, *_EDITS, "true AS is_member")
        otherwise = f"if(cluster_id IS NULL, '{UNRECORDED}', '{DUPLICATE}')"
        reason = f"if(is_member, NULL, coalesce(dropped_by, {otherwise})) AS dropped_by"
        joined = verdicts.join(selection.narrow(members), keys, "full")
        return joined.selectExpr(*keys, *_FACTS, reason, "cut_paragraphs", *_EDITS)

    def _stored_decisions(self, selection: Selection) -> "DataFrame":
        keys, version, inputs = ["id", *PARTITIONS], self.version, self.decision_inputs
        views = SignalViews(version.lake, list(version.build.decided_by), inputs[0].versions)
        cuts_lines = any(
            one.recipe.rules("keep_lines") or one.recipe.dedup_paragraphs for one in inputs
        )
        counts = ["doc_chars", "doc_words", *["line_words"] * cuts_lines]
        facts = selection.narrow(views.signals()).select(*keys, "batch", "url", *counts)
        edits = selection.narrow(version.members()).select(*keys, *_EDITS)
        decided = (
            selection.narrow(version.decisions())
            .join(facts, keys, "left")
            .join(edits, keys, "left")
        )
        decided = decided.selectExpr("*", f"{KEPT_WORDS if cuts_lines else 'doc_words'} AS words")
        return views.with_clusters(decided.drop("line_words")).select(
            *keys, *_FACTS, *_VERDICT, *_EDITS
        )


ComparedCorpus = RecipeCorpus | StoredCorpus
# A version's number, the name of a release, a recipe's name or file, or a recipe itself.
CorpusName = str | int | os.PathLike[str] | Mapping[str, Any]


@contextmanager
def opened(job: Job, *names: CorpusName) -> Iterator[list[ComparedCorpus]]:
    """Give the corpus that each name stands for. Versions stay readable until the block ends."""
    job.lake.require_readable()
    job.lake.snapshots(job.snapshot)

    def corpus(given: CorpusName) -> ComparedCorpus:
        if isinstance(given, Mapping):
            return RecipeCorpus(job, load_recipe(given))
        if is_version_name(job.lake, name := str(given).strip()):
            return StoredCorpus(pins.enter_context(pinned(job.lake, name)))
        return RecipeCorpus(job, _recipe_called(job.lake, name))

    with reading(job.lake), ExitStack() as pins:
        yield list(map(corpus, names))


@contextmanager
def chosen_corpus(job: Job, release: str | None) -> Iterator[ComparedCorpus]:
    """Give the corpus to look at: `--release`, or the command's recipe, or the latest version."""
    job.lake.require_readable()
    if release and job.overrides.names_recipe:
        raise UsageError("Give --release or --recipe, not both: a release has its own recipe.")
    if release or (job.lake.state.builds and not job.overrides.names_recipe):
        with pinned(job.lake, release) as version:
            yield StoredCorpus(version)
    else:
        with reading(job.lake):
            yield RecipeCorpus(job, job.recipe)


def _recipe_called(lake: LakeStore, name: str) -> Recipe:
    presets = preset_names(PRESETS)
    is_file = bool(name) and storage.exists(name)
    if is_file or name.lower() in presets or name.startswith(_RECIPE_PREFIX):
        return load_recipe(name.removeprefix(_RECIPE_PREFIX))
    builds = [str(build.number) for build in lake.state.builds]
    versions = [*builds, *([LATEST] if builds else []), *lake.state.releases]
    raise UsageError(
        f"'{name}' is not a version or release ({', '.join(versions) or 'there is none yet'}), "
        f"a preset recipe ({', '.join(presets)}) or a file."
        + did_you_mean(name, [*versions, *presets])
    )


def in_selected_snapshots(job: Job, rows: "DataFrame") -> "DataFrame":
    return rows.where(one_of("snapshot", job.snapshots))


def with_domains(job: Job, rows: "DataFrame", selection: Selection) -> "DataFrame":
    keys = ["id", *PARTITIONS]
    domains = SignalViews(job.lake, job.snapshots).signals().select(*keys, "domain")
    return rows.join(selection.narrow(domains), keys, "left")
