"""Turn the calls of `percentile` and `quantile_bin` into numbers for each language."""

import logging
from collections.abc import Sequence
from fractions import Fraction

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from redpajama_spark.errors import UsageError
from redpajama_spark.recipes import sql
from redpajama_spark.recipes.columns import (
    grouped_value,
    refusal,
    with_column,
    with_fineweb2_columns,
)
from redpajama_spark.recipes.decide import recipe_semantics
from redpajama_spark.recipes.model import Recipe, call_key
from redpajama_spark.recipes.quantiles import find_cuts
from redpajama_spark.recipes.translate import plain_sql
from redpajama_spark.recipes.vocabulary import PERCENTILE

# Values within 0.01% of each other share a bin, so a tenfold range has 23,000 bins at most.
_BIN = "struct(signum(value) AS sign, floor(ln(abs(value)) * 10000) AS magnitude)"
_GROUP = "PARTITION BY language, pos"


def resolve_percentiles(recipe: Recipe, signals: DataFrame) -> Recipe:
    """Return `recipe` with numbers for each call that has none. If all have, no Spark job runs."""
    with recipe_semantics(signals.sparkSession):
        rows = with_fineweb2_columns(signals, recipe.used_names())
        # A column's calls may read the columns before it.
        for name, expression in recipe.computed().items():
            recipe = _resolved(recipe, {name: [expression]}, rows)
            rows = with_column(rows, recipe, name, expression)
        return _resolved(recipe, {rule.name: rule.variants() for rule in recipe.rules()}, rows)


def _resolved(recipe: Recipe, expressions: dict[str, list[str]], rows: DataFrame) -> Recipe:
    calls = {name: list(recipe.unresolved(*forms)) for name, forms in expressions.items()}
    by_key = {call_key(call): call for some in calls.values() for call in some}
    percentiles = [call for call in by_key.values() if call.name == PERCENTILE]
    try:
        found = _percentiles(recipe, percentiles, rows) if percentiles else {}
    except AnalysisException as error:
        names = ", ".join(f"'{name}'" for name in calls if set(calls[name]) & {*percentiles})
        raise UsageError(
            f"Recipe '{recipe.name}': Spark refuses a percentile in {names}. "
            f"Give it a number. {str(error).strip().splitlines()[0][:500]}"
        ) from error
    cuts = {key: _cuts(recipe, call, rows) for key, call in by_key.items() if key not in found}
    numbers = {"percentiles": recipe.percentiles | found, "quantiles": recipe.quantiles | cuts}
    return recipe.model_copy(update=numbers)


def _cuts(recipe: Recipe, call: sql.Call, rows: DataFrame) -> dict[str, list[float]]:
    try:
        values = (f"{value} AS {name}" for name, value in grouped_value(recipe, call).items())
        what = f"Recipe '{recipe.name}': {call_key(call)}"
        cuts = find_cuts(rows.selectExpr("id", *values), int(call.arguments[1]), what)
    except AnalysisException as error:
        raise refusal(recipe, call_key(call), error) from error
    if not cuts:
        logging.getLogger(__name__).warning("%s is null, as no document has such a number.", what)
    return cuts


def _percentiles(
    recipe: Recipe, calls: Sequence[sql.Call], signals: DataFrame
) -> dict[str, dict[str, float]]:
    """Each is a value that occurs in the data, and is at most 0.01% below the exact percentile.

    It comes from a histogram, so it is the same on every run, however the data is partitioned.
    Nulls are ignored.
    """
    values = list(dict.fromkeys(call.arguments[0] for call in calls))
    picks = [
        F.expr(f"min(if(pos = {values.index(value)} AND {_reaches(Fraction(share))}, least, NULL))")
        for value, share in (call.arguments for call in calls)
    ]
    bins = _histogram(signals, [plain_sql(recipe, value, "keep") for value in values])
    rows = sorted(bins.groupBy("language").agg(*picks).collect())
    return {
        call_key(call): {row[0]: row[column] for row in rows if row[column] is not None}
        for column, call in enumerate(calls, start=1)
    }


def _reaches(share: Fraction) -> str:
    # In integers, because 0.07 * 100 is more than 7 in floating point.
    share = share.limit_denominator(1_000_000)
    return f"up_to * {share.denominator} >= total * {share.numerator}"


def _histogram(signals: DataFrame, values: list[str]) -> DataFrame:
    """Return a row per language, value (`pos`) and bin, with the documents up to that bin."""
    doubles = ", ".join(f"CAST(({value}) AS DOUBLE)" for value in values)
    return (
        signals.selectExpr("language", f"posexplode(array({doubles})) AS (pos, value)")
        .where("language IS NOT NULL AND abs(value) < double('inf')")
        .groupBy("language", "pos", F.expr(_BIN).alias("bin"))
        .agg(F.expr("min(value) + 0 AS least"), F.expr("count(*) AS documents"))
        .selectExpr(
            "language",
            "pos",
            "least",
            f"sum(documents) OVER ({_GROUP} ORDER BY least) AS up_to",
            f"sum(documents) OVER ({_GROUP}) AS total",
        )
    )
