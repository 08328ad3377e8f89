"""Add the columns that a recipe can use but no table stores. Nothing is shuffled.

What depends on a document's language or group comes from a small table that is broadcast, so a row
costs the same in a lake of one language as in a lake of a thousand.
"""

from collections.abc import Collection, Mapping, Sequence

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from redpajama_spark.errors import UsageError
from redpajama_spark.models import fineweb2
from redpajama_spark.recipes import sql
from redpajama_spark.recipes.model import TOPIC, Recipe, bin_column, call_key
from redpajama_spark.recipes.translate import plain_sql
from redpajama_spark.recipes.vocabulary import QUANTILE_BIN

# The number of cuts at or below the value.
BIN = "if(_value IS NULL OR _cuts IS NULL, NULL, size(filter(_cuts, _cut -> _cut <= _value)))"


def with_recipe_columns(signals: DataFrame, recipe: Recipe) -> DataFrame:
    """The recipe must be resolved. Call this inside `recipe_semantics`."""
    rows = with_fineweb2_columns(signals, recipe.used_names())
    for name, expression in recipe.computed().items():
        rows = with_column(rows, recipe, name, expression)
    return _with_bins(rows, recipe, recipe.conditions())


def with_column(rows: DataFrame, recipe: Recipe, name: str, expression: str) -> DataFrame:
    value = plain_sql(recipe, expression, "keep")
    if name not in recipe.named:
        value = f"CAST(({value}) AS STRING)" if name == TOPIC else as_number(value)
    try:
        rows = _with_bins(rows, recipe, [expression]).withColumn(name, F.expr(value))
        _ = rows.schema  # Over Spark Connect nothing is checked until it is asked for.
    except AnalysisException as error:
        raise refusal(
            recipe, f"the column '{name}'" if name in recipe.named else "`copies`", error
        ) from error
    return rows


def refusal(recipe: Recipe, what: str, error: AnalysisException) -> UsageError:
    reason = str(error).strip().splitlines()[0][:500]
    return UsageError(f"Recipe '{recipe.name}': Spark refuses {what}. Correct it. {reason}")


def as_number(value: str) -> str:
    # To Spark NaN is larger than any number.
    return f"nanvl(CAST(({value}) AS DOUBLE), NULL)"


def grouped_value(recipe: Recipe, call: sql.Call) -> dict[str, str]:
    """Return SQL for the `_value` and the `_group` of a call of `quantile_bin`."""
    value, _, *groups = (plain_sql(recipe, argument, "keep") for argument in call.arguments)
    names = ["language", *(f"coalesce(CAST(({group}) AS STRING), 'null')" for group in groups)]
    return {"_value": as_number(value), "_group": f"concat_ws('/', {', '.join(names)})"}


def joined(rows: DataFrame, table: Sequence[Sequence[object]], schema: str) -> DataFrame:
    """Add a small table's columns by its first. The rows' own columns keep their order."""
    small = rows.sparkSession.createDataFrame(list(map(tuple, table)), schema)
    key, *added = small.columns
    return rows.join(F.broadcast(small), key, "left").select(*rows.columns, *added)


def with_fineweb2_columns(rows: DataFrame, names: Collection[str]) -> DataFrame:
    """Add those of FineWeb-2's settings that are among `names`."""
    if wanted := [name for name in fineweb2.THRESHOLDS if name in names]:
        values = ((code, fineweb2.thresholds(code)) for code in fineweb2.languages())
        table = [(code, *map(own.get, wanted)) for code, own in values]
        rows = joined(rows, table, ", ".join(["language string", *(f"{n} double" for n in wanted)]))
        rows = rows.withColumns({n: F.coalesce(n, F.lit(fineweb2.THRESHOLDS[n])) for n in wanted})
    if fineweb2.COPIES in names:
        steps = [(code, one.rehydration) for code, one in fineweb2.languages().items()]
        last = (
            "coalesce(try_element_at(filter(_steps, _step -> _step[0] <= cluster_size), -1)[1], 1)"
        )
        rows = joined(rows, steps, "language string, _steps array<array<int>>")
        rows = rows.withColumn(fineweb2.COPIES, F.expr(last)).drop("_steps")
    return rows


def _with_bins(rows: DataFrame, recipe: Recipe, expressions: Sequence[str]) -> DataFrame:
    for call in (call for one in expressions for call in sql.calls(one, [QUANTILE_BIN])):
        if bin_column(call) not in rows.columns:
            cuts: Mapping[str, list[float]] = recipe.quantiles[call_key(call)]
            rows = rows.withColumns({n: F.expr(s) for n, s in grouped_value(recipe, call).items()})
            rows = joined(rows, list(cuts.items()), "_group string, _cuts array<double>")
            rows = rows.withColumn(bin_column(call), F.expr(BIN)).drop("_value", "_group", "_cuts")
    return rows
