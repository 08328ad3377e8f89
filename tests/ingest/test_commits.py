"""A stage that dies just before or after any commit is finished by the same command."""

import time
from pathlib import Path

import pytest
from deltalake import DeltaTable

from redpajama_spark.annotate import run as annotate
from redpajama_spark.engine.tasks import Rows
from redpajama_spark.lake.path_tables import PathTables
from redpajama_spark.testing import TemporaryLake
from tests.pipeline.helpers import SAMPLE_FILES, Killed, contents, inputs, watching_commits

STEPS = {
    "ingest": ("ingest", *inputs(*SAMPLE_FILES), "--set", "ingest.batch_files=2"),
    "annotate": ("annotate",),
    "dedup": ("dedup",),
    "build": ("build",),
    "recompute": ("annotate", "--recompute", "--set", "minhash.shingle_size=3"),
}


@pytest.fixture(scope="module")
def clean(spark, tmp_path_factory):
    """For each step of a clean run: the lake before it, its commits, and the lake after."""
    folder = tmp_path_factory.mktemp("clean")
    before, steps = TemporaryLake(folder / "empty"), {}
    before.path.mkdir()
    for name, arguments in STEPS.items():
        after = before.copy_to(folder / name)
        with watching_commits(pytest.MonkeyPatch()) as moments:
            after.command(*arguments)
        steps[name] = before, moments, after
        before = after
    return steps


def kill_and_resume(clean, step, moment, folder, monkeypatch):
    before, moments, after = clean[step]
    lake = before.copy_to(folder / str(moment))
    with watching_commits(monkeypatch, kill_at=moment), pytest.raises(Killed):
        lake.command(*STEPS[step])

    lake.command(*STEPS[step])

    assert contents(lake) == contents(after), moments[moment]
    status, expected = (one.command("status", "--json").json for one in (lake, after))
    for key in ("documents", "kept", "version", "out_of_date"):
        assert status[key] == expected[key], moments[moment]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "moment"),
    [
        ("ingest", "before staging"),
        ("ingest", "after documents"),
        ("ingest", "after sources"),
        ("annotate", "after signals"),
        ("annotate", "after documents"),
        ("dedup", "after duplicates"),
        ("build", "after corpus"),
        ("recompute", "after signatures"),
    ],
)
def test_a_failure_between_two_tables_loses_and_doubles_nothing(
    clean, step, moment, tmp_path, monkeypatch
):
    kill_and_resume(clean, step, clean[step][1].index(moment), tmp_path, monkeypatch)


@pytest.mark.full
@pytest.mark.parametrize("step", STEPS)
def test_a_failure_before_or_after_every_commit_loses_and_doubles_nothing(
    clean, step, tmp_path, monkeypatch
):
    for moment in range(len(clean[step][1])):
        kill_and_resume(clean, step, moment, tmp_path, monkeypatch)


@pytest.mark.slow
def test_going_back_to_the_old_recipe_after_a_killed_build_brings_back_its_corpus(
    built_lake, monkeypatch, tmp_path
):
    before = built_lake.rows("corpus")
    with watching_commits(monkeypatch, kill_at="after corpus"), pytest.raises(Killed):
        built_lake.command("build", "--recipe", "none")
    assert built_lake.rows("corpus") != before

    built_lake.command("build", "--recipe", "default")

    assert built_lake.rows("corpus") == before


@pytest.mark.slow
def test_a_kill_with_two_batches_staged_commits_both_and_reads_neither_again(
    clean, tmp_path, monkeypatch
):
    lake, staging = clean["ingest"][0].copy_to(tmp_path / "lake"), tmp_path / "lake/_work/staging"
    append = PathTables.append

    def with_both_in_flight(tables, *arguments):
        write = append(tables, *arguments)

        def prepare():
            while not (staging / "2" / "manifest.json").exists():
                time.sleep(0.02)
            return write.prepare()

        return write._replace(prepare=prepare)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(PathTables, "append", with_both_in_flight)
        with watching_commits(monkeypatch, kill_at="after documents"):
            lake.command(*STEPS["ingest"])
    assert len(list(staging.glob("*/manifest.json"))) == 2

    monkeypatch.delattr("redpajama_spark.ingest.reading.SourceReader")
    lake.command(*STEPS["ingest"])

    assert contents(lake) == contents(clean["ingest"][2])
    lake.command("annotate")
    assert set(lake.path.glob("documents/**/*.parquet")) == listed(lake, "documents")


def listed(lake, table):
    return set(map(Path, DeltaTable(lake.path / table).file_uris()))


@pytest.mark.slow
def test_the_files_of_several_batches_end_as_one_for_each_language(clean):
    before, _, after = clean["annotate"]

    for table in ("documents", "signals", "signatures"):
        files = list(after.path.glob(f"{table}/**/*.parquet"))
        assert len(files) == len({file.parent for file in files}) < len(listed(before, "documents"))
    assert after.rows("documents") == before.rows("documents")


@pytest.mark.slow
def test_tasks_that_run_twice_change_no_row(clean, lake, monkeypatch):
    consume = Rows.consume
    monkeypatch.setattr(Rows, "consume", lambda *given: (consume(*given), consume(*given))[0])

    lake.command("run", *STEPS["ingest"][1:])

    assert contents(lake) == contents(clean["build"][2])


@pytest.mark.slow
def test_batches_annotated_while_ingest_ends_give_the_same_rows(clean, lake, monkeypatch):
    monkeypatch.setattr("redpajama_spark.annotate.head_start.LEAST_CORES", 1)
    planned, plan_write = [], annotate.plan_write

    def watched(job, group, meter):
        planned.append((group.batches, group.written is not None))
        return plan_write(job, group, meter)

    monkeypatch.setattr(annotate, "plan_write", watched)

    lake.command("run", *STEPS["ingest"][1:])

    assert planned == [([1], True), ([2], False)]
    assert contents(lake) == contents(clean["build"][2])
