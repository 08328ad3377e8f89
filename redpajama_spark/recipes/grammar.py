"""Check a rule without a lake: it must be a deterministic condition on one document or line."""

import importlib
import re
import warnings
from typing import Any

from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from redpajama_spark.errors import did_you_mean
from redpajama_spark.recipes import sql
from redpajama_spark.recipes.vocabulary import (
    DISTRIBUTION_FUNCTIONS,
    KEPT_TOTALS,
    LINE_COLUMNS,
    LINE_FUNCTIONS,
    PERCENTILE,
    QUANTILE_BIN,
    is_line_array,
)

MAX_RULE_CHARS = 20_000
MAX_BINS = 1000
OWN_SCORE = (
    "To use a value of your own, have `annotate` store it as a score, and name its column in the "
    "rule: add a function, pattern, table, field or model under the setting `scores` "
    "(docs/own-logic.md)."
)
_OWN_FUNCTIONS = (*DISTRIBUTION_FUNCTIONS, *LINE_FUNCTIONS)
_VARIES = "whose value differs between runs. To sample, use `pmod(xxhash64(id), 100) < 10`"
_UNSAFE = "which can reach beyond the stored columns. Use those only"
_MANY_ROWS = (
    "which works on many rows, while a rule sees one document. For its lines use "
    f"{', '.join(LINE_FUNCTIONS)}; for its language, percentile(value, 0.1) or "
    "quantile_bin(value, 20)"
)
_REFUSED = {
    name: reason
    for reason, names in {
        _VARIES: "rand randn random randstr uniform uuid shuffle monotonically_increasing_id "
        "spark_partition_id input_file_name input_file_block_start input_file_block_length "
        "aes_encrypt version user current_user session_user current_catalog current_database "
        "current_schema current_timezone",
        "whose value depends on the time. Write the date itself": "now curdate current_date "
        "current_time current_timestamp localtimestamp getdate",
        _UNSAFE: "reflect try_reflect java_method identifier raise_error assert_true",
        _MANY_ROWS: "avg mean sum min max count count_if median mode stddev std variance any some "
        "every bool_and bool_or first last any_value min_by max_by collect_list collect_set "
        "array_agg approx_percentile percentile_approx approx_count_distinct try_avg try_sum rank "
        "row_number percent_rank ntile lag lead explode explode_outer posexplode inline stack",
    }.items()
    for name in names.split()
}
_WITHOUT_BRACKETS = {"current_date", "current_time", "current_timestamp", "current_user"}
_RELATIVE_DATES = {"now", "today", "yesterday", "tomorrow"}
# Functions of Spark SQL that pyspark.sql.functions lacks.
_SQL_ONLY = {"mod", "len", "if", "int", "bigint", "float", "double", "string", "boolean"}
# Python's and Java's regular expressions differ, but both refuse these.
_BROKEN_PATTERNS = ("missing )", "unterminated character set", "unbalanced", "nothing to repeat")
_NUMBERS = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.Literal)


class RuleError(Exception):
    """Its message continues a sentence that starts with the rule's name."""


def checked_condition(condition: str, part: str) -> str:
    """Return a rule's condition on one line and without comments. Raise RuleError if it is bad."""
    condition = checked_value(condition, part)
    tree = sql.parse(condition).unnest()
    if isinstance(tree, _NUMBERS) or _own_function(tree):
        raise RuleError("is a value, not a condition. Compare it with something.")
    return condition


def checked_value(condition: str, part: str = "keep") -> str:
    """The same for an expression of any type."""
    if len(condition) > MAX_RULE_CHARS:
        raise RuleError(f"is over {MAX_RULE_CHARS:,} characters. Put many sites in `lists`.")
    try:
        condition = sql.on_one_line(condition)
        tree = _parse(condition)
        _check_functions(condition, tree)
        for match in tree.find_all(exp.RegexpLike, exp.RegexpExtract, exp.RegexpReplace):
            _check_pattern(match.expression)
        for column in tree.find_all(exp.Column):
            _check_column(column, part)
        for call in tree.find_all(exp.Anonymous):
            _check_place(call, part)
    except ParseError as error:
        near = error.errors[0].get("highlight") if error.errors else None
        place = f"near '{near}'" if near and near != ")" else "or is cut short"
        raise RuleError(f"is not valid SQL {place}: {condition[:200]}. Correct it.") from error
    except (SqlglotError, RecursionError) as error:
        problem = "has an unclosed quote or comment, or is nested too deeply"
        raise RuleError(f"{problem}: {condition[:200]}. Correct it.") from error
    return condition


def _parse(condition: str) -> Any:
    depth = 0
    for symbol in sql.symbols(condition):
        depth += (symbol == "(") - (symbol == ")")
        if depth < 0 or symbol == ";" or (symbol == "," and depth == 0):
            raise RuleError(f"has a stray '{symbol}': {condition[:200]}. Give one condition.")
    if "${" in condition:
        raise RuleError("holds `${`, which Spark would replace with a setting. Remove it.")
    tree = sql.parse(condition) if condition else None
    if tree is None:
        raise RuleError("is empty. Give a condition, or null to turn it off.")
    if tree.find(exp.Select, exp.Subquery, exp.Table):
        raise RuleError(
            "holds a subquery. Rules see one document; join other data under scores.tables."
        )
    if isinstance(tree, exp.Alias) or tree.find(exp.Placeholder, exp.Parameter):
        raise RuleError(f"is not valid SQL: {condition[:200]}. Is an operator missing?")
    return tree


