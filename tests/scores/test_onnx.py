import json
import math
import random

import numpy as np
import pytest

from redpajama_spark import UsageError
from redpajama_spark.models.tokenizing import encoder
from redpajama_spark.models.transformer import runtime
from tests.models.onnx_models import HUB_ENCODER, tiny_classifier, with_head
from tests.pipeline.helpers import prose
from tests.scores.own import scored, scorer

# Padding has a weight, so that reading it would show.
ONE = [[100], [0], [1], [2], [-1], [-2]]
TWO = [[100, 0], [0, 0], [1, 0], [2, 0], [0, 1], [0, 2]]


def sigmoid(value):
    return pytest.approx(1 / (1 + math.exp(-value)))


def test_one_output_is_the_score_whatever_the_lengths_and_their_order(tmp_path):
    draw, weights = random.Random(0), {"cell": 1, "energy": 2, "buy": -1, "cheap": -2, "a": 0}
    texts = [draw.choices(list(weights), k=draw.randrange(1, 90)) for _ in range(200)]
    entry = {"model": tiny_classifier(tmp_path, ONE), "max_tokens": 60}

    found = scored(scorer("onnx", entry), [" ".join(words) for words in texts])

    assert found == {"mine_score": [sum(map(weights.get, words[:60])) for words in texts]}


def test_a_text_whose_start_is_all_spaces_is_still_read(tmp_path):
    one = scorer("onnx", {"model": tiny_classifier(tmp_path, ONE), "max_tokens": 8})

    assert scored(one, [" " * 500 + "energy", " "]) == {"mine_score": [2, 0]}


@pytest.mark.parametrize(
    ("label", "config", "scores"),
    [
        (None, {}, [2, 2]),
        ("shop", {}, [-2, 2]),
        (None, {"problem_type": "multi_label_classification"}, [3, 2]),
    ],
)
def test_several_classes_give_a_label_and_a_probability(tmp_path, label, config, scores):
    entry = {"model": tiny_classifier(tmp_path, TWO, ["science", "shop"], **config), "label": label}

    found = scored(scorer("onnx", entry), ["cell energy buy", "cheap"])

    assert found == {"mine_score": list(map(sigmoid, scores)), "mine_label": ["science", "shop"]}


def test_a_model_is_loaded_once_for_many_batches(tmp_path, monkeypatch):
    one, loads, load = (
        scorer("onnx", tiny_classifier(tmp_path, ONE)),
        [],
        runtime().InferenceSession,
    )
    monkeypatch.setattr(
        runtime(), "InferenceSession", lambda *a, **k: loads.append(a) or load(*a, **k)
    )

    for _ in range(3):
        scored(one, ["cell"])

    assert len(loads) == 1


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda folder: (folder / "model.onnx").unlink(), {}, "optimum-cli"),
        (lambda folder: (folder / "model.onnx").write_text("cut"), {}, "cannot be loaded"),
        (lambda folder: (folder / "tokenizer.json").unlink(), {}, "no tokenizer.json"),
        (lambda folder: (folder / "tokenizer.json").write_text("{}"), {}, "not a tokenizer"),
        (lambda folder: (folder / "config.json").write_text("<"), {}, "not a JSON object"),
        (lambda folder: tiny_classifier(folder, TWO, pooled=False), {}, "classification head"),
        (str, {"label": "shops"}, "Did you mean 'shop'"),
        (str, {"max_tokens": 513}, "512 tokens at most"),
        (str, {"model": "nobody/nothing"}, "could not be fetched from the Hub"),
        (str, {"model": "./absent"}, "no folder"),
    ],
)
def test_an_unusable_model_is_refused_before_any_work(tmp_path, spoil, options, message):
    model = tiny_classifier(tmp_path, TWO, ["science", "shop"], max_position_embeddings=512)
    spoil(tmp_path)

    with pytest.raises(UsageError, match=message):
        scorer("onnx", {"model": model, **options})


@pytest.fixture(scope="module")
def real_model(tmp_path_factory):
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(HUB_ENCODER, "onnx/model.onnx")
    except Exception as error:
        pytest.skip(f"needs {HUB_ENCODER} from the Hub: {error}")
    head = np.random.default_rng(0).normal(size=(384, 1))
    return with_head(tmp_path_factory.mktemp("real"), head)


@pytest.mark.slow
def test_a_real_transformer_scores_as_bare_onnx_runtime_does_text_by_text(real_model):
    texts = [prose(n, words) for n, words in enumerate([10, 700, 20, 20, 150, 20, 3000])] + [
        "猫 [SEP]"
    ]
    session = runtime().InferenceSession(f"{real_model}/model.onnx")
    with open(f"{real_model}/tokenizer.json") as stream:
        definition = json.load(stream) | {"truncation": None, "padding": None}
    expected = []
    for ids in encoder(json.dumps(definition), as_model_input=True)(texts):
        ids = np.array([[*ids[:-1][:511], ids[-1]]], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        expected.append(session.run(None, feed)[0].item())
    one = scorer("onnx", real_model)

    together = scored(one, texts)["mine_score"]

    assert together == pytest.approx(expected, abs=1e-4)
    assert together == [scored(one, [text])["mine_score"][0] for text in texts]


@pytest.mark.slow
def test_an_encoder_without_a_head_is_fetched_by_name_and_refused(real_model):
    with pytest.raises(UsageError, match="classification head"):
        scorer("onnx", HUB_ENCODER)
