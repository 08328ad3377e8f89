import random

import pytest
import yaml

from redpajama_spark.api.results.evaluate import render_evaluation
from redpajama_spark.testing.lakes import TemporaryLake
from tests.paths import ROOT
from tests.pipeline.helpers import write_jsonl

pytestmark = pytest.mark.slow

ARTICLES = [
    article["text"]
    for article in yaml.safe_load((ROOT / "sample" / "articles.yaml").read_text("utf-8"))
    if article.get("language", "en") == "en"
]
CLEAN, HELD_OUT = ARTICLES[:8], ARTICLES[8:]


def spam(seed):
    words = ["cheap", "casino", "bonus", "pills", "buy", "now", "best", "deal", "click", "free"]
    return " ".join(random.Random(seed).choices(words, k=150))


@pytest.fixture(scope="module")
def planted(spark, tmp_path_factory):
    """Version 1 keeps the spam and the near-copies. The recipe `clean.yaml` does not."""
    folder = tmp_path_factory.mktemp("planted")
    texts = {f"https://site{n}.test/": text for n, text in enumerate(CLEAN)}
    texts |= {f"https://spam.test/{n}": spam(n) for n in range(8)}
    texts |= {f"https://copies.test/{n}": f"{CLEAN[0]} Copy {n}." for n in range(12)}
    lake = TemporaryLake(folder / "lake")
    lenient = ("--recipe", "none", "--set", "dedup.exact_only=true")
    lake.command("run", "--input", write_jsonl(folder / "pages.jsonl", texts), *lenient)
    (folder / "clean.yaml").write_text("keep: {good_site: \"domain LIKE 'site%'\"}")
    (folder / "empty.yaml").write_text("keep: {never: doc_words < 0}")
    (folder / "reference.txt").write_text("".join(HELD_OUT), "utf-8")
    return lake


def evaluate(lake, *arguments, expect=0):
    reference = lake.path.parent / "reference.txt"
    return lake.command("evaluate", *arguments, "--reference", reference, "--json", expect=expect)


def test_planted_spam_and_copies_rank_below_the_clean_corpus(planted):
    result = evaluate(planted, "1", planted.path.parent / "clean.yaml").json

    dirty, clean = result["a"], result["b"]
    assert result["better"] == "b"
    assert result["difference"]["interval"][1] < 0
    assert result["words_per_model"] == clean["words"] < dirty["words"]
    assert dirty["duplicate_share"] > 0.1 > clean["duplicate_share"]
    assert next(iter(dirty["top_domains"].items())) == ("copies.test", 12)
    shown = " ".join(render_evaluation(result))
    assert "B is better" in shown
    assert "cheap proxy for a training run" in shown


def test_equal_corpora_tie(planted):
    result = evaluate(planted, "latest", "none", "--words", "500", "--seed", "7").json

    assert result["better"] == "tie"
    assert result["difference"] == {"bits_per_byte": 0, "interval": [0, 0]}
    assert result["words_per_model"] == 500


def test_an_empty_corpus_is_refused(planted):
    refusal = evaluate(planted, "1", planted.path.parent / "empty.yaml", expect=2)

    assert "recipe empty has no words" in refusal.stderr
