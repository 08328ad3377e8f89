"""Each snapshot's counts of duplicates, with a digest that tells whether its rows changed."""

import struct
from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from xxhash import xxh64_intdigest

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Summaries = dict[str, dict[str, int]]
_SPARK_SEED = 42


def summarise(members: "DataFrame | pa.Table") -> Summaries:
    """Return `members`, `clusters` and `digest` for each snapshot that has any member."""
    if isinstance(members, pa.Table):
        return _in_memory(members)
    from pyspark.sql import functions as F

    summaries = members.groupBy("snapshot").agg(
        F.expr("count(*) AS members"),
        F.expr("count_if(id = cluster_id) AS clusters"),
        F.expr("bit_xor(xxhash64(id, cluster_id, cluster_size, similarity)) AS digest"),
    )
    rows = [row.asDict() for row in summaries.collect()]
    return {row.pop("snapshot"): row for row in rows}


def _in_memory(members: pa.Table) -> Summaries:
    summaries: dict[str, Counter[str]] = defaultdict(Counter)
    for row in members.to_pylist():
        summary = summaries[row["snapshot"]]
        summary["members"] += 1
        summary["clusters"] += row["id"] == row["cluster_id"]
        summary["digest"] ^= _xxhash64(row)
    return {name: dict(summary) for name, summary in summaries.items()}


def _xxhash64(row: dict[str, Any]) -> int:
    """Hash as Spark does: each value's hash seeds the next, and the result is signed."""
    digest = xxh64_intdigest(row["id"].encode(), _SPARK_SEED)
    digest = xxh64_intdigest(row["cluster_id"].encode(), digest)
    digest = xxh64_intdigest(struct.pack("<q", row["cluster_size"]), digest)
    digest = xxh64_intdigest(struct.pack("<d", row["similarity"]), digest)
    return digest - (digest >> 63 << 64)
