"""Sum up a build's decisions, for the summary and to tell whether stored rows have changed."""

import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from redpajama_spark.errors import UsageError
from redpajama_spark.lake.state import Derived
from redpajama_spark.recipes.model import Recipe
from redpajama_spark.recipes.vocabulary import DUPLICATE, DUPLICATE_URL, MAX_COPIES

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass
class Tally:
    """One snapshot's decisions, summed."""

    dropped: Counter[str] = field(default_factory=Counter)
    languages: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    kept_characters: dict[str, int] = field(default_factory=dict)
    digests: dict[str, list[int]] = field(default_factory=dict)
    edited: int = 0
    # What an export repeats: `copies`, and their `words`.
    repeated: Counter[str] = field(default_factory=Counter)
    cut_paragraphs: int = 0
    # For each language and reason: a hash of the ids.
    decisions: dict[str, int] = field(default_factory=dict)
    # For each rule and edit: whether it dropped or changed any document.
    had_effect: dict[str, bool] = field(default_factory=dict)


def tally_decisions(decided: "DataFrame", recipe: Recipe) -> dict[str, Tally]:
    from pyspark.sql import functions as F

    from redpajama_spark.recipes.decide import CHANGING_PARTS

    changing = [rule.name for rule in recipe.rules(*CHANGING_PARTS)]
    groups = decided.groupBy("snapshot", "language", "dropped_by").agg(
        F.expr("count(*) AS documents"),
        F.expr("sum(words) AS words"),
        F.expr("sum(doc_chars) AS characters"),
        F.expr("count_if(kept_lines IS NOT NULL OR splices IS NOT NULL) AS edited"),
        F.expr("sum(copies) AS copies"),
        F.expr("max(copies) AS most_copies"),
        F.expr("sum(bigint(words) * copies) AS repeated_words"),
        F.expr("sum(greatest(size(cut_paragraphs), 0)) AS cut_paragraphs"),
        # A null changes no hash, so the digests of older builds still hold.
        F.expr(
            "bit_xor(xxhash64(id, cluster_size, kept_lines, splices, nullif(copies, 1))) AS digest"
        ),
        F.expr("bit_xor(xxhash64(id, cut_paragraphs)) AS ids"),
        F.array(*(F.bool_or(F.col("changed_by")[n]) for n in range(len(changing)))).alias(
            "changed"
        ),
    )
    order = {rule.name: rank for rank, rule in enumerate(recipe.rules())}
    tallies: dict[str, Tally] = defaultdict(Tally)
    for row in sorted(groups.collect(), key=lambda row: order.get(row.dropped_by, len(order))):
        tally = tallies[row.snapshot]
        effects = {*itertools.compress(changing, row.changed), row.dropped_by}
        for name in [*order, *changing]:
            tally.had_effect[name] = tally.had_effect.get(name, False) or name in effects
        if recipe.dedup_paragraphs:
            tally.cut_paragraphs += row.cut_paragraphs
            tally.had_effect["dedup_paragraphs"] = tally.cut_paragraphs > 0
        tally.decisions[f"{row.language}/{row.dropped_by or ''}"] = row.ids
        counts = tally.languages[row.language]
        counts["documents"] += row.documents
        if row.dropped_by is None:
            if row.most_copies > MAX_COPIES:
                raise UsageError(
                    f"Recipe '{recipe.name}': `copies` is over {MAX_COPIES:,} for some pages. "
                    "Give it a limit, as in least(cluster_size, 10)."
                )
            tally.repeated.update(copies=row.copies, words=row.repeated_words)
            counts.update(kept=row.documents, words=row.words)
            tally.kept_characters[row.language] = row.characters
            tally.edited += row.edited
            tally.digests[row.language] = [row.documents, row.digest]
        else:
            tally.dropped[row.dropped_by] += row.documents
            is_copy = row.dropped_by in (DUPLICATE, DUPLICATE_URL)
            counts["duplicates" if is_copy else "dropped"] += row.documents
    return tallies


def repeated(corpus: Derived) -> Counter[str]:
    """Return a built snapshot's `copies` and their `words`. Older builds had one copy of each."""
    once = sum(map(Counter, corpus.counts["languages"].values()), Counter[str]())
    return Counter(
        corpus.counts.get("repeated") or {"copies": once["kept"], "words": once["words"]}
    )
