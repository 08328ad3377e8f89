import json
from collections import Counter

from tests.paths import SAMPLE_WARC
from tests.pipeline.helpers import data_files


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
        "decisions",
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
