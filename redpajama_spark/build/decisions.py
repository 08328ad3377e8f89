"""What a recipe decides about each document. `build` stores this; `diff` and `explain` show it.

The steps are: the rules, the choice among duplicates, `copies`, and last `dedup_paragraphs`.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TYPE_CHECKING

from redpajama_spark.job.job import Job
from redpajama_spark.lake.views import CLUSTER_COLUMNS, SignalViews
from redpajama_spark.models import fineweb2
from redpajama_spark.recipes import sql
from redpajama_spark.recipes.model import COPIES, QUALITY, TOKENS, TOPIC, Recipe, stored_columns
from redpajama_spark.recipes.sections import Upsampling
from redpajama_spark.recipes.vocabulary import DISTRIBUTION_FUNCTIONS, DUPLICATE_PARAGRAPHS

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# Computes a frame that has one row for each id just once, under a name.
Keep = Callable[["DataFrame", str], "DataFrame"]
# What is left of a document's wide row once its rules are evaluated.
_FACTS = ("id", "snapshot", "language", "batch", "url", "date", "doc_chars")
_JUDGED = (*_FACTS, "dropped_by", "kept_lines", "splices")
NO_CUT_PARAGRAPHS = "CAST(NULL AS ARRAY<STRUCT<line: INT, kept_in: STRING>>) AS cut_paragraphs"


def _over_kept_lines(values: str) -> str:
    kept = f"zip_with({values}, split(kept_lines, ''), (value, mark) -> if(mark = '1', value, 0))"
    return f"aggregate({kept}, 0, (total, value) -> total + value)"


KEPT_WORDS = f"if(kept_lines IS NULL, doc_words, {_over_kept_lines('line_words')})"
_KEPT_CHARS = (
    f"if(kept_lines IS NULL, doc_chars, {_over_kept_lines('transform(line_chars, n -> n + 1)')})"
)


def computed_once(rows: "DataFrame", name: str = "") -> "DataFrame":
    """Stand in for `build`'s scratch table, without writing one.

    Spark pushes no filter or projection below this aggregate, so its readers share one shuffle.
    """
    from pyspark.sql import functions as F

    return rows.groupBy("id").agg(F.first(F.struct(*rows.columns)).alias("row")).select("row.*")


def resolved(job: Job, recipe: Recipe, tables: Sequence[str], keep: Keep = computed_once) -> Recipe:
    """Return `recipe` with the numbers that depend on the whole lake."""
    if not recipe.needs_whole_lake():
        return recipe
    from redpajama_spark.recipes.copies import UPSAMPLING_COLUMNS, plan_upsampling
    from redpajama_spark.recipes.decide import drop_duplicates
    from redpajama_spark.recipes.percentiles import resolve_percentiles

    views, dedup = SignalViews(job.lake, job.lake.snapshots()), job.settings.dedup
    signals = views.signals(tables, recipe.columns())
    reads_clusters = recipe.columns().intersection(CLUSTER_COLUMNS)
    recipe = resolve_percentiles(
        recipe, views.with_clusters(signals) if reads_clusters else signals
    )
    if not recipe.lacks_plan():
        return recipe
    judged = keep(judged_documents(views, recipe, tables).drop("kept_lines", "splices"), "judged")
    decided = drop_duplicates(judged, by_url=dedup.by_url, across_snapshots=dedup.scope == "all")
    kept = decided.where("dropped_by IS NULL").select("id", *UPSAMPLING_COLUMNS)
    return plan_upsampling(keep(kept, "kept"), recipe)


def judged_documents(
    views: SignalViews, recipe: Recipe, score_tables: Sequence[str], traced: bool = False
) -> "DataFrame":
    """Return a narrow row per document, with its verdict and cluster. Duplicates are still in.

    With `traced` it also has `changed_by`, as `judge` describes it.
    """
    from redpajama_spark.recipes.columns import with_recipe_columns
    from redpajama_spark.recipes.decide import judge

    # Joining afterwards keeps the signals, and above all the line arrays, out of the shuffle.
    afterwards = Recipe(
        name=recipe.name, copies=recipe.copies if _is_narrow(recipe.copies) else None
    )
    if afterwards.copies:
        recipe = recipe.model_copy(update={"copies": None})
    words = f"{KEPT_WORDS if recipe.rules('keep_lines') else 'doc_words'} AS words"
    columns = [*_JUDGED, words, *_for_copies(recipe), *["changed_by"] * traced]
    signals = views.signals(score_tables, recipe.columns())
    if recipe.columns().intersection(CLUSTER_COLUMNS):
        judged = judge(views.with_clusters(signals), recipe).selectExpr(*columns, *CLUSTER_COLUMNS)
    else:
        judged = views.with_clusters(judge(signals, recipe).selectExpr(*columns))
    return with_recipe_columns(judged, afterwards).drop(*fineweb2.COLUMNS)


def _is_narrow(copies: str | Upsampling | None) -> bool:
    """Whether `copies` reads only what is left of a document's row, and its cluster."""
    if not isinstance(copies, str) or any(sql.calls(copies, DISTRIBUTION_FUNCTIONS)):
        return False
    return stored_columns(copies) <= {*_FACTS, *CLUSTER_COLUMNS, *fineweb2.COLUMNS}


def _for_copies(recipe: Recipe) -> list[str]:
    from redpajama_spark.recipes.copies import CHARS

    if not isinstance(recipe.copies, Upsampling):
        return [COPIES] if recipe.copies else []
    chars = _KEPT_CHARS if recipe.rules("keep_lines") else "doc_chars"
    return [QUALITY, TOPIC, f"{chars} AS {CHARS}", f"{TOKENS} * {chars} / doc_chars AS {TOKENS}"]


def final_decisions(
    deduplicated: "DataFrame",
    views: SignalViews,
    recipe: Recipe,
    scopes: Sequence[Sequence[str]],
    keep: Keep = computed_once,
) -> "DataFrame":
    """Add `copies` and `cut_paragraphs`. Paragraphs are compared within each of `scopes`."""
    from redpajama_spark.dedup.paragraphs import find_repeats
    from redpajama_spark.recipes.copies import with_copies

    decided = with_copies(deduplicated, recipe)
    if not recipe.dedup_paragraphs or not scopes:
        return decided.selectExpr("*", NO_CUT_PARAGRAPHS)
    decided, parts = keep(decided, "whole"), []
    for scope in scopes:
        kept = decided.where("dropped_by IS NULL").where(decided["snapshot"].isin(*scope))
        hashes = views.of_snapshots(scope).token_hashes()
        parts.append(find_repeats(kept, hashes, recipe.dedup_paragraphs, keep))
    repeats = reduce(lambda one, other: one.unionByName(other), parts)
    changes = repeats.join(views.signals().select("id", "line_words"), "id").selectExpr(
        *("id", "cut_paragraphs", "is_dropped", "kept_lines AS new_lines", "line_words"),
    )
    # This comes to KEPT_WORDS, in a fraction of the time.
    before = "if(kept_lines IS NULL, aggregate(line_words, 0, (total, n) -> total + n), words)"
    after = f"aggregate(cut_paragraphs, {before}, (total, cut) -> total - line_words[cut.line - 1])"
    changed = {
        "dropped_by": f"if(is_dropped, '{DUPLICATE_PARAGRAPHS}', dropped_by)",
        "kept_lines": "coalesce(new_lines, kept_lines)",
        "words": f"if(new_lines IS NULL, words, {after})",
    }
    columns = (f"{changed.get(name, name)} AS {name}" for name in decided.columns)
    return decided.join(changes, "id", "left").selectExpr(*columns, "cut_paragraphs")
