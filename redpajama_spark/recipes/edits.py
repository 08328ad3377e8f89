"""Reads a recipe's `edits`: built-in ones by name, and the user's own by pattern."""

import re
from collections.abc import Mapping
from typing import Any

from redpajama_spark.errors import UsageError, did_you_mean
from redpajama_spark.recipes.vocabulary import EDITS, RULE_NAME
from redpajama_spark.text.patterns import pattern_problem

MAX_EDITS = 100
_GROUP_REFERENCE = re.compile(r"\\\d|\\g<|\$\{?\d")


def read_edits(edits: Any, where: str, patterns: Mapping[str, str]) -> dict[str, Any]:
    """Read a list of names, or a mapping from names to replacements or to patterns.

    `patterns` has those of the inherited edits, which may be given by name too.
    """
    entries: dict[str, Any] = {}
    for item in edits if isinstance(edits, list) else filter(None, [edits]):
        entries.update(item if isinstance(item, dict) else {str(item): True})
    if len(entries) > MAX_EDITS:
        raise UsageError(f"{where} has over {MAX_EDITS} edits. Join patterns with `|`.")
    return {str(name): _edit(str(name), given, where, patterns) for name, given in entries.items()}


def _edit(name: str, given: Any, where: str, patterns: Mapping[str, str]) -> Any:
    if isinstance(given, dict):
        inherited = {"pattern": patterns[name]} if name in patterns else {}
        return _by_pattern(name, inherited | given, where)
    if name not in (known := [*EDITS, *patterns]):
        raise UsageError(
            f"{where}: '{name}' is not in edits.{did_you_mean(name, known)} Use one of: "
            f"{', '.join(known)}. For your own, write {name}: {{pattern: ..., replace: ...}}"
        )
    if not isinstance(given, str | bool | None):
        raise UsageError(f"{where}: put the replacement text of '{name}' in quotes.")
    if given is None or given is False:
        return None
    if name in EDITS:
        return EDITS[name][1] if given is True else given
    text = "" if given is True else given
    return _by_pattern(name, {"pattern": patterns[name], "replace": text}, where)


def _by_pattern(name: str, given: Mapping[str, Any], where: str) -> dict[str, str]:
    pattern, text = given.get("pattern"), given.get("replace")
    text, start = "" if text is None else text, f"{where}: the edit '{name}'"
    if name in EDITS or not RULE_NAME.fullmatch(name):
        raise UsageError(f"{start} needs a name of its own: up to 80 letters, digits and _.")
    is_text = isinstance(pattern, str) and isinstance(text, str)
    if given.keys() - {"pattern", "replace"} or not pattern or not is_text:
        raise UsageError(f"{start} takes `pattern` and `replace`, both in quotes. Correct it.")
    if problem := pattern_problem(pattern):
        raise UsageError(f"{start} has a pattern that {problem}.")
    if "(" in pattern and _GROUP_REFERENCE.search(text):
        raise UsageError(
            f"{start} names a group in `replace`, which is plain text. Match only what is to go."
        )
    return {"pattern": pattern, "replace": text}
