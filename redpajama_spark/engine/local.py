"""A quiet, quick Spark with Delta on this machine."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from redpajama_spark.config.engine import SparkSettings
from redpajama_spark.engine.connectors import connector_conf, connector_packages
from redpajama_spark.engine.jars import delta_jars, fetch_jar
from redpajama_spark.engine.java import NO_VERIFYING, class_archive, quick_launcher, require_java
from redpajama_spark.errors import RedPajamaError
from redpajama_spark.storage import cache_folder, is_catalog_name

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

DELTA_CONF = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}
# Turns off features that slow every query, and that only a UI or a shared server needs.
_LEAN = {
    "spark.log.level": "WARN",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.ui.retainedExecutions": "10",
    "spark.ui.retainedJobs": "10",
    "spark.ui.retainedStages": "10",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.codegen.cache.maxEntries": "1000",
    "spark.buffer.pageSize": "4m",
}
# These checksums guard against lost executors and network faults, which one process cannot have.
_LOCAL_SHUFFLE = {
    "spark.shuffle.checksum.enabled": "false",
    "spark.sql.shuffle.orderIndependentChecksum.enabled": "false",
    "spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch": "false",
}
# A small lake's shuffle stays in the page cache, so compressing it only costs CPU. So does writing
# a file for each partition and then joining them.
_SMALL_SHUFFLE = {"spark.shuffle.compress": "false", "spark.shuffle.sort.bypassMergeThreshold": "0"}
# Throughput over short pauses, and no full collections while Spark's classes load.
_COLLECTOR = "-XX:+UseParallelGC -XX:MetaspaceSize=512m"
# A new JVM otherwise takes a page fault for each 4 kB of its heap and its compiled code.
_HUGE_PAGES = "-XX:+UseTransparentHugePages"
# For a job that ends before the JVM's optimising compiler pays for itself.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m"
# A catalog lake's size is unknown until Spark runs. So that compiler waits for 100 times its usual
# number of calls: it then takes up the loops over rows, but not Spark's planner.
_LATE_OPTIMISING = (
    "-XX:Tier4InvocationThreshold=500000 -XX:Tier4MinInvocationThreshold=60000 "
    "-XX:Tier4CompileThreshold=1500000 -XX:Tier4BackEdgeThreshold=4000000 "
    "-XX:ReservedCodeCacheSize=512m"
)
# Spares workers page faults: glibc would give back the memory of each batch, and take it again.
_MALLOC = (
    "glibc.malloc.hugetlb=1:"
    f"glibc.malloc.trim_threshold={64 << 20}:glibc.malloc.mmap_threshold={16 << 20}"
)
_KEPT_LOGS = 20
_LOG_NAME = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
_our_jvms: list[psutil.Process] = []


def local_conf(
    settings: SparkSettings, locations: Sequence[str] = (), is_small: bool = False
) -> dict[str, str]:
    """Return the properties of a local session, with Delta, that can reach `locations`."""
    cores = settings.cores or _available_cores()
    jars = [*delta_jars(), *map(fetch_jar, connector_packages(locations))]
    compiler = QUICK_START if is_small else ""
    if any(map(is_catalog_name, locations)):
        compiler = _LATE_OPTIMISING
    options = f"{_COLLECTOR} {_HUGE_PAGES} {NO_VERIFYING} {compiler}"
    if (archive := class_archive(jars)).exists():
        options += f' "-XX:SharedArchiveFile={archive}"'
    conf = {
        **DELTA_CONF,
        **connector_conf(locations),
        "spark.master": f"local[{cores}]",
        "spark.app.name": "redpajama-spark",
        "spark.driver.memory": settings.memory,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraClassPath": os.pathsep.join(map(str, jars)),
        "spark.driver.defaultJavaOptions": options,
        **_LEAN,
        **_LOCAL_SHUFFLE,
        **(_SMALL_SHUFFLE if is_small else {}),
        "spark.python.daemon.module": "redpajama_spark.engine.daemon",
        # Spark sets this only for DataFrame tasks, and starts a daemon for each set of variables.
        "spark.executorEnv.SPARK_SIMPLIFIED_TRACEBACK": "1",
        "spark.executorEnv.GLIBC_TUNABLES": os.environ.get("GLIBC_TUNABLES", _MALLOC),
        # Loopback TCP can deadlock with large batches going both ways: see docs/dedup.md.
        "spark.python.unix.domain.socket.enabled": "true",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.session.timeZone": "UTC",
        # The defaults (200 and 50) suit a cluster, and make every small job four times slower.
        "spark.sql.shuffle.partitions": str(cores),
        "spark.databricks.delta.snapshotPartitions": "1",
        # Looking at local files is quicker than starting a job to do it.
        "spark.sql.sources.parallelPartitionDiscovery.threshold": "10000",
    }
    for key, value in settings.conf.items():
        conf[key] = str(value).lower() if isinstance(value, bool) else str(value)
    return conf


def start_local(
    settings: SparkSettings, locations: Sequence[str], is_small: bool
) -> "SparkSession":
    """Start a session whose JVM and workers write to a log file, not to the terminal."""
    require_java()
    conf = local_conf(settings, locations, is_small)
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    from pyspark import SparkConf, SparkContext
    from pyspark.java_gateway import launch_gateway
    from pyspark.sql import SparkSession

    log = log_file()
    log.parent.mkdir(parents=True, exist_ok=True)
    for old in sorted(log.parent.glob("*.log"))[:-_KEPT_LOGS]:
        old.unlink(missing_ok=True)
    properties = SparkConf().setAll(list(conf.items()))
    try:
        with log.open("ab") as output, _owning_new_children(), quick_launcher():
            streams = {"stdout": output, "stderr": output}
            gateway = launch_gateway(properties, streams)  # type: ignore[no-untyped-call]
        return SparkSession(SparkContext(conf=properties, gateway=gateway))
    except Exception as error:
        raise RedPajamaError(
            f"Spark did not start ({str(error).splitlines()[0]}). Its output is in {log}."
        ) from error


def stop_local() -> None:
    """End the local Spark that we started, with its workers. A platform's session is left alone.

    A signal handler may call this: it does not talk to the JVM, whose connection may be in use.
    """
    while _our_jvms:
        with suppress(psutil.Error):
            jvm = _our_jvms.pop()
            workers = jvm.children(recursive=True)
            jvm.terminate()
            for worker in workers:
                with suppress(psutil.Error):
                    worker.kill()


@contextmanager
def _owning_new_children() -> Iterator[None]:
    """Track the processes started in the block, so that an interrupted launch leaves no JVM."""
    others, is_launched = set(psutil.Process().children()), False
    try:
        yield
        is_launched = True
    finally:
        _our_jvms.extend(set(psutil.Process().children()) - others)
        if not is_launched:
            stop_local()


def log_file() -> Path:
    return cache_folder() / "logs" / _LOG_NAME


def _available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
