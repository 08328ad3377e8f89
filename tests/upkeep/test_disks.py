"""A lake on a disk that is full or read-only. Mounting a small one needs root."""

import os
import shutil
import subprocess
from contextlib import suppress

import pytest

from tests.pipeline.helpers import Killed, contents, inputs, prose, watching_commits, write_jsonl
from tests.upkeep.lakes import DIARY, REMOVE, SECRET, files_holding

pytestmark = pytest.mark.slow


@pytest.fixture
def lake(with_secret, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    try:
        yield with_secret.copy_to(disk / "lake")
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def fill(lake):
    with suppress(OSError), (lake.path.parent / "filler").open("ab", 0) as filler:
        while True:
            filler.write(bytes(4096))
    assert shutil.disk_usage(lake.path).free == 0


def make_read_only(lake):
    subprocess.run(["mount", "-o", "remount,ro", lake.path.parent], check=True)


def lose_the_work_folder_and_make_read_only(lake):
    shutil.rmtree(lake.path / "_work")
    make_read_only(lake)


def read_everything(lake, tmp_path):
    exported = lake.command("export", "--out", tmp_path / "out", "--release", "second", "--json")
    lake.command("report", "--out", tmp_path / "report.html", "--against", "none")
    assert exported.json["documents"] == 3
    assert "private.example" in (tmp_path / "report.html").read_text()
    assert lake.command("explain", DIARY, "--json").json["status"] == "kept"
    assert lake.command("status", "--json").json["out_of_date"] == {}
    assert lake.command("release", "first", "--verify", "--json").json["different"] == 0
    return exported.stderr


@pytest.mark.parametrize("mishap", [fill, lose_the_work_folder_and_make_read_only])
def test_a_lake_that_cannot_be_written_can_be_read(lake, tmp_path, mishap):
    mishap(lake)

    assert "a takedown will not name it" in read_everything(lake, tmp_path)


def test_a_lake_that_can_take_no_pin_can_be_read(secret_lake, tmp_path):
    shutil.rmtree(secret_lake.path / "_work/pins")
    (secret_lake.path / "_work/pins").touch()

    read_everything(secret_lake, tmp_path)


def test_a_writer_is_told_that_the_lake_is_read_only(lake):
    make_read_only(lake)

    assert "Read-only file system" in lake.command("gc", expect=2).stderr


def test_gc_frees_a_full_disk_and_merges_files_only_when_there_is_room(lake, tmp_path):
    more = write_jsonl(tmp_path / "more.jsonl", {"https://more.example/": prose(7)})
    lake.command("run", *inputs(more))
    before = contents(lake)
    left_by_a_kill = next(lake.path.glob("corpus/*/*")) / "part-0.zstd.parquet"
    left_by_a_kill.write_bytes(os.urandom(40_000))
    fill(lake)

    first = lake.command("gc", "--json")
    (lake.path.parent / "filler").unlink()
    second = lake.command("gc", "--json").json

    assert first.json["bytes_freed"] >= 40_000 and "not merged" in first.stderr
    assert second["tables"]["documents"]["files_merged"] == 1
    assert contents(lake) == before


def test_gc_gives_up_old_versions_on_a_disk_with_no_byte_free(lake):
    lake.command("gc")
    lake.command("gc")
    # As a large corpus would, the old version frees more than it takes to record that it has gone.
    for file in lake.path.glob("corpus/*/*/*.parquet"):
        file.write_bytes(bytes(100_000))
    fill(lake)

    freed = lake.command("gc", "--set", "retention.keep_versions=1", "--json").json

    assert freed["tables"]["corpus"]["bytes"] == 100_000
    assert [v["version"] for v in lake.command("status", "--json").json["versions"]] == [2]


def test_gc_makes_room_for_a_takedown_that_ran_out_of_it(lake, monkeypatch):
    with watching_commits(monkeypatch, kill_at="after documents"), pytest.raises(Killed):
        lake.command(*REMOVE, "--yes")
    (next(lake.path.glob("corpus/*/*")) / "part-0.zstd.parquet").write_bytes(bytes(2_000_000))
    fill(lake)
    assert "No space left" in lake.command(*REMOVE, "--yes", expect=1).stderr

    assert "run that `remove` again" in lake.command("gc", expect=1).stderr
    lake.command(*REMOVE, "--yes")

    assert files_holding(lake, SECRET) == []
