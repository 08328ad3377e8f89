import pytest

from redpajama_spark import read_corpus
from redpajama_spark.testing import TemporaryLake
from tests.pipeline.helpers import data_files, inputs, prose, write_jsonl

pytestmark = pytest.mark.slow

A, B, C = prose(1, 400), prose(2), prose(3)


@pytest.fixture(scope="module")
def two_crawls(spark, tmp_path_factory):
    """Return a lake with two snapshots, and its files when it had one."""
    folder = tmp_path_factory.mktemp("two")
    lake = TemporaryLake(folder / "lake")
    first = {"http://one.example/a": A, "http://one.example/b": B, "http://one.example/b2": B}
    second = {"http://two.example/a": A + " The end.", "http://two.example/c": C}
    one = write_jsonl(folder / "one.jsonl", first)
    lake.command("run", *inputs(one), "--snapshot", "one", "--recipe", "none")
    files = data_files(lake)
    lake.command("run", *inputs(write_jsonl(folder / "two.jsonl", second)), "--snapshot", "two")
    return lake, files


def urls(lake):
    return sorted(row["url"].removeprefix("http://") for row in lake.rows("corpus"))


def test_a_second_snapshot_rewrites_no_file_of_the_first(two_crawls):
    lake, files = two_crawls

    assert {file for file in data_files(lake) if "snapshot=one" in file.parts} == files
    assert urls(lake) == ["one.example/a", "one.example/b", "two.example/a", "two.example/c"]


def test_scope_all_finds_copies_across_snapshots_and_leaves_earlier_versions(
    spark, two_crawls, tmp_path
):
    lake = two_crawls[0].copy_to(tmp_path / "lake")
    before = lake.versions()

    lake.command("run", "--scope", "all")

    assert urls(lake) == ["one.example/b", "two.example/a", "two.example/c"]
    assert lake.versions()["signatures"] == before["signatures"]
    earlier = read_corpus(spark, lake.path, "1").collect()
    assert sorted(row.text for row in earlier) == sorted([A, B])


def test_signatures_made_with_different_settings_are_never_compared(two_crawls, tmp_path):
    lake = two_crawls[0].copy_to(tmp_path / "lake")
    lake.command("annotate", "--snapshot", "two", "--set", "minhash.shingle_size=3", "--recompute")

    refusal = lake.command("dedup", "--scope", "all", expect=2).stderr

    assert "signatures of one: minhash.shingle_size was 5 and is now 3" in refusal
    assert "annotate --recompute" in refusal
