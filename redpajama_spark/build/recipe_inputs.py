"""Whether a lake has what a recipe reads, and in which tables."""

import logging
from collections.abc import Sequence

import pyarrow as pa

from redpajama_spark.errors import UsageError
from redpajama_spark.job.job import Job
from redpajama_spark.lake.schemas import (
    DOCUMENTS,
    DUPLICATES,
    SCORES_PREFIX,
    SIGNALS,
    TOKEN_HASHES,
    scores_table,
)
from redpajama_spark.lake.state import IMPORTED_WITH
from redpajama_spark.lake.views import CLUSTER_COLUMNS, PAGE_FIELDS, shown_scores, tables_holding
from redpajama_spark.models.wordlists import all_word_lists
from redpajama_spark.recipes.check import check_recipe
from redpajama_spark.recipes.model import Recipe
from redpajama_spark.scores.patterns import spans_column
from redpajama_spark.scores.registry import known_columns
from redpajama_spark.signals import registry

log = logging.getLogger(__name__)

# Only ingest can find these. Where it could not, `opted_out` is null.
_FROM_HTML = ("license", "opted_out")
_HASHES_TABLE = SCORES_PREFIX + TOKEN_HASHES
_NO_LIST = (
    "Its word list was absent. Run `redpajama-spark models`, or put the list in a folder named in "
    "REDPAJAMA_SPARK_MODELS, and then `annotate --recompute`."
)
_TURNED_OFF = (
    "newer documents lack it, as the score '{}' is no longer in the settings. Give its entry "
    "again. A --config file replaces all the settings that the lake remembers"
)


def recipe_tables(
    job: Job, recipe: Recipe, snapshots: Sequence[str], will_annotate: bool = True
) -> list[str]:
    """Return the `scores_` tables that `recipe` reads. Refuse a rule whose column is missing.

    A score counts if the settings ask for it, or if it is stored for all of `snapshots`.
    """
    state, recipe = job.lake.state, with_fallbacks(job, recipe, snapshots)
    fields = [*SIGNALS.schema, *map(DUPLICATES.schema.field, CLUSTER_COLUMNS), *PAGE_FIELDS]
    for edit in recipe.rules("edits"):
        if will_annotate or not edit.pattern:
            continue
        table = SCORES_PREFIX + spans_column(edit.pattern)
        if not all(state.snapshots[name].is_annotated(table) for name in snapshots):
            raise UsageError(
                f"Recipe '{recipe.name}': the pattern of the edit '{edit.name}' has not been "
                "looked for yet. Give the recipe to `run` or `annotate`, which read the text."
            )
    hashes = [_HASHES_TABLE] if recipe.dedup_paragraphs else []
    is_hashed = all(state.snapshots[name].is_annotated(_HASHES_TABLE) for name in snapshots)
    if hashes and not will_annotate and not is_hashed:
        raise UsageError(
            f"Recipe '{recipe.name}': dedup_paragraphs needs hashes that are not stored yet. Give "
            "the recipe to `run` or `annotate`, which read the text."
        )
    tables = [scores_table(scorer.name, scorer.schema) for scorer in job.scorers]
    available = {table.name: table.schema.names for table in tables}
    fields += [field for scorer in job.scorers for field in scorer.schema]
    known = known_columns(job.settings)
    for name, columns in state.score_columns.items():
        if name not in available and all(state.snapshots[s].is_annotated(name) for s in snapshots):
            available[name] = columns
            used = recipe.columns().intersection(columns)
            fields += map(job.lake.tables.schema(name).field, used) if used else ()
            fields += [pa.field(column, pa.null()) for column in columns]
    held = pa.schema({field.name: field for field in reversed(fields)}.values())
    missing = {name: column.remedy for name, column in known.items() if name not in held.names}
    for name, columns in shown_scores(job.lake).items():
        off = _TURNED_OFF.format(name.removeprefix(SCORES_PREFIX))
        missing = {column: off for column in columns if column not in held.names} | missing
    lists = all_word_lists(job.models).values()
    is_published = any(state.snapshots[name].basis == IMPORTED_WITH for name in snapshots)
    for signal in () if is_published else registry.SIGNALS:
        if signal.word_list and all(getattr(entry, signal.word_list) is None for entry in lists):
            missing[signal.name] = _NO_LIST
    check_recipe(recipe, held, missing)
    return [*tables_holding(available, recipe.columns()), *hashes]


def with_fallbacks(job: Job, recipe: Recipe, snapshots: Sequence[str]) -> Recipe:
    """Return `recipe` with a column for each fallback whose signal or score the lake lacks."""
    used = sorted(recipe.fallbacks.keys() & recipe.columns()) if recipe.fallbacks else []
    lacking = {name: recipe.fallbacks[name] for name in used if _is_lacking(job, name, snapshots)}
    return recipe.model_copy(update={"named": lacking | recipe.named}) if lacking else recipe


def _is_lacking(job: Job, column: str, snapshots: Sequence[str]) -> bool:
    state = job.lake.state
    stored = [state.snapshots[name] for name in snapshots]
    if column in SIGNALS.added_columns:
        return not all(one.has_signal(column) for one in stored)
    wanted = (name for scorer in job.scorers for name in scorer.schema.names)
    if column in (*SIGNALS.schema.names, *CLUSTER_COLUMNS, *(f.name for f in PAGE_FIELDS), *wanted):
        return False
    tables = tables_holding(state.score_columns, [column])
    return not any(all(one.is_annotated(table) for one in stored) for table in tables)


def warn_of_unknown_values(job: Job, recipe: Recipe, snapshots: Sequence[str]) -> None:
    """Say where a recipe from `with_fallbacks` decides without the values that it asks for."""
    for name in sorted(recipe.fallbacks.keys() & recipe.named.keys()):
        remedy = " ".join(recipe.needs.get(name, "run annotate with its setting").split())
        log.warning(
            "Recipe '%s' does without %s, which the lake lacks. To compute it, %s.",
            *(recipe.name, name, remedy.removesuffix(".")),
        )
    if snapshots and (used := [name for name in _FROM_HTML if name in recipe.columns()]):
        documents = job.lake.tables.read(DOCUMENTS.name, snapshots=snapshots)
        unknown = documents.where("opted_out IS NULL").groupBy("snapshot").count().collect()
        for snapshot, count in sorted(unknown):
            log.warning(
                "Recipe '%s' uses %s, null for %s documents of %s, so a rule on that drops them. "
                "They were read from text and not from HTML, or by an older release. To learn "
                "their values, ingest their WARC files into a new snapshot.",
                *(recipe.name, " and ".join(used), f"{count:,}", snapshot),
            )
