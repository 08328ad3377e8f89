"""Check that a lake has the columns that a recipe reads. This needs no Spark."""

import logging
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import pyarrow as pa
from sqlglot import exp

from redpajama_spark.errors import UsageError, did_you_mean
from redpajama_spark.lake.schemas import DOCUMENTS
from redpajama_spark.models import fineweb2
from redpajama_spark.recipes import sql
from redpajama_spark.recipes.grammar import OWN_SCORE, RuleError, checked_condition, checked_value
from redpajama_spark.recipes.model import Recipe, stored_columns
from redpajama_spark.recipes.vocabulary import KEPT_TOTALS, LINE_COLUMNS, LINE_FACTS
from redpajama_spark.scores.patterns import COUNT_PREFIX, LINE_PREFIX
from redpajama_spark.scores.registry import match_kinds

log = logging.getLogger(__name__)
_FLAG_TYPES = (pa.bool_(), pa.list_(pa.bool_()))


def check_recipe(recipe: Recipe, columns: pa.Schema, missing: Mapping[str, str]) -> None:
    """Raise an error that names every rule which cannot be evaluated on `columns`.

    `missing` gives the remedy for each column that is known but was never computed.
    """
    types = {field.name.lower(): field.type for field in columns}
    remedies = {name.lower(): remedy for name, remedy in missing.items()}
    for name, remedy in recipe.needs.items():
        if name.lower() in remedies or name.lower() not in types:
            remedies[name.lower()] = remedy
    problems: dict[str, str] = {}
    for name in recipe.named.keys() & types.keys() - recipe.fallbacks.keys():
        problems[name] = f"the column '{name}' has the name of a score. Rename one of them."
    # Their types are not known until Spark sees them.
    types |= dict.fromkeys(recipe.named, pa.bool_()) | dict.fromkeys(fineweb2.COLUMNS, pa.float64())
    remedies = {name: remedy for name, remedy in remedies.items() if name not in recipe.named}
    for name, expression in recipe.computed().items():
        what = f"the column '{name}'" if name in recipe.named else "`copies`"
        try:
            _check_names(checked_value(expression), types, remedies)
        except RuleError as error:
            problems.setdefault(what, f"{what} {error}")
    for rule in recipe.rules():
        for condition in rule.variants():
            try:
                _check(checked_condition(condition, rule.part), types, remedies)
            except RuleError as error:
                problems.setdefault(rule.name, f"the rule '{rule.name}' in {rule.part} {error}")
    if problems:
        raise UsageError("\n".join(f"Recipe '{recipe.name}': {one}" for one in problems.values()))


def check_condition(condition: str, columns: pa.Schema) -> None:
    """Raise a RuleError if a condition outside any recipe cannot be evaluated on `columns`."""
    _check(condition, {field.name.lower(): field.type for field in columns}, {})


def _check_names(
    condition: str, types: Mapping[str, pa.DataType], remedies: Mapping[str, str]
) -> None:
    for name in sorted(stored_columns(condition)):
        if name in remedies:
            remedy = remedies[name].strip().rstrip(".")
            raise RuleError(f"uses {name}, which was never computed: {remedy}.")
        if name not in types:
            raise RuleError(_not_a_column(name, condition, types, [*types, *remedies]))


def _check(condition: str, types: Mapping[str, pa.DataType], remedies: Mapping[str, str]) -> None:
    _check_names(condition, types, remedies)
    for operand in _conditions(sql.parse(condition)):
        name = sql.column_name(operand) if isinstance(operand, exp.Column) else ""
        if name and name not in LINE_FACTS and types.get(name) not in _FLAG_TYPES:
            raise RuleError(f"uses {name} as a condition. Compare it with something.")


def _not_a_column(
    name: str, condition: str, types: Mapping[str, pa.DataType], known: Sequence[str]
) -> str:
    if name in DOCUMENTS.schema.names:
        return (
            f"uses '{name}', which is stored only in the table `documents`. Make it a score, and "
            "use that in the rule: a field of the input under scores.fields, or anything else with "
            "a batched function under scores.python (docs/own-logic.md)."
        )
    hint = did_you_mean(name, [*known, *LINE_COLUMNS, *KEPT_TOTALS])
    for setting, kind in match_kinds().items():
        if (entry := name.removeprefix(kind.match_prefix)) != name:
            hint += f" To compute it, add --set {setting}.{entry}=FILE."
    if (entry := name.removeprefix(LINE_PREFIX).removeprefix(COUNT_PREFIX)) != name:
        hint += f" To compute it, add --set scores.patterns.{entry}=PATTERN."
    if not hint and _is_compared_with_text(name, condition, types):
        hint = " If it is text, put it in quotes."
    hint = hint or f" docs/signals.md lists them. {OWN_SCORE}"
    return f"uses '{name}', which is not a column.{hint}"


def _is_compared_with_text(name: str, condition: str, types: Mapping[str, pa.DataType]) -> bool:
    for comparison in sql.parse(condition).find_all(exp.EQ, exp.NEQ, exp.In, exp.Like):
        names = list(map(sql.column_name, comparison.find_all(exp.Column)))
        if name in names and any(types.get(other) == pa.string() for other in names):
            return True
    return False


def _conditions(tree: Any) -> list[Any]:
    """Return what must be true or false: the whole rule, and the operands of AND, OR and NOT."""
    logic = tree.find_all(exp.And, exp.Or, exp.Not)
    operands = [tree, *(operand for node in logic for operand in node.iter_expressions())]
    return [operand.unnest() for operand in operands]


def warn_of_unused_lists(recipe: Recipe, columns: pa.Schema) -> None:
    """A list or an evaluation set drops nothing until a rule uses it, which is easy to miss."""
    used = recipe.columns()
    for name, kind in product(columns.names, match_kinds().values()):
        if name.startswith(kind.match_prefix) and name not in used:
            log.warning(
                "Recipe '%s' does not use %s, so its pages stay in the corpus. To drop them, give "
                "--recipe a file that extends it with `keep: {clean: %s}`.",
                *(recipe.name, name, kind.no_match.format(name)),
            )
