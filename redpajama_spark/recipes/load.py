"""Reads a recipe's YAML, and the recipes that it extends."""

import logging
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from redpajama_spark import storage
from redpajama_spark.config.files import CONF, locate, preset_names, read_mapping
from redpajama_spark.config.language_codes import base_code, spellings
from redpajama_spark.errors import UsageError, did_you_mean
from redpajama_spark.recipes import load_values
from redpajama_spark.recipes.edits import read_edits
from redpajama_spark.recipes.grammar import RuleError, checked_condition
from redpajama_spark.recipes.model import PARTS, Recipe, Rules
from redpajama_spark.recipes.vocabulary import BUILT_IN_REASONS, RULE_NAME

log = logging.getLogger(__name__)

PRESETS = CONF / "recipes"
MAX_RULES = 500
MAX_FILES = 100
# The name of a recipe that is given as a mapping without one.
_UNNAMED = "custom"
_TYPO_LIKENESS = 0.88
_KEYS = ("extends", *(field.alias or name for name, field in Recipe.model_fields.items()))


def load_recipe(recipe_or_name: str | Mapping[str, Any]) -> Recipe:
    """Return a preset, a YAML file or a mapping like one as a recipe with well-formed rules."""
    files: dict[str, dict[str, Any]] = {}
    if isinstance(recipe_or_name, Mapping):
        _read_with_parents(uri := _UNNAMED, (), files, dict(recipe_or_name))
    else:
        _read_with_parents(uri := locate(str(recipe_or_name), PRESETS, "recipe"), (), files)
    stem = re.sub(r"\.(ya?ml|json)$", "", uri.rpartition("/")[2], flags=re.IGNORECASE)
    merged: dict[str, Any] = Recipe(name=str(files[uri].get("name") or stem)).model_dump()
    for origin, content in files.items():
        _apply(merged, content, origin)
    try:
        recipe = Recipe.model_validate(merged | load_values.sections(merged, uri))
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise UsageError(f"{uri}: {place}: {problem['msg']}. Correct or remove it.") from error
    load_values.check(recipe, uri)
    names = [rule.name for rule in recipe.rules()]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"{uri}: two parts have a rule called '{twice[0]}'. Rename one of them.")
    return recipe


def _read_with_parents(
    uri: str, children: tuple[str, ...], files: dict[str, Any], given: dict[str, Any] | None = None
) -> None:
    """Add `uri` to `files`, after whatever it extends."""
    if uri in children:
        circle = " -> ".join([*children, uri])
        raise UsageError(f"Recipes extend each other in a circle: {circle}. Remove an `extends`.")
    if len(children) + len(files) >= MAX_FILES:
        raise UsageError(f"{uri}: a recipe can extend {MAX_FILES} others at most. Merge some.")
    if uri in files:
        return
    content = read_mapping(uri) if given is None else given
    if given is None and not content:
        raise UsageError(
            f"The recipe {uri} is empty. Give it rules, or a line such as `extends: default`. To "
            "apply no rules, use the recipe `none`."
        )
    if "scores" in content:
        raise UsageError(
            f"{uri}: `scores` is a setting, and no part of a recipe. Put it in a file of its own "
            "for --config, or give it with --set."
        )
    _refuse_unknown(content, _KEYS, uri, "key")
    parents = content.get("extends") or []
    for parent in map(str, parents if isinstance(parents, list) else [parents]):
        beside = storage.join(uri.rpartition("/")[0] or ".", parent)
        is_preset = parent.lower() in preset_names(PRESETS)
        is_beside = not is_preset and "://" not in parent and storage.exists(beside)
        try:
            parent_uri = locate(beside if is_beside else parent, PRESETS, "recipe")
        except UsageError as error:
            raise UsageError(f"{uri}: extends: {error}") from error
        _read_with_parents(parent_uri, (*children, uri), files)
    files[uri] = content


