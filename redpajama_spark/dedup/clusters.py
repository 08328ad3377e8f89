"""Group documents into clusters of copies and near-copies."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from redpajama_spark.config.dedup import DedupSettings
from redpajama_spark.dedup import candidates
from redpajama_spark.dedup.components import connected_components
from redpajama_spark.dedup.in_memory import duplicates_in_memory
from redpajama_spark.engine.session import temporary_conf
from redpajama_spark.lake.scratch import Scratch

# About 200 MB of a worker's memory.
DOCUMENTS_IN_ONE_TASK = 50_000
# About 100 MB of signatures, or of band rows.
_DOCUMENTS_PER_PARTITION = 200_000
_SCHEMA = (
    "id string, cluster_id string, cluster_size long, similarity double, "
    "snapshot string, language string"
)


def find_duplicates(
    signatures: DataFrame,
    settings: DedupSettings,
    scratch: Scratch,
    documents: int,
    on_step: Callable[[str], None],
    documents_in_one_task: int = DOCUMENTS_IN_ONE_TASK,
) -> DataFrame:
    """Return a row for each member of a cluster of two or more. Read it before `scratch` closes.

    `cluster_id` is the cluster's smallest id. `similarity` is 1 for a text with an exact copy, else
    that of its best edge. `documents`, the number of signatures, only sizes the work.
    """
    if documents <= documents_in_one_task:
        on_step("comparing signatures")
        return _in_one_task(signatures, settings)

    spark = signatures.sparkSession
    with temporary_conf(spark, _conf_for(spark, documents)):
        copied = signatures.groupBy("text_hash").count().where(F.col("count") > 1)
        texts = copied.select("text_hash", F.lit(1.0).alias("similarity"))
        texts = texts.withColumn("component", F.lit(None).cast("binary"))
        edges = _edges(signatures, settings, scratch, on_step)
        if edges is not None:
            on_step("joining clusters")
            labels = connected_components(edges, scratch, on_step)
            texts = _with_linked_texts(texts, edges, labels)

        on_step("naming clusters")
        members = scratch.keep(_members(signatures, texts), "members")
        return scratch.keep(_with_cluster(members), "duplicates")


def _in_one_task(signatures: DataFrame, settings: DedupSettings) -> DataFrame:
    def search(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        if rows := [batch for batch in batches if batch.num_rows]:
            yield from duplicates_in_memory(pa.Table.from_batches(rows), settings).to_batches()

    needed = signatures.select("id", "text_hash", "digest", "minhash", "snapshot", "language")
    return needed.coalesce(1).mapInArrow(search, _SCHEMA)


def _edges(
    signatures: DataFrame, settings: DedupSettings, scratch: Scratch, on_step: Callable[[str], None]
) -> DataFrame | None:
    """Return the links (earlier, later, similarity) between different texts, if any are sought."""
    kinds = []
    if not settings.exact_only:
        on_step("finding candidates")
        pairs = scratch.keep(candidates.candidate_pairs(signatures, *settings.banding()), "pairs")
        on_step("verifying candidates")
        paired = scratch.keep(candidates.paired_signatures(signatures, pairs), "paired")
        similar = F.col("similarity") >= settings.least_similarity
        kinds.append(candidates.with_similarity(pairs, paired).where(similar))
    if settings.exact_key == "digest":
        kinds.append(candidates.digest_edges(signatures))
    if not kinds:
        return None
    edges = scratch.keep(reduce(lambda some, more: some.unionByName(more), kinds), "edges")
    scratch.drop("pairs")
    scratch.drop("paired")
    return edges


def _with_linked_texts(texts: DataFrame, edges: DataFrame, labels: DataFrame) -> DataFrame:
    ends = edges.select(F.explode(F.array("earlier", "later")).alias("text_hash"), "similarity")
    best = (
        texts.drop("component")
        .unionByName(ends)
        .groupBy("text_hash")
        .agg(F.max("similarity").alias("similarity"))
    )
    return best.join(labels.withColumnRenamed("node", "text_hash"), "text_hash", "left")


def _members(signatures: DataFrame, texts: DataFrame) -> DataFrame:
    # Copies of a text that has no edge are a component of their own.
    component = F.coalesce("component", "text_hash").alias("component")
    return (
        signatures.select("id", "text_hash", "snapshot", "language")
        .join(texts.hint("shuffle_hash"), "text_hash", "inner")
        .select("id", component, "similarity", "snapshot", "language")
    )


def _with_cluster(members: DataFrame) -> DataFrame:
    # An aggregate and a join, since a window would gather a whole cluster in one task.
    clusters = members.groupBy("component").agg(
        F.min("id").alias("cluster_id"), F.count("*").alias("cluster_size")
    )
    return members.join(clusters, "component", "inner").select(
        "id", "cluster_id", "cluster_size", "similarity", "snapshot", "language"
    )


def _conf_for(spark: SparkSession, documents: int) -> dict[str, str]:
    """Size Arrow batches for narrow rows, and shuffles for the input."""
    conf = {
        "spark.sql.execution.arrow.maxRecordsPerBatch": "10000",
        # This value stops Spark from measuring the batch again after every row.
        "spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1),
    }
    partitions = "spark.sql.shuffle.partitions"
    given, needed = str(spark.conf.get(partitions)), documents // _DOCUMENTS_PER_PARTITION
    # Databricks may say `auto`, and then sizes shuffles itself.
    if given.isdigit() and needed > int(given):
        conf[partitions] = str(needed)
    return conf
