"""What a recipe decides about each document. `build` stores this; `diff` and `explain` show it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from redpajama_spark.errors import UsageError
from redpajama_spark.job.job import Job
from redpajama_spark.lake.schemas import DUPLICATES, SCORES_PREFIX, SIGNALS, scores_table
from redpajama_spark.lake.state import IMPORTED_WITH
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.views import (
    CLUSTER_COLUMNS,
    PAGE_FIELDS,
    SignalViews,
    shown_scores,
    tables_holding,
)
from redpajama_spark.models.wordlists import all_word_lists
from redpajama_spark.recipes import sql
from redpajama_spark.recipes.check import check_recipe
from redpajama_spark.recipes.model import Recipe
from redpajama_spark.recipes.vocabulary import PERCENTILE
from redpajama_spark.scores.patterns import spans_column
from redpajama_spark.scores.registry import known_columns
from redpajama_spark.signals import registry

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_NO_LIST = (
    "Its word list was absent. Run `redpajama-spark models`, or put the list in a folder named in "
    "REDPAJAMA_SPARK_MODELS, and then `annotate --recompute`."
)
_TURNED_OFF = (
    "newer documents lack it, as the score '{}' is no longer in the settings. Give its entry "
    "again. A --config file replaces all the settings that the lake remembers"
)
# What is left of a document's wide row once its rules are evaluated.
_JUDGED = (
    *("id", "snapshot", "language", "batch", "url", "date", "doc_chars"),
    *("dropped_by", "kept_lines", "splices"),
)
KEPT_WORDS = """
    if(kept_lines IS NULL, doc_words, aggregate(
        zip_with(line_words, split(kept_lines, ''), (words, mark) -> if(mark = '1', words, 0)),
        0, (total, words) -> total + words))
"""


def recipe_tables(
    job: Job, recipe: Recipe, snapshots: Sequence[str], will_annotate: bool = True
) -> list[str]:
    """Return the `scores_` tables that `recipe` reads. Refuse a rule whose column is missing.

    A score counts if the settings ask for it, or if it is stored for all of `snapshots`.
    """
    state = job.lake.state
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
    return tables_holding(available, recipe.columns())


def has_percentiles(recipe: Recipe) -> bool:
    forms = (form for rule in recipe.rules() for form in rule.variants())
    return any(any(sql.calls(form, [PERCENTILE])) for form in forms)


def resolved(lake: LakeStore, recipe: Recipe, tables: Sequence[str]) -> Recipe:
    """Return `recipe` with its percentiles as numbers."""
    if not has_percentiles(recipe):
        return recipe
    from redpajama_spark.recipes.percentiles import resolve_percentiles

    views = SignalViews(lake, lake.snapshots())
    return resolve_percentiles(recipe, views.with_clusters(views.signals(tables, recipe.columns())))


def judged_documents(
    views: SignalViews, recipe: Recipe, score_tables: Sequence[str], traced: bool = False
) -> "DataFrame":
    """Return a narrow row per document, with its verdict and cluster. Duplicates are still in.

    With `traced` it also has `changed_by`, as `judge` describes it.
    """
    from redpajama_spark.recipes.decide import judge

    words = f"{KEPT_WORDS if recipe.rules('keep_lines') else 'doc_words'} AS words"
    columns = [*_JUDGED, words, *["changed_by"] * traced]
    signals = views.signals(score_tables, recipe.columns())
    if recipe.columns().intersection(CLUSTER_COLUMNS):
        judged = judge(views.with_clusters(signals), recipe)
        return judged.selectExpr(*columns, *CLUSTER_COLUMNS)
    # Joining afterwards keeps the signals, and above all the line arrays, out of the shuffle.
    return views.with_clusters(judge(signals, recipe).selectExpr(*columns))
