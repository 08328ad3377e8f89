"""The library is the oracle. Weights are random, so that every row that is read shows."""

import random
import struct
import sys
from contextlib import suppress

import fasttext
import numpy as np
import pyarrow as pa
import pytest

from redpajama_spark.errors import UsageError
from redpajama_spark.models.fasttext import embeddings, projection
from redpajama_spark.models.fasttext.classifier import Classifier
from redpajama_spark.models.fasttext.layout import contents_of, read_layout
from redpajama_spark.scores.classifiers import as_one_line, classify

_RNG = random.Random(0)
WORDS = [
    "".join(_RNG.choices("abcde<>_/é€я中😀", k=_RNG.choice([1, 2, 3, 4, 7, 8, 9, 16, 17])))
    for _ in range(600)
]
ODD_WORDS = ["__label__0", "__label__new", "__label_", "__label__", "#1", "#new", "</s>x", "<", ">"]
GAPS = [" "] * 10 + ["", "  ", "\t", "\0", "\v", "\f", "\r", "\x1c", "\x85", "\xa0", "\u2028"]
NGRAMS = {"minn": 2, "maxn": 4, "wordNgrams": 2}
MODELS = {
    "words": {},
    "one label": {"labels": 1, "dim": 1, "loss": "hs"},
    "word trigrams": {"wordNgrams": 3, "dim": 100},
    "one bucket": {**NGRAMS, "bucket": 1},
    "single characters": {"minn": 1, "maxn": 3, "dim": 16},
    "no shortest n-gram": {"minn": 0, "maxn": 1},
    "hierarchical": {**NGRAMS, "loss": "hs", "labels": 40, "spread": 30},
    "one versus all": {**NGRAMS, "loss": "ova", "spread": 30},
    "negative sampling": {"loss": "ns"},
    "another prefix": {**NGRAMS, "label": "#"},
    "quantized": {**NGRAMS, "quantize": {}},
    "odd parts": {**NGRAMS, "quantize": {"dsub": 3, "qnorm": True}},
    "one part": {"dim": 3, "quantize": {"dsub": 8}},
    "pruned": {**NGRAMS, "loss": "hs", "quantize": {"cutoff": 700, "qnorm": True, "dsub": 4}},
    "pruned words": {"quantize": {"cutoff": 300}},
    "quantized output": {"labels": 260, "quantize": {"qout": True, "qnorm": True}},
    "quantized tree": {"labels": 260, "loss": "hs", "quantize": {"qout": True, "qnorm": True}},
}
# On x86-64 both round alike. Elsewhere the library's compiler may fuse multiplying and adding.
TOLERANCE = 0 if fasttext.FastText.fasttext.__file__.endswith("x86_64-linux-gnu.so") else 1e-4


