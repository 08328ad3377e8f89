"""Evaluate a rule on one document in Python, so that `explain` need not start Spark.

Only what means exactly the same here as in Spark is evaluated. Anything else, such as a comparison
of text with a number, raises `Unsupported`, and the caller asks Spark.
"""

import json
import math
import operator
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import cached_property, reduce
from glob import escape
from typing import Any

from sqlglot import exp

from redpajama_spark.models import fineweb2
from redpajama_spark.recipes import sql
from redpajama_spark.recipes.inspection import effective_sql, with_numbers
from redpajama_spark.recipes.model import Recipe, Rule, bin_column, call_key, expand
from redpajama_spark.recipes.vocabulary import (
    LINE_FUNCTIONS,
    LINE_INDEX,
    QUANTILE_BIN,
    is_line_array,
)

_INT_LIMIT = 2**31
_COMPARISONS: dict[Any, Any] = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
}
_ARITHMETIC: dict[Any, Any] = {exp.Add: operator.add, exp.Sub: operator.sub, exp.Mul: operator.mul}
_ON_TEXT: dict[Any, Callable[..., Any]] = {
    exp.Length: len,
    exp.Lower: str.lower,
    exp.Upper: str.upper,
    exp.StartsWith: str.startswith,
    exp.EndsWith: str.endswith,
    exp.Contains: operator.contains,
    exp.Like: lambda text, pattern: _like(text, pattern),
    exp.ILike: lambda text, pattern: _like(text.lower(), pattern.lower()),
}


class Unsupported(Exception):
    """Only Spark can say what this expression gives."""


class Document:
    """`row` has the stored columns that the recipe reads."""

    def __init__(self, recipe: Recipe, row: Mapping[str, Any]) -> None:
        self._recipe, self._row = recipe, {name.lower(): value for name, value in row.items()}
        self._lines = range(len(self._row.get("line_chars") or ()))
        if recipe.used_names().intersection(fineweb2.COLUMNS):
            language, size = self._row["language"], self._row.get("cluster_size", 1)
            self._row |= fineweb2.thresholds(language)
            self._row[fineweb2.COPIES] = fineweb2.copies(language, size)
        for name, expression in recipe.computed().items():
            if name in recipe.named:
                numbered = with_numbers(recipe, expression, self._row["language"])
                self._row[name] = self._value(self._parsed(numbered), None, self._lines)

    @property
    def columns(self) -> dict[str, Any]:
        """The values of the recipe's own columns."""
        return {name: self._row[name] for name in self._recipe.named}

    def verdict(self, rule: Rule) -> bool | list[bool]:
        """Whether it passes the rule; for `keep_lines`, whether each line does."""
        condition = effective_sql(self._recipe, rule, self._row["language"]) or "true"
        if rule.part == "keep_lines":
            tree = self._parsed(condition)
            return [_truth(self._value(tree, line, ())) is True for line in self._lines]
        return _truth(self.measurement(rule, condition)) is True

    def measurement(self, rule: Rule, expression: str) -> Any:
        lines = self._kept_lines if rule.part == "keep_after" else self._lines
        return self._value(self._parsed(expression), None, lines)

    def _parsed(self, expression: str) -> Any:
        return sql.parse(expand(sql.replace_calls(expression, [QUANTILE_BIN], self._binned)))

    def _binned(self, call: sql.Call) -> str:
        """Add the call's bin to the row, and return its name there."""
        parts = (self._value(self._parsed(one), None, self._lines) for one in call.arguments)
        value, _, *groups = parts
        if isinstance(value, str) or not all(isinstance(one, str | int | None) for one in groups):
            raise Unsupported(QUANTILE_BIN)
        names = (one if isinstance(one, str) else json.dumps(one) for one in groups)
        cuts = self._recipe.quantiles[call_key(call)].get("/".join([self._row["language"], *names]))
        is_known = cuts is not None and value is not None
        self._row[bin_column(call)] = bisect_right(cuts or [], float(value)) if is_known else None
        return bin_column(call)

    @cached_property
    def _kept_lines(self) -> list[int]:
        verdicts: list[Any] = list(map(self.verdict, self._recipe.rules("keep_lines")))
        return [line for line in self._lines if all(each[line] for each in verdicts)]

    def _value(self, node: Any, line: int | None, lines: Sequence[int]) -> Any:
        def value(part: Any) -> Any:
            return None if part is None else self._value(part, line, lines)

        kind = type(node)
        if kind is exp.Paren:
            return value(node.this)
        if kind is exp.Column:
            return self._column(node, line)
        if kind is exp.ArraySize and isinstance(node.this, exp.Column):
            array = self._row.get(sql.column_name(node.this))
            if isinstance(array, list) and line is None:
                return len(array)
        if kind is exp.Anonymous and node.name.lower() in LINE_FUNCTIONS:
            values = [self._value(node.expressions[0], each, ()) for each in lines]
            return _over_lines(node.name.lower(), values)
        if kind in (exp.Null, exp.Boolean, exp.Literal):
            return _constant(node)
        if kind is exp.Case:
            results = [value(one.args["true"]) for one in node.args["ifs"]]
            results = _alike([*results, value(node.args.get("default"))])
            tests = [value(one.this) for one in node.args["ifs"]]
            if node.this is not None:
                subject, *options = _alike([value(node.this), *tests])
                tests = [_compared(operator.eq, subject, option) for option in options]
            holds = [_truth(test) is True for test in tests]
            return results[[*holds, True].index(True)]
        if kind is exp.Between and not node.args.get("symmetric"):
            this, low, high = (value(node.args[part]) for part in ("this", "low", "high"))
            return _all([_compared(operator.ge, this, low), _compared(operator.le, this, high)])
        if kind is exp.Is and isinstance(node.expression, exp.Null):
            return (value(node.this) is None) != bool(node.args.get("negate"))
        result = _applied(kind, list(map(value, node.iter_expressions())))
        return _not(result) if node.args.get("negate") else result

    def _column(self, column: Any, line: int | None) -> Any:
        name = sql.column_name(column)
        if name == LINE_INDEX and line is not None:
            return line
        if name not in self._row or len(column.parts) > 1:
            raise Unsupported(name)
        value = self._row[name]
        if is_line_array(name) and line is not None:
            return value[line] if value and line < len(value) else None
        if isinstance(value, list) or (isinstance(value, float) and math.isnan(value)):
            raise Unsupported(name)
        return value


