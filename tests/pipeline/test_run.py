import json
import shutil
from collections import Counter

import pyarrow.parquet as pq
import pytest

from redpajama_spark import quality_signals, read_corpus, read_signals, with_signals
from redpajama_spark.errors import UsageError
from redpajama_spark.lake.store import LakeStore
from tests.paths import SAMPLE, SAMPLE_WARC, SAMPLE_WET
from tests.pipeline.helpers import contents, data_files, forbid_spark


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


def test_the_corpus_has_one_document_of_a_cluster_and_its_text(sample_lake):
    texts = {row["id"]: row["text"] for row in sample_lake.rows("documents")}
    clusters = {row["id"]: row for row in sample_lake.rows("duplicates")}
    corpus = sample_lake.rows("corpus")

    survivors = Counter(
        clusters[row["id"]]["cluster_id"] for row in corpus if row["id"] in clusters
    )
    assert set(survivors.values()) == {1}
    for row in corpus:
        assert row["text"] == texts[row["id"]]
        assert row["cluster_size"] == clusters.get(row["id"], {"cluster_size": 1})["cluster_size"]


def test_a_small_partition_is_one_file_sorted_by_id(sample_lake):
    for table in ("documents", "signals", "signatures", "duplicates", "corpus"):
        files = list((sample_lake.path / table).glob("snapshot=*/language=*/*.parquet"))

        assert len(files) == len({file.parent for file in files}) > 0
        for file in files:
            ids = pq.ParquetFile(file).read(["id"])["id"].to_pylist()
            assert ids == sorted(ids)


def test_the_same_command_again_writes_nothing_and_needs_no_spark(
    built_lake, monkeypatch, tmp_path
):
    forbid_spark(monkeypatch)
    before = built_lake.versions()
    moved = shutil.copytree(SAMPLE, tmp_path / "elsewhere" / "crawl-data" / SAMPLE.name)

    for listing in (SAMPLE_WARC, moved / SAMPLE_WARC.name):
        assert "Nothing is new" in built_lake.command("run", "--input", listing).stderr

    assert built_lake.versions() == before


def test_another_recipe_only_builds_and_is_remembered_without_its_file(built_lake, tmp_path):
    recipe = tmp_path / "german.yaml"
    recipe.write_text("keep:\n  german: language = 'de'\n")
    before = built_lake.versions()

    result = built_lake.command("run", "--input", SAMPLE_WARC, "--recipe", recipe, "--json").json
    recipe.unlink()
    again = built_lake.command("run", "--json").json

    assert result["work"] == {"ingest": {}, "annotate": {}, "dedup": {}, "build": {"version": 2}}
    assert {t for t, version in built_lake.versions().items() if version != before[t]} == {
        "corpus",
        "runs",
    }
    assert {row["language"] for row in built_lake.rows("corpus")} == {"de"}
    assert (again["recipe"], again["version"]) == ("german", 2)


def test_a_recipe_that_decides_the_same_rewrites_no_file(built_lake, tmp_path):
    (tmp_path / "same.yaml").write_text("extends: default\nkeep:\n  any: doc_chars >= 0\n")
    before = data_files(built_lake)

    assert (
        built_lake.command("build", "--recipe", tmp_path / "same.yaml", "--json").json["version"]
        == 2
    )
    assert data_files(built_lake) == before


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


def test_recompute_replaces_only_the_table_whose_setting_changed(built_lake):
    versions, before = built_lake.versions(), contents(built_lake)

    built_lake.command("annotate", "--set", "minhash.shingle_size=3", "--recompute")
    assert built_lake.rows("signatures") != before["signatures"]
    assert list(built_lake.command("status", "--json").json["out_of_date"]) == ["dedup", "build"]
    built_lake.command("annotate", "--set", "minhash.shingle_size=5", "--recompute")

    assert contents(built_lake) == before
    assert built_lake.versions()["signals"] == versions["signals"]


def test_a_version_leads_to_all_it_was_made_from(sample_lake):
    lineage = sample_lake.command("status", "--release", "1", "--json").json
    runs = sample_lake.rows("runs")

    assert lineage["recipe"]["name"] == "default"
    assert len(lineage["models"]["lid.176.ftz"]) == 64
    assert lineage["snapshots"] == {"CC-MAIN-2024-10": 1}
    assert lineage["table_versions"]["corpus"] == sample_lake.versions()["corpus"]
    assert [run["stage"] for run in runs] == ["ingest", "annotate", "dedup", "build"]
    assert json.loads(runs[-1]["settings"]) == lineage["settings"]
    assert {run["status"] for run in runs} == {"done"}


def test_python_reads_the_corpus_and_all_that_a_recipe_sees(spark, sample_lake):
    corpus = read_corpus(spark, sample_lake.path).select("id", "text").sort("id").collect()
    sizes = read_signals(spark, sample_lake.path).select("cluster_size", "doc_words").collect()

    assert [row.asDict() for row in corpus] == sample_lake.rows("corpus", ["id", "text"])
    assert len(sizes) == len(sample_lake.rows("documents"))
    assert sum(row.cluster_size > 1 for row in sizes) == len(sample_lake.rows("duplicates"))


def test_with_signals_adds_columns_to_any_frame(spark):
    rows = [(1, "Der Hund.\nDie Katze", "DE", 0), (2, None, None, 0), (3, "A cat", "en", 0)]
    frame = spark.createDataFrame(rows, "`a.b` int, Text string, language string, doc_words int")

    measured = [row.asDict(True) for row in with_signals(frame.coalesce(1)).collect()]

    assert [row["a.b"] for row in measured] == [1, 2, 3]
    assert [row["doc_words"] for row in measured] == [4, None, 2]
    expected = quality_signals([rows[0][1]], "de").to_pylist()[0]
    assert {column: measured[0][column] for column in expected} == expected
    with pytest.raises(UsageError, match="needs a string column `text`"):
        with_signals(frame.drop("Text"))


def test_deltas_own_connector_reads_the_rows_that_we_read(spark, sample_lake, monkeypatch):
    tables = LakeStore(sample_lake.path, lambda: spark).tables
    listed = {name: tables.read(name).sort("id").collect() for name in ("signals", "corpus")}

    monkeypatch.setattr("redpajama_spark.lake.path_tables._FEW_FILES", 0)

    assert {name: tables.read(name).sort("id").collect() for name in listed} == listed
    last = listed["signals"][-1]
    assert tables.read("documents").where(f"id = '{last.id}'").first().date == last.date


def test_a_lake_may_be_in_a_folder_with_any_name(sample_lake, tmp_path):
    lake = sample_lake.copy_to(tmp_path / "the [new] lake 100% é")

    funnel = lake.command("build", "--recipe", "none", "--json").json

    assert len(lake.rows("corpus")) == funnel["kept"] > len(sample_lake.rows("corpus"))
    assert list((lake.path / "_work").glob("scratch/*")) == []
