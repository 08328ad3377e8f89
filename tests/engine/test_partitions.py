import pytest

from redpajama_spark.engine.partitions import partition_keys


@pytest.mark.parametrize("count", [0, 1, 7, 5000])
def test_there_is_a_key_for_each_partition(count):
    assert len(set(partition_keys(count))) == count


def test_spark_sends_each_key_to_a_partition_of_its_own(spark):
    keys = partition_keys(13)
    rows = spark.createDataFrame([(key,) for key in keys], "key int").repartition(13, "key")

    placed = dict(rows.selectExpr("key", "spark_partition_id()").collect())

    assert [placed[key] for key in keys] == list(range(13))
