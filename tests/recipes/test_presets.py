import re
from pathlib import Path

import pytest
import yaml

from redpajama_spark.config.files import preset_names
from redpajama_spark.engine.session import temporary_conf
from redpajama_spark.recipes.decide import drop_duplicates, judge, recipe_semantics
from redpajama_spark.recipes.load import PRESETS
from tests.recipes.support import edited_texts, preset, recipe_from, signals_of

ARTICLES = yaml.safe_load(Path(__file__).with_name("articles.yaml").read_text(encoding="utf-8"))
GOOD = ARTICLES["en"]
PARAGRAPHS = [*re.split(r"(?<=\.)\s", GOOD), *re.split(r"(?<=\.)\s", ARTICLES["ru"])]
GERMAN = (
    "Im Herbst ziehen die Kraniche in großen Scharen nach Süden und rasten auf den Feldern im "
    "Norden des Landes. Dort finden sie genug Mais für die lange Reise über das Gebirge.\n"
    "Am Abend fliegen alle Vögel zu flachen Seen, weil sie stehend im Wasser vor Füchsen sicher "
    "sind. Wer sie beobachten möchte, sollte leise bleiben und ein Fernglas mitbringen."
)
UNTOUCHED = "Release 1.2.3.4.5 of 2024-02-21 costs $1,299.00 and has ISBN 978-3-16-148410-0."
DEGENERATE = {"empty": "", "newlines": "\n\n\n", "marks": "?!", "digits": "1234567890" * 30}
DOCUMENTS = {
    **{code: {"text": text, "language": code} for code, text in ARTICLES.items()},
    **{f"joined_by_{n}": ("\n" * n).join(PARAGRAPHS) for n in (1, 2, 3)},
    **DEGENERATE,
    "de": {"text": GERMAN, "language": "de"},
    "de_unsure": {"text": GERMAN, "language": "deu_Latn", "language_score": 0.8},
    "short_zh": {"text": ARTICLES["zh"][:40], "language": "zh"},
    "spam_zh": {"text": "最便宜的手表，欢迎购买。" * 60, "language": "zh"},
    "twice": f"{GOOD}\n{GOOD}",
    "cluttered": f"Home\n{GOOD}[12]\nThis site uses cookies.\nPlease enable JavaScript.",
    "code": f"{GOOD}\nThe body of a function opens with {{ in C.",
    "menu": GOOD + "".join(f"\nOur shop in {city}" for city in "ABCDEFGHIJ"),
    "contact": f"{GOOD}\nWrite to ann@example.org or to the server at 8.8.8.8 today.",
    "low_score": {"text": GOOD, "dclm_score": 0.01, "rps_doc_ml_wikiref_score": 0.2},
    "best": {"text": "Short but fine.", "edu_score": 4.0},
    "unlicensed": {"text": GOOD, "license": None},
    "opted_out": {"text": GOOD, "opted_out": True},
    "blocked": {"text": GOOD, "robots_blocked": True},
    "rude": f"{GOOD} Badword.",
    "numbers": UNTOUCHED,
    "letters": "a" * 100_000 + "@",
}
KEPT = None
EXPECTED = {
    "none": dict.fromkeys(DOCUMENTS, KEPT),
    "default": {
        **dict.fromkeys([*ARTICLES, "de", "code"], KEPT),
        "short_zh": "word_count",
        "spam_zh": "top_2gram",
        "twice": "repeated_lines",
    },
    "clean": {
        **dict.fromkeys([*ARTICLES, "de", "code", "twice", "cluttered"], KEPT),
        "spam_zh": "repeated_phrases",
    },
    "gopher": {"en": KEPT, "ru": "stop_words", "twice": "repeated_lines", "numbers": "word_count"},
    "c4": {
        **dict.fromkeys(["en", "cluttered", "rude"], KEPT),
        "de": "english",
        "code": "no_curly_bracket",
        "numbers": "sentences",
        "digits": "no_lines_left",
    },
    "fineweb": {"en": KEPT, "contact": KEPT, "de": "english", "menu": "short_lines"},
    "fineweb-2": {
        **dict.fromkeys(["de", "zh", "ja", "ru", "th"], KEPT),
        "de_unsure": "language_score",
        "en": "covered_language",
    },
    "dclm": {"en": KEPT, "low_score": "classifier", "twice": "repeated_lines"},
    "dolma-3": {"en": KEPT, "de": "stop_words", "twice": "repeated_lines"},
    "nemotron-cc": {"en": KEPT, "best": KEPT, "de": "english", "numbers": "word_count"},
    "open": {
        "en": KEPT,
        "unlicensed": "licensed",
        "opted_out": "not_opted_out",
        "blocked": "robots_txt",
    },
    "redpajama-v2": {"en": KEPT, "de": KEPT, "low_score": "classifier", "rude": "no_bad_words"},
}
EXPECTED_TEXTS = {
    "c4": {"cluttered": GOOD},
    "fineweb": {"contact": f"{GOOD}\nWrite to <EMAIL> or to the server at <IP_ADDRESS> today."},
}


