"""Add documents to the index, and find the clusters that a run over all of them would find.

A new text changes which pairs its buckets propose: it adds some, and parts the two texts that it
sorts between. So each edge is stored with the number of buckets that propose it, and goes at zero.
"""

import uuid
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from redpajama_spark import storage
from redpajama_spark.config.dedup import DedupSettings
from redpajama_spark.dedup import candidates
from redpajama_spark.dedup.clusters import conf_for, name_clusters
from redpajama_spark.dedup.components import OnStep
from redpajama_spark.dedup.index import BANDS, TEXTS, Index, as_keys, find
from redpajama_spark.dedup.kernels import BAND_COLUMNS, BucketPairs, band_rows
from redpajama_spark.dedup.sizes import DOCUMENTS_PER_PARTITION, EDGES_IN_ONE_TASK
from redpajama_spark.engine.session import task_slots, temporary_conf
from redpajama_spark.engine.tasks import Batches
from redpajama_spark.lake.scratch import Scratch, read_parquet, write_parquet
from redpajama_spark.lake.state import Generation

# Only the newest generation keeps these two, which cover all documents.
_COPIED, _EDGES = "copied", "edges"
_SCHEMAS = {
    _COPIED: "text_hash binary",
    _EDGES: "earlier binary, later binary, similarity double, buckets long",
}
_BANDS = ", ".join(f"{name} long" for name in BAND_COLUMNS)


