"""What a kind of score tells the registry about itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from redpajama_spark.config.settings import Settings
from redpajama_spark.errors import UsageError
from redpajama_spark.models.store import ModelStore
from redpajama_spark.scores.columns import ScoreColumn
from redpajama_spark.scores.scorer import Score


@dataclass(frozen=True)
class Entry:
    """One score that the settings ask for, such as `scores.classifiers.quality: model.bin`."""

    name: str
    """The name that the user gave it: `quality`. Empty for a kind without named entries."""
    setting: str
    """The whole setting: `scores.classifiers.quality`. Setting it to null turns the score off."""
    value: Any
    """What the setting holds, after validation."""
    settings: Settings
    """All settings, for a kind whose entries share options."""
    notes: dict[str, Any] = field(default_factory=dict)
    """JSON that the lake keeps for this entry, such as the columns that a function gave. It is
    empty if the entry is new or has changed."""
    is_computing: bool = True
    """Whether this command computes scores. Any other must run no user's code, and goes by
    `notes`."""
    is_replaceable: bool = True
    """Whether the command may take up a changed file: it was given --recompute, or the lake has
    no rows of this score."""

    def require_computing(self) -> None:
        if not self.is_computing:
            raise UsageError(f"{self.setting} is not computed yet. Run `redpajama-spark annotate`.")


@dataclass(frozen=True)
class Kind:
    scorer: Callable[[Entry, ModelStore], Score | None]
    """Makes an entry's scorer on the driver, or returns None if there is nothing to compute.
    It should check the entry's files, and raise a UsageError that says what is wrong."""
    columns: Callable[[str], tuple[ScoreColumn, ...]] = lambda name: ()
    """The columns of the entry with this name. Give it if `scorer` can return None: a rule that
    uses such a column is then told which setting to mend."""
    models: Callable[[Any], Mapping[str, bool]] = lambda value: {}
    """The model files that an entry's value names, and whether each is required. The command
    `models` fetches them."""
    match_prefix: str = ""
    """For a kind that finds unwanted pages: its table and first column are this prefix plus the
    entry's name. A build counts the matches, and warns if no rule uses the column."""
    no_match: str = "NOT {}"
    """The rule that this warning suggests, with `{}` for the column."""
    chooses_columns: bool = False
    """Whether users choose the whole names of its columns, which may then be taken."""
