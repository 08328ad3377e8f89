import json
import pickle
import random
import re

import fasttext
import kenlm
import numpy as np
import pyarrow as pa
import pytest
import sentencepiece
from pydantic import ValidationError

from redpajama_spark.config.models import ScoreSettings
from redpajama_spark.config.settings import Settings
from redpajama_spark.errors import UsageError
from redpajama_spark.models.store import ModelStore
from redpajama_spark.scores import registry
from redpajama_spark.scores.ccnet_fields import CCNetScorer
from redpajama_spark.scores.columns import CCNET_COLUMNS
from redpajama_spark.scores.dsir import DsirModel, count_features
from tests.export.samples import byte_tokenizer
from tests.models import tiny_models as tiny
from tests.models.tiny_models import SCIENCE, SHOPPING, sentences, train_fasttext
from tests.reference.ccnet import language_model_form
from tests.scores import own

GOOD, BAD = tiny.sentences(tiny.SCIENCE, 60), tiny.sentences(tiny.SHOPPING, 60)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    tiny.train_fasttext(folder / "en.bin", {"hq": GOOD, "cc": BAD})
    tiny.train_fasttext(folder / "topics.bin", {"science": GOOD, "shop": BAD, "x": ["x"]})
    tiny.write_language_model(folder / "ccnet", "en", GOOD)
    model = DsirModel(count_features([pa.array(GOOD)]), count_features([pa.array(BAD)]))
    (folder / "dsir.json").write_bytes(model.to_json())
    return folder


