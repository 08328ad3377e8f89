"""From records to kept documents, from stored counts alone."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from redpajama_spark.annotate.matches import latest_matches, own_matches
from redpajama_spark.build.tally import repeated
from redpajama_spark.lake.schemas import CORPUS
from redpajama_spark.lake.source_totals import COUNTS, source_totals
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.recipes.vocabulary import DUPLICATE, DUPLICATE_URL

_PER_LANGUAGE = ("documents", "dropped", "duplicates", "kept", "words")


def funnel(lake: LakeStore, snapshots: Sequence[str]) -> dict[str, Any]:
    """`dropped`, `duplicates`, `kept` and `languages` describe the latest build."""
    ingested = _ingested(lake, snapshots)
    stored = [lake.state.snapshots[name] for name in snapshots]
    return {
        "lake": lake.location,
        "snapshots": list(snapshots),
        **ingested,
        "taken_down": sum(snapshot.taken_down for snapshot in stored),
        **_built(lake, snapshots),
    }


def _ingested(lake: LakeStore, snapshots: Sequence[str]) -> dict[str, Any]:
    files = Counter(dict.fromkeys(("done", "damaged", "failed"), 0))
    totals = Counter(dict.fromkeys(COUNTS, 0))
    reasons: Counter[str] = Counter()
    for snapshot in snapshots:
        sums = source_totals(lake, snapshot)
        files.update(sums.files)
        totals.update(sums.counts)
        reasons.update(sums.reject_reasons)
    return {"sources": dict(files), **totals, "reject_reasons": _largest_first(reasons)}


def _built(lake: LakeStore, snapshots: Sequence[str]) -> dict[str, Any]:
    dropped: Counter[str] = Counter()
    effects: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    hits = own_matches(lake, snapshots)
    for matches in latest_matches(lake, snapshots).values():
        hits.update(matches)
    languages: dict[str, Counter[str]] = defaultdict(Counter)
    for name in snapshots:
        if corpus := lake.state.snapshots[name].corpus:
            for rule, acted in corpus.counts.get("had_effect", {}).items():
                effects[rule] += acted
            sizes.update(repeated(corpus), paragraphs=corpus.counts.get("cut_paragraphs", 0))
            dropped.update(corpus.counts["dropped"])
            for language, counts in corpus.counts["languages"].items():
                languages[language].update(counts)
    totals = sum(languages.values(), Counter[str]())
    latest = lake.state.builds[-1] if lake.state.builds else None
    by_size = sorted(languages, key=lambda code: (-languages[code]["documents"], code))
    return {
        "version": latest.number if latest else None,
        "recipe": latest.recipe_name if latest else None,
        "built_from": totals["documents"],
        "dropped": {r: n for r, n in dropped.items() if r not in (DUPLICATE, DUPLICATE_URL)},
        "duplicates": totals["duplicates"],
        "hits": dict(hits),
        "unmatched_rules": [rule for rule, acted in effects.items() if not acted],
        "kept": totals["kept"],
        "words": totals["words"],
        "copies": sizes["copies"],
        "words_with_copies": sizes["words"],
        "cut_paragraphs": sizes["paragraphs"],
        "languages": {code: {k: languages[code][k] for k in _PER_LANGUAGE} for code in by_size},
        "corpus": lake.tables.address(CORPUS.name) if latest else None,
    }


def _largest_first(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda entry: (-entry[1], entry[0])))
