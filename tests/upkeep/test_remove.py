import io

import pyarrow.parquet as pq
import pytest

from redpajama_spark import Lake, read_corpus
from redpajama_spark.lake.exports import record_export
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.versions import find_version
from redpajama_spark.testing import TemporaryLake
from tests.pipeline.helpers import Killed, contents, inputs, prose, watching_commits, write_jsonl

SECRET = "The locksmith hid the spare key under the third flowerpot."
PAGES = {
    "https://private.example/diary": f"{prose(1)} {SECRET}",
    "https://private.example/other": prose(2),
    "https://short.example/": prose(3, words=10),
    "https://public.example/": prose(4),
    "https://mirror.example/": prose(4),
}
REMOVE = ("remove", "--url", "http://private.example/diary/", "--reason", "its author asked")


@pytest.fixture(scope="module")
def original(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("remove")
    lake = TemporaryLake(folder / "lake")
    lake.command("run", *inputs(write_jsonl(folder / "pages.jsonl", PAGES)), "--recipe", "none")
    lake.command("release", "first", "--materialize")
    (folder / "long.yaml").write_text("keep:\n  long: doc_words > 50\n")
    lake.command("build", "--recipe", folder / "long.yaml")
    lake.command("release", "second")
    opened = LakeStore(lake.path, None)
    record_export(opened, "/exports/shards", find_version(opened), "jsonl")
    return lake


def files_holding(lake, text):
    def content(file):
        is_parquet = file.suffix == ".parquet"
        return (
            str(pq.ParquetFile(file).read().to_pylist()).encode()
            if is_parquet
            else file.read_bytes()
        )

    files = (file for file in lake.path.rglob("*") if file.is_file())
    return [file for file in files if text.encode() in content(file)]


def hosts(spark, lake, version):
    return sorted(
        row.url.split("/")[2][:-8] for row in read_corpus(spark, lake.path, version).collect()
    )


@pytest.mark.slow
def test_a_removed_page_leaves_every_version_and_the_disk_and_stays_out(spark, original, tmp_path):
    lake = original.copy_to(tmp_path / "lake")
    (page,) = (row["id"] for row in lake.rows("documents") if SECRET in row["text"])
    assert len(files_holding(lake, SECRET)) == 4

    result = lake.command(*REMOVE, "--yes", "--json").json

    assert files_holding(lake, SECRET) == []
    assert [table for table, rows in contents(lake).items() if page in str(rows)] == ["removed"]
    assert hosts(spark, lake, "1") == hosts(spark, lake, "first") == ["private", "public", "short"]
    assert hosts(spark, lake, "2") == hosts(spark, lake, "second") == ["private", "public"]
    assert [(e["out"], e["documents"]) for e in result["exports"]] == [("/exports/shards", 1)]
    assert {row["reason"] for row in lake.rows("removed")} == {"its author asked"}
    assert lake.command("release", "second", "--verify", "--json").json["different"] == 0

    again = write_jsonl(tmp_path / "again.jsonl", PAGES)
    funnel = lake.command("run", *inputs(again), "--snapshot", "later", "--json").json
    assert funnel["reject_reasons"] == {"removed": 1}
    assert files_holding(lake, SECRET) == []
    assert lake.command("run", "--json").json["kept"] == 4


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "code"), [("n\n", 1), ("", 2)])
def test_nothing_is_erased_without_a_yes(original, monkeypatch, answer, code):
    before = original.versions()
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))

    shown = original.command("remove", "--domain", "public.example", expect=code).stderr

    assert "would erase 1 document" in shown
    assert "https://mirror.example/" in shown
    assert original.versions() == before


@pytest.mark.full
def test_a_killed_takedown_blocks_other_writers_until_it_is_finished(
    spark, original, tmp_path, monkeypatch
):
    rehearsal, lake = (original.copy_to(tmp_path / name) for name in ("rehearsal", "lake"))
    rehearsal.command(*REMOVE, "--yes")
    # The table then shows the older of its two kept versions.
    with watching_commits(monkeypatch, kill_at="after corpus"), pytest.raises(Killed):
        lake.command(*REMOVE, "--yes")

    assert "takedown" in lake.command("build", expect=1).stderr
    lake.command(*REMOVE, "--yes")

    assert files_holding(lake, SECRET) == []
    assert lake.rows("corpus") == rehearsal.rows("corpus")
    assert hosts(spark, lake, "1") == ["private", "public", "short"]


@pytest.mark.slow
def test_others_may_write_while_the_question_waits_and_their_pages_go_too(original, tmp_path):
    lake = original.copy_to(tmp_path / "lake")
    again = write_jsonl(tmp_path / "again.jsonl", PAGES)

    def after_an_ingest(preview):
        assert preview.documents == 1
        lake.command("ingest", *inputs(again), "--snapshot", "later")
        return True

    result = Lake(lake.path).remove(url="private.example/diary", yes=after_an_ingest)

    assert result.documents == 2
    assert files_holding(lake, SECRET) == []


@pytest.mark.full
def test_a_takedown_opens_no_file_that_cannot_hold_its_page(built_lake):
    page = next(row for row in built_lake.rows("documents") if row["language"] == "th")
    for table in ("signals", "signatures"):
        for file in built_lake.path.glob(f"{table}/*/language=[!t]*/*.parquet"):
            file.write_bytes(b"")

    result = built_lake.command("remove", "--url", page["url"], "--yes", "--json").json

    assert result["documents"] == 1
    assert not list(built_lake.path.glob("signals/*/language=th/*.parquet"))
