import psutil


def test_one_daemon_serves_both_dataframe_tasks_and_rows_sent_from_the_driver(spark):
    spark.createDataFrame([(1,)], "n int").mapInArrow(lambda rows: rows, "n int").collect()

    jvm = psutil.Process(spark.sparkContext._gateway.proc.pid)
    assert sum("redpajama_spark.engine.daemon" in p.cmdline() for p in jvm.children()) == 1
