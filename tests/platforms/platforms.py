"""Local stand-ins for the places where users run: each gives a `Platform` with an empty lake."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import fsspec
import pytest

from redpajama_spark.config.engine import SparkSettings
from redpajama_spark.engine.local import local_conf
from redpajama_spark.testing import Result, TemporaryLake
from tests.paths import ROOT
from tests.platforms import gcs
from tests.processes import (
    BIN,
    LOOPBACK,
    conf_flags,
    environment,
    free_port,
    is_listening,
    running,
    tail,
    wait_until,
)

SPARK35 = ROOT / ".venv-spark35"
DATA_TABLES = (
    *("documents", "rejects", "sources", "signals", "signatures"),
    *("duplicates", "decisions", "corpus"),
)


@dataclass
class Platform:
    lake: str
    driver: subprocess.Popen
    log: Path
    # What the first command needs besides --lake. The lake or the session remembers it.
    first_flags: list[str]
    # Gives the lake's tables as a local folder.
    stored: Callable[[], TemporaryLake]
    commands: list[str] = field(default_factory=list)

    def command(self, *arguments):
        flags = ["--lake", self.lake, *([] if self.commands else self.first_flags)]
        self.commands.append(arguments[0])
        print(json.dumps([*map(os.fspath, arguments), *flags]), file=self.driver.stdin, flush=True)
        answer = self.driver.stdout.readline()
        assert answer, tail(self.log)
        result = Result(*json.loads(answer))
        assert result.code == 0, f"{arguments}: {result.stderr}"
        assert "at org.apache.spark" not in result.stderr, f"{arguments} printed a stack trace"
        return result

    def json(self, *arguments):
        return self.command(*arguments, "--json").json


@contextmanager
def _platform(folder, lake=None, flags=(), stored=None, python=sys.executable, **env):
    log = folder / "driver.log"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    # -P keeps this folder's modules off the driver's path.
    command = [python, "-P", Path(__file__).with_name("driver.py")]
    with running(command, log, environment(**env), **pipes) as driver:
        flags = ["--set", "spark.cores=2", *flags]
        stored = stored or (lambda: TemporaryLake(folder / "lake"))
        yield Platform(lake or str(folder / "lake"), driver, log, flags, stored)


def spark35(folder):
    """Spark 3.5 and Delta 3.3, on NumPy 1 and pyarrow 14."""
    python = SPARK35 / "bin" / "python"
    assert python.exists(), "Run `make .venv-spark35/installed` first."
    # Kernels must compile under this NumPy, not come from the main environment's cache.
    return _platform(folder, python=python, NUMBA_CACHE_DIR=SPARK35 / "kernels")


@contextmanager
def connect(folder):
    port, log = free_port(), folder / "server.log"
    binding = {
        "spark.connect.grpc.binding.address": LOOPBACK,
        "spark.connect.grpc.binding.port": port,
    }
    conf = conf_flags(local_conf(SparkSettings(cores=2, conf=binding)))
    main_class = "org.apache.spark.sql.connect.service.SparkConnectServer"
    command = [BIN / "spark-submit", *conf, "--class", main_class, "spark-internal"]
    with running(command, log, environment(PYSPARK_PYTHON=sys.executable)) as server:
        wait_until(lambda: is_listening(port), server, log)
        # Without Java, the driver cannot fall back on a session of its own.
        with _platform(folder, SPARK_REMOTE=f"sc://{LOOPBACK}:{port}", JAVA_HOME=folder) as client:
            yield client


def catalog(folder):
    tables = TemporaryLake(folder / "spark-warehouse" / "crawl.db")
    flags = ["--work-dir", str(folder / "work")]
    return _platform(folder, "spark_catalog.crawl", flags, lambda: tables)


@contextmanager
def s3(folder):
    port, log = free_port(), folder / "moto.log"
    endpoint = f"http://{LOOPBACK}:{port}"
    # With this provider alone, S3A never looks for instance metadata.
    s3a = {
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": "testing",
        "secret.key": "testing",
    }
    flags = [f"--set=spark.conf.spark.hadoop.fs.s3a.{key}={value}" for key, value in s3a.items()]
    with running([BIN / "moto_server", "-H", LOOPBACK, "-p", port], log, environment()) as server:
        wait_until(lambda: is_listening(port), server, log)
        bucket = fsspec.filesystem("s3", endpoint_url=endpoint, use_listings_cache=False)
        bucket.mkdir("bucket")

        def download():
            shutil.rmtree(folder / "copy", ignore_errors=True)
            bucket.get("bucket/lake", str(folder / "copy"), recursive=True)
            return TemporaryLake(folder / "copy")

        lake = "s3a://bucket/lake"
        with _platform(folder, lake, flags, download, AWS_ENDPOINT_URL=endpoint) as platform:
            yield platform


@contextmanager
def gs(folder):
    with gcs.serving(folder) as server:
        flags = [f"--set=spark.conf.{key}={value}" for key, value in server.spark_conf.items()]

        def download():
            shutil.rmtree(folder / "copy", ignore_errors=True)
            return TemporaryLake(server.download("lake", folder / "copy"))

        with _platform(folder, f"{gcs.BUCKET}/lake", flags, download, **server.env) as platform:
            yield platform


@contextmanager
def volume(folder):
    """As on Databricks: a catalog lake, whose work folder is a volume to driver and workers."""
    work, site = folder / "volume", folder / "site"
    site.mkdir()
    (site / "sitecustomize.py").write_text(
        "import runpy, sys\n"
        f"stand_in = runpy.run_path({str(Path(__file__).with_name('volume.py'))!r})\n"
        f"for_good = stand_in['behaving_as_a_volume']({str(work)!r})\n"
        "for_good.__enter__()\n"
        f"with open({str(site / 'patched')!r}, 'a') as log: print(*sys.orig_argv, file=log)\n"
    )
    tables = TemporaryLake(folder / "spark-warehouse" / "crawl.db")
    flags = ["--work-dir", str(work)]
    with _platform(folder, "spark_catalog.crawl", flags, lambda: tables, PYTHONPATH=site) as found:
        yield found
    assert "daemon" in (site / "patched").read_text(), "The workers saw an ordinary folder."


PLATFORMS = (spark35, connect, catalog, s3)


def platforms_with_one_in_ci(chosen):
    """The others run in `make test-full`."""
    slow, full = pytest.mark.slow, pytest.mark.full
    return [pytest.param(start, marks=slow if start is chosen else full) for start in PLATFORMS]


def assert_same_rows(found, expected):
    for table in DATA_TABLES:
        assert found.rows(table) == expected.rows(table), table
