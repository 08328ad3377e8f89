"""Group documents into clusters of copies and near-copies.

Documents with equal text share a `text_hash`, and are one node of a graph. An edge joins two texts
that are near-copies, and each connected component of the graph is a cluster.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from types import SimpleNamespace
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from redpajama_spark.config.dedup import DedupSettings
from redpajama_spark.dedup import candidates
from redpajama_spark.dedup.arrow_frame import ArrowFrame, aggregate, coalesce, with_constant
from redpajama_spark.dedup.components import OnStep, connected_components
from redpajama_spark.dedup.sizes import (
    DOCUMENTS_IN_ONE_TASK,
    DOCUMENTS_PER_PARTITION,
    EDGES_IN_ONE_TASK,
)
from redpajama_spark.engine.session import temporary_conf
from redpajama_spark.lake.scratch import Scratch

_SCHEMA = (
    "id string, cluster_id string, cluster_size long, similarity double, "
    "snapshot string, language string"
)
COMPARED = "id", "text_hash", "digest", "minhash", "snapshot", "language"
_CARRIED = "similarity", "snapshot", "language"


def find_duplicates(
    signatures: DataFrame,
    settings: DedupSettings,
    scratch: Scratch,
    documents: int,
    on_step: OnStep,
    documents_in_one_task: int = DOCUMENTS_IN_ONE_TASK,
) -> DataFrame:
    """Return a row for each member of a cluster of two or more. Read it before `scratch` closes.

    `cluster_id` is the cluster's smallest id. `similarity` is 1 for a text with an exact copy, and
    otherwise that of its closest neighbour. `documents` is the number of signatures: it decides
    how the work is split, and never changes the result.
    """
    if documents > documents_in_one_task:
        with temporary_conf(signatures.sparkSession, conf_for(signatures.sparkSession, documents)):
            return _duplicates(signatures, settings, scratch, on_step, EDGES_IN_ONE_TASK)

    def search(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        if rows := [batch for batch in batches if batch.num_rows]:
            yield from duplicates_in_memory(pa.Table.from_batches(rows), settings).to_batches()

    on_step("comparing signatures")
    return signatures.select(*COMPARED).coalesce(1).mapInArrow(search, _SCHEMA)


def duplicates_in_memory(signatures: pa.Table, settings: DedupSettings) -> pa.Table:
    """Return the rows of `find_duplicates` in order of id, computed in this process."""
    frame: Any = ArrowFrame(signatures)
    # An ArrowFrame is computed at once, so there is no need to store it between steps.
    scratch: Any = SimpleNamespace(keep=lambda frame, name: frame, drop=lambda name: None)
    frame = _duplicates(frame, settings, scratch, lambda step: None, sys.maxsize)
    return frame.table.sort_by("id")


def _duplicates(
    signatures: DataFrame,
    settings: DedupSettings,
    scratch: Scratch,
    on_step: OnStep,
    edges_in_one_task: int,
) -> DataFrame:
    """The whole algorithm. It runs on an `ArrowFrame` too, so it may use only what that has."""
    copies = aggregate(signatures, "text_hash", copies=("text_hash", "count"))
    copied = copies.where(copies["copies"] > 1).select("text_hash")
    edges = _edges(signatures, settings, scratch, on_step)

    def members_of(texts: DataFrame) -> DataFrame:
        documents = signatures.select("id", "text_hash", "snapshot", "language")
        return documents.join(texts.hint("shuffle_hash"), "text_hash", "inner")

    return name_clusters(copied, edges, members_of, scratch, on_step, edges_in_one_task)


def name_clusters(
    copied: DataFrame,
    edges: DataFrame | None,
    members_of: Callable[[DataFrame], DataFrame],
    scratch: Scratch,
    on_step: OnStep,
    edges_in_one_task: int,
) -> DataFrame:
    """Go from the texts with exact copies, and the edges, to the rows of `find_duplicates`.

    `members_of` joins texts to the `id`, `snapshot` and `language` of their documents.
    """
    texts = with_constant(copied, "similarity", 1.0)
    labels = ["text_hash"]
    if edges is not None:
        on_step("joining clusters")
        components = connected_components(edges, scratch, on_step, edges_in_one_task)
        for side in ("earlier", "later"):
            texts = texts.union(edges.select(side, "similarity"))
        texts = aggregate(texts, "text_hash", similarity=("similarity", "max"))
        texts = texts.join(components.toDF("text_hash", "label"), "text_hash", "left")
        labels = ["label", "text_hash"]
    # The copies of a text that has no edge are a component of their own.
    texts = coalesce(texts, "component", *labels)

    on_step("naming clusters")
    members = members_of(texts.select("text_hash", "component", "similarity"))
    members = scratch.keep(members.select("id", "component", *_CARRIED), "members")
    # An aggregate and a join, since a window would gather a whole cluster in one task.
    clusters = aggregate(
        members, "component", cluster_id=("id", "min"), cluster_size=("id", "count")
    )
    found = members.join(clusters, "component", "inner")
    return scratch.keep(found.select("id", "cluster_id", "cluster_size", *_CARRIED), "duplicates")


def _edges(
    signatures: DataFrame, settings: DedupSettings, scratch: Scratch, on_step: OnStep
) -> DataFrame | None:
    """Return the edges (earlier, later, similarity), or None if only equal texts are merged."""
    kinds = []
    if not settings.exact_only:
        on_step("finding candidates")
        pairs = scratch.keep(candidates.candidate_pairs(signatures, *settings.banding()), "pairs")
        on_step("verifying candidates")
        paired = scratch.keep(candidates.paired_signatures(signatures, pairs), "paired")
        compared = candidates.with_similarity(pairs, paired)
        kinds.append(compared.where(compared["similarity"] >= settings.least_similarity))
    if settings.exact_key == "digest":
        kinds.append(candidates.digest_edges(signatures))
    if not kinds:
        return None
    edges = scratch.keep(reduce(lambda some, more: some.union(more), kinds), "edges")
    scratch.drop("pairs")
    scratch.drop("paired")
    return edges


def conf_for(spark: SparkSession, documents: int) -> dict[str, str]:
    """Size Arrow batches for narrow rows, and shuffles for the input."""
    conf = {
        "spark.sql.execution.arrow.maxRecordsPerBatch": "10000",
        # This value stops Spark from measuring the batch again after every row.
        "spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1),
    }
    partitions = "spark.sql.shuffle.partitions"
    given, needed = str(spark.conf.get(partitions)), documents // DOCUMENTS_PER_PARTITION
    # Databricks may say `auto`, and then sizes shuffles itself.
    if given.isdigit() and needed > int(given):
        conf[partitions] = str(needed)
    return conf
