"""One command's view of a lake: the settings, recipe and models in force."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from redpajama_spark.config.loading import Overrides, remembered_form
from redpajama_spark.config.settings import Settings
from redpajama_spark.job.progress import Display, Tracker, tracking
from redpajama_spark.lake.runs import Run, recorded
from redpajama_spark.lake.state import MadeWith
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.models.store import ModelStore
from redpajama_spark.recipes.load import load_recipe
from redpajama_spark.recipes.model import Recipe
from redpajama_spark.scores.registry import scorers
from redpajama_spark.scores.scorer import Scorer


@dataclass
class Job:
    lake: LakeStore
    overrides: Overrides = field(default_factory=Overrides)
    snapshot: str | None = None
    recompute: bool = False
    display: Display = lambda progress: None

    @cached_property
    def settings(self) -> Settings:
        return self.overrides.over(self.lake.state.settings)

    @cached_property
    def recipe(self) -> Recipe:
        """A bare command builds with the stored rules, even if their file has changed or gone."""
        stored = self.lake.state.recipe
        if stored and not self.overrides.names_recipe:
            return Recipe.model_validate(stored)
        return load_recipe(self.settings.recipe)

    @cached_property
    def models(self) -> ModelStore:
        # A dry run must not bring a lake into being.
        shared = self.lake.work("models") if self.lake.last_run or self.lake.is_writer else None
        return ModelStore(shared, {} if self.recompute else self.lake.state.models)

    @cached_property
    def scorers(self) -> list[Scorer]:
        return scorers(self.settings, self.models)

    @property
    def snapshots(self) -> list[str]:
        return self.lake.snapshots(self.snapshot)

    def remember(self) -> bool:
        """Put this job's choices into the lake's state, and return whether any was new."""
        state = self.lake.state
        before = state.settings, state.recipe, state.models
        state.settings = remembered_form(self.settings)
        state.recipe = self.recipe.model_dump(mode="json")
        state.models = state.models | self.models.used
        return before != (state.settings, state.recipe, state.models)

    @contextmanager
    def recorded(self, stage: str) -> Iterator[Run]:
        self.remember()
        with recorded(self.lake, stage) as run:
            yield run

    def tracking(self, stage: str, unit: str, total: int) -> AbstractContextManager[Tracker]:
        return tracking(self.lake, stage, unit, total, self.display)


def differences(stored: Mapping[str, object], wanted: MadeWith) -> list[str]:
    """Describe each entry on which a stored result and the present settings disagree."""
    return [
        f"{name} was {stored[name]} and is now {value}"
        for name, value in wanted.items()
        if name in stored and stored[name] != value
    ]
