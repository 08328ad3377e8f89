"""All that the HTML report shows, as plain data."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from redpajama_spark.job.job import Job
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.report.corpora import ComparedCorpus, in_selected_snapshots, with_domains
from redpajama_spark.report.funnel import funnel
from redpajama_spark.report.rule_effects import rule_effects
from redpajama_spark.report.selection import rows_by_id, sampled
from redpajama_spark.report.tally import Entry, Facet, Tallies, documents_by_key, tally, total
from redpajama_spark.report.texts import excerpt

_INGESTED = ("sources", "records", "skipped", "rejected", "documents", "reject_reasons")
_FACETS = {
    "reason": Facet("coalesce(dropped_by, '')"),
    "copies": Facet("if(dropped_by IS NULL, copies, NULL)"),
    "language": Facet("language"),
    "domain": Facet("domain", top=12),
    "cluster": Facet("cluster_id", top=3),
    # 1, 2, 3 to 4, 5 to 8 and so on.
    "size": Facet("length(bin(cluster_size - 1)) - int(cluster_size = 1)"),
}


def overview(job: Job, corpus: ComparedCorpus, share: float | None) -> dict[str, Any]:
    """One query for the documents, one for each recipe's rules, and a look-up of the examples."""
    from redpajama_spark.recipes.decide import recipe_semantics

    lake = job.lake
    with recipe_semantics(lake.spark):
        selection = sampled(lake, share)
        decided = in_selected_snapshots(job, corpus.decisions(selection))
        counted = with_domains(job, decided, selection).selectExpr(
            "*",
            "int(dropped_by IS NULL) AS kept",
            "if(dropped_by IS NULL, words, 0) AS kept_words",
            "if(dropped_by IS NULL, bigint(words) * copies, 0) AS words_with_copies",
            "greatest(size(cut_paragraphs), 0) AS paragraphs",
        )
        tallies = tally(counted, _FACETS, ["kept", "kept_words", "words_with_copies", "paragraphs"])
        languages = documents_by_key(tallies["language"][""])
        recipes: list[dict[str, Any]] = [
            {
                "name": inputs.recipe.name,
                "snapshots": snapshots,
                "rules": rule_effects(
                    inputs.recipe, in_selected_snapshots(job, inputs.signals(selection)), languages
                ),
            }
            for inputs in corpus.decision_inputs
            if (snapshots := [name for name in inputs.snapshots if name in job.snapshots])
        ]
    ingested = funnel(lake, job.snapshots)
    reasons = tallies["reason"][""]
    copies = sorted(tallies["copies"][""], key=lambda entry: int(entry["key"]))
    facts: dict[str, Any] = {
        "lake": lake.location,
        "snapshots": job.snapshots,
        "corpus": corpus.describe(),
        "made": datetime.now(UTC).isoformat(timespec="seconds"),
        "sample": share,
        "ingested": {key: ingested[key] for key in _INGESTED},
        "documents": total(reasons),
        "kept": total(reasons, "kept"),
        "words": total(reasons, "kept_words"),
        "copies": sum(int(entry["key"]) * entry["documents"] for entry in copies),
        "words_with_copies": total(reasons, "words_with_copies"),
        "by_copies": documents_by_key(copies),
        "cut_paragraphs": total(reasons, "paragraphs"),
        "dropped": {reason: count for reason, count in documents_by_key(reasons).items() if reason},
        "languages": _kept_of(tallies["language"][""]),
        "domains": _kept_of(tallies["domain"][""]),
        "cluster_sizes": _cluster_sizes(tallies),
        "largest_clusters": [
            {"id": entry["key"], "size": entry["documents"]} for entry in tallies["cluster"][""]
        ],
        "recipes": recipes,
    }
    charts = [c for recipe in recipes for rule in recipe["rules"] for c in rule["variants"]]
    examples = [one for chart in charts for side in ("passing", "failing") for one in chart[side]]
    _add_text(lake, [*examples, *facts["largest_clusters"]])
    return facts


def _kept_of(entries: Sequence[Entry]) -> dict[str, dict[str, int]]:
    return {e["key"]: {"documents": e["documents"], "kept": e["kept"]} for e in entries}


def _cluster_sizes(tallies: Tallies) -> dict[str, dict[str, int]]:
    entries = sorted(tallies["size"][""], key=lambda entry: int(entry["key"]))
    for entry in entries:
        most = 1 << int(entry["key"])
        entry["key"] = f"{most // 2 + 1:,}–{most:,}" if most > 2 else str(most)
    return _kept_of(entries)


def _add_text(lake: LakeStore, examples: Sequence[dict[str, Any]]) -> None:
    documents = rows_by_id(lake, {example["id"] for example in examples}, ["url", "text"])
    for example in examples:
        document = documents.get(example["id"], {"url": None, "text": ""})
        text, line = document["text"], example.get("line")
        shown = text if line is None else "".join(text.split("\n")[line - 1 : line])
        example.update(url=document["url"], text=excerpt(shown))
