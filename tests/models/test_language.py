import pickle
import subprocess
import sys

import fasttext
import pytest

from redpajama_spark.config.models import LanguageSettings
from redpajama_spark.errors import UsageError
from redpajama_spark.models.language import LanguageIdentifier
from redpajama_spark.models.loading import fasttext_labels
from redpajama_spark.models.store import ModelStore
from tests.models.tiny_models import train_fasttext

TEXTS = {
    "en": "The river rises in the hills and reaches the sea after a long journey.",
    "fr": "La rivière prend sa source dans les collines et rejoint la mer.",
    "ru": "Река берёт начало в холмах и после долгого пути впадает в море.",
    "zh": "这条河发源于山区，经过漫长的旅程之后流入大海。",
}


@pytest.fixture(scope="module")
def model():
    return ModelStore().require("lid.176.ftz")


def identifier(model, **settings):
    return pickle.loads(pickle.dumps(LanguageIdentifier(model, LanguageSettings(**settings))))


@pytest.mark.parametrize("repeats", [1, 20, 3000])
def test_short_and_long_texts_are_identified(model, repeats):
    languages, labels, scores = identifier(model).identify(
        [f"{text}\n" * repeats for text in TEXTS.values()]
    )

    assert languages == labels == list(TEXTS)
    assert all(0.5 < score <= 1 for score in scores)


def test_a_text_is_judged_by_its_whole_and_not_by_its_start(model):
    text = f"{TEXTS['en']}\n" * 20 + f"{TEXTS['fr']}\n" * 300

    assert identifier(model).identify([text])[0] == ["fr"]


def test_texts_without_a_language_are_und_and_keep_their_top_label(model):
    languages, labels, _ = identifier(model).identify(["", "\n\n", "\0", "__label__fr"])

    assert languages == ["und"] * 4
    assert "und" not in labels
    assert identifier(model).identify([]) == ([], [], [])


def test_a_result_does_not_depend_on_its_neighbours(model):
    texts = [f"{TEXTS['en']} {TEXTS['fr']}\n" * size for size in (1, 9, 90)]

    alone = [identifier(model).identify([text])[2][0] for text in texts]

    assert identifier(model).identify(texts)[2] == alone


def test_the_published_model_gives_the_library_s_labels_and_scores(model):
    texts = [f"{a[:cut]} {b}" for a in TEXTS.values() for b in TEXTS.values() for cut in range(70)]
    labels, scores = fasttext.load_model(str(model.local_path())).predict(texts)

    found = identifier(model).identify(texts)

    assert [[f"__label__{label}"] for label in found[1]] == labels
    assert found[2] == pytest.approx([min(top[0], 1) for top in scores], abs=1e-6)


def test_identifying_does_not_import_the_library():
    program = (
        "import sys\n"
        "from redpajama_spark.models.language import LanguageIdentifier, LanguageSettings\n"
        "from redpajama_spark.models.store import ModelStore\n"
        "model = ModelStore().require('lid.176.ftz')\n"
        "print(LanguageIdentifier(model, LanguageSettings()).identify(['Bonjour à tous'])[1])\n"
        "print('fasttext' in sys.modules)"
    )

    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"['fr']", b"False"]


def test_ccnet_joins_lines_and_compares_the_rounded_score(model):
    _, [score] = fasttext.load_model(str(model.local_path())).predict("la casa bianca")
    rounded = round(float(score), 2)

    found = identifier(model, method="ccnet", min_score=rounded).identify(["la ca\nsa bianca"])

    assert found[0] == found[1]
    assert found[2] == [rounded]


@pytest.mark.parametrize("code", ["fr", "FR", "fra", "fre", " fr-CA", "fra_Latn"])
def test_a_language_may_be_spelled_in_many_ways(model, code):
    assert identifier(model).canonical(code) == "fr"


@pytest.mark.parametrize("code", ["xx", "french", ""])
def test_an_unknown_language_is_refused(model, code):
    with pytest.raises(UsageError, match="not one label"):
        identifier(model).canonical(code)


def test_another_model_brings_its_own_labels_made_safe_for_folders(tmp_path):
    labels = {"eng_Latn": ["a b"], "srp_Latn": ["c d"], "srp_Cyrl": ["e f"], "../x=1": ["g h"]}
    other = identifier(ModelStore().require(train_fasttext(tmp_path / "lid.bin", labels)))

    assert other.identify(["g h"])[1] == ["___x_1"]
    assert [other.canonical(code) for code in ("en", "SRP-cyrl")] == ["eng_Latn", "srp_Cyrl"]
    with pytest.raises(UsageError, match="srp_Cyrl, srp_Latn"):
        other.canonical("sr")


@pytest.mark.parametrize("quantized", [True, False])
def test_a_model_cut_anywhere_is_refused(model, tmp_path, quantized):
    if not quantized:
        model = ModelStore().require(train_fasttext(tmp_path / "m", {"a": ["x"], "b": ["y"]}))
    whole = model.local_path().read_bytes()
    assert list(fasttext_labels(model)) == fasttext.load_model(str(model.local_path())).labels

    for size in (0, 30, 100, len(whole) // 2, len(whole) - 1):
        (tmp_path / "cut").write_bytes(whole[:size])
        with pytest.raises(UsageError, match="not a whole fastText"):
            identifier(ModelStore().require(str(tmp_path / "cut")))