@pytest.fixture(autouse=True)
def environment(trained, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("REDPAJAMA_SPARK_MODELS", str(trained))
    monkeypatch.setenv("REDPAJAMA_SPARK_OFFLINE", "1")


def scorers(**settings):
    return pickle.loads(pickle.dumps(registry.scorers(Settings(scores=settings), ModelStore())))


def score(scorer, language="en", **columns):
    documents = pa.RecordBatch.from_pydict(columns)
    scores = scorer(documents, language)
    assert scores.schema == scorer.schema
    assert scorer(documents.slice(0, 0), language).num_rows == 0
    assert scorer(documents.slice(1), language) == scores.slice(1)
    return scores.to_pydict()


def test_a_classifier_scores_as_redpajama_does(trained):
    [scorer] = scorers(classifiers={"wikiref": "en.bin"})
    texts = [f" {GOOD[0]}\r\nthe\u2028cell\n", BAD[0], ""]

    scores = score(scorer, text=texts)["rps_doc_ml_wikiref_score"]

    predict = fasttext.load_model(str(trained / "en.bin")).predict
    good, bad = predict(f"{GOOD[0]} the cell")[1][0], predict(BAD[0])[1][0]
    assert scores == [round(good, 8), round(1 - bad, 8), None]
    assert scores[0] > 0.9 > 0.1 > scores[1]


def test_any_classifier_is_one_entry_one_table_and_one_column():
    [scorer] = scorers(classifiers={"shop": {"model": "topics.bin", "label": "shop"}})

    good, bad = score(scorer, "zh", text=[GOOD[0], BAD[0]])["shop_score"]

    assert scorer.name == "shop"
    assert good < 0.1 < 0.9 < bad


@pytest.mark.parametrize("label", [None, "shops"])
def test_an_unclear_label_is_refused_with_the_choices(label):
    with pytest.raises(UsageError, match=r"scores\.classifiers\.t\.label.*__label__shop"):
        scorers(classifiers={"t": {"model": "topics.bin", "label": label}})


def test_only_the_listed_languages_are_scored_however_they_are_spelled():
    [scorer] = scorers(classifiers={"q": {"model": "{language}.bin", "languages": "ENG"}})

    assert score(scorer, "eng_Latn", text=GOOD[:1])["q_score"][0] > 0.9
    assert score(scorer, "de", text=GOOD[:1]) == {"q_score": [None]}


def test_every_missing_model_is_named_at_once_unless_it_is_optional():
    optional = {"model": "absent.bin", "optional": True}
    assert scorers(classifiers={"a": optional, "off": None}) == []

    with pytest.raises(UsageError) as error:
        scorers(ut1="ut1/blacklists.tar.gz", perplexity={"languages": "de"}, dsir={"b": "b.json"})

    assert re.findall(r"--set (\S+)=null", str(error.value)) == [
        "scores.perplexity",
        "scores.ut1",
        "scores.dsir.b",
    ]


@pytest.mark.parametrize(
    "settings",
    [
        {"classifiers": {"a": "dsir.json"}},
        {"dsir": {"a": "en.bin"}},
        {"ut1": "en.bin"},
        {"perplexity": {"languages": "en", "model": "en.bin"}},
        {"perplexity": {"languages": "en", "tokenizer": "dsir.json"}},
    ],
)
def test_a_file_of_the_wrong_kind_is_refused_before_any_work(settings):
    with pytest.raises(UsageError, match="is not a"):
        scorers(**settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"classifiers": {"My Model": "en.bin"}},
        {"classifiers": {"a": "{language}.bin"}},
        {"perplexity": {"languages": ["english"]}},
        {"perplexity": {"cutoffs": {"en": [5, 2]}}},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        ScoreSettings(**settings)


def test_a_fingerprint_follows_the_content_of_a_model_and_not_its_place(trained, tmp_path):
    (tmp_path / "moved").write_bytes((trained / "en.bin").read_bytes())
    other = tiny.train_fasttext(tmp_path / "other", {"hq": BAD, "cc": GOOD})

    here, moved, changed = (
        scorers(classifiers={"q": model})[0].fingerprint
        for model in ("en.bin", str(tmp_path / "moved"), other)
    )

    assert here == moved != changed


def test_perplexity_is_that_of_the_whole_text_as_one_sentence(trained):
    texts = [f"Thé CELL\n{GOOD[0]}", GOOD[1][:30] + " buy 42", BAD[0], " \n\u0301"]
    tokenizer = sentencepiece.SentencePieceProcessor(model_file=str(trained / "ccnet/en.sp.model"))
    model = kenlm.Model(str(trained / "ccnet/en.arpa.bin"))
    pieces = [tokenizer.encode_as_pieces(language_model_form(text)) for text in texts[:3]]
    expected = [round(model.perplexity(" ".join(line)), 1) for line in pieces]
    [scorer] = scorers(perplexity={"languages": "en", "cutoffs": {"en": expected[1:]}})

    assert score(scorer, text=texts) == {
        "ccnet_perplexity": [*expected, None],
        "ccnet_bucket": [0, 1, 2, None],
    }
    assert score(scorer, "de", text=texts[:1]) == {
        "ccnet_perplexity": [None],
        "ccnet_bucket": [None],
    }


def test_ccnets_cutoffs_apply_to_its_own_models_only(trained):
    [public] = scorers(perplexity={"languages": "en"})
    [own] = scorers(perplexity={"languages": "en", "model": str(trained / "ccnet/en.arpa.bin")})

    assert public.cutoffs == {"en": (340, 520)}
    assert score(own, text=GOOD[:1])["ccnet_bucket"] == [None]


def test_ut1_gives_the_rank_of_the_set_of_categories_for_the_exact_host(tmp_path):
    lists = {
        "adult": "a.test\r\nb.test\n\nc.test",
        "agressif": "b.test\n",
        "mixed_adult": "c.test\n",
        "cooking": "d.test\n",
    }
    hosts = ["a.test", "b.test", "c.test", "d.test", "www.a.test", "a.test:80", "A.test"]
    urls = [f"https://{host}/x?y" for host in hosts] + [None, "no url"]

    [plain] = scorers(ut1=tiny.write_ut1(tmp_path / "plain.tgz", lists))
    [linked] = scorers(ut1=tiny.write_ut1(tmp_path / "linked.tgz", lists, [("porn", "adult")]))

    assert score(plain, url=urls)["rps_doc_ut1_blacklist"] == [0, 13, 21, *[None] * 6]
    assert score(linked, url=urls)["rps_doc_ut1_blacklist"][0:3:2] == [23, 152]


def test_ccnet_lengths_come_from_the_text_and_its_metadata():
    metadata = {"note": '"original_nlines": 1,', "original_nlines": 7, "original_length": 90}

    assert score(
        CCNetScorer(CCNET_COLUMNS),
        text=["é\nb", "c"],
        metadata=[json.dumps(metadata), None],
        language_score=[0.97, None],
    ) == {
        "ccnet_length": [3, 1],
        "ccnet_original_length": [90, None],
        "ccnet_nlines": [2, 1],
        "ccnet_original_nlines": [7, None],
        "ccnet_language_score": [0.97, None],
    }


def test_dsir_favours_texts_like_the_reference():
    [scorer] = scorers(dsir={"books": "dsir.json"})
    unseen = [*tiny.sentences(tiny.SCIENCE, 1, seed=1), *tiny.sentences(tiny.SHOPPING, 1, seed=1)]

    scores = score(scorer, text=[*unseen, " ", ""])

    good, bad, blank, empty = scores["rps_doc_books_importance"]
    assert good > blank == 0 > bad
    assert empty is None
    assert scores["rps_doc_books_importance_length_correction"][:2] == [good, bad]


def test_the_length_correction_favours_the_length_of_the_reference():
    short, long = pa.array(["a " * 10]), pa.array(["a " * 30])

    plain, corrected = DsirModel(count_features([short]), count_features([long])).importance(
        pa.concat_arrays([short, long])
    )

    assert np.sign(corrected - plain).tolist() == [1, -1]


def test_dsir_counts_each_run_and_each_pair_of_runs():
    rng = random.Random(6)
    for _ in range(200):
        text = "".join(rng.choices("ab_é四½ .!\u0301😀\n\u3000", k=rng.randrange(20)))
        runs = re.findall(r"\w+|[^\w\s]+", text)

        counts = count_features([pa.array([text])])

        assert counts.mean_runs == len(runs)
        assert counts.buckets.sum() == max(2 * len(runs) - 1, 0)
        assert (counts.buckets == count_features([pa.array([" ".join(runs)])]).buckets).all()


def test_the_dsir_hash_spreads_evenly():
    buckets = count_features([pa.array([" ".join(map(str, range(100_000)))])]).buckets

    assert 0.9 < buckets.var() / buckets.mean() < 1.1


def test_all_labels_can_be_used_as_classes_or_as_ratings(tmp_path):
    texts = {"0": sentences(SHOPPING, 50), "1": ["rain today"] * 50, "4": sentences(SCIENCE, 50)}
    model = train_fasttext(tmp_path / "rated.bin", texts)
    pages = [texts["0"][0], texts["4"][0]]

    classes, ratings = (
        own.scored(own.scorer("classifiers", {"model": model, "labels": labels}), pages)
        for labels in ("classes", "ratings")
    )

    assert classes["mine_label"] == ["0", "4"] and min(classes["mine_score"]) > 0.8
    assert ratings == {"mine_score": [pytest.approx(0, abs=0.5), pytest.approx(4, abs=0.5)]}


def test_a_token_count_is_what_an_export_writes_and_a_missing_tokenizer_is_named(tmp_path):
    counter = own.scorer("tokens", str(byte_tokenizer(tmp_path)))

    assert own.scored(counter, ["é" * 20, ""]) == {"mine_tokens": [41, 1]}
    with pytest.raises(UsageError, match=r"scores\.tokens\.mine \./absent\.json does not exist"):
        own.scorer("tokens", "./absent.json")
