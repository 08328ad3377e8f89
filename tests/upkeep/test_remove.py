import io
import shutil
from contextlib import ExitStack, nullcontext

import pytest
from deltalake import DeltaTable

from redpajama_spark import Lake, RedPajamaError, read_corpus, read_signals
from redpajama_spark.lake.store import LakeStore
from redpajama_spark.lake.versions import pinned
from redpajama_spark.testing import TemporaryLake
from redpajama_spark.upkeep import remove
from tests.export.samples import byte_tokenizer
from tests.pipeline.helpers import (
    Killed,
    contents,
    forbid_spark,
    inputs,
    watching_commits,
    write_jsonl,
)
from tests.upkeep.lakes import DIARY, PAGES, REMOVE, SECRET, files_holding


@pytest.fixture
def lake(secret_lake):
    return secret_lake


def hosts(spark, lake, version):
    return sorted(
        row.url.split("/")[2][:-8] for row in read_corpus(spark, lake.path, version).collect()
    )


@pytest.mark.slow
def test_a_removed_page_leaves_every_version_and_the_disk_and_stays_out(spark, lake, tmp_path):
    (page,) = (row["id"] for row in lake.rows("documents") if SECRET in row["text"])
    assert len(files_holding(lake, SECRET)) == 4

    result = lake.command(*REMOVE, "--yes", "--json").json

    assert files_holding(lake, SECRET) == []
    assert [table for table, rows in contents(lake).items() if page in str(rows)] == ["removed"]
    assert hosts(spark, lake, "1") == hosts(spark, lake, "first") == ["private", "public", "short"]
    assert hosts(spark, lake, "2") == hosts(spark, lake, "second") == ["private", "public"]
    assert [(e["documents"], e["exact"]) for e in result["exports"]] == [(1, True)]
    assert {row["reason"] for row in lake.rows("removed")} == {"its author asked"}
    assert lake.command("release", "second", "--verify", "--json").json["different"] == 0

    again = write_jsonl(tmp_path / "again.jsonl", PAGES)
    funnel = lake.command("run", *inputs(again), "--snapshot", "later", "--json").json
    assert funnel["reject_reasons"] == {"removed": 1}
    assert files_holding(lake, SECRET) == []
    assert lake.command("run", "--json").json["kept"] == 4


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "code"), [("n\n", 1), ("", 2)])
def test_nothing_is_erased_without_a_yes(lake, monkeypatch, answer, code):
    before = lake.versions()
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))

    shown = lake.command("remove", "--domain", "public.example", expect=code).stderr

    assert "would erase 1 document" in shown
    assert "https://mirror.example/" in shown
    assert lake.versions() == before


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["after documents", "after corpus"])
def test_a_killed_takedown_shuts_the_lake_and_is_reported_whole_when_resumed(
    spark, lake, tmp_path, monkeypatch, moment
):
    rehearsal = lake.copy_to(tmp_path / "rehearsal")
    expected = rehearsal.command(*REMOVE, "--yes", "--json").json
    with watching_commits(monkeypatch, kill_at=moment), pytest.raises(Killed):
        lake.command(*REMOVE, "--yes")

    out = ("--out", tmp_path / "out")
    for refused in (["build"], ["gc"], ["export", *out], ["report", *out], ["explain", DIARY]):
        assert "takedown" in lake.command(*refused, expect=1).stderr
    for read in (read_corpus, read_signals):
        with pytest.raises(RedPajamaError, match="takedown"):
            read(spark, lake.path)
    assert "takedown is not finished" in lake.command("status").stdout
    before = lake.versions()
    assert lake.command(*REMOVE, "--dry-run", "--json").json == expected | {"erased": False}
    assert lake.versions() == before

    assert lake.command(*REMOVE, "--yes", "--json").json == expected
    assert files_holding(lake, SECRET) == []
    assert contents(lake, ignoring=["time"]) == contents(rehearsal, ignoring=["time"])
    assert hosts(spark, lake, "1") == ["private", "public", "short"]


