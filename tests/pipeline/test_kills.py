"""Real processes, real signals."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from redpajama_spark.job.progress import current_progress
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.testing import TemporaryLake
from tests.paths import SAMPLE_WARC
from tests.pipeline.helpers import COMMAND, contents, inputs, prose, write_jsonl
from tests.processes import command_lines, descendants, kill_tree, survivors

RUN = ("run", "--input", str(SAMPLE_WARC))
STAGES = ("ingest", "annotate", "dedup", "build")


@contextmanager
def running(lake, *arguments):
    """Start the command with a Spark of its own, and leave no process behind."""
    inherited = ("SPARK_REMOTE", "SPARK_CONNECT_MODE_ENABLED")
    environment = {name: value for name, value in os.environ.items() if name not in inherited}
    command = [*COMMAND, *arguments, "--lake", lake.path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        try:
            yield process
        finally:
            kill_tree(process)


def has_workers(process):
    return sum("-m redpajama_spark.engine.daemon" in line for line in command_lines(process)) > 1


def wait_until_working_on(stage, process, lake):
    watched = LakeStore(lake.path, None)
    while process.poll() is None:
        progress = current_progress(watched)
        if progress and progress.stage == stage and has_workers(process):
            return
        time.sleep(0.02)
    pytest.fail(f"It ended before {stage}: {process.stderr.read()}")


def slice_of(values, in_ci):
    marks = {True: pytest.mark.slow, False: pytest.mark.full}
    return [pytest.param(value, marks=marks[value == in_ci]) for value in values]


@pytest.mark.parametrize("stage", slice_of(STAGES, in_ci="annotate"))
def test_a_rerun_after_sigkill_gives_the_tables_of_a_clean_run(lake, sample_lake, stage):
    with running(lake, *RUN) as process:
        wait_until_working_on(stage, process, lake)
        kill_tree(process)
    assert lake.command("status", "--json").json["version"] is None

    lake.command(*RUN)

    assert contents(lake) == contents(sample_lake)
    assert [path for path in (lake.path / "_work").glob("s*/**/*") if path.is_file()] == []


@pytest.mark.parametrize("number", slice_of([signal.SIGTERM, signal.SIGINT], signal.SIGTERM))
def test_a_signal_stops_the_run_cleanly(lake, sample_lake, number):
    with running(lake, *RUN) as process:
        wait_until_working_on("ingest", process, lake)
        started = descendants(process)
        process.send_signal(number)
        stdout, stderr = process.communicate()

    assert (process.returncode, stdout) == (128 + number, "")
    assert stderr.endswith("Stopped. Run the same command to carry on.\n")
    assert "Traceback" not in stderr
    assert survivors(started) == []
    lake.command("ingest", *RUN[1:])
    assert lake.rows("documents") == sample_lake.rows("documents")


@pytest.mark.slow
def test_a_signal_while_spark_is_starting_leaves_no_jvm(lake):
    with running(lake, *RUN) as process:
        while not any("SparkSubmit" in line for line in command_lines(process)):
            assert process.poll() is None
            time.sleep(0.02)
        started = descendants(process)
        process.send_signal(signal.SIGINT)
        process.communicate()

    assert process.returncode == 128 + signal.SIGINT
    assert survivors(started) == []


@pytest.mark.slow
def test_one_core_gives_the_rows_of_two_and_prints_only_our_own_output(lake, sample_lake):
    with running(lake, *RUN, "--set", "spark.cores=1") as process:
        stdout, stderr = process.communicate()

    assert process.returncode == 0
    assert contents(lake) == contents(sample_lake)
    assert f"{lake.path}/corpus" in stdout
    for line in stderr.splitlines():
        assert line.startswith("Warning: ") or line.split()[1].rstrip(":") in STAGES


@pytest.mark.slow
def test_inputs_reordered_repeated_and_added_give_a_clean_run_of_them_all(lake, tmp_path):
    files = [
        write_jsonl(
            tmp_path / f"{n}.jsonl", {f"http://{n}.example/{p}": prose(n + p) for p in (0, 1)}
        )
        for n in range(7)
    ]
    clean = TemporaryLake(tmp_path / "clean")
    clean.command("run", *inputs(*files), "--recipe", "none")
    lake.command("run", *inputs(*files[1:4]), "--recipe", "none")

    with running(
        lake, "run", *inputs(*reversed(files), files[5]), "--set", "spark.cores=1"
    ) as resumed:
        _, stderr = resumed.communicate()

    assert "ingest: 4/4 files" in stderr
    assert contents(lake, ignoring=["batch"]) == contents(clean, ignoring=["batch"])