def train(path, labels=5, spread=3, quantize=None, **settings):
    rng, weights = random.Random(1), np.random.default_rng(1)
    settings = {"dim": 10, "bucket": 997, "label": "__label__", **settings}
    numbers = [*range(labels), *(rng.randrange(labels) // 2 for _ in range(300))]
    lines = [
        f"{settings['label']}{number} __label__0 {' '.join(rng.choices(WORDS[:500], k=9))}\n"
        for number in numbers
    ]
    path.write_text("".join(lines), encoding="utf-8")
    model = fasttext.train_supervised(str(path), epoch=1, thread=1, verbose=0, **settings)
    model.set_matrices(
        weights.normal(0, 1, model.get_input_matrix().shape),
        weights.normal(0, spread, model.get_output_matrix().shape),
    )
    if quantize is not None:
        model.quantize(**quantize)
    model.save_model(str(path))
    return path


def random_texts(seed):
    rng = random.Random(seed)
    texts = ["", " ", "\0", "</s>", "a </s> b", "__label__0", "é" * 5000, "a " * 9000]
    for size in [*range(70), 255, 256, 257, 5000]:
        words = rng.choices(WORDS + ODD_WORDS * 5, k=size)
        texts.append("".join(word + rng.choice(GAPS) for word in words))
    return [*texts, f"{texts[-3]} </s> {texts[-2]}"]


def opened(path):
    return Classifier(contents_of(path), path.name)


def assert_agrees(path, texts, tolerance=TOLERANCE):
    library, own = fasttext.load_model(str(path)), opened(path)
    expected = [
        [dict(zip(*pair, strict=True)).get(label, 0) for label in own.labels]
        for pair in zip(*library.predict(texts, k=-1), strict=True)
    ]
    found = [[0] * len(own.labels) if r is None else r for r in own.probabilities(pa.array(texts))]
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)
    tops, scores = library.predict(texts)
    labels, chances = own.likeliest(pa.array(texts))
    assert [[label] if label else [] for label in labels] == tops
    np.testing.assert_allclose(chances, [sum(top) for top in scores], rtol=0, atol=tolerance)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return train(tmp_path_factory.mktemp("plain") / "plain.bin", **NGRAMS)


@pytest.mark.parametrize("kind", MODELS)
def test_predictions_are_those_of_the_library(kind, tmp_path, monkeypatch):
    path = train(tmp_path / "model", **MODELS[kind])

    assert_agrees(path, random_texts(kind))
    if "quantize" in MODELS[kind]:
        monkeypatch.setattr(embeddings, "MAX_DECODED_BYTES", 0)
        assert_agrees(path, random_texts(kind))


def test_version_11_has_no_character_ngrams(plain, tmp_path):
    whole, old = plain.read_bytes(), tmp_path / "old.bin"
    old.write_bytes(whole[:4] + struct.pack("<i", 11) + whole[8:])

    assert_agrees(old, random_texts(11))


def test_a_text_without_features_has_no_prediction(tmp_path):
    path = train(tmp_path / "model")
    path.write_bytes(path.read_bytes().replace(b"</s>\0", b"<-s>\0"))

    assert opened(path).likeliest(pa.array(["unknown", None])) == ([None, None], [0, 0])
    assert_agrees(path, ["unknown", WORDS[0]])


@pytest.mark.parametrize("labels", [2, 3])
def test_a_large_wide_model_stays_close_and_repeats_the_sums_of_long_texts(labels, tmp_path):
    path = train(tmp_path / "model", labels, spread=0.3, dim=64, wordNgrams=2, bucket=70_000)
    longest = projection.MAX_PROJECTED_ROWS // 2
    repetitive, long = f"{WORDS[0]} " * (longest - 1), f"{WORDS[1]} " * 20 * longest

    assert_agrees(path, [long, *random_texts(labels), repetitive], tolerance=1e-4)
    assert_agrees(path, [long])


def test_a_result_depends_on_neither_batch_nor_order(plain):
    model, texts = opened(plain), pa.array(random_texts(1))

    alone = [model.likeliest(texts[row : row + 1])[1][0] for row in range(len(texts))]

    assert model.likeliest(texts)[1] == alone
    assert model.likeliest(pa.concat_arrays([texts[::-1]] * 2))[1] == alone[::-1] * 2


def test_scoring_finds_the_words_that_training_saw(plain):
    rng = random.Random(2)
    spaces = [char for char in map(chr, range(sys.maxunicode)) if char.isspace()]
    pieces = [*spaces, "\r\n", "\0", "\u2027", "\u202a", "\u2005", "Å", "ਨ", *WORDS[:20]]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(1, 90))) for _ in range(500)]
    found = fasttext.load_model(str(plain)).predict([as_one_line(text) for text in texts], k=-1)
    expected = [float(p[names.index("__label__1")]) for names, p in zip(*found, strict=True)]

    scores = classify(opened(plain), [*texts, "", None], "__label__1")

    assert scores == pytest.approx([*expected, None, None], abs=TOLERANCE + 1e-8)


def test_word_vectors_are_refused(tmp_path):
    (path := tmp_path / "vectors.bin").write_text(" ".join(WORDS), encoding="utf-8")
    settings = {"dim": 2, "bucket": 10, "minCount": 1, "epoch": 1, "thread": 1, "verbose": 0}
    fasttext.train_unsupervised(str(path), **settings).save_model(str(path))

    with pytest.raises(UsageError, match=r"'vectors.bin' .* word vectors"):
        opened(path)


@pytest.mark.parametrize("loss", ["softmax", "hs", "ova"])
def test_weights_that_are_not_numbers_are_reported(loss, tmp_path):
    path = train(tmp_path / "nan.bin", loss=loss)
    path.write_bytes(path.read_bytes()[:-200] + b"\xff" * 200)

    with pytest.raises(UsageError, match=r"'nan.bin' .* not numbers"):
        opened(path).likeliest(pa.array(["a"]))


@pytest.mark.parametrize("kind", ["hierarchical", "pruned", "quantized output"])
def test_a_damaged_file_is_refused_or_gives_probabilities(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(embeddings, "MAX_DECODED_BYTES", 0)
    whole = train(tmp_path / "model", **MODELS[kind]).read_bytes()
    rng, texts = random.Random(kind), pa.array(random_texts(3)[8:30])
    layout = read_layout(whole, kind)
    after_words = 92 + len(layout.vocabulary)
    shape = after_words + layout.kept_buckets.nbytes
    places = [*range(92), *range(after_words - 40, after_words + 16), *range(shape, shape + 24)]
    answered = 0

    for at in places + rng.sample(range(len(whole)), 100):
        with pytest.raises(UsageError, match="'cut' is not a whole fastText"):
            Classifier(whole[:at], "cut")
        changed = whole[:at] + bytes([rng.choice([0, 1, 127, 255])]) + whole[at + 1 :]
        with suppress(UsageError):
            assert all(0 <= one < 1.01 for one in Classifier(changed, "x").likeliest(texts)[1])
            answered += 1

    assert 0 < answered < len(places) + 100
