import shutil
from collections import Counter

import pytest

from tests.paths import SAMPLE, SAMPLE_WARC, SAMPLE_WET
from tests.pipeline.helpers import forbid_spark


def test_every_record_is_accounted_for(sample_lake):
    documents = Counter(row["source"] for row in sample_lake.rows("documents"))
    rejects = Counter(row["source"] for row in sample_lake.rows("rejects"))
    sources = sample_lake.rows("sources")

    assert [row["status"] for row in sources] == ["done"] * 4
    for row in sources:
        assert (row["documents"], row["rejected"]) == (
            documents[row["source"]],
            rejects[row["source"]],
        )
        assert row["records"] == row["documents"] + row["rejected"] + row["skipped"]
    assert rejects.total() > 0
    for table in ("signals", "signatures"):
        assert sample_lake.rows(table, ["id"]) == sample_lake.rows("documents", ["id"])


def test_the_funnel_adds_up_to_the_corpus(sample_lake):
    funnel = sample_lake.command("status", "--json").json
    kept = Counter(row["language"] for row in sample_lake.rows("corpus"))

    dropped = sum(funnel["dropped"].values())
    assert funnel["documents"] == dropped + funnel["duplicates"] + funnel["kept"]
    assert min(dropped, funnel["duplicates"]) > 0
    assert {code: n["kept"] for code, n in funnel["languages"].items() if n["kept"]} == kept
    assert set(kept) >= {"en", "de", "fr", "es", "ru", "ar", "zh", "ja", "th"}
    assert funnel["out_of_date"] == {}


def test_the_same_command_again_writes_nothing_and_needs_no_spark(
    built_lake, monkeypatch, tmp_path
):
    forbid_spark(monkeypatch)
    before = built_lake.versions()
    moved = shutil.copytree(SAMPLE, tmp_path / "elsewhere" / "crawl-data" / SAMPLE.name)

    for listing in (SAMPLE_WARC, moved / SAMPLE_WARC.name):
        assert "Nothing is new" in built_lake.command("run", "--input", listing).stderr

    assert built_lake.versions() == before


def test_wet_files_are_refused_by_a_snapshot_of_warc_files(built_lake, monkeypatch):
    forbid_spark(monkeypatch)

    refusal = built_lake.command("run", "--input", SAMPLE_WET, expect=2).stderr

    assert "was WARC and is now WET" in refusal
    assert "--snapshot NEW" in refusal


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", "--input", SAMPLE_WARC, "--set", "ingest.extractor=all"), "ingest.extractor was"),
        (("run", "--set", "minhash.shingle_size=3"), "shingle_size was 5 and is now 3"),
        (("dedup", "--set", "minhash.shingle_size=3"), "annotate --recompute"),
        (("build", "--set", "dedup.threshold=0.9"), "`redpajama-spark dedup` first"),
        (("build", "--snapshot", "CC-MAIN-2024-11"), "Did you mean 'CC-MAIN-2024-10'"),
        (("build", "--work-dir", "elsewhere"), "Leave --work-dir out"),
    ],
)
def test_a_change_that_stored_rows_contradict_is_refused_and_forgotten(
    built_lake, monkeypatch, arguments, message
):
    forbid_spark(monkeypatch)
    before = built_lake.versions()

    assert message in built_lake.command(*arguments, expect=2).stderr
    assert built_lake.versions() == before
