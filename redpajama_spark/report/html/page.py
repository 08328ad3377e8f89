"""Fills the report's templates. Every value is escaped, so page text can only ever be text."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from importlib import resources
from typing import Any

import jinja2

from redpajama_spark.recipes.vocabulary import (
    BUILT_IN_REASONS,
    DOWNSAMPLED,
    DUPLICATE,
    DUPLICATE_URL,
)
from redpajama_spark.report.diff import CHANGES, breakdown
from redpajama_spark.report.html import charts

Facts = Mapping[str, Any]
_MOST_ROWS = 12
_COPIES = (DUPLICATE, DUPLICATE_URL)
# Control characters, and the marks that would turn the text after them around.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _printable(value: Any) -> Any:
    if isinstance(value, float):
        return f"{round(value, 2):g}"
    if type(value) is str:  # Not the subclass that Jinja uses for finished HTML.
        return _UNPRINTABLE.sub("\ufffd", value)
    return "" if value is None else value


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__.rpartition(".")[0]),
    autoescape=True,
    finalize=_printable,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters.update(
    commas="{:,}".format, compact=charts.compact, number=charts.number, percent=charts.percent
)
TEMPLATES.globals.update(charts=charts, breakdown=breakdown, zip=zip)


def render_page(facts: Facts) -> str:
    """Return the report for the result of `overview`, which may have a `diff` added."""
    style = resources.files(__package__).joinpath("templates/style.css").read_text("utf-8")
    return TEMPLATES.get_template("page.html").render(
        facts,
        style=style,
        style_digest=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        duplicates=sum(facts["dropped"].get(reason, 0) for reason in _COPIES),
        funnel=_funnel(facts),
        rules_by_recipe=list(_rules_by_recipe(facts["recipes"])),
        top_languages=_top_languages(facts["languages"]),
        change_colours=dict(zip(CHANGES, ("kept", "dropped", "copy"), strict=True)),
        most_rows=_MOST_ROWS,
    )


def _funnel(facts: Facts) -> Iterator[tuple[str, list[tuple[str, int]], int]]:
    """Yield each step's name, the parts of its bar and its count, in the recipe's order."""
    rules = [rule for recipe in facts["recipes"] for rule in recipe["rules"]]
    early = [rule["name"] for rule in rules if rule["part"] == "keep"]
    late = [rule["name"] for rule in rules if rule["part"] != "keep"]
    order = [*early, BUILT_IN_REASONS[0], *late, *BUILT_IN_REASONS, DOWNSAMPLED, *facts["dropped"]]
    left = facts["documents"]
    yield "Documents", [("plain", left)], left
    for reason in dict.fromkeys(order):
        if count := facts["dropped"].get(reason):
            left -= count
            kind = "copy" if reason in _COPIES else "dropped"
            yield reason, [("rest", left), (kind, count)], count
    yield "Kept", [("kept", left)], left


def _rules_by_recipe(recipes: list[Facts]) -> Iterator[tuple[str, list[Facts]]]:
    """Yield a suffix for headings, and the rules. Snapshots can have different recipes."""
    for number, recipe in enumerate(recipes):
        which = f" ({recipe['name']}, for {', '.join(recipe['snapshots'])})"
        rules: list[Facts] = []
        for place, rule in enumerate(recipe["rules"]):
            unit = "lines" if rule["part"] == "keep_lines" else "documents"
            rules.append({**rule, "anchor": f"rule-{number}-{place}", "unit": unit})
        if rules:
            yield which if len(recipes) > 1 else "", rules


def _top_languages(all_languages: Facts) -> Facts:
    languages = dict(all_languages)
    if len(languages) > _MOST_ROWS:
        rest = [Counter(languages.pop(code)) for code in list(languages)[_MOST_ROWS - 1 :]]
        languages[f"{len(rest):,} others"] = sum(rest, Counter[str]())
    return languages
