"""The kinds of score, and the scorers that the settings ask for.

To add a kind, write a module that defines a `Kind`, give it a field in `ScoreSettings`, and add a
line to `KINDS`.
"""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from operator import attrgetter
from typing import Any

from redpajama_spark.config.entries import Limitable
from redpajama_spark.config.settings import Settings
from redpajama_spark.errors import UsageError
from redpajama_spark.lake.schemas import DOCUMENTS, PATTERN_SPANS_PREFIX, TABLES, TOKEN_HASHES
from redpajama_spark.models import fineweb2
from redpajama_spark.models.store import ModelStore
from redpajama_spark.scores import (
    ccnet_fields,
    classifiers,
    dsir,
    fields,
    functions,
    lists,
    onnx,
    overlap,
    patterns,
    perplexity,
    robots,
    tables,
    token_counts,
    ut1,
)
from redpajama_spark.scores.columns import SCORE_COLUMNS, ScoreColumn
from redpajama_spark.scores.kind import Entry, Kind
from redpajama_spark.scores.scorer import LimitedScore, Score

log = logging.getLogger(__name__)
_SEEN_TABLES = (DOCUMENTS.name, "signals", "duplicates", "corpus", "decisions")
# A build's own columns, and words that SQL would not read as a column's name.
_RULE_WORDS = (
    *("site", "kept", "words", "changed_by", "copies", "input_ids", "and", "or", "not", "in", "is"),
    *("null", "true", "false", "case", "when", "then", "else", "end", "select", "from", "where"),
)

# Each kind is listed under its setting. A setting that is a mapping gives a score for each name in
# it, and any other gives one score. A value that is null, false or empty gives none.
KINDS = {
    "ccnet.enabled": ccnet_fields.KIND,
    "scores.perplexity": perplexity.KIND,
    "scores.ut1": ut1.KIND,
    "scores.classifiers": classifiers.KIND,
    "scores.dsir": dsir.KIND,
    "scores.python": functions.KIND,
    "scores.patterns": patterns.KIND,
    "scores.tables": tables.KIND,
    "scores.fields": fields.KIND,
    "scores.onnx": onnx.KIND,
    "scores.tokens": token_counts.KIND,
    "scores.robots": robots.KIND,
    "lists": lists.KIND,
    "decontaminate.sets": overlap.KIND,
}


@dataclass(frozen=True)
class ScoreContext:
    """What the lake and the command know about the entries. See the fields of `Entry`."""

    # By setting: the value that it had, and its notes. `scorers` updates this.
    notes: dict[str, Any] = field(default_factory=dict)
    is_computing: Callable[[str], bool] = lambda setting: True
    # The names of the scores whose rows must stay as they are.
    stored: Collection[str] = ()


def scorers(
    settings: Settings, store: ModelStore, context: ScoreContext | None = None
) -> list[Score]:
    """Return a scorer for each `scores_<name>` table, or raise one error for all bad entries."""
    found, problems = [], []
    for kind, entry in _entries(settings):
        try:
            if scorer := _scorer(kind, entry, store, context or ScoreContext()):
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


def _scorer(kind: Kind, entry: Entry, store: ModelStore, context: ScoreContext) -> Score | None:
    value, is_computing = entry.value, context.is_computing(entry.setting)
    name = entry.name or entry.setting.rpartition(".")[2]
    is_replaceable = is_computing and name not in context.stored
    given = value.model_dump(exclude={"where", "sample"}) if kind.chooses_columns else None
    before = context.notes.get(entry.setting, {})
    notes = dict(before.get("notes", {})) if before.get("given") == given else {}
    entry = replace(entry, notes=notes, is_computing=is_computing, is_replaceable=is_replaceable)
    scorer = kind.scorer(entry, store)
    if notes:
        context.notes[entry.setting] = {"given": given, "notes": notes}
    if scorer and kind.chooses_columns:
        _refuse_taken_names(entry, scorer)
    # An entry's own limits, or else those of the section that lists the entries.
    section = getattr(entry.settings, entry.setting.partition(".")[0])
    limits = next((one for one in (value, section) if isinstance(one, Limitable)), None)
    if scorer and limits and (limits.where or limits.sample):
        return LimitedScore(scorer, limits.where, limits.sample)
    return scorer


def is_taken_name(name: str) -> bool:
    """Whether a column of this name would mean something else in a rule."""
    taken = {*_RULE_WORDS, *(name for table in _SEEN_TABLES for name in TABLES[table].schema.names)}
    prefixes = ("line_", "kept_", PATTERN_SPANS_PREFIX, TOKEN_HASHES, fineweb2.PREFIX)
    return name in taken or name.startswith(prefixes) or holds_matches(name)


def _refuse_taken_names(entry: Entry, scorer: Score) -> None:
    for name in scorer.schema.names:
        if is_taken_name(name) or holds_matches(entry.name):
            raise UsageError(
                f"{entry.setting} would give the column {name}, and such a name means something "
                "else in a rule. Give the entry another name."
            )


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


def _refuse_clashes(found: Sequence[Score]) -> None:
    tables = [f"table scores_{scorer.name}" for scorer in found]
    columns = [f"column {column}" for scorer in found for column in scorer.schema.names]
    for name, count in Counter(tables + columns).items():
        if count > 1:
            raise UsageError(f"Two entries in the settings would fill the {name}. Rename one.")
