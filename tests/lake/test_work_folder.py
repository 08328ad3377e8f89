import shutil

import pytest

from redpajama_spark import UsageError
from redpajama_spark.lake.runs import recorded
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.testing import TemporaryLake
from tests.pipeline.helpers import Killed, inputs, prose, watching_commits, write_jsonl


def write(path, work=None):
    lake = LakeStore(path, None, work and str(work))
    with lake.writing("ingest"), recorded(lake, "ingest"):
        return lake.work()


def stage(work):
    (work / "staging/1").mkdir(parents=True)
    (work / "staging/1/manifest.json").write_text("{}")


def test_another_lake_does_not_commit_the_batch_that_a_killed_ingest_staged(
    spark, tmp_path, monkeypatch
):
    a, b, work = TemporaryLake(tmp_path / "a"), TemporaryLake(tmp_path / "b"), tmp_path / "work"
    files = [
        write_jsonl(tmp_path / f"{n}.jsonl", {f"https://{n}.example/": prose(n)}) for n in (1, 2)
    ]
    with watching_commits(monkeypatch, kill_at="after staging"), pytest.raises(Killed):
        a.command("ingest", *inputs(files[0]), "--work-dir", work)

    refusal = b.command("ingest", *inputs(files[1]), "--work-dir", work, expect=2).stderr
    a.command("ingest", *inputs(files[0]))

    assert f"belongs to the lake {a.path}" in refusal and not b.path.exists()
    assert a.rows("documents", ["url"]) == [{"url": "https://1.example/"}]


def test_the_folder_inside_a_lake_is_that_lakes(tmp_path):
    work = write(tmp_path / "a")

    with pytest.raises(UsageError, match="belongs to the lake"):
        write(tmp_path / "b", work)


def test_a_new_lake_refuses_staged_work_of_an_unknown_lake(tmp_path):
    stage(tmp_path / "work")

    with pytest.raises(UsageError, match="belongs to another lake"):
        write(tmp_path / "b", tmp_path / "work")
    assert (tmp_path / "work/staging/1/manifest.json").exists()


def test_a_lake_made_again_in_the_same_place_does_not_inherit_staged_work(tmp_path):
    write(tmp_path / "a", tmp_path / "work")
    stage(tmp_path / "work")
    shutil.rmtree(tmp_path / "a")

    write(tmp_path / "a", tmp_path / "work")

    assert not (tmp_path / "work/staging").exists()


def test_a_lake_keeps_its_folder_when_it_is_moved_or_named_through_a_link(tmp_path):
    work = write(tmp_path / "a", tmp_path / "work")
    stage(tmp_path / "work")
    (tmp_path / "a").rename(tmp_path / "moved")
    (tmp_path / "link").symlink_to(tmp_path / "moved")

    assert write(tmp_path / "moved") == write(tmp_path / "link") == work
    assert (tmp_path / "work/staging/1/manifest.json").exists()


def test_a_copy_of_a_lake_needs_a_folder_of_its_own_and_remembers_it(tmp_path):
    work = write(tmp_path / "a", tmp_path / "work")
    shutil.copytree(tmp_path / "a", tmp_path / "copy")

    with pytest.raises(UsageError, match="its own with --work-dir"):
        write(tmp_path / "copy")
    write(tmp_path / "copy", tmp_path / "other")

    assert write(tmp_path / "copy") == str(tmp_path / "other")
    assert write(tmp_path / "a") == work
    with pytest.raises(UsageError, match="Leave --work-dir out"):
        write(tmp_path / "a", tmp_path / "third")