@pytest.fixture(scope="module")
def signals(spark, tmp_path_factory):
    return signals_of(spark, tmp_path_factory.mktemp("signals"), DOCUMENTS)


def judged(signals, recipe):
    with recipe_semantics(signals.sparkSession):
        columns = ("id", "text", "dropped_by", "kept_lines", "splices")
        return judge(signals, recipe).select(*columns).collect()


@pytest.mark.parametrize("name", preset_names(PRESETS))
def test_a_preset_keeps_good_pages_and_names_what_is_wrong_with_others(signals, name):
    rows = judged(signals, preset(name))

    reasons = {row.id: row.dropped_by for row in rows}
    assert len(rows) == len(DOCUMENTS)
    assert {id_: reasons[id_] for id_ in EXPECTED[name]} == EXPECTED[name]
    assert name == "none" or all(reasons[id_] for id_ in DEGENERATE)
    assert EXPECTED_TEXTS.get(name, {}).items() <= edited_texts(rows).items()


@pytest.mark.parametrize("name", preset_names(PRESETS))
def test_deciding_a_preset_reads_no_text(spark, signals, name):
    recipe = preset(name).model_copy(update={"copies": None})
    assert "text" in signals.columns
    with temporary_conf(spark, {"spark.sql.debug.maxToStringFields": "1000"}):
        decided = drop_duplicates(judge(signals, recipe), by_url=False)
        plan = decided.select("id", "dropped_by", "kept_lines", "splices")._jdf.queryExecution()
        scans = re.findall(r"FileScan parquet \[(.*?)\].*ReadSchema", plan.simpleString())

    read = {column.partition("#")[0] for scan in scans for column in scan.split(",")}
    assert read - {"id", "date", "doc_chars", "cluster_id", "language"} == recipe.columns() - {
        "doc_chars",
        "language",
    }
    assert "id" in read and "text" not in read


def test_default_counts_words_by_script_while_redpajamas_count_stays_as_it_is(signals):
    counts = signals.where("id IN ('zh', 'ja', 'th')").collect()
    assert [row.doc_chars >= 2000 and row.doc_words > 300 for row in counts] == [True] * 3
    assert all(row.rps_doc_word_count <= len(row.text.split()) for row in counts)


def test_blank_lines_between_paragraphs_are_not_duplicates(signals, tmp_path):
    rule = "doc_lines = 10 AND doc_frac_dup_lines = 0 AND line_count(line_is_repeat) = 0"
    rows = judged(signals.where("id LIKE 'joined%'"), recipe_from(tmp_path, f"keep:\n  a: {rule}"))
    assert [row.dropped_by for row in rows] == [KEPT] * 3


def test_masking_leaves_versions_dates_prices_isbns_and_odd_texts_unchanged(signals, tmp_path):
    recipe = recipe_from(tmp_path, "edits: [mask_emails, mask_ips, mask_phones]")
    rows = judged(signals, recipe)
    texts = edited_texts(rows)
    assert [row.id for row in rows if texts[row.id] != row.text] == ["contact"]
