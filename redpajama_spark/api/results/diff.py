"""The result of `diff`."""

from collections.abc import Iterator, Mapping
from typing import Any

from redpajama_spark.api.results.base import Fields, Result
from redpajama_spark.text.terminal import table

_LISTED = 12


class Diff(Result):
    """What changes from corpus A to corpus B."""

    a: Fields
    b: Fields
    sample: float | None
    added: int
    removed: int
    changed: int
    unchanged: int
    by_rule: dict[str, dict[str, int]]
    by_language: dict[str, dict[str, int]]
    by_domain: dict[str, dict[str, int]]
    examples: dict[str, list[Fields]]

    def lines(self) -> Iterator[str]:
        return render_diff(vars(self))


def sample_note(result: Mapping[str, Any]) -> Iterator[str]:
    if result["sample"]:
        yield f"Counts are of a sample, {100 * result['sample']:g}% of the clusters, not scaled up."


def shown_sizes(result: Mapping[str, Any]) -> dict[str, str]:
    """Return the heading of each size of A and B. Copies are shown only if there are any."""
    has_copies = any(result[side]["copies"] > result[side]["documents"] for side in "ab")
    keys = ["documents", "words", *["copies", "words_with_copies"] * has_copies]
    return {key: key.replace("_", " ").capitalize() for key in keys}


def render_diff(result: Mapping[str, Any]) -> Iterator[str]:
    from redpajama_spark.report.diff import CHANGES, breakdown

    sizes = shown_sizes(result)
    sides = [(n.upper(), result[n]["label"], *(result[n][key] for key in sizes)) for n in "ab"]
    yield from table([("", "", *sizes.values()), *sides], left=2)
    yield from sample_note(result)
    yield ""
    yield "From A to B: " + ", ".join(f"{result[key]:,} {key}" for key in (*CHANGES, "unchanged"))
    for facet in ("rule", "language", "domain"):
        rows = [(key, *(n or "" for n in counts)) for key, counts in breakdown(result, facet)]
        if rows:
            yield ""
            yield from table([(facet.title(), *map(str.title, CHANGES)), *rows[:_LISTED]])
        if len(rows) > _LISTED:
            yield "(--json lists more)"
    for change in CHANGES:
        for example in result["examples"][change]:
            yield ""
            url = " ".join((example["url"] or "").split())
            yield f"{change.title()} ({example['rule']}): {example['id']} {url}"
            if "copies" in example:
                yield "  Copies: {} in A, {} in B".format(*example["copies"])
            marks = {"text": " ", "before": "A", "after": "B"}
            yield from (f"  {mark} {example[key]}" for key, mark in marks.items() if key in example)
