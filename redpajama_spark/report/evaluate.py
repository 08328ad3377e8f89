"""Train one small model on equal draws from two corpora, as a cheap proxy for a training run."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from redpajama_spark.engine.tasks import Batches
from redpajama_spark.errors import UsageError
from redpajama_spark.job.job import Job
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.tables import uniform
from redpajama_spark.report.bootstrap import (
    CONFIDENCE,
    DRAWS,
    Candidate,
    compare,
    draws,
    reference_of,
)
from redpajama_spark.report.corpora import ComparedCorpus, in_selected_snapshots, with_domains
from redpajama_spark.report.ngrams import ORDER, repeated_share
from redpajama_spark.report.selection import Selection, sampled
from redpajama_spark.report.tally import Facet, documents_by_key, tally, total
from redpajama_spark.report.texts import edited
from redpajama_spark.train.sample import TextSample, reference_texts

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

CAVEAT = (
    f"This is a cheap proxy for a training run. A byte {ORDER}-gram model sees spelling and short "
    "phrases, not facts or reasoning, and it favours whatever resembles the reference."
)
_REFERENCE_TEXTS = 2000
_TOP_DOMAINS = 10
_MOST_CANDIDATES = 1_000_000
_SIZES = ("words", "copies", "words_with_copies")
_CANDIDATE = ("id", "snapshot", "language", "batch", "words", "doc_chars", "kept_lines", "splices")

Draw = Sequence[tuple[str, float]]


@dataclass
class _TrainingPool:
    """One corpus: its sizes and shares, and some of its documents."""

    facts: dict[str, Any]
    # The documents that training texts are drawn from, with an entry for each copy.
    documents: dict[str, dict[str, Any]]


def evaluate(
    job: Job,
    corpora: Sequence[ComparedCorpus],
    references: Sequence[str],
    words: int,
    seed: int,
    share: float | None,
) -> dict[str, Any]:
    # Read first, so that a bad reference is found before Spark starts.
    found = reference_texts(references, job.settings.crawl, job.settings.limits)
    with TextSample(found, _REFERENCE_TEXTS, seed) as sample:
        wanted = list(sample.texts())
    reference = reference_of(wanted)

    pools = _pools(job, corpora, words, seed, share)
    budget = min(words, *(sum(row["words"] for row in c.documents.values()) for c in pools))
    chosen = [
        draws(
            [Candidate(one, row["place"], row["words"]) for one, row in c.documents.items()], budget
        )
        for c in pools
    ]
    needed = {
        pool.documents[one]["id"]: pool.documents[one]
        for pool, its_draws in zip(pools, chosen, strict=True)
        for draw in its_draws
        for one, _ in draw
    }
    texts = dict(_texts(job.lake, list(needed.values())))
    if leaked := len(set(wanted).intersection(texts.values())):
        logging.getLogger(__name__).warning(
            "%d of the reference texts are also training texts, which favours the side that "
            "keeps them. Use texts from outside the lake.",
            leaked,
        )
    bits = []
    for pool, its_draws in zip(pools, chosen, strict=True):
        trainings = (_training(draw, pool.documents, texts) for draw in its_draws)
        scores = [(reference.bits(one), repeated_share(one)) for one in trainings]
        bits.append(np.array([score for score, _ in scores]))
        pool.facts["duplicate_share"] = round(sum(s for _, s in scores) / len(scores), 6)
    result = compare(bits[0], bits[1], reference.sizes.astype(float), seed)
    return {
        **result,
        **{name: c.facts | result[name] for name, c in zip("ab", pools, strict=True)},
        "confidence": CONFIDENCE,
        "models": DRAWS,
        "words_per_model": budget,
        "reference": {"texts": len(wanted), "bytes": int(reference.sizes.sum()), "leaked": leaked},
        "seed": seed,
        "sample": share,
        "caveat": CAVEAT,
    }


def _pools(
    job: Job, corpora: Sequence[ComparedCorpus], words: int, seed: int, share: float | None
) -> list[_TrainingPool]:
    from redpajama_spark.recipes.decide import recipe_semantics

    with recipe_semantics(job.lake.spark):
        selection = sampled(job.lake, share)
        kept = [
            in_selected_snapshots(job, corpus.decisions(selection)).where("dropped_by IS NULL")
            for corpus in corpora
        ]
        pools = []
        for corpus, members, facts in zip(corpora, kept, _facts(job, kept, selection), strict=True):
            if not facts["words"]:
                remedy = "Raise --sample." if share else "`diff` shows what drops its documents."
                raise UsageError(
                    f"The {corpus.describe()['label']} has no words to train on. {remedy}"
                )
            # Take 1.5 times what the draws need on average, since lengths vary widely.
            count = math.ceil(
                DRAWS * (1.5 * words * facts["copies"] / facts["words_with_copies"] + 100)
            )
            count = min(count, facts["copies"], _MOST_CANDIDATES)
            pools.append(
                _TrainingPool(corpus.describe() | facts, _candidates(members, count, seed))
            )
        return pools


def _facts(job: Job, kept: Sequence["DataFrame"], selection: Selection) -> Iterator[dict[str, Any]]:
    a, b = (
        rows.selectExpr(
            *("id", "snapshot", "language", "words", "cluster_size", "copies"),
            *("bigint(words) * copies AS words_with_copies", f"'{name}' AS side"),
        )
        for name, rows in zip("ab", kept, strict=True)
    )
    facets = {
        "copies": Facet("coalesce(cluster_size > 1, false)", "side"),
        "domain": Facet("domain", "side", _TOP_DOMAINS),
    }
    tallies = tally(with_domains(job, a.unionByName(b), selection), facets, _SIZES)
    for name in "ab":
        everything, domains = tallies["copies"][name], tallies["domain"][name]
        documents = total(everything)
        copied = documents_by_key(everything).get("true", 0)
        yield {
            "documents": documents,
            **{size: total(everything, size) for size in _SIZES},
            "had_copies_share": round(copied / max(documents, 1), 6),
            "top_domains": documents_by_key(domains),
            "top_domains_share": round(total(domains) / max(documents, 1), 6),
        }


def _candidates(members: "DataFrame", count: int, seed: int) -> dict[str, dict[str, Any]]:
    """Return the `count` documents whose places come soonest after the start of a draw."""
    from pyspark.sql import functions as F

    # Each copy is drawn on its own, as from an export.
    names = (
        "explode(transform(sequence(1, copies), n -> if(n = 1, id, concat(id, '/', n)))) AS name"
    )
    copies = members.where("words > 0").selectExpr(*_CANDIDATE, names)
    placed = copies.selectExpr("*", f"{uniform('name', seed)} AS place")
    nearest = placed.orderBy(F.expr(f"place * {DRAWS} % 1"), "name")
    return {row.name: row.asDict(True) for row in nearest.limit(count).collect()}


def _texts(lake: LakeStore, documents: Sequence[Mapping[str, Any]]) -> Iterator[tuple[str, str]]:
    def id_and_text(batches: Batches) -> Iterator[tuple[str, str]]:
        for batch in batches:
            yield from zip(batch["id"].to_pylist(), batch["text"].to_pylist(), strict=True)

    for snapshot in sorted({row["snapshot"] for row in documents}):
        own = [row for row in documents if row["snapshot"] == snapshot]
        sizes: dict[str, int] = {}
        for row in own:
            sizes[row["language"]] = sizes.get(row["language"], 0) + row["doc_chars"]
        keys = [(row["id"], snapshot, row["language"], row["batch"]) for row in own]
        chosen = lake.spark.createDataFrame(
            keys, "id string, snapshot string, language string, batch int"
        )
        yield from lake.tables.join_documents(snapshot, chosen, sizes, ["text"]).consume(
            id_and_text
        )


def _training(
    draw: Draw, pool: Mapping[str, Mapping[str, Any]], texts: Mapping[str, str]
) -> list[bytes]:
    # A takedown can erase a document between its being drawn and read.
    draw = [(one, share) for one, share in draw if pool[one]["id"] in texts]
    whole = edited([texts[pool[one]["id"]] for one, _ in draw], [pool[one] for one, _ in draw])
    shares = (share for _, share in draw)
    return [text[: round(len(text) * s)].encode() for text, s in zip(whole, shares, strict=True)]
