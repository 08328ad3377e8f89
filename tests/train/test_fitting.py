import random

import fasttext
import pytest

from redpajama_spark.config.crawl import CrawlSettings, LimitSettings
from redpajama_spark.errors import UsageError
from redpajama_spark.train.fitting import auc, fit_classifier, fit_dsir
from redpajama_spark.train.sample import TextSample, reference_texts
from tests.models import tiny_models as tiny

GOOD, BAD = tiny.sentences(tiny.SCIENCE, 50), tiny.sentences(tiny.SHOPPING, 300)


def references(*inputs):
    return list(reference_texts(list(map(str, inputs)), CrawlSettings(), LimitSettings()))


def sampled(texts, size, seed):
    with TextSample(texts, size, seed) as sample:
        return list(sample.texts())


def test_a_sample_depends_on_its_seed_and_not_on_order_or_repeats():
    shuffled = random.Random(6).sample(BAD * 2, 600)

    assert len(set(sampled(BAD, 40, 1))) == 40
    assert sampled(shuffled, 40, 1) == sampled(BAD, 40, 1) != sampled(BAD, 40, 2)


def test_auc_counts_ties_half():
    assert auc([3, 1], [0, 1, 2, 4]) == (3 + 1.5) / 8


def test_a_classifier_is_the_same_each_time_and_no_page_can_add_a_label(tmp_path):
    crawl = [f"__label__spam\n{text}" for text in BAD] + GOOD[:5]

    for name in "ab":
        with TextSample(GOOD, 100, 0) as reference, TextSample(crawl, 999, 0) as sample:
            fit = fit_classifier(reference, sample, str(tmp_path / name), 0)

    assert (fit.reference_texts, fit.held_out, fit.auc) == (40, 10, 1.0)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert len(fasttext.load_model(str(tmp_path / "a")).labels) == 2


@pytest.mark.parametrize("fit", [fit_dsir, lambda *arguments: fit_classifier(*arguments, 0)])
def test_the_held_out_score_is_poor_when_there_is_nothing_to_learn(tmp_path, fit):
    texts = [
        f"{text} w{n} w{n}" for n, text in enumerate(tiny.sentences(tiny.SCIENCE, 1000, words=9))
    ]

    with TextSample(texts[:500], 999, 0) as reference, TextSample(texts[500:], 999, 0) as crawl:
        assert 0.35 < fit(reference, crawl, str(tmp_path / "model")).auc < 0.65


def test_a_lake_that_holds_only_the_reference_texts_is_refused(tmp_path):
    reference, crawl = TextSample(GOOD, 99, 0), TextSample(GOOD, 99, 0)

    with reference, crawl, pytest.raises(UsageError, match="Ingest more"):
        fit_dsir(reference, crawl, str(tmp_path / "model"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_text_file_has_a_text_per_line_and_a_folder_a_text_per_file(tmp_path, encoding):
    (tmp_path / "A.TXT").write_bytes("première\r\n\r\n second \r\n".encode(encoding))

    assert references(tmp_path / "A.TXT") == ["première", "second"]
    assert references(tmp_path) == ["première\n\n second"]


def test_bad_lines_of_jsonl_are_reported(tmp_path, caplog):
    (tmp_path / "a.jsonl").write_text('{"text": "good"}\nbroken\n')

    assert references(tmp_path / "a.jsonl") == ["good"]
    assert "line 2" in caplog.text


@pytest.mark.slow
def test_real_reference_texts_are_told_from_real_crawl_text(tmp_path, shared_data):
    published = references(shared_data / "warc-samples/redpajama-v2/raw_content.jsonl.gz")
    crawl = references(shared_data / "crawl/crawl-data/CC-MAIN-2024-10/wet.paths.gz")

    with TextSample(published, 9999, 0) as reference, TextSample(crawl, 9999, 0) as sample:
        assert fit_classifier(reference, sample, str(tmp_path / "model"), 0).auc >= 0.9
        assert fit_dsir(reference, sample, str(tmp_path / "model")).auc >= 0.9