def _check_functions(condition: str, tree: Any) -> None:
    calls = list(sql.calls(condition))
    bare = _WITHOUT_BRACKETS.intersection(map(str.lower, sql.symbols(condition)))
    for name in (*(call.name for call in calls), *bare):
        if name in _REFUSED:
            raise RuleError(f"uses {name}(), {_REFUSED[name]}.")
    dates = (cast.this for cast in tree.find_all(exp.Cast) if cast.this.is_string)
    if any(date.name.strip().lower() in _RELATIVE_DATES for date in dates) or any(
        call.name == "unix_timestamp" and not call.arguments for call in calls
    ):
        raise RuleError(f"uses the present moment, {_REFUSED['now']}.")
    for node in tree.find_all(exp.Window, exp.AggFunc):
        if not _own_function(node):
            raise RuleError(f"uses {node.sql('spark')}, {_MANY_ROWS}.")
    if tree.find(exp.Star):
        raise RuleError("uses `*` for all columns. Name the ones you mean.")
    for call in calls:
        _check_arguments(call)
    for name in {call.name.lower() for call in tree.find_all(exp.Anonymous)}:
        if name not in (*_OWN_FUNCTIONS, *_SQL_ONLY):
            _check_known(name)


def _check_pattern(pattern: Any) -> None:
    if not isinstance(pattern, exp.Literal | exp.RawString):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern.name)
    except re.error as error:
        if error.msg.startswith(_BROKEN_PATTERNS):
            raise RuleError(f"has a broken regular expression ({error}). Correct it.") from error


def _check_known(name: str) -> None:
    try:
        functions = dir(importlib.import_module("pyspark.sql.functions"))
    except ImportError:
        return
    if name not in functions:
        usable = (known for known in functions if known.islower() and known not in _REFUSED)
        hint = did_you_mean(name, [*usable, *_OWN_FUNCTIONS])
        raise RuleError(
            f"uses {name}(), which is not one of Spark's own functions.{hint} A rule cannot call "
            f"your own code. {OWN_SCORE}"
        )


def _check_arguments(call: sql.Call) -> None:
    if call.name in LINE_FUNCTIONS and len(call.arguments) != 1:
        raise RuleError(f"must give {call.name}() one argument, as in {call.name}(line_words).")
    if call.name not in DISTRIBUTION_FUNCTIONS:
        return
    if inner := [one for part in call.arguments for one in sql.calls(part, DISTRIBUTION_FUNCTIONS)]:
        raise RuleError(
            f"must give {call.name}() a value without {inner[0].name}(). Name that value under "
            "`columns`, and give the name."
        )
    if call.name == QUANTILE_BIN:
        count = "".join(call.arguments[1:2])
        if not (count.isdecimal() and len(count) < 9 and 2 <= int(count) <= MAX_BINS):
            raise RuleError(
                f"must give quantile_bin() a value and from 2 to {MAX_BINS:,} bins, as in "
                "quantile_bin(dclm_score, 20). Any groups come after those."
            )
        return
    try:
        _, share = call.arguments
        if not 0 <= float(share) <= 1:
            raise ValueError
    except ValueError:
        raise RuleError(
            "must give percentile() a value and a share from 0 to 1, as in "
            "percentile(doc_words, 0.1) for the tenth percentile."
        ) from None


def _own_function(node: Any) -> str | None:
    if isinstance(node, exp.Quantile):
        return PERCENTILE
    is_own = isinstance(node, exp.Anonymous) and node.name.lower() in _OWN_FUNCTIONS
    return node.name.lower() if is_own else None


def _scope(node: Any, part: str) -> str:
    """Return the part whose columns `node` sees: `keep_lines` inside a line function."""
    while node := node.parent:
        if name := _own_function(node):
            return "keep" if name in DISTRIBUTION_FUNCTIONS else "keep_lines"
    return part


def _check_place(call: Any, part: str) -> None:
    if _own_function(call) in LINE_FUNCTIONS and _scope(call, part) == "keep_lines":
        raise RuleError(f"uses {call.name}() on a single line. Use it in keep or keep_after.")


def _check_column(column: Any, part: str) -> None:
    name, scope = sql.column_name(column), _scope(column, part)
    if name == "text":
        raise RuleError(
            "uses `text`, but rules read only stored signals, which docs/signals.md lists. "
            + OWN_SCORE
        )
    if name in KEPT_TOTALS and scope != "keep_after":
        raise RuleError(f"uses {name}, which is known only once lines are cut. Use keep_after.")
    is_argument = isinstance(column.parent, exp.Func | exp.Bracket) and not isinstance(
        column.parent, exp.Connector | exp.Quantile
    )
    as_array = scope == "keep" and is_line_array(name) and is_argument
    if (name in LINE_COLUMNS or is_line_array(name)) and scope != "keep_lines" and not as_array:
        raise RuleError(
            f"uses {name}, which has a value for each line. Move the rule to keep_lines, "
            f"or sum the lines up, as in line_mean({name})."
        )
