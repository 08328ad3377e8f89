import os

import psutil
import pyarrow as pa


def test_one_daemon_serves_both_dataframe_tasks_and_rows_sent_from_the_driver(spark):
    def parent_of_worker(batches):
        return (pa.record_batch([[os.getppid()]], ["id"]) for _ in batches)

    [[for_frames]] = spark.range(1).mapInArrow(parent_of_worker, "id long").collect()
    [for_rows] = spark.sparkContext.parallelize([0], 1).map(lambda _: os.getppid()).collect()

    assert for_frames == for_rows
    assert "redpajama_spark.engine.daemon" in psutil.Process(for_rows).cmdline()
