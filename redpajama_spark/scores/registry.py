"""The kinds of score, and the scorers that the settings ask for.

To add a kind, write a module that defines a `Kind`, give it a field in `ScoreSettings`, and add a
line to `KINDS`.
"""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from operator import attrgetter

from redpajama_spark.config.settings import Settings
from redpajama_spark.errors import UsageError
from redpajama_spark.models.store import ModelStore
from redpajama_spark.scores import ccnet_fields, classifiers, dsir, lists, overlap, perplexity, ut1
from redpajama_spark.scores.columns import SCORE_COLUMNS, ScoreColumn
from redpajama_spark.scores.kind import Entry, Kind
from redpajama_spark.scores.scorer import Scorer

log = logging.getLogger(__name__)

# Each kind is listed under its setting. A setting that is a mapping gives a score for each name in
# it, and any other gives one score. A value that is null, false or empty gives none.
KINDS = {
    "ccnet.enabled": ccnet_fields.KIND,
    "scores.perplexity": perplexity.KIND,
    "scores.ut1": ut1.KIND,
    "scores.classifiers": classifiers.KIND,
    "scores.dsir": dsir.KIND,
    "lists": lists.KIND,
    "decontaminate.sets": overlap.KIND,
}


def scorers(settings: Settings, store: ModelStore) -> list[Scorer]:
    """Return a scorer for each `scores_<name>` table, or raise one error for all bad entries."""
    found, problems = [], []
    for kind, entry in _entries(settings):
        try:
            if scorer := kind.scorer(entry, store):
                found.append(scorer)
        except UsageError as error:
            problems.append(f"{error} To do without it: --set {entry.setting}=null")
    if problems:
        raise UsageError("\n".join(problems))
    _warn_absent(tuple(name for name in model_files(settings) if not store.find(name)))
    _refuse_clashes(found)
    return found


def model_files(settings: Settings) -> dict[str, bool]:
    """Return the name of every model that the scores use, and whether it is required."""
    named = (kind.models(entry.value) for kind, entry in _entries(settings))
    return {name: required for models in named for name, required in models.items()}


def known_columns(settings: Settings) -> dict[str, ScoreColumn]:
    """Return, by name, the built-in score columns and those that the settings' entries declare."""
    own = (column for kind, entry in _entries(settings) for column in kind.columns(entry.name))
    return {column.name: column for column in (*SCORE_COLUMNS, *own)}


def match_kinds() -> dict[str, Kind]:
    """Return the kinds that find unwanted pages, such as block lists, by setting."""
    return {setting: kind for setting, kind in KINDS.items() if kind.match_prefix}


def holds_matches(name: str) -> bool:
    """Whether a scorer or a column of this name belongs to one of `match_kinds`."""
    return name.startswith(tuple(kind.match_prefix for kind in match_kinds().values()))


def _entries(settings: Settings) -> Iterator[tuple[Kind, Entry]]:
    for setting, kind in KINDS.items():
        given = attrgetter(setting)(settings)
        for name, value in given.items() if isinstance(given, dict) else [("", given)]:
            if value:
                yield kind, Entry(name, f"{setting}.{name}" if name else setting, value, settings)


@cache
def _warn_absent(names: tuple[str, ...]) -> None:
    if names:
        log.warning(
            "No scores from these optional models, which `train` can make: %s", ", ".join(names)
        )


def _refuse_clashes(found: Sequence[Scorer]) -> None:
    tables = [f"table scores_{scorer.name}" for scorer in found]
    columns = [f"column {column}" for scorer in found for column in scorer.schema.names]
    for name, count in Counter(tables + columns).items():
        if count > 1:
            raise UsageError(f"Two entries in the settings would fill the {name}. Rename one.")
