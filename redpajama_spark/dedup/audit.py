"""Check dedup's decisions against the true Jaccard similarity of the texts, on bounded samples."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from redpajama_spark.config.dedup import DedupSettings, MinHashSettings
from redpajama_spark.dedup.candidates import candidate_pairs, with_similarity

Pair = tuple[str, str]

SAMPLE = 200
_LARGEST_CLUSTERS, _EXAMPLES = 5, 3
# (bands, rows). Shorter bands than dedup's own also find pairs that it never compared.
_NEAR_MISS_BANDING = (6, 4)
_NEAR_MISS_MARGIN = 0.25


def audit(
    signatures: DataFrame,
    duplicates: DataFrame,
    documents: DataFrame,
    minhash: MinHashSettings,
    settings: DedupSettings,
    sample: int = SAMPLE,
) -> dict[str, Any]:
    """Return precision, histograms and the largest clusters, as plain JSON-like values.

    Precision compares a member with the first document of its cluster. So a chain of near-copies
    whose ends are unlike lowers it. A near miss is a pair of similar documents that are in
    different clusters.
    """
    others = duplicates.where(F.col("id") != F.col("cluster_id"))
    merged = _sample(others.select("id", "cluster_id"), sample)
    firsts = signatures.join(others.select("id"), "id", "left_anti")
    apart = _near_misses(firsts, settings, sample)
    largest = _largest_clusters(duplicates)
    outliers = [(id, cluster["cluster_id"]) for cluster in largest for id in cluster["outliers"]]

    pairs = [*merged, *apart, *outliers]
    ids = {id for group in (*pairs, *(cluster["examples"] for cluster in largest)) for id in group}
    pages = documents.where(F.col("id").isin(sorted(ids)))
    urls = {row["id"]: row["url"] for row in pages.select("id", "url").collect()}
    jaccard = _true_jaccard(pages, pairs, minhash)

    def described(chosen: Sequence[Pair]) -> list[dict[str, Any]]:
        return [
            {"id": a, "url": urls[a], "other_id": b, "other_url": urls[b], "jaccard": jaccard[a, b]}
            for a, b in sorted(set(chosen) & jaccard.keys(), key=lambda pair: (jaccard[pair], pair))
        ]

    def summary(chosen: Sequence[Pair]) -> dict[str, Any]:
        values = np.array([jaccard[pair] for pair in chosen if pair in jaccard])
        return {
            "pairs": len(values),
            "at_threshold": int((values >= settings.agreement).sum()),
            "histogram": np.histogram(values, np.arange(11) / 10)[0].tolist(),
        }

    right = summary(merged)
    return {
        "threshold": settings.agreement,
        "precision": right["at_threshold"] / right["pairs"] if right["pairs"] else None,
        "merged": right | {"least_similar": described(merged)[:_EXAMPLES]},
        "near_misses": summary(apart) | {"most_similar": described(apart)[::-1][:_EXAMPLES]},
        "largest_clusters": [
            {
                "cluster_id": cluster["cluster_id"],
                "size": cluster["size"],
                "examples": [{"id": id, "url": urls.get(id)} for id in cluster["examples"]],
                "least_similar": described(
                    [(id, cluster["cluster_id"]) for id in cluster["outliers"]]
                ),
            }
            for cluster in largest
        ],
    }


def _sample(pairs: DataFrame, count: int) -> list[tuple[Any, Any]]:
    return [(a, b) for a, b in pairs.orderBy(F.xxhash64(*pairs.columns)).limit(count).collect()]


def _near_misses(firsts: DataFrame, settings: DedupSettings, count: int) -> list[Pair]:
    """Sample similar pairs from documents of which no two share a cluster."""
    # Hash the id in place of the text, so that each pair can be traced to two documents.
    nodes = firsts.withColumn("text_hash", F.unhex(F.md5("id")))
    scopes = [nodes]
    if settings.scope == "snapshot":
        names = [row[0] for row in firsts.select("snapshot").distinct().collect()]
        scopes = [nodes.where(F.col("snapshot") == name) for name in names] or scopes
    proposed = (candidate_pairs(scope, *_NEAR_MISS_BANDING) for scope in scopes)
    # Most proposals are far from the threshold, so many more are drawn than are wanted.
    drawn = _sample(reduce(lambda some, more: some.union(more), proposed), 10 * count)
    if not drawn:
        return []

    pairs = firsts.sparkSession.createDataFrame(drawn, "earlier binary, later binary")
    ends = pairs.select(F.explode(F.array("earlier", "later")).alias("text_hash"))
    paired = nodes.join(F.broadcast(ends), "text_hash", "left_semi")
    id_of = {bytes(node): id for node, id in paired.select("text_hash", "id").collect()}
    close = with_similarity(pairs, paired.select("text_hash", "minhash")).where(
        F.col("similarity") >= settings.agreement - _NEAR_MISS_MARGIN
    )
    chosen = _sample(close.select("earlier", "later"), count)
    return [(id_of[bytes(a)], id_of[bytes(b)]) for a, b in chosen]


def _largest_clusters(duplicates: DataFrame) -> list[dict[str, Any]]:
    sizes = duplicates.select("cluster_id", F.col("cluster_size").alias("size")).distinct()
    largest = sizes.orderBy(F.desc("size"), "cluster_id").limit(_LARGEST_CLUSTERS).collect()
    members = duplicates.where(F.col("cluster_id").isin([row["cluster_id"] for row in largest]))

    def leading(rows: DataFrame, *order: Column | str) -> list[Any]:
        place = F.row_number().over(Window.partitionBy("cluster_id").orderBy(*order))
        ranked = rows.select("cluster_id", "id", place.alias("place"))
        return sorted(ranked.where(F.col("place") <= _EXAMPLES).collect())

    examples = leading(members, "id")
    outliers = leading(members.where(F.col("id") != F.col("cluster_id")), "similarity", "id")
    return [
        {
            "cluster_id": cluster_id,
            "size": size,
            "examples": [row["id"] for row in examples if row["cluster_id"] == cluster_id],
            "outliers": [row["id"] for row in outliers if row["cluster_id"] == cluster_id],
        }
        for cluster_id, size in largest
    ]


def _true_jaccard(
    pages: DataFrame, pairs: Sequence[Pair], minhash: MinHashSettings
) -> dict[Pair, float]:
    """Compare the pairs' texts in one task. A pair with a page that was removed is left out."""

    def compare(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        from redpajama_spark.signals.signatures import shingle_hashes

        shingles: dict[str, NDArray[Any]] = {}
        for batch in batches:
            hashes = shingle_hashes(batch["text"], minhash)
            for id, whole, own in zip(batch["id"], batch["whole"], hashes, strict=True):
                # A text too short for a shingle is hashed whole, so only exact copies match it.
                shingles[id.as_py()] = np.unique(own.values if len(own) else [whole.as_py()])
        rows = [
            {"id": a, "other": b, "jaccard": _jaccard(shingles[a], shingles[b])}
            for a, b in pairs
            if a in shingles and b in shingles
        ]
        if rows:
            yield pa.RecordBatch.from_pylist(rows)

    texts = pages.select("id", "text", F.xxhash64("text").alias("whole")).repartition(1)
    rows = texts.mapInArrow(compare, "id string, other string, jaccard double").collect()
    return {(a, b): value for a, b, value in rows}


def _jaccard(these: NDArray[Any], those: NDArray[Any]) -> float:
    shared = len(np.intersect1d(these, those, assume_unique=True))
    return shared / (len(these) + len(those) - shared)
