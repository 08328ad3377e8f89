"""Values that RedPajama-V2's own code gave."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from redpajama_spark.config.dedup import MinHashSettings
from redpajama_spark.models.store import ModelStore
from redpajama_spark.models.wordlists import WordLists, word_lists
from redpajama_spark.signals.measure import measure
from redpajama_spark.signals.registry import SIGNALS
from tests.reference import redpajama
from tests.text.random_texts import IS_UNICODE_14

EDGE_CASES = list(
    map(json.loads, Path(__file__).with_name("edge-cases.jsonl").read_text().splitlines())
)
NEED_LISTS = {signal.name for signal in SIGNALS if signal.word_list}


def scores(golden, without=()):
    return {
        name: [score for *_, score in spans] if name.startswith("rps_lines_") else spans[0][2]
        for name, spans in golden["quality_signals"].items()
        if name not in without
    }


def signature(golden):
    bands = golden["minhash"]["signature_sim1.0"]
    return bands and np.frombuffer(bytes.fromhex(bands[0]), ">u4").tolist()


def assert_matches(goldens, lists, without=()):
    texts = [golden["text"] for golden in goldens]
    rows = measure(texts, lists, MinHashSettings(scheme="redpajama-v2")).to_pylist()
    for golden, row in zip(goldens, rows, strict=True):
        expected, label = scores(golden, without), golden["name"] or golden["url"]
        assert {name: row[name] for name in expected} == expected, label
        ends = [end for _, end, _ in golden["quality_signals"]["rps_lines_num_words"]]
        assert row["line_ends"] == ends, label
        values = row["minhash"] and np.frombuffer(row["minhash"], "<u4").tolist()
        assert values == signature(golden), label


def test_edge_cases_match_the_original_code():
    assert len(EDGE_CASES) == 126
    assert_matches(EDGE_CASES, WordLists(), without=NEED_LISTS)


def test_all_626_rows_match_the_original_code(shared_data, monkeypatch):
    monkeypatch.setenv("REDPAJAMA_SPARK_MODELS", str(shared_data / "wordlists"))
    with gzip.open(shared_data / "golden" / "signals.jsonl.gz") as lines:
        goldens = list(map(json.loads, lines))
    assert len(goldens) == 626
    for language in {golden["language"] for golden in goldens}:
        chosen = [golden for golden in goldens if golden["language"] == language]
        assert_matches(chosen, word_lists(ModelStore(), language))


@pytest.mark.skipif(not IS_UNICODE_14, reason="the reference is exact only with Unicode 14")
def test_the_reference_matches_the_original_code():
    for golden in EDGE_CASES:
        expected = scores(golden, without=NEED_LISTS)
        found = redpajama.signals(golden["text"], set(), set())
        assert {name: found[name] for name in expected} == expected, golden["name"]
        assert redpajama.minhash(golden["text"]) == signature(golden), golden["name"]
