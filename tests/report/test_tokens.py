import numpy as np

from redpajama_spark import Lake
from redpajama_spark.report import tokens
from tests.export.samples import as_ids, byte_tokenizer
from tests.pipeline.helpers import forbid_spark


def test_a_small_corpus_has_exactly_the_tokens_of_its_export(sample_lake, tmp_path, monkeypatch):
    forbid_spark(monkeypatch)

    status = Lake(sample_lake.path).status(tokenizer=byte_tokenizer(tmp_path))

    for language, found in status.tokens["languages"].items():
        texts = [row["text"] for row in sample_lake.rows("corpus") if row["language"] == language]
        assert found["low"] == found["high"] == sum(len(as_ids(text)) for text in texts)
    assert status.tokens["languages"].keys() == {
        row["language"] for row in sample_lake.rows("corpus")
    }
    assert f"{status.tokens['expected']:,}" in str(status)


def test_a_larger_corpus_is_only_sampled(sample_lake, tmp_path, monkeypatch):
    monkeypatch.setattr(tokens, "_SAMPLE", 5)
    monkeypatch.setattr(tokens, "_LEAST", 5)

    found = Lake(sample_lake.path).status(tokenizer=byte_tokenizer(tmp_path), release=1).tokens

    assert 0 < found["languages"]["en"]["sampled"] < found["languages"]["en"]["documents"]
    assert found["expected"] == sum(len(as_ids(row["text"])) for row in sample_lake.rows("corpus"))


def test_the_range_holds_the_truth_about_nineteen_times_in_twenty():
    draw = np.random.default_rng(0)
    sizes = np.ceil(draw.lognormal(8, 1.5, 5000))
    # Long pages are denser, which would mislead a sample that ignored sizes.
    counts = sizes * draw.normal(0.2 + np.log(sizes) / 100, 0.04)
    sure, held = sizes.sum() / 100, []
    for _ in range(400):
        drawn = sizes >= draw.random(len(sizes)) * sure
        expected, error = tokens.ratio_estimate(
            np.stack([sizes, counts], 1)[drawn], sizes.sum(), sure
        )
        held.append(abs(expected - counts.sum()) <= 1.96 * error)

    assert 0.92 < np.mean(held) < 0.98
