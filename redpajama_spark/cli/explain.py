"""The `explain` command."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from typing import Annotated, Any

import typer

from redpajama_spark.cli.options import (
    ConfigFlag,
    JsonFlag,
    LakeFlag,
    RecipeFlag,
    ReleaseFlag,
    SetFlag,
    SnapshotFlag,
    WorkDirFlag,
    open_job,
)
from redpajama_spark.errors import UsageError
from redpajama_spark.text.terminal import emit, plural, table

_LISTED = 10
_WIDTH = 100


def explain(
    page: Annotated[
        str, typer.Argument(metavar="ID_OR_URL", help="An id, an imported id, or a URL.")
    ],
    lake: LakeFlag,
    release: ReleaseFlag = None,
    recipe: RecipeFlag = None,
    snapshot: SnapshotFlag = None,
    config: ConfigFlag = None,
    assignments: SetFlag = None,
    work_dir: WorkDirFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Say where a page came from, and why it is kept or dropped."""
    from redpajama_spark.report.corpora import subject
    from redpajama_spark.report.explain import explain as explain_pages

    job = open_job(lake, work_dir, config, assignments, recipe, snapshot)
    job.lake.require_existing()
    is_asked_for = release or job.overrides.names_recipe or job.lake.state.builds
    # A lake that is not yet annotated has no verdicts, but its pages have an origin.
    with ExitStack() as stack:
        side = None
        with suppress(*([] if is_asked_for else [UsageError])):
            side = stack.enter_context(subject(job, release))
        emit(explain_pages(job, side, [page])[0], as_json, render_explanation)


def render_explanation(page: Mapping[str, Any]) -> Iterator[str]:
    if page["status"] == "unknown":
        yield f"Unknown page: no document, reject or takedown in this lake matches {page['query']}"
        return
    yield _clipped(page["url"] or page["id"], 2000)
    yield _verdict(page, page["corpus"])
    if facts := [(label, _clipped(str(value), 400)) for label, value in _facts(page) if value]:
        yield ""
        yield from table(facts, left=2, indent="  ")
    if page.get("rules"):
        yield ""
        rules = [_rule(rule, page["dropped_by"]) for rule in page["rules"]]
        yield from table([("", "Rule", "Value", "Condition"), *rules], left=4, indent="  ")
    cuts = [(c["line"], c["rule"] or "", _clipped(c["text"])) for c in page.get("lines_cut", [])]
    yield from _listing("Lines cut", cuts)
    edits = [(_clipped(e["original"]), "->", repr(e["text"])) for e in page.get("edits", [])]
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
            return f"Kept{where}."
        case "dropped":
            is_rule = any(rule["name"] == page["dropped_by"] for rule in page["rules"])
            return f"Dropped {'by the rule' if is_rule else 'as'} {page['dropped_by']}{where}."
        case "rejected":
            detail = f" ({_clipped(page['detail'], 400)})" if page["detail"] else ""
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
        yield "Truncated", origin.get("truncated")
    yield "Text", page.get("excerpt") and _clipped(page["excerpt"])
    if cluster := page.get("cluster"):
        yield "Cluster", f"{cluster['id']}, {plural(cluster['size'], 'document')}"
        kept = "this one" if page["kept"] else _copy(cluster["kept"]) or "none"
        yield "Kept copy", kept
    yield "Preferred", _copy(page.get("preferred_capture"))
    if "releases" in page:
        yield "Releases", ", ".join(page["releases"]) or "none"


def _copy(copy: Mapping[str, Any] | None) -> str | None:
    return (copy and f"{copy['id']} {copy['url'] or ''}") or None


def _rule(rule: Mapping[str, Any], dropped_by: str | None) -> tuple[str, ...]:
    condition = _clipped(rule["condition"])
    if "failing_lines" in rule:
        cut = rule["failing_lines"]
        return "cuts" if cut else "pass", rule["name"], plural(len(cut), "line"), condition
    mark = "pass" if rule["passed"] else "DROP" if rule["name"] == dropped_by else "fail"
    values = ", ".join(map(_value, rule["values"].values()))
    return mark, rule["name"], _clipped(values, 40), condition


def _value(value: Any) -> str:
    return "null" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def _listing(title: str, rows: list[Any]) -> Iterator[str]:
    if rows:
        yield ""
        more = f" (the first {_LISTED}; --json has all)" if len(rows) > _LISTED else ""
        yield f"{title}: {len(rows):,}{more}"
        yield from table(rows[:_LISTED], left=3, indent="  ")


def _clipped(text: str, width: int = _WIDTH) -> str:
    """One line, so that a page's text cannot pass for ours."""
    line = " ".join(text[: 2 * width].split())
    return line if len(line) <= width else f"{line[: width - 1]}…"
