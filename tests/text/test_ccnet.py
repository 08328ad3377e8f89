import gzip
import json
import random
import unicodedata
from pathlib import Path

import pyarrow as pa
import pytest

from redpajama_spark.text.ccnet import language_model_forms, line_hashes
from tests.reference import ccnet as reference

TRICKY = (
    "aZ9 .'\t\n\x00\x1c\x85\xa0\u3000ΣσİẞȺǅʰ²½٣１한글四😀\u0301\u0323\u0345\u034f\u200d"
    "\u302e\u1b44\U0001d165\U0001d16d\U0001d160\u2329\u1ffd\u0ddd"
) + "".join(reference.PUNCTUATION)


def assert_golden(rows):
    lines = pa.array([row["line"] for row in rows])
    assert line_hashes(lines).tolist() == [row["hash"] for row in rows]
    assert language_model_forms(lines).to_pylist() == [row["lm_normalized"] for row in rows]


def assert_like_reference(texts):
    lines = pa.array(texts, pa.string())
    assert line_hashes(lines).tolist() == [reference.line_hash(text) for text in texts]
    assert language_model_forms(lines).to_pylist() == [
        reference.language_model_form(text) for text in texts
    ]


def test_written_lines_match_the_original_code():
    content = Path(__file__).with_name("ccnet-edge-lines.jsonl").read_text()
    assert_golden([json.loads(line) for line in content.splitlines()])


def test_real_lines_match_the_original_code(shared_data):
    with gzip.open(shared_data / "golden" / "ccnet-lines.jsonl.gz") as lines:
        assert_golden([json.loads(line) for line in lines])


def test_the_worked_examples():
    hashes = line_hashes(pa.array(["Hello, World 2023!", "", None]))
    assert hashes.tolist() == [1714268150457487379, 957977401221134810, 957977401221134810]


def test_random_unicode_matches_the_reference():
    rng = random.Random(6)
    alphabets = [TRICKY, "Σa.ʰ \u0345", "a\u0301\u034f\u302e\u1b44\U0001d165\U0001d16d"]
    assert_like_reference(
        ["".join(rng.choices(rng.choice(alphabets), k=rng.randrange(12))) for _ in range(6000)]
    )


def test_every_length_around_a_block_of_sha1():
    assert_like_reference(["x" * size for size in range(200)] + ["한" * 100_000])


def test_no_lines_give_no_hashes():
    assert_like_reference([])


@pytest.mark.slow
@pytest.mark.skipif(unicodedata.unidata_version != "14.0.0", reason="needs Unicode 14")
def test_every_character_matches_the_reference():
    assigned = (chr(code) for code in range(0x110000))
    assert_like_reference(
        [f"{c}aΣ{c}" for c in assigned if unicodedata.category(c) not in ("Cs", "Cn", "Co")]
    )
