import random

import pyarrow as pa

from redpajama_spark.dedup.summary import summarise
from redpajama_spark.engine.tasks import spark_schema
from redpajama_spark.lake.schemas import DUPLICATES


def test_rows_in_memory_get_the_counts_and_digest_that_spark_gives(spark):
    rng, rows = random.Random(0), []
    for cluster in range(60):
        ids = [f"{rng.getrandbits(128):032x}" for _ in range(rng.randint(2, 5))]
        rows += [
            {
                "id": id,
                "cluster_id": min(ids),
                "cluster_size": len(ids),
                "similarity": rng.choice([0.0, 1.0, rng.random()]),
                "language": "en",
                "snapshot": f"snapshot-{rng.randrange(cluster // 10 + 1)}",
            }
            for id in ids
        ]

    in_memory = summarise(pa.Table.from_pylist(rows, DUPLICATES.schema))

    assert in_memory == summarise(spark.createDataFrame(rows, spark_schema(DUPLICATES.schema)))
    assert sum(summary["clusters"] for summary in in_memory.values()) == 60
