"""Every command that shows or writes a corpus knows how many copies each page has."""

import json
from collections import Counter

import pyarrow.parquet as pq
import pytest
import yaml

from redpajama_spark.export.formats.registry import FORMATS
from redpajama_spark.testing import TemporaryLake
from tests.export.samples import byte_tokenizer, json_rows
from tests.pipeline.helpers import forbid_spark, prose, write_jsonl

PAGES = {f"https://a.test/{n}": prose(n, 60 + 10 * n) for n in range(12)}
RECIPE = {
    "columns": {"third": "quantile_bin(doc_words, 3)"},
    "copies": "third * 2 - int(third > 0)",
}
COPIES = {url: [0, 1, 3][n // 4] for n, url in enumerate(PAGES) if n >= 4}
WORDS = sum(len(PAGES[url].split()) * count for url, count in COPIES.items())
TOKENS = sum((len(PAGES[url]) + 1) * count for url, count in COPIES.items())


@pytest.fixture(scope="module")
def repeated(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("copies")
    (folder / "mine.yaml").write_text(yaml.safe_dump(RECIPE))
    lake, source = TemporaryLake(folder / "lake"), write_jsonl(folder / "pages.jsonl", PAGES)
    lake.command("run", "--input", source, "--recipe", folder / "mine.yaml")
    return lake


def test_text_is_stored_once_with_its_copies(repeated, tmp_path, monkeypatch):
    forbid_spark(monkeypatch)

    status = repeated.command("status", "--tokenizer", byte_tokenizer(tmp_path), "--json").json
    page = repeated.command("explain", "https://a.test/11", "--json").json

    assert [(row["url"], row["copies"]) for row in repeated.rows("corpus")] == list(COPIES.items())
    assert (status["kept"], status["copies"], status["words_with_copies"]) == (8, 16, WORDS)
    assert status["dropped"] == {"downsampled": 4} and status["tokens"]["expected"] == TOKENS
    assert (page["copies"], page["columns"]) == (3, {"third": 2})
    assert "with 3 copies" in repeated.command("explain", "https://a.test/11").stdout
    assert repeated.command("sample", "--dropped-by", "downsampled", "--json").json["matching"] == 4


def test_an_export_repeats_pages_and_carries_the_recipes_columns(repeated, tmp_path):
    repeated.command("export", "--format", "jsonl", "--out", tmp_path, "--columns", "copies,third")

    rows = json_rows(tmp_path)
    assert Counter(row["url"] for row in rows) == COPIES
    assert {(row["third"], row["copies"]) for row in rows} == {(1, 1), (2, 3)}


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
def test_every_format_writes_every_copy(repeated, tmp_path, format):
    flags = ["--format", format, "--out", tmp_path / "out", "--tokenizer", byte_tokenizer(tmp_path)]

    result = repeated.command("export", *flags, "--json").json

    assert (result["documents"], result["tokens"]) == (16, TOKENS)


@pytest.mark.slow
def test_a_release_keeps_its_copies_and_a_new_recipe_changes_only_them(repeated, tmp_path):
    lake = repeated.copy_to(tmp_path / "lake")
    lake.command("release", "light")
    lake.command("release", "whole", "--materialize")
    (tmp_path / "twice.yaml").write_text("copies: 2")
    predicted = lake.command("diff", "light", tmp_path / "twice.yaml", "--json").json
    lake.command("build", "--recipe", tmp_path / "twice.yaml")

    changes = lake.command("diff", "light", "latest", "--json").json

    assert changes["by_rule"] == predicted["by_rule"]
    assert changes["by_rule"] == {
        "added": {"downsampled": 4},
        "removed": {},
        "changed": {"copies": 8},
    }
    assert (changes["a"]["words_with_copies"], changes["b"]["copies"]) == (WORDS, 24)
    assert changes["examples"]["changed"][0]["copies"] in ([1, 2], [3, 2])
    for name in ("light", "whole"):
        flags = ["--release", name, "--out", tmp_path / name, "--columns", "third"]
        lake.command("export", "--format", "parquet", *flags)
        rows = pq.read_table(next((tmp_path / name).glob("*.parquet"))).to_pylist()
        assert Counter(row["url"] for row in rows) == COPIES
        total = lake.command(
            "sql", "SELECT sum(copies) AS n FROM corpus", "--release", name, "--json"
        )
        assert total.json["rows"] == [{"n": 16}]
    (tmp_path / "many.yaml").write_text("copies: 1e30")
    refused = lake.command("build", "--recipe", tmp_path / "many.yaml", expect=2)
    assert "over 1,000" in refused.stderr and len(lake.rows("corpus")) == 12


@pytest.mark.slow
def test_upsample_takes_the_place_of_copies_and_validation_has_each_page_once(repeated, tmp_path):
    flags = ["export", "--format", "jsonl", "--out"]

    warned = repeated.command(*flags, tmp_path / "a", "--upsample", "1=2").stderr
    repeated.command(*flags, tmp_path / "b", "--validation", "0.9")

    assert "takes the place" in warned
    assert Counter(row["url"] for row in json_rows(tmp_path / "a")) == dict.fromkeys(COPIES, 2)
    held_out = Counter(row["url"] for row in json_rows(tmp_path / "b", "validation*.gz"))
    assert set(held_out.values()) == {1} and any(COPIES[url] == 3 for url in held_out)


@pytest.mark.slow
def test_evaluate_trains_on_the_copies_and_the_report_counts_them(repeated, tmp_path):
    reference = tmp_path / "reference.jsonl"
    reference.write_text("".join(json.dumps({"text": prose(n)}) + "\n" for n in range(50, 70)))

    result = repeated.command("evaluate", "latest", "none", "--reference", reference, "--json").json
    report = repeated.command("report", "--out", tmp_path / "report.html", "--json").json

    assert (result["a"]["copies"], result["b"]["copies"]) == (16, 12)
    assert result["a"]["duplicate_share"] > result["b"]["duplicate_share"] + 0.2
    assert (report["by_copies"], report["words_with_copies"]) == ({"1": 4, "3": 4}, WORDS)
    assert f"writes 16 documents, with {WORDS:,} words" in (tmp_path / "report.html").read_text()
