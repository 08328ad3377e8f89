from collections import Counter
from statistics import fmean

import pytest

from tests.build.classified import BAD, GOOD, dolma_flags, graded, pages
from tests.export.samples import byte_tokenizer, json_rows
from tests.pipeline.helpers import write_jsonl

pytestmark = pytest.mark.slow
BUDGET = 2_000_000


def exported(lake, folder):
    flags = ["--format", "jsonl", "--out", folder / "out", "--tokenizer", byte_tokenizer(folder)]
    return lake.command("export", *flags, "--json").json["tokens"], json_rows(folder / "out")


@pytest.mark.parametrize("counted", ["100%", "10%"])
def test_dolma_3_repeats_each_topics_best_pages_until_the_budget_is_met(lake, tmp_path, counted):
    (tmp_path / "mine.yaml").write_text("extends: dolma-3\ncopies: {tokens: 2M}")
    flags = [*dolma_flags(tmp_path, 600), "--set", f"scores.tokens.model.sample={counted}"]

    result = lake.command("run", *flags, "--recipe", tmp_path / "mine.yaml")

    tokens, rows = exported(lake, tmp_path)
    assert tokens == pytest.approx(BUDGET, rel=0.002)
    assert "other topics make up for what these lack: 'science_math" in result.stderr
    sizes, copies = Counter(), Counter(row["url"] for row in rows)
    for row in rows:
        sizes[row["url"].split("/")[2]] += len(row["text"]) + 1
    shares = {"health.test": 9.94, "games.test": 6.89, "politics.test": 2.17}
    assert sizes == pytest.approx({t: BUDGET * n / 19 for t, n in shares.items()}, rel=0.1)
    quality = {url: float(url.rpartition("/")[2]) for url, _ in pages(600) if "health" in url}
    assert fmean(copies[url] for url in quality if quality[url] < 0.25) < 0.1
    assert fmean(copies[url] for url in quality if quality[url] > 0.85) > 4
    assert max(copies.values()) <= 8
    assert lake.command("diff", "latest", tmp_path / "mine.yaml", "--json").json["changed"] == 0
    assert lake.command("status", "--json").json["out_of_date"] == {}


def test_a_budget_out_of_reach_and_topics_that_match_nothing_are_said(lake, tmp_path):
    recipe = tmp_path / "mine.yaml"
    recipe.write_text("extends: dolma-3\ncopies: {tokens: 1T}")

    warned = lake.command("run", *dolma_flags(tmp_path, 30), "--recipe", recipe).stderr

    assert "of its 1,000,000,000,000 tokens" in warned
    assert {row["copies"] for row in lake.rows("corpus")} == {7}
    recipe.write_text("extends: dolma-3\ncopies: {shares: {Health: 1}}")
    refused = lake.command("build", "--recipe", recipe, expect=2).stderr
    assert "none of the lake's topics ('games', 'health', 'politics')" in refused


def test_nemotron_cc_takes_the_best_rank_and_lets_good_pages_skip_the_rules(lake, tmp_path):
    short = "The {} of the village and the people that have walked with them to the river."
    texts = dict(pages(200)) | {
        "https://a.test/good": short.format(f"{GOOD} " * 4),
        "https://a.test/bad": short.format(f"{BAD} " * 4),
    }
    models = {
        "dclm": graded(tmp_path, "a.bin", ["cc", "hq"]),
        "edu": graded(tmp_path, "b.bin", "012"),
    }
    flags = [f"--set=scores.classifiers.{name}.model={path}" for name, path in models.items()]
    source = write_jsonl(tmp_path / "pages.jsonl", texts)

    lake.command(
        "run", "--input", source, "--config", "nemotron-cc", "--recipe", "nemotron-cc", *flags
    )

    good, bad = (
        lake.command("explain", f"https://a.test/{n}", "--json").json for n in ("good", "bad")
    )
    assert good["kept"] and good["columns"] == {"quality": 19, "good": True}
    assert bad["dropped_by"] == "word_count" and 0 <= bad["scores"]["edu_score"] < 1
    query = "SELECT id, dclm_score, edu_score FROM signals WHERE language = 'en'"
    scores = lake.command("sql", query, "--json").json["rows"]

    def rank(row, name):
        ordered = sorted(other[name] for other in scores)
        return sum(ordered[n * len(scores) // 20] <= row[name] for n in range(1, 20))

    best = {row["id"]: max(rank(row, "dclm_score"), rank(row, "edu_score")) for row in scores}
    lake.command("export", "--format", "jsonl", "--out", tmp_path / "out", "--columns", "quality")
    rows = json_rows(tmp_path / "out")
    assert len(rows) > 150 and all(row["quality"] == best[row["id"]] for row in rows)
