"""Reads the parts of a recipe that are not rules: its columns, `copies` and `dedup_paragraphs`."""

import re
from collections.abc import Mapping
from graphlib import CycleError
from typing import Any

from pydantic import ValidationError

from redpajama_spark.config.section import Section
from redpajama_spark.errors import UsageError, did_you_mean
from redpajama_spark.recipes.grammar import RuleError, checked_value
from redpajama_spark.recipes.model import Recipe
from redpajama_spark.recipes.sections import ParagraphDedup, Upsampling
from redpajama_spark.scores.registry import is_taken_name

MAX_COLUMNS = 100
_NAME = re.compile(r"[a-z][a-z0-9_]{0,79}")
_SECTIONS: dict[str, type[Section]] = {"copies": Upsampling, "dedup_paragraphs": ParagraphDedup}


def merge_columns(recipe: dict[str, Any], key: str, given: Mapping[Any, Any], origin: str) -> None:
    """Merge one file's `columns` or `fallbacks` into `recipe`. Null removes an entry."""
    held = recipe.setdefault(key, {})
    if len(held.keys() | given.keys()) > MAX_COLUMNS:
        raise UsageError(f"{origin} has over {MAX_COLUMNS} {key}. Make some of them scores.")
    for written, value in given.items():
        name, start = str(written).lower(), f"{origin}: '{written}' in {key}"
        if (key == "columns" and is_taken_name(name)) or not _NAME.fullmatch(name):
            raise UsageError(f"{start} needs a name of its own: up to 80 letters, digits and _.")
        if value is not None:
            held[name] = _expression(value, start)
        elif held.pop(name, None) is None:
            raise UsageError(f"{start} is not inherited.{did_you_mean(name, held)} Remove it.")


def merge_sections(recipe: dict[str, Any], content: Mapping[str, Any], origin: str) -> None:
    """A mapping adds to the inherited one, and null or false turns the part off."""
    for key in _SECTIONS.keys() & content.keys():
        given, before = content[key], recipe.get(key)
        inherited = before if isinstance(before, dict) else {}
        if given is None or given is False:
            recipe[key] = None
        elif isinstance(given, dict):
            recipe[key] = {k: v for k, v in (inherited | given).items() if v is not None}
        elif key == "copies":
            recipe[key] = _expression(given, f"{origin}: `copies`")
        elif given is True:
            recipe[key] = inherited
        else:
            raise UsageError(
                f"{origin}: `{key}` takes true, or settings such as {{min_words: 13}}."
            )


def sections(recipe: Mapping[str, Any], origin: str) -> dict[str, Section]:
    """Return the merged mappings as settings."""
    found = {}
    for key, model in _SECTIONS.items():
        if isinstance(given := recipe.get(key), dict):
            for name in sorted(map(str, given.keys() - model.model_fields.keys())):
                hint, known = did_you_mean(name, model.model_fields), ", ".join(model.model_fields)
                raise UsageError(f"{origin}: '{name}' is not in {key}.{hint} Use one of: {known}.")
            try:
                found[key] = model.model_validate(given)
            except ValidationError as error:
                problem = error.errors()[0]
                place = ".".join(map(str, (key, *problem["loc"])))
                reason = problem["msg"].removeprefix("Value error, ")
                raise UsageError(f"{origin}: {place}: {reason}. Correct it.") from error
    return found


def check(recipe: Recipe, origin: str) -> None:
    try:
        recipe.model_copy(update={"named": recipe.fallbacks | recipe.named}).computed()
    except CycleError as error:
        circle = " -> ".join(error.args[1])
        raise UsageError(
            f"{origin}: columns use each other in a circle: {circle}. Break it."
        ) from error
    for rule in recipe.rules():
        if rule.name in recipe.later_reasons():
            raise UsageError(
                f"{origin}: the rule '{rule.name}' has a built-in reason's name. Rename it."
            )


def _expression(value: Any, start: str) -> str:
    try:
        if not isinstance(value, str | int | float):
            raise RuleError("must be an SQL expression such as `doc_words / doc_lines`.")
        return checked_value(str(value))
    except RuleError as error:
        raise UsageError(f"{start} {error}") from error
