"""The report's page: its frame, and its sections about the corpus as a whole."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from importlib import resources

from redpajama_spark.recipes.vocabulary import BUILT_IN_REASONS, DUPLICATE, DUPLICATE_URL
from redpajama_spark.report.diff import CHANGES, breakdown
from redpajama_spark.report.html.charts import bar, compact, legend, percent, table
from redpajama_spark.report.html.markup import Child, Markup, tag
from redpajama_spark.report.html.rules import Facts, cards, effects, quotation

_ROWS = 12
_COPIES = (DUPLICATE, DUPLICATE_URL)
_COLOURS = dict(zip(CHANGES, ("kept", "dropped", "copy"), strict=True))


def render_page(facts: Facts) -> str:
    """Return the report for what `overview` found, with perhaps a `diff` added."""
    style = resources.files(__package__).joinpath("style.css").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    # Should escaping ever fail, the browser still runs nothing and fetches nothing.
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    head = tag(
        "head",
        Markup('<meta charset="utf-8">'),
        Markup(f'<meta http-equiv="Content-Security-Policy" content="{policy}">'),
        Markup('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", f"Corpus report: {facts['corpus']['label']}"),
        tag("style", Markup(style)),
    )
    made = f"Made by redpajama-spark on {facts['made'][:16].replace('T', ' at ')} UTC"
    footer = tag("footer", f"{made}, from {facts['lake']}. Examples show text before any masking.")
    body = tag("body", _header(facts), tag("main", _sections(facts)), footer)
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"


def _header(facts: Facts) -> Markup:
    documents, snapshots, label = facts["documents"], facts["snapshots"], facts["corpus"]["label"]
    copies = sum(facts["dropped"].get(reason, 0) for reason in _COPIES)
    languages = len(facts["languages"])
    dropped = documents - facts["kept"] - copies
    chips = snapshots if len(snapshots) < 4 else [f"{len(snapshots)} snapshots"]
    if facts["corpus"]["kind"] == "recipe":
        chips = [*chips, "a prediction: nothing was built"]
    if facts["sample"]:
        chips = [*chips, f"a sample: {100 * facts['sample']:g}% of the clusters"]
    figures = [
        ("plain", "Documents", documents, f"in {languages:,} language{'s' * (languages != 1)}"),
        ("dropped", "Dropped by rules", dropped, percent(dropped, documents)),
        ("copy", "Duplicates", copies, percent(copies, documents)),
        ("kept", "Kept", facts["kept"], percent(facts["kept"], documents)),
        (
            "plain",
            "Words kept",
            facts["words"],
            f"{facts['words'] // max(facts['kept'], 1):,} each",
        ),
    ]
    tiles = (
        tag(f"div.{kind}", tag("dt", name), tag("dd", _large(count), tag("small", note)))
        for kind, name, count, note in figures
    )
    return tag(
        "header",
        tag("p.eyebrow", "Corpus report"),
        tag("div.title", tag("h1", label[0].upper() + label[1:]), (tag("span", c) for c in chips)),
        tag("dl", tiles),
    )


def _large(count: int) -> str:
    return f"{count:,}" if count < 1_000_000 else compact(count)


def _section(title: str, about: str, *content: Child, kind: str = "card") -> Markup:
    return tag(f"section.{kind}", tag("h2", title), tag("p.about", about), content)


def _sections(facts: Facts) -> Iterator[Markup]:
    # Snapshots that were built apart can have different recipes.
    recipes = [
        (
            f" ({recipe['name']}, for {', '.join(recipe['snapshots'])})"
            if len(facts["recipes"]) > 1
            else "",
            [rule | {"anchor": f"rule-{number}-{n}"} for n, rule in enumerate(recipe["rules"])],
        )
        for number, recipe in enumerate(facts["recipes"])
        if recipe["rules"]
    ]
    about = "A document counts under the first rule that it fails."
    funnel = _section("Funnel", about, _funnel(facts), _ingested(facts["ingested"]))
    about = "Each rule is tried on every document, whatever the others say."
    alone = [
        _section(f"What each rule alone removes{where}", about, effects(rules))
        for where, rules in recipes
    ]
    yield tag("div.pair", funnel, alone)
    if facts.get("diff"):
        yield _changes(facts["diff"])
    yield tag("div.grid", _composition(facts))
    about = "The dashed line is the threshold. A bar's height is the square root of its count."
    for where, rules in recipes:
        # Rules that nothing fails have shorter cards, and so rows of their own.
        kinds = (
            [rule for rule in rules if bool(rule["failed"]) == bites] for bites in (True, False)
        )
        grids = (tag("div.grid", cards(some)) for some in kinds if some)
        yield _section(f"Rules and thresholds{where}", about, grids, kind="bare")


def _composition(facts: Facts) -> Iterator[Markup]:
    languages = dict(facts["languages"])
    if len(languages) > _ROWS:
        rest = [Counter(languages.pop(code)) for code in list(languages)[_ROWS - 1 :]]
        languages[f"{len(rest):,} others"] = sum(rest, Counter[str]())
    yield _section("Languages", "As identified at ingest.", _kept_table("Language", languages))
    domains = _kept_table("Domain", facts["domains"])
    yield _section("Top domains", "The hosts with the most documents.", domains)
    largest = [quotation(c, "copy", f"{c['size']:,} copies") for c in facts["largest_clusters"]]
    yield _section(
        "Cluster sizes",
        "A cluster is a page with its copies and near-copies.",
        _kept_table("Size", facts["cluster_sizes"]),
        tag("details", tag("summary", "The largest"), largest, open="") if largest else None,
        kind="card.clusters",
    )


def _funnel(facts: Facts) -> Markup:
    """A waterfall, in the order in which the recipe works."""
    rules = [rule for recipe in facts["recipes"] for rule in recipe["rules"]]
    early = [rule["name"] for rule in rules if rule["part"] == "keep"]
    late = [rule["name"] for rule in rules if rule["part"] != "keep"]
    order = dict.fromkeys(
        [*early, BUILT_IN_REASONS[0], *late, *BUILT_IN_REASONS, *facts["dropped"]]
    )
    left = whole = facts["documents"]
    steps = [(tag("b", "Documents"), bar([("plain", whole)], whole), whole)]
    for reason in order:
        if count := facts["dropped"].get(reason):
            left -= count
            parts = [("rest", left), ("copy" if reason in _COPIES else "dropped", count)]
            steps.append((tag("span.step", reason), bar(parts, whole), count))
    steps.append((tag("b", "Kept"), bar([("kept", left)], whole), left))
    rows = ((name, chart, f"{count:,}", percent(count, whole)) for name, chart, count in steps)
    return table(("Step", "", "Documents", "Share"), rows)


def _ingested(ingested: Facts) -> Markup:
    reasons = ", ".join(f"{name} {n:,}" for name, n in ingested["reject_reasons"].items())
    files = ", ".join(f"{n:,} {status}" for status, n in ingested["sources"].items() if n)
    return tag(
        "p.note",
        f"Files ingested so far: {files or 'none'}. Of their {ingested['records']:,} records, "
        f"{ingested['documents']:,} became documents, {ingested['skipped']:,} were not content, "
        f"and {ingested['rejected']:,} were rejected{f' ({reasons})' if reasons else ''}.",
    )


def _kept_table(title: str, entries: Mapping[str, Facts]) -> list[Markup]:
    rows = [(name, entry["documents"], entry["kept"]) for name, entry in entries.items()]
    if not rows:
        return [tag("p.note", "None.")]
    most = max(documents for _, documents, _ in rows)
    cells = (
        (name, bar([("kept", kept), ("rest", all_ - kept)], most), f"{all_:,}", percent(kept, all_))
        for name, all_, kept in rows
    )
    return [table((title, "", "Documents", "Kept"), cells), legend(kept="kept", rest="not kept")]


def _changes(diff: Facts) -> Markup:
    tables = []
    for facet in ("rule", "language", "domain"):
        rows = breakdown(diff, facet)[:_ROWS]
        cells = (
            (
                name,
                bar(zip(_COLOURS.values(), counts, strict=True), sum(rows[0][1])),
                f"{sum(counts):,}",
            )
            for name, counts in rows
        )
        tables.append(tag("div", table((facet.title(), "", "Documents"), cells)) if rows else None)
    examples = [
        tag("div", (_change(change, example) for example in diff["examples"][change]))
        for change in CHANGES
    ]
    return _section(
        f"Changes from {diff['a']['label']}",
        f"From {diff['a']['documents']:,} documents to {diff['b']['documents']:,}, "
        f"of which {diff['unchanged']:,} are unchanged.",
        legend(**{_COLOURS[change]: f"{diff[change]:,} {change}" for change in CHANGES}),
        tag("div.grid", tables),
        tag("div.grid", examples),
        kind="card.changes",
    )


def _change(change: str, example: Facts) -> Markup:
    texts = [
        tag(f"blockquote.{key}", example[key], dir="auto")
        for key in ("before", "after")
        if key in example
    ]
    return quotation(example, _COLOURS[change], f"{change.title()}: {example['rule']}", *texts)