def _constant(node: Any) -> Any:
    if not isinstance(node, exp.Literal):
        return node.this
    if node.is_string:
        # Spark and sqlglot read some escapes differently.
        if not node.this.isprintable() or "\\" in node.this:
            raise Unsupported(node.this)
        return node.this
    text = node.this.lower()
    return int(text) if text.isdigit() else float(text) if "e" in text else Decimal(text)


def _applied(kind: Any, values: list[Any]) -> Any:
    if kind in (exp.And, exp.Or, exp.Not):
        flags = list(map(_truth, values))
        return _not(flags[0]) if kind is exp.Not else (_all if kind is exp.And else _any)(flags)
    if kind in _COMPARISONS:
        return _compared(_COMPARISONS[kind], *values)
    if kind is exp.In:
        this, *others = _alike(values)
        return _any([_compared(operator.eq, this, other) for other in others])
    if kind in (exp.Coalesce, exp.Greatest, exp.Least):
        given = [value for value in _alike(values) if value is not None]
        if not given or kind is exp.Coalesce:
            return next(iter(given), None)
        return max(given) if kind is exp.Greatest else min(given)
    if kind is exp.If and len(values) == 3:
        return _alike(values[1:])[_truth(values[0]) is not True]
    if kind in _ON_TEXT and all(isinstance(value, str | None) for value in values):
        return None if None in values else _ON_TEXT[kind](*values)
    if all(type(value) in (int, float, Decimal, type(None)) for value in values):
        return _calculated(kind, values)
    raise Unsupported(kind.__name__)


def _calculated(kind: Any, values: list[Any]) -> Any:
    if kind not in (*_ARITHMETIC, exp.Div, exp.Neg, exp.Abs, exp.BitwiseAnd):
        raise Unsupported(kind.__name__)
    if None in values:
        return None
    first, *rest = _alike(values)
    if kind is exp.Div and not isinstance(first, Decimal):
        result = float(first) / rest[0] if rest[0] else None
    elif kind in _ARITHMETIC:
        result = _ARITHMETIC[kind](first, *rest)
    elif kind in (exp.Neg, exp.Abs):
        result = -first if kind is exp.Neg else abs(first)
    elif kind is exp.BitwiseAnd and isinstance(first, int):
        result = first & rest[0]
    else:
        raise Unsupported(kind.__name__)
    # Spark's integers overflow, and its decimals lose digits, at sizes that depend on their types.
    is_long_decimal = isinstance(result, Decimal) and len(result.as_tuple().digits) > 15
    if is_long_decimal or result != result or (type(result) is int and abs(result) >= _INT_LIMIT):
        raise Unsupported(kind.__name__)
    return result


def _alike(values: list[Any]) -> list[Any]:
    """Bring values to one type, as Spark does for numbers."""
    kinds = {type(value) for value in values if value is not None}
    if len(kinds) <= 1:
        return values
    if not kinds <= {int, float, Decimal}:
        raise Unsupported("a mixture of types")
    widest = float if float in kinds else Decimal
    return [None if value is None else widest(value) for value in values]


def _compared(compare: Callable[[Any, Any], bool], left: Any, right: Any) -> bool | None:
    return None if left is None or right is None else compare(*_alike([left, right]))


def _truth(value: Any) -> bool | None:
    if not isinstance(value, bool | None):
        raise Unsupported("a value as a condition")
    return value


def _not(flag: bool | None) -> bool | None:
    return None if flag is None else not flag


def _all(flags: Sequence[bool | None]) -> bool | None:
    return False if False in flags else None if None in flags else True


def _any(flags: Sequence[bool | None]) -> bool | None:
    return True if True in flags else None if None in flags else False


def _like(text: str, pattern: str) -> bool:
    glob = "".join({"%": "*", "_": "?"}.get(mark) or escape(mark) for mark in pattern)
    return fnmatchcase(text, glob)


def _over_lines(function: str, values: Sequence[Any]) -> float | None:
    if any(isinstance(value, str) for value in values):
        raise Unsupported(function)
    numbers = [float(value) for value in values if value is not None]
    if function == "line_max":
        return max(numbers, default=None)
    if len(numbers) < len(values):
        return None
    # In order, as Spark adds them. `sum` would correct the rounding.
    total: float = reduce(operator.add, numbers, 0.0)
    return total if function != "line_mean" else total / len(numbers) if numbers else None
