"""From signatures to edges: the pairs of distinct texts that are duplicates of each other."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame

from redpajama_spark.dedup.arrow_frame import aggregate, with_constant
from redpajama_spark.dedup.kernels import BAND_COLUMNS, agreement, band_rows, bucket_pairs


def candidate_pairs(signatures: DataFrame, bands: int, rows: int) -> DataFrame:
    """Return distinct pairs (earlier, later) of texts that share a band.

    The texts that share a band are a bucket. A text is paired with at most two earlier ones in
    each bucket, so the work stays linear. No bucket is held in memory, since Spark's sort spills
    to disk and the pairing streams.
    """

    def split(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield band_rows(batch["text_hash"], batch["minhash"], bands, rows)

    return (
        _signed(signatures)
        .mapInArrow(split, ", ".join(f"{name} long" for name in BAND_COLUMNS))
        .repartition("key")
        .sortWithinPartitions(*BAND_COLUMNS)
        .select("key", "node_high", "node_low")
        .mapInArrow(bucket_pairs, "earlier binary, later binary")
        .distinct()
    )


def paired_texts(pairs: DataFrame) -> DataFrame:
    return pairs.select("earlier").union(pairs.select("later")).toDF("text_hash").distinct()


def paired_signatures(signatures: DataFrame, pairs: DataFrame) -> DataFrame:
    """Return one signature (text_hash, minhash) for each text that is in some pair."""
    paired = paired_texts(pairs)
    # A hash join spares sorting every signature, most of which are in no pair.
    found = _signed(signatures).join(paired.hint("shuffle_hash"), "text_hash", "left_semi")
    return aggregate(found, "text_hash", minhash=("minhash", "min"))


def with_similarity(
    pairs: DataFrame, signatures: DataFrame, counts: Sequence[str] = ()
) -> DataFrame:
    """Add `similarity`, the share of signature values on which the two texts of a pair agree.

    `counts` names whole numbers that the pairs keep.
    """

    def compare(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            similarity = agreement(batch["earlier_minhash"], batch["later_minhash"])
            columns = [batch["earlier"], batch["later"], similarity, *map(batch.column, counts)]
            yield pa.record_batch(columns, ["earlier", "later", "similarity", *counts])

    for side in ("later", "earlier"):
        # Near-copies compress so well that, without the hint, Spark would take them for a small
        # table and broadcast them through the driver.
        pairs = pairs.join(signatures.toDF(side, f"{side}_minhash").hint("merge"), side, "inner")
    kept = "".join(f", {name} long" for name in counts)
    return pairs.mapInArrow(compare, f"earlier binary, later binary, similarity double{kept}")


def digest_edges(signatures: DataFrame) -> DataFrame:
    """Among texts that share a payload digest, link each to the one with the lowest hash."""
    texts = signatures.select("digest", "text_hash").where(signatures["digest"] != "").distinct()
    lowest = aggregate(texts, "digest", earlier=("text_hash", "min"))
    pairs = texts.toDF("digest", "later").join(lowest, "digest", "inner").select("earlier", "later")
    return with_constant(pairs.where(pairs["earlier"] != pairs["later"]), "similarity", 1.0)


def _signed(signatures: DataFrame) -> DataFrame:
    return signatures.select("text_hash", "minhash").dropna()
