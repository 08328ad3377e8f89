"""One command's view of a lake: the settings, recipe and models in force."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from redpajama_spark.config.loading import Overrides, read_overrides, remembered_form
from redpajama_spark.config.settings import Settings
from redpajama_spark.engine import session
from redpajama_spark.job.progress import Display, Tracker, tracking
from redpajama_spark.lake.runs import Run, recorded
from redpajama_spark.lake.schemas import SCORES_PREFIX
from redpajama_spark.lake.state import MadeWith
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.models.store import ModelStore, is_of_one_score
from redpajama_spark.recipes.limits import with_checked_limits
from redpajama_spark.recipes.load import load_recipe
from redpajama_spark.recipes.model import Recipe
from redpajama_spark.scores.function_pickles import with_functions_saved
from redpajama_spark.scores.patterns import span_scorer
from redpajama_spark.scores.registry import ScoreContext, scorers
from redpajama_spark.scores.scorer import Score

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass
class Job:
    lake: LakeStore
    overrides: Overrides = field(default_factory=Overrides)
    snapshot: str | None = None
    recompute: bool = False
    display: Display = lambda progress: None
    # A recipe that came from Python, and so has no file.
    given_recipe: Recipe | None = None
    # Given a score's setting: whether this command may read its files afresh and run its code.
    is_computing: Callable[[str], bool] = lambda setting: False

    @cached_property
    def settings(self) -> Settings:
        return self.overrides.over(self.lake.state.settings)

    @cached_property
    def recipe(self) -> Recipe:
        """Unless the command names a recipe, use the stored one, whatever became of its file."""
        if self.given_recipe:
            return self.given_recipe
        stored = self.lake.state.recipe
        if stored and not self.overrides.names_recipe:
            return Recipe.model_validate(stored)
        return load_recipe(self.settings.recipe)

    @cached_property
    def models(self) -> ModelStore:
        # A dry run must not create the lake's folder.
        shared = self.lake.work("models") if self.lake.last_run or self.lake.is_writer else None
        remembered = self.lake.state.models
        if self.recompute:
            # These scores renew their own files, and the lake may have the only copy of some.
            remembered = {name: sha for name, sha in remembered.items() if is_of_one_score(name)}
        return ModelStore(shared, remembered, is_reader=not self.lake.is_writer)

    @cached_property
    def scorers(self) -> list[Score]:
        """Those of the settings, and those that find the places for the recipe's edits."""
        found = with_checked_limits(scorers(self.settings, self.models, self._score_context))
        return [*found, *map(span_scorer, self.recipe.patterns())]

    @cached_property
    def _score_context(self) -> ScoreContext:
        state = self.lake.state
        stored = {
            table.removeprefix(SCORES_PREFIX)
            for snapshot in state.snapshots.values()
            for table, annotation in snapshot.annotations.items()
            if annotation.through_batch and not self.recompute
        }
        columns = {column for held in state.score_columns.values() for column in held}
        return ScoreContext(dict(state.score_notes), self.is_computing, stored, columns)

    @property
    def snapshots(self) -> list[str]:
        return self.lake.snapshots(self.snapshot)

    def remember(self) -> bool:
        """Put the settings, recipe and models into the lake's state. Return whether any changed."""
        state = self.lake.state
        before = state.settings, state.recipe, state.models
        state.settings = remembered_form(self.settings)
        state.recipe = self.recipe.model_dump(mode="json")
        state.models = state.models | self.models.used
        state.score_notes = dict(self._score_context.notes)
        return before != (state.settings, state.recipe, state.models)

    @contextmanager
    def recorded(self, stage: str) -> Iterator[Run]:
        self.remember()
        with recorded(self.lake, stage) as run:
            yield run

    def tracking(self, stage: str, unit: str, total: int) -> AbstractContextManager[Tracker]:
        return tracking(self.lake, stage, unit, total, self.display)


def open_job(
    location: str,
    work_dir: str | None = None,
    config: str | None = None,
    assignments: Sequence[str | Mapping[str, Any]] = (),
    recipe: str | Mapping[str, Any] | None = None,
    spark: "SparkSession | None" = None,
) -> Job:
    """Check the settings and open the lake. Spark starts when something first needs it."""
    given_recipe = None
    if isinstance(recipe, Mapping):
        given_recipe = load_recipe(recipe)
        recipe = given_recipe.name
    saved = [one if isinstance(one, str) else with_functions_saved(one) for one in assignments]
    overrides = read_overrides(config, saved, recipe)
    lake: LakeStore | None = None

    @cache
    def get_spark() -> "SparkSession":
        # A catalog lake needs Spark just to be opened, so its size is not known yet.
        is_small = lake is not None and lake.is_small
        return spark or session.get_spark(overrides.spark(), [location, work_dir or ""], is_small)

    lake = LakeStore(location, get_spark, work_dir)
    return Job(lake, overrides, given_recipe=given_recipe)


def differences(stored: Mapping[str, object], wanted: MadeWith) -> list[str]:
    """Describe each entry on which a stored result and the present settings disagree."""
    return [
        f"{name} was {stored[name]} and is now {value}"
        for name, value in wanted.items()
        if name in stored and stored[name] != value
    ]
