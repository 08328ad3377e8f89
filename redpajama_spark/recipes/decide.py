"""Decide which documents a recipe keeps, and what it cuts from them.

These are DataFrame transforms on stored signals. They read no text and run no Spark job.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from redpajama_spark.engine.session import temporary_conf, unlogged_query_errors
from redpajama_spark.lake.page_keys import page_key
from redpajama_spark.recipes import translate
from redpajama_spark.recipes.columns import refusal, with_recipe_columns
from redpajama_spark.recipes.model import Recipe
from redpajama_spark.recipes.vocabulary import DUPLICATE, DUPLICATE_URL, NO_LINES_LEFT

CHANGING_PARTS = ("keep_lines", "edits")
_SEMANTICS = {
    "spark.sql.ansi.enabled": "false",
    "spark.sql.caseSensitive": "false",
    "spark.sql.session.timeZone": "UTC",
}
_CUT_LINES = "transform(_marks, (_mark, _line) -> if(_mark < 0, _line, -1))"
# The best document has the lowest rank: the newest, then the longest, then the smallest id.
# A document without a date counts as the oldest.
_RANK = "struct(coalesce(-unix_micros(date), 9223372036854775807) AS age, -doc_chars AS gap, id)"


@contextmanager
def recipe_semantics(spark: SparkSession) -> Iterator[None]:
    """Fix the Spark settings that change what SQL means. Both build and run queries inside it."""
    with temporary_conf(spark, _SEMANTICS), unlogged_query_errors():
        yield


def judge(signals: DataFrame, recipe: Recipe) -> DataFrame:
    """Add the recipe's columns, `dropped_by`, `kept_lines` and `splices`. No shuffle.

    `changed_by` has a flag for each rule of `CHANGING_PARTS`: whether it cut or edited anything.
    """
    with recipe_semantics(signals.sparkSession):
        signals = with_recipe_columns(signals, recipe)
        try:
            return _analysed(_judge(signals, recipe))
        except AnalysisException:
            _blame_a_rule(signals, recipe)
            raise


def drop_duplicates(
    judged: DataFrame, *, by_url: bool, across_snapshots: bool = False
) -> DataFrame:
    """Among documents that pass, keep the best of each URL if asked, then of each cluster.

    `across_snapshots` applies only to URLs. Dedup has already decided what a cluster spans.
    """
    if by_url:
        url = page_key(F.col("url"))
        key = url if across_snapshots else F.concat("snapshot", F.lit("/"), url)
        judged = _keep_best(judged, key, "url IS NOT NULL AND trim(url) != ''", DUPLICATE_URL)
    return _keep_best(judged, F.col("cluster_id"), "cluster_id IS NOT NULL", DUPLICATE)


def _judge(signals: DataFrame, recipe: Recipe) -> DataFrame:
    def conditions(part: str) -> dict[str, str]:
        return {rule.name: translate.passes(recipe, rule, "_marks") for rule in recipe.rules(part)}

    judged = signals.selectExpr("*", f"{translate.first_failure(conditions('keep'))} AS _reason")
    marks = "_marks" if recipe.rules("keep_lines") else None
    after = {NO_LINES_LEFT: translate.has_lines_left(recipe, marks)} if marks else {}
    after |= conditions("keep_after")
    reason = "_reason"
    if after:
        # Lines are the costly part, and a document that is already dropped skips them.
        lines = f"if(_reason IS NULL, {translate.line_marks(recipe)}, NULL) AS _marks"
        judged = judged.selectExpr("*", lines)
        reason = f"coalesce(_reason, {translate.first_failure(after)})"
    splices = translate.NO_SPLICES
    if recipe.rules("edits"):
        judged = judged.selectExpr("*", f"{translate.splices(recipe, marks)} AS _splices")
        splices = "if(dropped_by IS NULL AND size(_splices) > 0, _splices, NULL)"
    return (
        judged.selectExpr("*", f"{reason} AS dropped_by")
        .selectExpr(
            "*",
            f"if(dropped_by IS NULL, {translate.kept_lines(marks)}, NULL) AS kept_lines",
            f"{splices} AS splices",
            f"{_changed_by(recipe)} AS changed_by",
        )
        .drop("_reason", "_marks", "_splices")
    )


def _changed_by(recipe: Recipe) -> str:
    # Only the lines that were cut are judged again, and only until one fails the rule.
    cuts = [
        f"exists({_CUT_LINES}, _line -> _line >= 0 AND NOT {translate.passes(recipe, rule)})"
        for rule in recipe.rules("keep_lines")
    ]
    edits = [
        f"dropped_by IS NULL AND arrays_overlap(_splices.`end`, {translate.spans(edit)}.`end`)"
        for edit in recipe.rules("edits")
    ]
    return f"CAST(array({', '.join([*cuts, *edits])}) AS ARRAY<BOOLEAN>)"


def _analysed(frame: DataFrame) -> DataFrame:
    _ = frame.schema  # Over Spark Connect nothing is checked until it is asked for.
    return frame


def _blame_a_rule(signals: DataFrame, recipe: Recipe) -> None:
    """Raise a UsageError for the first rule that Spark refuses on its own."""
    for rule in recipe.rules():
        condition = translate.passes(recipe, rule)
        if rule.part == "keep_lines":
            condition = translate.for_each_line(condition)
        try:
            _analysed(signals.selectExpr(condition))
        except AnalysisException as error:
            raise refusal(recipe, f"the rule '{rule.name}' in {rule.part}", error) from error


def _keep_best(judged: DataFrame, key: Column, has_key: str, reason: str) -> DataFrame:
    """Mark all but the best document of each key.

    Each task reduces a group to one row before the shuffle, and winners are joined back by id, so
    a group of millions is never in one place. Documents without a key are not shuffled at all.
    """
    competes = f"dropped_by IS NULL AND {has_key}"
    rivals = judged.where(competes)
    keyed = rivals.withColumn("_key", F.coalesce(key, "id"))
    winners = keyed.groupBy("_key").agg(F.expr(f"min({_RANK}).id AS _winner"))
    marked = (
        rivals.join(winners, F.expr("id = _winner"), "left")
        .withColumn("dropped_by", F.expr(f"if(_winner IS NULL, '{reason}', NULL)"))
        .drop("_key", "_winner")
    )
    return judged.where(f"NOT ({competes})").unionByName(marked)
