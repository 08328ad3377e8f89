"""Connected components by randomised contraction (Bögeholz, Brand and Todor, 2020)."""

from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from redpajama_spark.dedup.kernels import label_components
from redpajama_spark.dedup.sizes import TWO_STEPS_ABOVE
from redpajama_spark.lake.scratch import Scratch

OnStep = Callable[[str], None]


def connected_components(
    edges: DataFrame, scratch: Scratch, on_step: OnStep, edges_in_one_task: int
) -> DataFrame:
    """Return a row (node, component) for every node of the edges (earlier, later).

    A component is named by any one of its nodes. Each round merges every node into the nearby one
    with the lowest hash, which removes a fixed share of the nodes whatever the graph's shape.
    Once few enough edges are left, one task labels them in memory.
    """
    edges = edges.select("earlier", "later")
    merges: list[DataFrame] = []
    while (left := edges.count()) > edges_in_one_task:
        number = len(merges)
        on_step(f"joining clusters: round {number + 1}, {left:,} edges")
        lowest = _lowest_nearby(edges, number, left > TWO_STEPS_ABOVE * edges_in_one_task)
        merges.append(scratch.keep(lowest, f"merges-{number}"))
        edges = scratch.keep(_contracted(edges, merges[-1]), f"contracted-{number}")
        if number:
            scratch.drop(f"contracted-{number - 1}")

    labels = edges.repartition(1).mapInArrow(_label_in_memory, "node binary, component binary")
    for merge in reversed(merges):
        # Undo the rounds. A merged node without a label had no edges left, so it is a component.
        labelled = merge.join(labels.toDF("merged", "component"), "merged", "left")
        component = F.coalesce("component", "merged").alias("component")
        labels = labelled.select("node", component)
    return labels


def _lowest_nearby(edges: DataFrame, seed: int, two_steps: bool) -> DataFrame:
    def hashed(name: str) -> Column:
        return F.xxhash64(F.lit(seed), name)

    def lowest(offers: DataFrame) -> DataFrame:
        return offers.groupBy("node").agg(F.min_by("merged", hashed("merged")).alias("merged"))

    both_ways = edges.unionAll(edges.select("later", "earlier")).toDF("node", "neighbour")
    lower = F.when(hashed("node") < hashed("neighbour"), F.col("node")).otherwise(
        F.col("neighbour")
    )
    found = lowest(both_ways.select("node", lower.alias("merged")))
    if two_steps:
        found = lowest(both_ways.join(found.toDF("neighbour", "merged"), "neighbour", "inner"))
    return found


def _contracted(edges: DataFrame, merge: DataFrame) -> DataFrame:
    for side in ("later", "earlier"):
        edges = edges.join(merge.toDF(side, f"{side}_merged"), side, "inner")
    ends = "earlier_merged", "later_merged"
    return (
        edges.select(F.least(*ends).alias("earlier"), F.greatest(*ends).alias("later"))
        .where(F.col("earlier") != F.col("later"))
        .distinct()
    )


def _label_in_memory(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    if edges := list(batches):
        ends = [batch[side] for side in ("earlier", "later") for batch in edges]
        numbered = pa.concat_arrays(ends).dictionary_encode()
        nodes, (earlier, later) = numbered.dictionary, numbered.indices.to_numpy().reshape(2, -1)
        components = nodes.take(label_components(earlier, later, len(nodes)))
        yield pa.record_batch([nodes, components], ["node", "component"])