@pytest.mark.slow
def test_a_takedown_that_the_first_release_left_unfinished_names_its_pages_and_exports(
    lake, monkeypatch
):
    with watching_commits(monkeypatch, kill_at="after documents"), pytest.raises(Killed):
        lake.command(*REMOVE, "--yes")
    DeltaTable(lake.path / "runs").update({"state": "replace(state, 'unreported', 'unknown')"})

    result = lake.command(*REMOVE, "--yes")

    assert "Erased 1 document" in result.stdout and "may hold 1 document" in result.stdout
    assert files_holding(lake, SECRET) == []


@pytest.mark.slow
def test_an_export_that_starts_beside_a_takedown_is_refused(lake, tmp_path, monkeypatch):
    def export_first(*arguments):
        refusals.append(lake.command("export", "--out", tmp_path / "out", expect=1).stderr)
        start_erasure(*arguments)

    refusals, start_erasure = [], remove.start_erasure
    monkeypatch.setattr(remove, "start_erasure", export_first)
    Lake(lake.path).remove(url=DIARY, yes=True)

    assert "takedown" in refusals[0]
    assert files_holding(lake, SECRET) == [] and not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_reader_that_starts_while_the_question_waits_stops_the_takedown(spark, lake):
    before = lake.versions()
    with ExitStack() as readers, pytest.raises(RedPajamaError, match="is reading this lake"):
        reader = pinned(LakeStore(lake.path, lambda: spark))
        Lake(lake.path).remove(url=DIARY, yes=lambda preview: bool(readers.enter_context(reader)))

    assert lake.versions() == before


@pytest.mark.slow
def test_an_export_with_no_pin_gets_no_manifest_if_a_takedown_overtakes_it(
    lake, tmp_path, monkeypatch
):
    def consume_then_remove(rows, sink):
        monkeypatch.undo()
        written = rows.consume(sink)
        Lake(lake.path).remove(url=DIARY, yes=True)
        return written

    monkeypatch.setattr("redpajama_spark.lake.pins._pin", lambda *arguments: nullcontext())
    monkeypatch.setattr("redpajama_spark.export.run.Rows.consume", consume_then_remove)

    with pytest.raises(RedPajamaError, match="while this command was reading"):
        Lake(lake.path).export(out=tmp_path / "out")
    assert not (tmp_path / "out/manifest.json").exists()


@pytest.mark.slow
def test_exports_are_named_without_the_work_folder_and_only_may_hold_a_page_if_sampled(
    lake, with_secret, tmp_path
):
    def export_a_sample(preview):
        tokenizer = byte_tokenizer(tmp_path)
        Lake(lake.path).export(out=tmp_path / "sample", max_tokens=1200, tokenizer=tokenizer)
        return True

    shutil.rmtree(lake.path / "_work")
    shards = with_secret.path.parent / "shards"
    assert f"{shards} still holds 1 document" in lake.command(*REMOVE, "--dry-run").stdout

    result = Lake(lake.path).remove(url=DIARY, yes=export_a_sample)

    assert f"{tmp_path / 'sample'} may hold 1 document" in str(result)


@pytest.mark.slow
def test_an_export_inside_the_lake_must_go_before_the_page_is_called_erased(lake):
    lake.command("export", "--out", lake.path / "shards")

    assert "inside the lake" in lake.command(*REMOVE, "--yes", expect=1).stderr
    shutil.rmtree(lake.path / "shards")
    lake.command(*REMOVE, "--yes")

    assert files_holding(lake, SECRET) == []


