"""Turns `percentile(value, share)` into a number for each language."""

from fractions import Fraction

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from redpajama_spark.errors import UsageError
from redpajama_spark.recipes import sql
from redpajama_spark.recipes.decide import recipe_semantics
from redpajama_spark.recipes.model import Recipe
from redpajama_spark.recipes.translate import percentile_key, plain_sql
from redpajama_spark.recipes.vocabulary import PERCENTILE

# Values within 0.01% of each other share a bin, so a tenfold range has 23,000 bins at most.
_BIN = "struct(signum(value) AS sign, floor(ln(abs(value)) * 10000) AS magnitude)"
_GROUP = "PARTITION BY language, pos"


def resolve_percentiles(recipe: Recipe, signals: DataFrame) -> Recipe:
    """Return `recipe` with a number per language for each percentile that has none yet.

    The percentile is approximate: it is a value that occurs in the data, and is at most 0.01% below
    the exact one. It comes from a histogram, so it is the same on every run, however the data is
    partitioned. Nulls are ignored. A recipe with nothing to resolve starts no Spark job.
    """
    wanted = {
        percentile_key(call): (call.arguments[0], Fraction(call.arguments[1]), rule.name)
        for rule in recipe.rules()
        for form in rule.variants()
        for call in sql.calls(form, [PERCENTILE])
        if percentile_key(call) not in recipe.percentiles
    }
    if not wanted:
        return recipe
    values = list(dict.fromkeys(value for value, _, _ in wanted.values()))
    picks = [
        F.expr(f"min(if(pos = {values.index(value)} AND {_reaches(share)}, least, NULL))")
        for value, share, _ in wanted.values()
    ]
    with recipe_semantics(signals.sparkSession):
        try:
            bins = _histogram(signals, [plain_sql(recipe, value, "keep") for value in values])
            rows = sorted(bins.groupBy("language").agg(*picks).collect())
        except AnalysisException as error:
            names = ", ".join(dict.fromkeys(f"'{name}'" for _, _, name in wanted.values()))
            raise UsageError(
                f"Recipe '{recipe.name}': Spark refuses a percentile in {names}. "
                f"Give it a number. {str(error).strip().splitlines()[0][:500]}"
            ) from error
    found = {
        key: {row[0]: row[column] for row in rows if row[column] is not None}
        for column, key in enumerate(wanted, start=1)
    }
    return recipe.model_copy(update={"percentiles": recipe.percentiles | found})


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
