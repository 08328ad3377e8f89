import gzip
import json
import random

import pyarrow as pa
import pytest

from redpajama_spark import quality_signals
from redpajama_spark.models import fineweb2
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.recipes.inspection import comparison
from redpajama_spark.recipes.load import load_recipe
from redpajama_spark.recipes.one_document import Document
from redpajama_spark.signals.measure import measure
from tests.pipeline.helpers import prose


def stop_words(texts, language):
    return measure(pa.array(texts), WordLists(), language=language)["doc_stop_words"].to_pylist()


def test_every_published_language_has_its_thresholds_and_its_copies(shared_data):
    with gzip.open(shared_data / "recipes" / "fineweb-2-languages.jsonl.gz") as lines:
        published = list(map(json.loads, lines))

    assert len(published) == 1929
    for row in published:
        for label in filter(None, [row["label"], row["lid176"]]):
            own, settings = fineweb2.thresholds(label), fineweb2.languages()[label]
            assert own["fineweb2_language_score"] == row["language_score"]
            assert own["fineweb2_dup_lines"] == (row["dup_line_frac"] or 1)
            assert own["fineweb2_dup_7gram"] == dict(row["dup_n_grams"])[7]
            assert {*settings.stop_words, *settings.stop_strings} == {*row["stopwords"]}
            for size, count in (row["rehydration"] or {"10": [[4, 3], [1000, 1]]})["10"]:
                assert fineweb2.copies(label, size) == count


@pytest.mark.parametrize(
    ("language", "letters", "word_length"),
    [
        ("de", 0.774, (0, 15)),
        ("fra_Latn", 0.812, (2, 11)),
        ("es", 0.825, (3, 14)),
        ("it", 0.807, (3, 21)),
    ],
)
def test_the_first_four_languages_keep_their_thresholds_and_stop_words(
    language, letters, word_length
):
    recipe = load_recipe("fineweb-2")
    limits = {
        rule.name: tuple(number for _, number in found.thresholds)
        for rule in recipe.rules()
        if (found := comparison(recipe, rule, language))
    }
    words = [*fineweb2.languages()[language].stop_words, "l'eau", "aujourd'hui", "Der", "x"]
    draw = random.Random(0)
    texts = [" ".join(draw.choices(words, k=n % 6)) for n in range(200)]

    assert (limits["words_with_letters"], limits["mean_word_length"]) == ((letters,), word_length)
    signals = measure(pa.array(texts), WordLists(), language=language)
    assert signals["doc_stop_words"] == signals[f"doc_stop_words_{language[:2]}"]


@pytest.mark.parametrize("language", ["zh", "ja", "ko", "th", "my"])
def test_stop_words_are_found_inside_the_words_of_a_language_that_needs_a_dictionary(language):
    draw, listed = random.Random(language), fineweb2.languages()[language].stop_strings
    pieces = [*listed, *"".join(listed), "a", " ", "\n", "é"]
    texts = ["".join(draw.choices(pieces, k=n % 12)) for n in range(200)]

    assert stop_words(texts, language) == [sum(word in text for word in listed) for text in texts]


def test_stop_words_are_whole_tokens_elsewhere_and_the_language_may_be_spelled_any_way():
    assert stop_words(["W domu i na polu, i w lesie", "winiarnia"], "pl") == [3, 0]
    assert quality_signals(["i na polu"], language="POL")["doc_stop_words"].to_pylist() == [2]
    assert stop_words(["the end of the day"], "en") == [2] and stop_words(["the of"], "und") == [0]


def test_a_language_without_settings_meets_the_general_rules_if_a_recipe_lets_it_in():
    recipe = load_recipe({"extends": "fineweb-2", "keep": {"covered_language": None}})
    [signals] = measure(pa.array([prose(0)]), WordLists(), language="und").to_pylist()

    document = Document(recipe, signals | {"language": "und", "language_score": 0.9})

    assert all(map(document.verdict, recipe.rules())) and fineweb2.copies("und", 5) == 1
