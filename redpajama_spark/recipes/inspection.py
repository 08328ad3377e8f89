"""Evaluate one rule at a time, exactly as `judge` does, for commands that explain decisions.

Use the columns inside `recipe_semantics`, with a resolved recipe, on `with_recipe_columns`.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from redpajama_spark.models import fineweb2
from redpajama_spark.recipes import sql, translate
from redpajama_spark.recipes.model import Recipe, Rule, call_key
from redpajama_spark.recipes.vocabulary import PERCENTILE, QUANTILE_BIN

if TYPE_CHECKING:
    from pyspark.sql import Column

_OPERATORS = {exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<=", exp.EQ: "="}
_MIRRORED = {">": "<", ">=": "<=", "<": ">", "<=": ">=", "=": "="}


@dataclass(frozen=True)
class Comparison:
    """A rule that compares one value with constants."""

    value: str
    """In the recipe language; `measurement` makes a column of it."""
    thresholds: tuple[tuple[str, float], ...]
    """What the value must satisfy, such as `((">=", 3.0), ("<=", 10.0))`."""


def effective_sql(recipe: Recipe, rule: Rule, language: str) -> str | None:
    """Return the rule as it applies to `language`, or None if it is off."""
    form = rule.sql_for(language)
    return None if form is None else with_numbers(recipe, form, language)


def with_numbers(recipe: Recipe, expression: str, language: str) -> str:
    """Write in the numbers that percentiles and FineWeb-2's thresholds have in `language`."""

    def number(value: float | None) -> str:
        # After a minus, another would begin a comment.
        return "NULL" if value is None else f"({value!r})" if value < 0 else repr(value)

    def percentile(call: sql.Call) -> str:
        return number(recipe.percentiles.get(call_key(call), {}).get(language))

    expression = sql.replace_calls(expression, [PERCENTILE], percentile)
    # A call of `quantile_bin` is known by its text, which must stay.
    if fineweb2.PREFIX not in expression.lower() or any(sql.calls(expression, [QUANTILE_BIN])):
        return expression
    numbers = {name: number(value) for name, value in fineweb2.thresholds(language).items()}
    return sql.replace_names(expression, numbers, form="{}")


def verdict(recipe: Recipe, rule: Rule) -> "Column":
    """Whether a document passes the rule; for `keep_lines`, an array with a verdict per line."""
    return _column(translate.passes(recipe, rule, translate.line_marks(recipe)), rule)


def measurement(recipe: Recipe, rule: Rule, expression: str) -> "Column":
    """The value of `expression` as the rule sees it; for `keep_lines`, an array of them."""
    marks = translate.line_marks(recipe)
    return _column(translate.plain_sql(recipe, expression, rule.part, marks), rule)


def comparison(recipe: Recipe, rule: Rule, language: str) -> Comparison | None:
    """Return the rule's value and thresholds in `language`, if it is that simple."""
    condition = effective_sql(recipe, rule, language)
    if condition is None:
        return None
    tree = sql.parse(condition).unnest()
    terms = tree.flatten() if isinstance(tree, exp.And) else [tree]
    bounds = [bound for term in terms for bound in _bounds(term)]
    values = {value for value, _, _ in bounds}
    thresholds = tuple((sign, number) for _, sign, number in bounds if number is not None)
    if len(values) != 1 or len(thresholds) != len(bounds):
        return None
    return Comparison(values.pop().sql("spark", normalize_functions="lower"), thresholds)


def _column(expression: str, rule: Rule) -> "Column":
    from pyspark.sql import functions as F

    return F.expr(translate.for_each_line(expression) if rule.part == "keep_lines" else expression)


def _bounds(term: Any) -> list[tuple[Any, str, float | None]]:
    """Return (value, operator, number) for each bound. The number is None for any other term."""
    if isinstance(term, exp.Between):
        low, high = _number(term.args["low"]), _number(term.args["high"])
        return [(term.this, ">=", low), (term.this, "<=", high)]
    sign = _OPERATORS.get(type(term))
    if sign is None:
        return [(term, "", None)]
    if _number(term.left) is not None:
        return [(term.right, _MIRRORED[sign], _number(term.left))]
    return [(term.left, sign, _number(term.right))]


def _number(node: Any) -> float | None:
    node = node.unnest()
    return float(node.sql()) if node.is_number else None
