"""A stage that dies just before or after any commit is finished by the same command."""

import pytest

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
