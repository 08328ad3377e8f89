"""Use the session we are given, or start a local one."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, cast

from redpajama_spark.config.engine import SparkSettings
from redpajama_spark.engine.local import start_local
from redpajama_spark.errors import require

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# Set by spark-submit, for Spark Connect, and on Databricks.
_PLATFORM_VARIABLES = ("PYSPARK_GATEWAY_PORT", "SPARK_REMOTE", "DATABRICKS_RUNTIME_VERSION")
_QUERY_LOGS = ("SQLQueryContextLogger", "DataFrameQueryContextLogger")


def is_on_platform() -> bool:
    """Whether Spark is provided for us, so that we start none of our own."""
    return any(name in os.environ for name in _PLATFORM_VARIABLES)


def is_at_hand() -> bool:
    """Whether there is a session, or a platform that gives one."""
    with suppress(Exception):
        return bool(sys.modules["pyspark.sql"].SparkSession.active())
    return is_on_platform()


def is_launched_by_jvm() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def is_yarn_driver() -> bool:
    """Whether this is the driver in YARN's cluster mode.

    YARN fails a job whose driver has no session after 100 seconds, or ends without one.
    """
    return is_launched_by_jvm() and "SPARK_YARN_STAGING_DIR" in os.environ


def get_spark(
    settings: SparkSettings | None = None, locations: Sequence[str] = (), is_small: bool = False
) -> "SparkSession":
    """Return the active session, else the platform's, else a new local one."""
    sessions = require("pyspark.sql", "local").SparkSession
    # Unlike `getActiveSession`, this also finds a session that another thread started.
    with suppress(require("pyspark.errors", "local").PySparkRuntimeError):
        return cast("SparkSession", sessions.active())
    with _keeping_interrupt_handler():
        if is_on_platform():
            return cast("SparkSession", sessions.builder.getOrCreate())
        return start_local(settings or SparkSettings(), locations, is_small)


@contextmanager
def _keeping_interrupt_handler() -> Iterator[None]:
    """PySpark replaces the handler of Ctrl-C. If the program has its own, put that back."""
    handler = signal.getsignal(signal.SIGINT)
    yield
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and callable(handler) and handler is not signal.default_int_handler:
        signal.signal(signal.SIGINT, handler)


@contextmanager
def temporary_conf(spark: "SparkSession", conf: Mapping[str, str]) -> Iterator[None]:
    """Set SQL properties for a block, and restore them afterwards."""
    previous = {}
    for key, value in conf.items():
        # Serverless platforms refuse most properties; they then choose for themselves.
        with suppress(Exception):
            before = spark.conf.get(key, None)
            spark.conf.set(key, value)
            previous[key] = before
    try:
        yield
    finally:
        for key, before in previous.items():
            with suppress(Exception):
                spark.conf.unset(key) if before is None else spark.conf.set(key, before)


@contextmanager
def unlogged_query_errors() -> Iterator[None]:
    """PySpark 4 prints a JVM stack trace for each refused query, even one that we catch."""
    logs: list[logging.Logger] = []
    with suppress(ImportError):
        # A plain logger of the same name would refuse PySpark's keyword arguments.
        from pyspark.logger import PySparkLogger

        logs = [PySparkLogger.getLogger(name) for name in _QUERY_LOGS]
    thread = threading.get_ident()

    def is_another_threads(record: logging.LogRecord) -> bool:
        return record.thread != thread

    for log in logs:
        log.addFilter(is_another_threads)
    try:
        yield
    finally:
        for log in logs:
            log.removeFilter(is_another_threads)


def is_one_process(spark: "SparkSession") -> bool:
    """Whether Spark runs in local mode, where no executor can be lost on its own."""
    with suppress(Exception):  # Spark Connect has no context.
        return str(spark.sparkContext.master).partition("[")[0] == "local"
    return False


def task_slots(spark: "SparkSession") -> int:
    """Return how many tasks can run at once. On a cluster that scales, it changes."""
    with suppress(Exception):
        return int(spark.sparkContext.defaultParallelism)
    # Spark Connect has no context. A range is split into as many partitions as that number.
    partitions = spark.range(1 << 16).selectExpr("spark_partition_id() AS number")
    return int(partitions.selectExpr("max(number)").collect()[0][0]) + 1
