import json

import pytest
import yaml

from benchmarks.labels import crawl_files, read_records
from redpajama_spark.engine.session import temporary_conf
from redpajama_spark.testing import TemporaryLake
from tests.dedup.paragraphs import recall_and_precision, removed_by_lake, with_planted_paragraphs
from tests.pipeline.helpers import forbid_spark, prose, write_jsonl
from tests.reference.bff import removed_lines

NOTICE, RARE = prose(100, 40) + " Write to ann@example.org.", prose(101, 40)
RECIPE = {
    "keep": {"allowed": "domain != 'spam.test'"},
    "edits": ["mask_emails"],
    "copies": "if(domain = 'dull.test', 0, 1)",
    "dedup_paragraphs": {"min_words": 13},
}
PAGES = {
    "https://spam.test/": f"{prose(0)}\n{NOTICE}",
    "https://dull.test/": f"{prose(1)}\n{RARE}",
    "https://a.test/first": f"{prose(2)}\n{NOTICE}\n{RARE}\nHome",
    "https://a.test/second": f"Home\n{NOTICE}\n{prose(3)}",
    "https://a.test/edited": f"{prose(4)}\n{prose(3).replace('.', '!', 1)}\n{prose(5, 300)}",
    "https://a.test/collage": f"{prose(2)}\n{prose(4)}\n{prose(6, 20)}",
}


def recipe_file(folder, recipe):
    (folder / "mine.yaml").write_text(yaml.safe_dump(recipe))
    return folder / "mine.yaml"


def texts_of(lake):
    return {row["url"].rpartition("/")[2]: row["text"] for row in lake.rows("corpus")}


@pytest.fixture(scope="module")
def paragraphs(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paragraphs")
    lake, source = TemporaryLake(folder / "lake"), write_jsonl(folder / "pages.jsonl", PAGES)
    lake.command("run", "--input", source, "--recipe", recipe_file(folder, RECIPE))
    return lake


def test_later_copies_go_and_a_dropped_page_never_takes_the_only_one(paragraphs):
    masked = NOTICE.replace("ann@example.org", "<EMAIL>")

    assert texts_of(paragraphs) == {
        "first": f"{prose(2)}\n{masked}\n{RARE}\nHome",
        "second": f"Home\n{prose(3)}",
        "edited": f"{prose(4)}\n{prose(5, 300)}",
    }
    status = paragraphs.command("status", "--json").json
    assert status["dropped"] == {"allowed": 1, "downsampled": 1, "duplicate_paragraphs": 1}
    assert (status["cut_paragraphs"], status["out_of_date"]) == (4, {})
    assert status["words"] == sum(len(text.split()) for text in texts_of(paragraphs).values())


def test_explain_names_the_page_that_kept_a_paragraph(paragraphs, monkeypatch):
    forbid_spark(monkeypatch)

    second = paragraphs.command("explain", "https://a.test/second", "--json").json
    collage = paragraphs.command("explain", "https://a.test/collage").stdout

    [cut] = second["lines_cut"]
    assert (cut["line"], cut["rule"], cut["text"]) == (2, "dedup_paragraphs", NOTICE)
    assert cut["kept_in"]["url"] == "https://a.test/first"
    assert second["edits"] == [] and "token_hashes" not in second["scores"]
    assert "Dropped as duplicate_paragraphs" in collage and "https://a.test/edited" in collage


def test_a_lake_that_does_not_ask_stores_nothing_and_is_told_how_to(built_lake, tmp_path):
    recipe = recipe_file(tmp_path, {"dedup_paragraphs": True})

    refused = built_lake.command("build", "--recipe", recipe, expect=2)

    assert "Give the recipe to `run`" in refused.stderr
    assert not [name for name in built_lake.versions() if name.startswith("scores_")]


@pytest.mark.slow
def test_predictions_releases_and_takedowns_know_of_cut_paragraphs(paragraphs, tmp_path):
    lake, recipe = paragraphs.copy_to(tmp_path / "lake"), recipe_file(tmp_path, RECIPE)
    before = texts_of(lake)
    lake.command("release", "first")
    stored = lake.command("explain", "https://a.test/second", "--release", "first", "--json").json
    predicted = lake.command("explain", "https://a.test/second", "--recipe", recipe, "--json").json
    assert predicted["lines_cut"] == stored["lines_cut"] != []
    assert lake.command("diff", "first", recipe, "--json").json["unchanged"] == 3
    without = recipe_file(tmp_path, RECIPE | {"dedup_paragraphs": None})
    assert lake.command("diff", without, "first", "--json").json["by_rule"] == {
        "added": {},
        "removed": {"duplicate_paragraphs": 1},
        "changed": {"dedup_paragraphs": 2},
    }
    rows = lake.command("sql", "SELECT text FROM corpus", "--release", "first", "--json").json
    assert {row["text"] for row in rows["rows"]} == set(before.values())

    lake.command("remove", "--yes", "--url", "https://a.test/first")
    assert "taken down" in lake.command("explain", "https://a.test/second").stdout
    assert len(lake.rows("scores_token_hashes")) == len(PAGES) - 1
    lake.command("run")
    assert "<EMAIL>" in texts_of(lake)["second"]


@pytest.mark.slow
@pytest.mark.parametrize(("scope", "kept"), [("snapshot", 2), ("all", 1)])
def test_paragraphs_are_compared_within_the_scope_of_dedup(lake, tmp_path, scope, kept):
    for n in range(2):
        source = write_jsonl(tmp_path / f"{n}.jsonl", {f"http://a.test/{n}": f"{prose(n)}\n{RARE}"})
        lake.command("ingest", "--input", source, "--snapshot", f"s{n}")
    recipe = recipe_file(tmp_path, {"dedup_paragraphs": True})

    lake.command("run", "--recipe", recipe, "--set", f"dedup.scope={scope}")

    assert sum(RARE in text for text in texts_of(lake).values()) == kept
    assert lake.command("diff", "latest", recipe, "--json").json["unchanged"] == 2


@pytest.mark.slow
def test_real_pages_lose_what_bff_removes_however_they_are_partitioned(
    spark, lake, shared_data, tmp_path, monkeypatch
):
    texts = [text.decode() for file in crawl_files("wet")[:3] for _, text, _ in read_records(file)]
    for part in range(4):
        rows = (json.dumps({"text": text}) for text in with_planted_paragraphs(texts)[part::4])
        (tmp_path / f"{part}.jsonl").write_text("\n".join(rows))
    monkeypatch.setattr("redpajama_spark.dedup.paragraphs.CHUNK_WORDS", (1 << 13, 1 << 13))
    recipe = recipe_file(tmp_path, {"dedup_paragraphs": True})

    lake.command("run", "--input", tmp_path / "*.jsonl", "--recipe", recipe)

    judged, removed = removed_by_lake(lake)
    recall, precision = recall_and_precision(judged, removed, list(removed_lines(judged)))
    assert recall >= 0.9 and precision >= 0.95
    decisions = lake.rows("decisions")
    lake.command("build", "--recipe", "none")
    monkeypatch.setattr("redpajama_spark.dedup.paragraphs.task_slots", lambda spark: 7)
    monkeypatch.setattr("redpajama_spark.dedup.paragraphs.CHUNK_WORDS", (1 << 19, 1 << 19))
    with temporary_conf(spark, {"spark.sql.execution.arrow.maxRecordsPerBatch": "13"}):
        lake.command("build", "--recipe", recipe)
    assert lake.rows("decisions") == decisions
