"""What `make dist` makes, used from outside the checkout."""

import shutil
import subprocess
from contextlib import ExitStack

import pytest

from redpajama_spark.engine.jars import delta_jars
from redpajama_spark.engine.local import DELTA_CONF
from redpajama_spark.job.progress import current_progress
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.testing import TemporaryLake
from tests.annotate.own_logic import corpus_of, expected_corpus, write_files
from tests.paths import ROOT, SAMPLE_WARC
from tests.platforms.platforms import assert_same_rows
from tests.processes import (
    BIN,
    LOOPBACK,
    conf_flags,
    environment,
    free_port,
    kill_tree,
    running,
    tail,
    wait_until,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def unpacked(dist, tmp_path_factory):
    """The archive's content. As with some unpackers, the files lose their times."""
    folder = tmp_path_factory.mktemp("unpacked")
    subprocess.run(["tar", "-xmf", dist / "environment.tar.gz"], cwd=folder, check=True)
    yield folder
    shutil.rmtree(folder)


def test_the_wheel_finds_its_presets_from_any_folder_and_brings_no_spark(unpacked, tmp_path):
    command = [unpacked / "bin" / "redpajama-spark", "run", "--input", SAMPLE_WARC]
    flags = ["--lake", "lake", "--recipe", "fineweb", "--dry-run"]

    done = subprocess.run(
        [*command, *flags], cwd=tmp_path, env=environment(), capture_output=True, text=True
    )

    assert "4 files to read" in done.stdout, done.stderr
    [packages] = unpacked.glob("lib/*/site-packages")
    assert (packages / "redpajama_spark" / "conf" / "clusters" / "emr.json").is_file()
    assert not (packages / "pyspark").exists() and not (packages / "delta").exists()


def test_a_worker_compiles_neither_bytecode_nor_kernels(unpacked, tmp_path):
    program = "from redpajama_spark.kernels import warm_up; warm_up()"
    command = [unpacked / "bin" / "python", "-I", "-B", "-v", "-c", program]
    env = environment(XDG_CACHE_HOME=tmp_path)

    imports = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stderr

    # Python names a .pyc in quotes, and a source that it had to compile without them.
    assert f"code object from '{unpacked}" in imports
    assert f"code object from {unpacked}" not in imports
    assert list(tmp_path.rglob("*.kernel")) == []


def start_cluster(processes, folder):
    """Return the master's URL and two workers of one core."""

    def start(name, main_class, ready, *arguments):
        log = folder / f"{name}.log"
        flags = ["--host", LOOPBACK, "--webui-port", free_port(), *arguments]
        command = [BIN / "spark-class", f"org.apache.spark.deploy.{main_class}", *flags]
        env = environment(SPARK_MASTER_OPTS="-Dspark.master.rest.enabled=false")
        child = processes.enter_context(running(command, log, env))
        wait_until(lambda: ready in log.read_text(), child, log)
        return child

    port = free_port()
    start("master", "master.Master", "ALIVE", "--port", port)
    url = f"spark://{LOOPBACK}:{port}"
    size = ["--cores", 1, "--memory", "2g"]
    return url, [
        start(name, "worker.Worker", "Successfully registered", *size, "-d", folder / name, url)
        for name in ("first", "second")
    ]


def stage_in_progress(lake):
    progress = current_progress(LakeStore(lake.path, None))
    return progress and progress.stage


def submit(processes, dist, unpacked, folder, flags):
    """Start a cluster and `run` on it. Return the driver, its log and the workers."""
    conf = DELTA_CONF | {
        "spark.jars": ",".join(map(str, delta_jars())),
        "spark.archives": f"{dist / 'environment.tar.gz'}#environment",
        "spark.pyspark.python": "./environment/bin/python",
        "spark.pyspark.driver.python": unpacked / "bin" / "python",
        "spark.driver.host": LOOPBACK,
        "spark.ui.enabled": "false",
        "spark.cores.max": 2,
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.sql.shuffle.partitions": 2,
        "spark.databricks.delta.snapshotPartitions": 1,
    }
    url, workers = start_cluster(processes, folder)
    job = [shutil.copy(ROOT / "jobs" / "run.py", folder), *flags]
    command = [BIN / "spark-submit", "--master", url, *conf_flags(conf), *job]
    log = folder / "driver.log"
    return processes.enter_context(running(command, log, environment())), log, workers


def test_a_cluster_that_loses_a_worker_gives_the_rows_of_a_local_run(
    dist, unpacked, sample_lake, tmp_path
):
    lake = TemporaryLake(tmp_path / "lake")
    flags = "--input", SAMPLE_WARC, "--lake", lake.path
    with ExitStack() as processes:
        driver, log, workers = submit(processes, dist, unpacked, tmp_path, flags)

        wait_until(lambda: stage_in_progress(lake) == "annotate", driver, log)
        kill_tree(workers[0])

        assert driver.wait(timeout=600) == 0, tail(log)

    assert "Lost executor" in log.read_text()
    assert_same_rows(lake, sample_lake)


def test_a_cluster_runs_a_function_whose_file_only_the_driver_has_seen(dist, unpacked, tmp_path):
    lake = TemporaryLake(tmp_path / "lake")
    flags = *write_files(tmp_path / "mine"), "--lake", lake.path
    with ExitStack() as processes:
        driver, log, _ = submit(processes, dist, unpacked, tmp_path, flags)

        # All processes share this disk, so the files go before any executor needs them.
        wait_until(lambda: stage_in_progress(lake) == "ingest", driver, log)
        shutil.rmtree(tmp_path / "mine")

        assert driver.wait(timeout=600) == 0, tail(log)

    assert corpus_of(lake) == expected_corpus()