def _apply(recipe: dict[str, Any], content: dict[str, Any], origin: str) -> None:
    """Merge one file into `recipe`. Its entries replace those of the files that it extends."""
    languages = recipe["languages"]
    for part in Rules.model_fields:
        if content.get(part) == [] and part == "edits":
            content = {**content, part: dict.fromkeys(recipe[part])}
        for name, value in _entries(content, part, origin, _patterns(recipe)).items():
            if value is not None:
                recipe[part][name] = value
                continue
            holders = [recipe[part], *(rules[part] for rules in languages.values())]
            _refuse_unknown([name], (key for held in holders for key in held), origin, part)
            for held in holders:
                held.pop(name, None)
    for code, overrides in _mapping(content, "languages", origin).items():
        where = f"{origin}: languages.{code}"
        own = languages.setdefault(_language(str(code), origin), Rules().model_dump())
        overrides = _mapping({code: overrides}, code, f"{origin}: languages")
        _refuse_unknown(overrides, Rules.model_fields, where, "key")
        for part in Rules.model_fields:
            _override(own[part], recipe, overrides, part, where)
    for key in ("needs", "percentiles", "quantiles"):
        recipe.setdefault(key, {}).update(_mapping(content, key, origin))
    for key in ("columns", "fallbacks"):
        load_values.merge_columns(recipe, key, _mapping(content, key, origin), origin)
    load_values.merge_sections(recipe, content, origin)
    if any(
        sum(len(rules[p]) for p in PARTS) > MAX_RULES for rules in (recipe, *languages.values())
    ):
        raise UsageError(f"{origin} has over {MAX_RULES} rules. Put many sites in `lists` instead.")


def _patterns(recipe: dict[str, Any]) -> dict[str, str]:
    """Return the pattern of each edit that has one so far."""
    holders = [recipe, *recipe["languages"].values()]
    edits = (pair for rules in holders for pair in rules["edits"].items())
    return {name: edit["pattern"] for name, edit in edits if isinstance(edit, dict)}


def _override(
    own: dict[str, Any], recipe: dict[str, Any], content: dict[str, Any], part: str, where: str
) -> None:
    base, patterns = recipe[part], _patterns(recipe)
    if content.get(part) == [] and part == "edits":
        own.update(dict.fromkeys([*base, *own]))
    for name, value in _entries(content, part, where, patterns).items():
        if isinstance(value, dict) and patterns.get(name, value["pattern"]) != value["pattern"]:
            raise UsageError(f"{where}: the edit '{name}' has another pattern already. Rename it.")
        if value is None:
            _refuse_unknown([name], [*base, *own], where, part)
        elif name not in base and (near := get_close_matches(name, base, 1, _TYPO_LIKENESS)):
            log.warning("%s: '%s' is added as a new rule. Did you mean '%s'?", where, name, *near)
        own[name] = value


def _entries(
    content: dict[str, Any], part: str, where: str, patterns: Mapping[str, str]
) -> dict[str, Any]:
    if part == "edits":
        return read_edits(content.get(part), where, patterns)
    entries = _mapping(content, part, where)
    if len(entries) > MAX_RULES:
        raise UsageError(f"{where} has over {MAX_RULES} rules. Put many sites in `lists` instead.")
    return {str(name): _rule(str(name), value, part, where) for name, value in entries.items()}


def _rule(name: str, value: Any, part: str, where: str) -> str | None:
    try:
        if name in BUILT_IN_REASONS or not RULE_NAME.fullmatch(name):
            reserved = ", ".join(BUILT_IN_REASONS)
            raise RuleError(f"needs another name: up to 80 letters, digits and _, not {reserved}.")
        if value is not True and not isinstance(value, str | None):
            raise RuleError(
                "must be a condition such as `doc_words >= 50`, or null to turn it off."
            )
        return None if value is None else checked_condition(str(value), part)
    except RuleError as error:
        raise UsageError(f"{where}: the rule '{name}' in {part} {error}") from error


def _mapping(content: dict[str, Any], key: str, where: str) -> dict[str, Any]:
    value = content.get(key) or {}
    if not isinstance(value, dict):
        raise UsageError(f"{where}: `{key}` must hold `name: value` pairs, one to a line.")
    return value


def _refuse_unknown(names: Iterable[Any], known: Iterable[str], where: str, kind: str) -> None:
    choices = list(dict.fromkeys(known))
    for name in map(str, names):
        if name not in choices:
            what = "a known key" if kind == "key" else f"in {kind}"
            remedy = f" Use one of: {', '.join(choices)}." if choices else " Remove it."
            raise UsageError(
                f"{where}: '{name}' is not {what}.{did_you_mean(name, choices)}{remedy}"
            )


def _language(code: str, origin: str) -> str:
    """Return `de` for `de`, `DE` and `deu`. A label with a script, `srp_Cyrl`, stays apart."""
    if re.fullmatch(r"[A-Za-z]{3}_[A-Za-z]{4}", code):
        return code.lower()
    base = base_code(code)
    if not re.fullmatch(r"[a-z]{3}", base) and len(spellings(base)) < 2:
        raise UsageError(
            f"{origin}: '{code}' is not a language code. Use one such as de, zh or ja."
        )
    return base
