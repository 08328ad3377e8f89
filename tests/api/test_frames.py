import pytest

from redpajama_spark import quality_signals, read_corpus, read_signals, with_signals
from redpajama_spark.errors import UsageError


def test_python_reads_the_corpus_and_all_that_a_recipe_sees(spark, sample_lake):
    corpus = read_corpus(spark, sample_lake.path).select("id", "text").sort("id").collect()
    sizes = read_signals(spark, sample_lake.path).select("cluster_size", "doc_words").collect()

    assert [row.asDict() for row in corpus] == sample_lake.rows("corpus", ["id", "text"])
    assert len(sizes) == len(sample_lake.rows("documents"))
    assert sum(row.cluster_size > 1 for row in sizes) == len(sample_lake.rows("duplicates"))


def test_with_signals_adds_columns_to_any_frame(spark):
    rows = [(1, "Der Hund.\nDie Katze", "DE", 0), (2, None, None, 0), (3, "A cat", "en", 0)]
    frame = spark.createDataFrame(rows, "`a.b` int, Text string, language string, doc_words int")

    measured = [row.asDict(True) for row in with_signals(frame.coalesce(1)).collect()]

    assert [row["a.b"] for row in measured] == [1, 2, 3]
    assert [row["doc_words"] for row in measured] == [4, None, 2]
    expected = quality_signals([rows[0][1]], "de").to_pylist()[0]
    assert {column: measured[0][column] for column in expected} == expected
    with pytest.raises(UsageError, match="needs a string column `text`"):
        with_signals(frame.drop("Text"))
