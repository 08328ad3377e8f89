import random

import numpy as np
import pytest

from redpajama_spark import UsageError
from redpajama_spark.train.distilling import distil, number_labels
from redpajama_spark.train.sample import TextSample
from tests.models.tiny_models import SCIENCE, SHOPPING
from tests.scores.own import scored, scorer


def mixed(share, seed):
    draw = random.Random(seed)
    return " ".join(
        draw.choice((SCIENCE if draw.random() < share else SHOPPING).split()) for _ in range(150)
    )


def fitted(folder, value):
    shares = np.random.default_rng(0).random(500).tolist()
    with TextSample(((mixed(s, n), value(s, n)) for n, s in enumerate(shares)), 1000, 0) as sample:
        fit = distil(sample, "costly", str(folder / "fast.bin"), 0)
    return fit, scored(
        scorer("classifiers", str(folder / "fast.bin")), [mixed(0.1, -1), mixed(0.9, -2)]
    )


def test_a_number_is_imitated_on_its_own_scale(tmp_path):
    fit, found = fitted(tmp_path, lambda share, _: 5 * share)

    assert (fit["texts"], fit["held_out"]) == (400, 100)
    assert fit["agreement"]["pearson"] > 0.95
    assert fit["agreement"]["mean_error"] < fit["agreement"]["baseline_error"] / 3
    assert found == {"mine_score": pytest.approx([0.5, 4.5], abs=0.5)}


def test_noise_shows_no_agreement_since_the_texts_are_held_out(tmp_path):
    fit, _ = fitted(tmp_path, lambda _, n: random.Random(-n).random())

    assert abs(fit["agreement"]["pearson"]) < 0.3


def test_a_boolean_becomes_a_probability(tmp_path):
    fit, found = fitted(tmp_path, lambda share, _: share > 0.5)

    assert fit["agreement"]["accuracy"] > 0.9
    assert found == {"mine_score": pytest.approx([0, 1], abs=0.1)}


def test_classes_keep_their_names(tmp_path):
    fit, found = fitted(tmp_path, lambda share, _: "Science & Tech" if share > 0.5 else "Läden")

    assert fit["agreement"]["accuracy"] > 0.9 > fit["agreement"]["baseline_accuracy"]
    assert found["mine_label"] == ["Läden", "Science & Tech"]


def test_a_constant_column_is_refused(tmp_path):
    with pytest.raises(UsageError, match="1 distinct values"):
        fitted(tmp_path, lambda *_: 1.0)


@pytest.mark.parametrize("common", [-1, 50])
def test_a_value_that_nearly_all_documents_share_does_not_hide_the_rest(common):
    labels = number_labels([common] * 5000 + list(range(30)))

    assert labels[0].endswith(f"={common}.0") and labels[0] not in labels[5000:]