@pytest.mark.slow
def test_a_target_that_matches_nothing_is_named_but_one_erased_before_is_not(lake):
    targets = ("--url", DIARY, "--domain", "private.example", "--url", "public.example/typo")

    first = lake.command("remove", *targets, "--yes", "--json")
    recorded = lake.rows("removed")
    again = lake.command("remove", *targets, "--yes", "--json").json

    assert first.json["unmatched"] == again["unmatched"] == ["public.example/typo"]
    assert "No page in the lake matches 1 target: public.example/typo" in first.stderr
    assert (first.json["documents"], again["documents"], again["erased_before"]) == (2, 0, 2)
    assert lake.rows("removed") == recorded


@pytest.mark.slow
@pytest.mark.parametrize("is_repeated", [False, True])
def test_files_that_no_table_lists_lose_the_page_too(lake, is_repeated):
    (stored,) = (file.read_bytes() for file in lake.path.glob("documents/*/*/*.parquet"))
    if is_repeated:
        lake.command(*REMOVE, "--yes")
    for left in (
        "documents/snapshot=other/language=en",
        "corpus/snapshot=other/language=en",
        "_work/readers/trial/documents",
        "_work/redpajama-estimate-0/documents",
    ):
        (lake.path / left).mkdir(parents=True)
        (lake.path / left / "part-0.parquet").write_bytes(stored)

    lake.command(*REMOVE, "--yes")

    assert files_holding(lake, SECRET) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "limit", ["upkeep.covered.SMALL_ROWS", "lake.path_tables._TASK_BYTES", "lake.erasure.FEW_IDS"]
)
def test_a_takedown_too_large_for_the_driver_gives_the_same_report_and_tables(
    lake, tmp_path, monkeypatch, limit
):
    lake.command("remove", "--url", "private.example/other", "--yes")
    small = lake.copy_to(tmp_path / "small")
    asked = ("remove", "--domain", "private.example", "--url", "mirror.example", "--yes", "--json")
    expected = small.command(*asked).json
    monkeypatch.setattr(f"redpajama_spark.{limit}", 1)

    assert lake.command(*asked).json == expected
    assert (expected["documents"], expected["erased_before"], len(expected["copies"])) == (2, 1, 1)
    assert contents(lake, ignoring=["time"]) == contents(small, ignoring=["time"])
    assert files_holding(lake, SECRET) == []


@pytest.mark.slow
def test_a_takedown_in_a_small_folder_lake_starts_no_spark(lake, monkeypatch):
    forbid_spark(monkeypatch)

    assert lake.command(*REMOVE, "--yes", "--json").json["documents"] == 1


@pytest.mark.slow
def test_others_may_write_while_the_question_waits_and_their_pages_go_too(lake, tmp_path):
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


@pytest.mark.full
def test_a_catalog_lake_keeps_its_last_version_through_a_killed_build_and_takedown(
    spark, tmp_path, monkeypatch
):
    spark.sql(f"CREATE SCHEMA spark_catalog.takedown LOCATION '{tmp_path / 'tables'}'")
    lake = Lake("spark_catalog.takedown", work_dir=tmp_path / "tables/work")
    lake.run(input=write_jsonl(tmp_path / "pages.jsonl", PAGES), recipe="none")
    lake.export(out=tmp_path / "shards")
    with watching_commits(monkeypatch, kill_at="after corpus"), pytest.raises(Killed):
        lake.build(recipe={"keep": {"long": "doc_words > 50"}})
    with watching_commits(monkeypatch, kill_at="after documents"), pytest.raises(Killed):
        lake.remove(url=DIARY, yes=True)
    with pytest.raises(RedPajamaError, match="takedown"):
        lake.export(out=tmp_path / "more")

    result = lake.remove(url=DIARY, yes=True)

    assert (result.documents, result.versions) == (1, {"1": 1})
    assert [export["exact"] for export in result.exports] == [True]
    assert files_holding(TemporaryLake(tmp_path / "tables"), SECRET) == []
    assert read_corpus(spark, lake.location).count() == 3
    assert lake.run().kept == read_corpus(spark, lake.location).count() == 2
