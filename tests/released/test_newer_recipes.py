"""Recipes that read what the first release did not store, on a lake that it wrote."""

import pytest

from benchmarks.labels import crawl_files, read_records
from redpajama_spark.recipes.load import load_recipe
from tests.recipes.support import outcomes, signals_of
from tests.released.recorded import DATA

pytestmark = pytest.mark.slow


def test_fineweb_2_decides_its_first_four_languages_as_it_did(spark, shared_data, tmp_path):
    codes = ["de", "de", "fr", "es", "it", "deu_Latn", "ita_Latn"]
    texts = (text.decode() for file in crawl_files("wet") for _, text, _ in read_records(file))
    # Long lines alone get past the early rules, and so try the later ones.
    pages = (
        "\n".join(line for line in t.split("\n") if len(line) > n % 3 * 40)
        for n, t in enumerate(texts)
    )
    documents = {
        f"{n}": {"text": text, "language": codes[n % 7], "language_score": 0.6 + n % 40 / 100}
        for n, text in enumerate(pages)
    }
    signals = signals_of(spark, tmp_path, documents)

    reasons, kept = outcomes(signals, load_recipe("fineweb-2"))

    assert (reasons, kept) == outcomes(signals, load_recipe(str(DATA / "fineweb-2.yaml")))
    assert len(kept) > 50 and len(set(reasons.values())) > 8


def test_fineweb_2_builds_at_once_and_run_fills_in_its_newer_signal(released):
    warned = released.command("build", "--recipe", "fineweb-2").stderr
    before = released.rows("corpus")

    assert "does without doc_stop_words" in warned
    assert {row["doc_stop_words"] for row in released.rows("signals")} == {None}
    assert "new column doc_stop_words" in released.command("status").stdout
    assert "does without" not in released.command("run").stderr
    assert None not in {row["doc_stop_words"] for row in released.rows("signals")}
    assert {row["id"] for row in before} <= {row["id"] for row in released.rows("corpus")}


def test_a_newer_signal_waits_until_it_is_asked_for(released, tmp_path):
    (tmp_path / "mine.yaml").write_text("keep: {wordy: doc_stop_words >= 2}")
    export = ["export", "--out", tmp_path / "out", "--columns", "doc_stop_words"]

    assert "new column" not in released.command("status").stdout
    for refused in (["diff", "latest", tmp_path / "mine.yaml"], export):
        assert "annotate" in released.command(*refused, expect=2).stderr
    released.command("annotate")
    released.command(*export)


def test_a_rule_on_licences_says_that_older_snapshots_have_none(released):
    warned = released.command("build", "--recipe", "open").stderr

    assert "uses license and opted_out, null for" in warned and "by an older release" in warned
    assert released.rows("corpus") == []
