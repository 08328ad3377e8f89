"""PySpark 4 logs a JVM stack trace for each refused query, caught or not."""

import pytest
from pyspark.errors import AnalysisException

from redpajama_spark.errors import UsageError
from redpajama_spark.lake.spark_tables import SparkTables
from redpajama_spark.recipes.decide import judge
from redpajama_spark.recipes.percentiles import resolve_percentiles
from tests.recipes.support import recipe_from, signals_of


@pytest.fixture
def logged(caplog):
    loggers = pytest.importorskip("pyspark.logger").PySparkLogger
    logs = [loggers.getLogger(f"{kind}QueryContextLogger") for kind in ("SQL", "DataFrame")]
    for log in logs:
        log.handlers.append(caplog.handler)
    yield lambda: [record for record in caplog.records if "QueryContext" in record.name]
    for log in logs:
        log.handlers.remove(caplog.handler)


def test_looking_for_a_table_that_is_not_there_logs_no_error(spark, logged):
    tables = SparkTables("spark_catalog.default", lambda: spark, catalog=True)

    assert not tables.exists("runs")
    assert logged() == []


@pytest.mark.parametrize("value", ["size(doc_words)", "percentile(size(doc_words), 0.5)"])
def test_a_refused_rule_is_reported_without_a_stack_trace(spark, tmp_path, logged, value):
    signals = signals_of(spark, tmp_path, {"a": "some words"})
    recipe = recipe_from(tmp_path, f"keep:\n  mistyped: doc_words > {value}")

    with pytest.raises(UsageError, match=r"Spark refuses .*'mistyped'"):
        judge(signals, resolve_percentiles(recipe, signals))
    assert logged() == []


def test_the_callers_own_queries_are_still_logged(spark, logged):
    SparkTables("spark_catalog.default", lambda: spark, catalog=True).exists("runs")

    with pytest.raises(AnalysisException):
        spark.sql("SELECT * FROM nowhere")
    assert any("nowhere" in record.getMessage() for record in logged())