def extend(
    index: Index,
    signatures: DataFrame,
    documents: int,
    settings: DedupSettings,
    scratch: Scratch,
    on_step: OnStep,
) -> Index:
    """Return the index with one more generation, which holds these `documents` signatures."""
    spark = signatures.sparkSession
    wanted = max(documents // DOCUMENTS_PER_PARTITION, task_slots(spark), 2)
    parts = max([1 << (wanted - 1).bit_length(), *(one.parts for one in index.generations)])
    generation = Generation(name=uuid.uuid4().hex, parts=parts)
    index = Index(index.folder, [*index.generations, generation])
    with temporary_conf(spark, conf_for(spark, documents)):
        on_step("indexing texts")
        columns = ["text_hash", "id", "snapshot", "language", "minhash IS NOT NULL AS signed"]
        columns += [] if settings.exact_only else ["minhash"]
        index.store(TEXTS, signatures.selectExpr(*columns))
        copied = index.for_each_part(spark, partial(_newly_copied, index), _SCHEMAS[_COPIED])
        write_parquet(_with_earlier(index, _COPIED, copied).write, index.uri(_COPIED))
        if not settings.exact_only:
            _store_edges(spark, index, settings, scratch, on_step)
    return index


def find_indexed_duplicates(
    index: Index,
    signatures: DataFrame,
    documents: int,
    settings: DedupSettings,
    scratch: Scratch,
    on_step: OnStep,
) -> DataFrame:
    """Return what `find_duplicates` would. `signatures` has all the `documents` in the index."""
    spark, edges = signatures.sparkSession, None
    with temporary_conf(spark, conf_for(spark, documents)):
        if not settings.exact_only:
            edges = _stored(spark, index, _EDGES).drop("buckets")
        if settings.exact_key == "digest":
            by_digest = scratch.keep(candidates.digest_edges(signatures), "digests")
            edges = by_digest if edges is None else edges.union(by_digest)
        members_of = partial(index.look_up, columns="id string, snapshot string, language string")
        copied = _stored(spark, index, _COPIED)
        return name_clusters(copied, edges, members_of, scratch, on_step, EDGES_IN_ONE_TASK)


def is_whole(index: Index) -> bool:
    """The work folder may have been deleted."""
    return all(storage.exists(index.uri(TEXTS, n)) for n in range(len(index.generations)))


def delete_unused(folder: str, generations: Sequence[Generation]) -> None:
    for name in set(storage.names_in(folder)) - {one.name for one in generations}:
        storage.remove(storage.join(folder, name))
    for kind in _SCHEMAS if len(generations) > 1 else ():
        storage.remove(storage.join(folder, generations[-2].name, kind))


def _store_edges(
    spark: SparkSession, index: Index, settings: DedupSettings, scratch: Scratch, on_step: OnStep
) -> None:
    on_step("finding candidates")
    bands = partial(_new_bands, index, *settings.banding())
    index.store(BANDS, index.for_each_part(spark, bands, _BANDS))
    changes = (
        index.for_each_part(spark, partial(_changed_buckets, index), f"{_BANDS}, is_new boolean")
        .sortWithinPartitions(*BAND_COLUMNS)
        .drop("rank")
        .mapInArrow(_pair_changes, "earlier binary, later binary, buckets long")
        .groupBy("earlier", "later")
        .agg(F.sum("buckets").alias("buckets"))
    )
    changes = scratch.keep(changes, "changes")

    on_step("verifying candidates")
    gained = changes.where("buckets > 0")
    paired = index.look_up(candidates.paired_texts(gained), "minhash binary", first_only=True)
    compared = candidates.with_similarity(gained, scratch.keep(paired, "paired"), ["buckets"])
    edges = compared.where(F.col("similarity") >= settings.least_similarity)
    if len(index.generations) > 1:
        # A lost pair that never passed verification has no edge, and stays below zero.
        edges = (
            _with_earlier(index, _EDGES, edges)
            .unionByName(changes.where("buckets < 0"), allowMissingColumns=True)
            .groupBy("earlier", "later")
            .agg(F.max("similarity").alias("similarity"), F.sum("buckets").alias("buckets"))
            .where("buckets > 0")
        )
    write_parquet(edges.write, index.uri(_EDGES))
    scratch.drop("changes")
    scratch.drop("paired")


def _stored(spark: SparkSession, index: Index, kind: str, generation: int = -1) -> DataFrame:
    reader = spark.read.schema(_SCHEMAS[kind])
    return read_parquet(reader, index.uri(kind, generation))


def _with_earlier(index: Index, kind: str, new: DataFrame) -> DataFrame:
    is_first = len(index.generations) == 1
    return new if is_first else new.unionByName(_stored(new.sparkSession, index, kind, -2))


def _new_texts(index: Index, part: int) -> tuple[pa.Array, np.ndarray]:
    """Return a part's distinct new texts in order, and how many documents have each."""
    parts = [pc.value_counts(rows[0]) for rows in index.new(TEXTS, part, ["text_hash"])]
    if not parts:
        return pa.array([], pa.binary()), np.empty(0, np.int64)
    counted = pa.Table.from_batches(map(pa.RecordBatch.from_struct_array, parts))
    totals = counted.group_by("values").aggregate([("counts", "sum")]).sort_by("values")
    return totals["values"].combine_chunks(), totals["counts_sum"].to_numpy()


def _newly_copied(index: Index, part: int) -> Batches:
    """Yield the texts that have two documents now, and had fewer before."""
    texts, new = _new_texts(index, part)
    keys, before = as_keys(texts), np.zeros(len(texts), np.int64)
    for rows in index.earlier(TEXTS, part, ["text_hash"]):
        np.add.at(before, find(keys, rows[0])[1], 1)
    yield pa.record_batch([texts.filter((before < 2) & (before + new >= 2))], ["text_hash"])


def _new_bands(index: Index, bands: int, rows_in_band: int, part: int) -> Batches:
    """Yield the bands of the texts that the index has none for yet."""
    keys = as_keys(_new_texts(index, part)[0])
    is_banded = np.zeros(len(keys), bool)
    for rows in index.earlier(TEXTS, part, ["text_hash", "signed"]):
        is_banded[find(keys, rows[0].filter(rows[1]))[1]] = True
    for rows in index.new(TEXTS, part, ["text_hash", "minhash"]):
        rows = rows.drop_null()
        positions = find(keys, rows[0])[1]
        rows = rows.filter(~is_banded[positions])
        is_banded[positions] = True
        if len(rows):
            yield band_rows(rows[0], rows[1], bands, rows_in_band)


def _changed_buckets(index: Index, part: int) -> Batches:
    """Yield a part's new bands, and the earlier ones that share a key with them."""

    def marked(rows: pa.RecordBatch, is_new: bool) -> pa.RecordBatch:
        flags = pa.repeat(is_new, len(rows))
        return pa.record_batch([*rows.columns, flags], [*BAND_COLUMNS, "is_new"])

    seen = [np.empty(0, np.int64)]
    for rows in index.new(BANDS, part, BAND_COLUMNS):
        seen.append(np.unique(as_keys(rows["key"])))
        yield marked(rows, True)
    keys = np.unique(np.concatenate(seen))
    for rows in index.earlier(BANDS, part, BAND_COLUMNS):
        if len(shared := rows.filter(find(keys, rows["key"])[0])):
            yield marked(shared, False)


def _pair_changes(batches: Iterable[pa.RecordBatch]) -> Batches:
    """Yield by how many buckets each pair is proposed more often than without the new texts."""
    now, before = BucketPairs(), BucketPairs()
    for batch in batches:
        both = {1: now.add(batch), -1: before.add(batch.filter(pc.invert(batch["is_new"])))}
        signed = pa.concat_tables(
            pa.Table.from_batches([pairs]).append_column("sign", pa.repeat(sign, len(pairs)))
            for sign, pairs in both.items()
        )
        sums = signed.group_by(["earlier", "later"]).aggregate([("sign", "sum")])
        sums = sums.select(["earlier", "later", "sign_sum"]).filter(pc.field("sign_sum") != 0)
        yield from sums.rename_columns(["earlier", "later", "buckets"]).to_batches()
