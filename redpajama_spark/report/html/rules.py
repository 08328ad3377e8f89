"""The report's two sections about rules."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from redpajama_spark.report.html.charts import bar, histogram_chart, legend, number, percent, table
from redpajama_spark.report.html.markup import Markup, tag

Facts = Mapping[str, Any]
_LISTED_LANGUAGES = 6


def quotation(example: Facts, kind: str, note: str | None, *texts: Markup) -> Markup:
    """Show a page. Its URL is no link: a report is no place from which to visit spam."""
    source = tag("span.url", example["url"] or "", title=example["url"])
    caption = tag("figcaption", note and tag("b", note), source)
    body = texts or [tag("blockquote", example["text"], dir="auto")]
    return tag(f"figure.{kind}", caption, body, tag("code.id", example["id"]))


def effects(rules: Sequence[Facts]) -> Iterator[Markup]:
    for unit in ("documents", "lines"):
        own = [rule for rule in rules if _unit(rule) == unit]
        most = max((rule["failed"] for rule in own), default=0)
        rows = [
            (
                tag("a", rule["name"], href=f"#{rule['anchor']}"),
                bar(
                    [
                        ("dropped", rule["failed_only"]),
                        ("shared", rule["failed"] - rule["failed_only"]),
                    ],
                    most,
                ),
                f"{rule['failed_only']:,}",
                f"{rule['failed']:,}",
                percent(rule["failed"], rule["checked"]),
            )
            for rule in sorted(own, key=lambda rule: (-rule["failed_only"], -rule["failed"]))
            if rule["failed"]
        ]
        if rows:
            yield table((f"Rule on {unit}", "", "Only this", "In all", "Share"), rows)
    yield legend(dropped="fail this rule and no other", shared="fail others too")
    if idle := [rule["name"] for rule in rules if not rule["failed"]]:
        yield tag("p.note", f"Nothing fails: {', '.join(idle)}.")


def cards(rules: Sequence[Facts]) -> Iterator[Markup]:
    for rule in rules:
        for place, variant in enumerate(rule["variants"]):
            yield tag("article.card", _card(rule, variant), id=None if place else rule["anchor"])


def _unit(rule: Facts) -> str:
    return "lines" if rule["part"] == "keep_lines" else "documents"


def _card(rule: Facts, variant: Facts) -> Iterator[Markup]:
    failed, checked, histogram = variant["failed"], variant["checked"], variant["histogram"]
    badge = tag("span.badge.hot" if failed else "span.badge", f"{percent(failed, checked)} fail")
    yield tag("h3", tag("span", rule["name"]), badge)
    yield tag("code.condition", variant["condition"])
    notes = [f"{failed:,} of {checked:,} {_unit(rule)} fail"]
    if variant["is_partial"]:
        languages = variant["languages"]
        more = "…" if len(languages) > _LISTED_LANGUAGES else ""
        notes.append(f"for {', '.join(languages[:_LISTED_LANGUAGES])}{more}")
    if variant["unmeasured"]:
        notes.append(f"{variant['unmeasured']:,} have no value")
    if histogram:
        yield histogram_chart(histogram, f"Histogram for {rule['name']}")
        notes += ["log scale"] if histogram["scale"] == "log" else []
    else:
        yield bar([("kept", checked - failed), ("dropped", failed)], checked)
    yield tag("p.note", " · ".join(notes))
    examples = [
        quotation(example, kind, _note(verb, example))
        for key, kind, verb in (("failing", "dropped", "Fails"), ("passing", "kept", "Passes"))
        for example in variant[key]
    ]
    summary = tag("summary", "Closest to the threshold" if histogram else "Examples")
    yield tag("details", summary, examples, open="" if failed else None)


def _note(verb: str, example: Facts) -> str:
    return verb if example["value"] is None else f"{verb} at {number(example['value'])}"
