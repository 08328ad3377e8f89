"""The result of `explain`."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from redpajama_spark.api.results.base import Fields, Result
from redpajama_spark.text.terminal import clipped, plural, table

_LISTED = 10


class Explanation(Result):
    """What became of one page. An attribute that does not apply to its `status` is None."""

    query: str
    corpus: Fields | None
    """The version, release or recipe that the verdict is about."""
    status: str
    """One of `kept`, `dropped`, `not_built`, `rejected`, `taken_down` and `unknown`."""
    kept: bool
    dropped_by: str | None
    other_captures: list[Fields]
    id: str | None = None
    url: str | None = None
    title: str | None = None
    snapshot: str | None = None
    language: str | None = None
    language_score: float | None = None
    date: datetime | None = None
    license: str | None = None
    opted_out: bool | None = None
    excerpt: str | None = None
    origin: Fields | None = None
    rules: list[Fields] | None = None
    columns: Fields | None = None
    """The values of the recipe's own columns."""
    copies: int | None = None
    """How often an export writes it."""
    scores: Fields | None = None
    """Every stored score of the page, as it is now."""
    cluster: Fields | None = None
    preferred_capture: Fields | None = None
    lines_cut: list[Fields] | None = None
    edits: list[Fields] | None = None
    releases: list[str] | None = None
    reason: str | None = None
    """Why it was rejected at ingest."""
    detail: str | None = None
    takedown: Fields | None = None

    def lines(self) -> Iterator[str]:
        return render_explanation(vars(self))


def render_explanation(page: Mapping[str, Any]) -> Iterator[str]:
    if page["status"] == "unknown":
        yield f"Unknown page: no document, reject or takedown in this lake matches {page['query']}"
        return
    yield clipped(page["url"] or page["id"], 2000)
    yield _verdict(page, page["corpus"])
    if facts := [(label, clipped(str(value), 400)) for label, value in _facts(page) if value]:
        yield ""
        yield from table(facts, left=2, indent="  ")
    if page.get("rules"):
        yield ""
        rules = [_rule(rule, page["dropped_by"]) for rule in page["rules"]]
        yield from table([("", "Rule", "Value", "Condition"), *rules], left=4, indent="  ")
    for key, heading in (("columns", "Column"), ("scores", "Score")):
        if values := [(name, clipped(_score(v))) for name, v in (page.get(key) or {}).items()]:
            yield ""
            yield from table([(heading, "Value"), *values], left=2, indent="  ")
    cuts = [(c["line"], c["rule"] or "", clipped(c["text"])) for c in page.get("lines_cut", [])]
    yield from _listing("Lines cut", cuts)
    repeats = [
        (cut["line"], "kept in", _holder(cut["kept_in"], page["id"]))
        for cut in page.get("lines_cut", [])
        if "kept_in" in cut
    ]
    yield from _listing("Repeated paragraphs", repeats)
    edits = [(clipped(e["original"]), "->", repr(e["text"])) for e in page.get("edits", [])]
    yield from _listing("Edits", edits)
    others = [
        (other["id"], other["snapshot"], _verdict(other, None)) for other in page["other_captures"]
    ]
    yield from _listing("Other captures", others)


def _verdict(page: Mapping[str, Any], corpus: Mapping[str, Any] | None) -> str:
    where = f" in {corpus['label']}" if corpus else ""
    if corpus and corpus["kind"] == "recipe":
        where = f" if {corpus['label']} is built"
    match page["status"]:
        case "kept":
            return f"Kept{where}" + (
                f", with {page['copies']} copies." if page["copies"] > 1 else "."
            )
        case "dropped":
            is_rule = any(rule["name"] == page["dropped_by"] for rule in page["rules"])
            return f"Dropped {'by the rule' if is_rule else 'as'} {page['dropped_by']}{where}."
        case "rejected":
            detail = f" ({clipped(page['detail'], 400)})" if page["detail"] else ""
            return f"Rejected at ingest: {page['reason']}{detail}."
        case "taken_down":
            takedown = page["takedown"]
            why = f": {takedown['reason']}" if takedown["reason"] else "."
            return f"Taken down on {takedown['time']:%Y-%m-%d}, under {takedown['target']}{why}"
    return f"Ingested, but not decided{where or ' yet'}. `redpajama-spark run` will decide it."


def _facts(page: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    yield from ((key.title(), page.get(key)) for key in ("id", "title", "snapshot", "language"))
    yield "Crawled", page.get("date") and f"{page['date']:%Y-%m-%d %H:%M} UTC"
    if origin := page.get("origin"):
        yield "Source", f"{origin['uri'] or origin['source']}, position {origin['position']:,}"
        yield "Imported id", origin.get("imported_id")
        yield "Format", origin.get("format")
        yield "Truncated", origin.get("truncated")
    yield "Licence", page.get("license")
    yield "Opted out", {True: "yes", False: "no", None: None}[page.get("opted_out")]
    yield "Text", page.get("excerpt") and clipped(page["excerpt"])
    if cluster := page.get("cluster"):
        yield "Cluster", f"{cluster['id']}, {plural(cluster['size'], 'document')}"
        kept = "this one" if page["kept"] else _copy(cluster["kept"]) or "none"
        yield "Kept copy", kept
    yield "Preferred", _copy(page.get("preferred_capture"))
    if "releases" in page:
        yield "Releases", ", ".join(page["releases"]) or "none"


def _copy(copy: Mapping[str, Any] | None) -> str | None:
    return (copy and f"{copy['id']} {copy['url'] or ''}") or None


def _holder(holder: Mapping[str, Any] | None, own_id: str) -> str:
    if holder is None:
        return "a page that was taken down"
    return (
        "an earlier line of this page"
        if holder["id"] == own_id
        else clipped(_copy(holder) or "", 400)
    )


def _rule(rule: Mapping[str, Any], dropped_by: str | None) -> tuple[str, ...]:
    condition = clipped(rule["condition"])
    if "failing_lines" in rule:
        cut = rule["failing_lines"]
        return "cuts" if cut else "pass", rule["name"], plural(len(cut), "line"), condition
    mark = "pass" if rule["passed"] else "DROP" if rule["name"] == dropped_by else "fail"
    values = ", ".join(map(_value, rule["values"].values()))
    return mark, rule["name"], clipped(values, 40), condition


def _value(value: Any) -> str:
    return "null" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def _score(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(flag, bool) for flag in value):
        lines = [str(number) for number, flag in enumerate(value, start=1) if flag]
        return f"line{'s' * (len(lines) > 1)} {', '.join(lines)}" if lines else "no line"
    return _value(value)


def _listing(title: str, rows: list[Any]) -> Iterator[str]:
    if rows:
        yield ""
        more = f" (the first {_LISTED}; --json has all)" if len(rows) > _LISTED else ""
        yield f"{title}: {len(rows):,}{more}"
        yield from table(rows[:_LISTED], left=3, indent="  ")
