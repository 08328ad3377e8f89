"""What changes from one corpus to another, from stored columns alone."""

import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from redpajama_spark.job.job import Job
from redpajama_spark.lake.schemas import PARTITIONS
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.report.corpora import (
    NOT_BUILT,
    ComparedCorpus,
    in_selected_snapshots,
    with_domains,
)
from redpajama_spark.report.selection import Selection, rows_by_id, sampled
from redpajama_spark.report.tally import Facet, Tallies, documents_by_key, tally, total
from redpajama_spark.report.texts import edited, excerpt

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

CHANGES = ("added", "removed", "changed")
_TOP_DOMAINS = 20
_CONTEXT_CHARACTERS = 60

_CHANGE = """CASE
    WHEN a.kept AND b.kept
        THEN if(a.edits <=> b.edits AND a.copies = b.copies, 'unchanged', 'changed')
    WHEN a.kept THEN 'removed' WHEN b.kept THEN 'added' END"""
# What keeps a document out of the other corpus, or else what differs.
_RULE = f"""CASE change
    WHEN 'added' THEN coalesce(a.dropped_by, '{NOT_BUILT}')
    WHEN 'removed' THEN coalesce(b.dropped_by, '{NOT_BUILT}')
    WHEN 'changed' THEN CASE
        WHEN a.edits <=> b.edits THEN 'copies'
        WHEN a.edits.kept_lines <=> b.edits.kept_lines THEN 'edits'
        WHEN a.paragraphs <=> b.paragraphs THEN 'keep_lines' ELSE 'dedup_paragraphs' END END"""
_EXAMPLE = """to_json(struct(
    id, rule, if(change = 'changed' AND rule != 'copies', array(a.edits, b.edits), NULL) AS edits,
    if(a.copies != b.copies AND change = 'changed', array(a.copies, b.copies), NULL) AS copies))"""
# Each side's totals, as SQL for one document that it keeps.
_SIZES = {
    "words": "{0}.words",
    "copies": "{0}.copies",
    "words_with_copies": "bigint({0}.words) * {0}.copies",
}


def diff(
    job: Job, a: ComparedCorpus, b: ComparedCorpus, share: float | None, examples: int
) -> dict[str, Any]:
    """Count the documents added, removed and changed from `a` to `b`, in one query."""
    from redpajama_spark.recipes.decide import recipe_semantics

    differing = "if(rule IS NULL, NULL, change)"
    facets = {
        "all": Facet("''", "change"),
        "rule": Facet("rule", differing),
        "language": Facet("language", differing),
        "domain": Facet("domain", differing, _TOP_DOMAINS),
        "example": Facet("example", "concat(change, ' ', rule)", examples),
    }
    with recipe_semantics(job.lake.spark):
        selection = sampled(job.lake, share)
        pairs = with_domains(job, _pairs(job, a, b, selection), selection)
        tallies = tally(pairs, facets, [f"{size}_{side}" for size in _SIZES for side in "ab"])
    counts = {change: total(tallies["all"][change]) for change in (*CHANGES, "unchanged")}
    in_both = counts["changed"] + counts["unchanged"]
    everything = [entry for entries in tallies["all"].values() for entry in entries]
    sizes = {
        side: {"documents": in_both + counts[own]}
        | {size: total(everything, f"{size}_{side}") for size in _SIZES}
        for side, own in (("a", "removed"), ("b", "added"))
    }
    return {
        "a": a.describe() | sizes["a"],
        "b": b.describe() | sizes["b"],
        "sample": share,
        **counts,
        **{
            f"by_{facet}": {change: documents_by_key(tallies[facet][change]) for change in CHANGES}
            for facet in ("rule", "language", "domain")
        },
        "examples": _examples(job.lake, tallies, examples),
    }


def _pairs(job: Job, a: ComparedCorpus, b: ComparedCorpus, selection: Selection) -> "DataFrame":
    """Return a row for each document that either corpus keeps."""
    keys = ["id", *PARTITIONS]
    facts = (
        "dropped_by IS NULL AS kept, dropped_by, words, copies, cut_paragraphs.line AS paragraphs, "
        "struct(kept_lines, splices) AS edits"
    )
    left, right = (
        in_selected_snapshots(job, corpus.decisions(selection)).selectExpr(
            *keys, f"struct({facts}) AS {name}"
        )
        for name, corpus in (("a", a), ("b", b))
    )
    sizes = [
        f"if({side}.kept, {value.format(side)}, 0) AS {size}_{side}"
        for size, value in _SIZES.items()
        for side in "ab"
    ]
    return (
        left.join(right, keys, "full")
        .selectExpr("*", f"{_CHANGE} AS change", *sizes)
        .where("change IS NOT NULL")
        .selectExpr("*", f"{_RULE} AS rule")
        # Spark 4.2 loses columns if `tally` takes fields out of a struct.
        .selectExpr("*", f"if(rule IS NULL, NULL, {_EXAMPLE}) AS example")
    )


def _examples(lake: LakeStore, tallies: Tallies, count: int) -> dict[str, list[dict[str, Any]]]:
    """Take one example of each rule, the largest first, before a second of any."""
    chosen: dict[str, list[dict[str, Any]]] = {}
    for change in CHANGES:
        rules = documents_by_key(tallies["rule"][change])
        pools = [tallies["example"][f"{change} {rule}"] for rule in rules]
        in_turn = (pool[turn] for turn in range(count) for pool in pools if turn < len(pool))
        chosen[change] = [json.loads(entry["key"]) for entry in in_turn][:count]
    ids = [example["id"] for examples in chosen.values() for example in examples]
    documents = rows_by_id(lake, ids, ["url", "language", "text"])
    return {
        change: [_example(one, documents[one["id"]]) for one in examples if one["id"] in documents]
        for change, examples in chosen.items()
    }


def _example(pair: Mapping[str, Any], document: Mapping[str, Any]) -> dict[str, Any]:
    shown = {key: document[key] for key in ("id", "url", "language")} | {"rule": pair["rule"]}
    if "copies" in pair:
        shown["copies"] = pair["copies"]
    if "edits" not in pair:
        return shown | {"text": excerpt(document["text"])}
    before, after = edited([document["text"]] * 2, pair["edits"])
    alike = len(os.path.commonprefix([before, after]))  # noqa: RUF071 (these are not paths)
    start = max(0, alike - _CONTEXT_CHARACTERS)
    return shown | {"before": excerpt(before, start), "after": excerpt(after, start)}


def breakdown(result: Mapping[str, Any], facet: str) -> list[tuple[str, list[int]]]:
    """Return each rule, language or domain of a diff with its count of each change."""
    counts = result[f"by_{facet}"]
    keys = {key for change in CHANGES for key in counts[change]}
    rows = [(key, [counts[change].get(key, 0) for change in CHANGES]) for key in keys]
    return sorted(rows, key=lambda row: (-sum(row[1]), row[0]))
