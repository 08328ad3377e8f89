"""The three steps of paragraph dedup, with the shuffles between them done in memory."""

import os
import random
import subprocess
import sys

import pyarrow as pa
import pytest

from redpajama_spark.dedup.paragraph_worker import MESSAGES, PLACE_BITS, ParagraphWorker
from redpajama_spark.text.segments import hash_segments
from tests.pipeline.helpers import prose
from tests.processes import environment
from tests.reference.bff import tokens

NOTICE = prose(9999, 40)


def run(texts, per_chunk=3, buckets=4, min_words=13, kept_lines=None, batch=5):
    """Return, by page, ({line: page that has it}, whether it is dropped). And what was sent."""
    worker = ParagraphWorker(min_words, 13, 0.8, buckets)
    pages = pa.table(
        {
            "id": [f"{n:06}" for n in range(len(texts))],
            "chunk": [n // per_chunk for n in range(len(texts))],
            "kept_lines": pa.array(kept_lines or [None] * len(texts), pa.string()),
            "token_hashes": hash_segments(pa.array(texts)),
        }
    )

    def step(function, rows, *order):
        return list(
            function(iter(rows.sort_by([(c, "ascending") for c in order]).to_batches(batch)))
        )

    sent = pa.Table.from_batches(step(worker.send, pages, "id"), MESSAGES)
    replies = pa.Table.from_batches(step(worker.answer, sent, "bucket", "chunk"), MESSAGES)
    both = pa.concat_tables([pages, replies], promote_options="default")
    found = {}
    for row in (row for rows in step(worker.cut, both, "chunk", "id") for row in rows.to_pylist()):
        holders = ((h >> PLACE_BITS) * per_chunk + h % (1 << PLACE_BITS) for h in row["holders"])
        found[int(row["id"])] = dict(zip(row["lines"], holders, strict=True)), row["is_dropped"]
        assert all(row["marks"][line - 1] == "0" for line in row["lines"])
    return found, sent


def plainly(texts):
    """The lines, from 1, of which over 80% of the 13-grams are in any earlier line."""
    seen, found = set(), {}
    for page, text in enumerate(texts):
        for number, words in enumerate(map(tokens, text.split("\n")), start=1):
            grams = [tuple(words[n : n + 13]) for n in range(len(words) - 12)]
            if grams and sum(gram in seen for gram in grams) / len(grams) > 0.8:
                found.setdefault(page, set()).add(number)
            seen.update(grams)
    return found


@pytest.mark.parametrize("seed", range(6))
def test_any_chunks_and_buckets_cut_the_lines_whose_ngrams_came_before(seed):
    draw = random.Random(seed)

    def line():
        words = prose(draw.randrange(25), draw.choice([10, 20, 120])).split()
        words[draw.randrange(len(words))] = draw.choice(["ha " * 20, "中文", words[0]])
        return draw.choice([" ".join(words), prose(draw.randrange(25), 120), "", "Menu"])

    texts = ["\n".join(line() for _ in range(draw.randrange(7))) for _ in range(60)]

    found, _ = run(texts, per_chunk=60, buckets=1)

    assert {page: set(lines) for page, (lines, _) in found.items()} == plainly(texts) != {}
    assert run(texts, draw.randrange(1, 9), draw.randrange(2, 40), batch=seed + 1)[0] == found


def test_a_notice_on_every_page_travels_once_for_each_chunk():
    found, sent = run([f"{NOTICE}\nPage {n}" for n in range(3000)], per_chunk=1000, batch=700)

    assert sum(map(len, sent["message"].to_pylist())) == 3 * 8 * (len(tokens(NOTICE)) - 12)
    assert found == dict.fromkeys(range(1, 3000), ({1: 0}, True))


def test_a_short_paragraph_stays_unless_min_words_is_lowered():
    texts = [f"{prose(n)}\nAll rights are reserved by us." for n in range(2)]

    assert run(texts)[0] == {}
    assert run(texts, min_words=7)[0] == {1: ({2: 0}, False)}
    assert run(texts, min_words=8)[0] == {}


def test_a_line_that_a_rule_has_cut_is_no_first_copy():
    texts = [f"{prose(n)}\n{NOTICE}" for n in range(3)]

    assert run(texts, kept_lines=["10", None, "11"])[0] == {2: ({2: 1}, False)}


@pytest.mark.parametrize("per_chunk", [1, 3])
def test_a_page_that_mostly_repeats_is_dropped_unless_it_has_an_only_copy(per_chunk):
    texts = [prose(0, 300), f"{prose(0, 300)}\n{NOTICE}", f"{prose(1)}\n{NOTICE}"]

    assert run(texts[:2], per_chunk)[0] == {1: ({1: 0}, True)}
    assert run(texts, per_chunk)[0] == {1: ({1: 0}, False), 2: ({2: 1}, False)}


def test_the_page_that_is_named_is_one_that_kept_the_paragraph():
    words = prose(0, 200).split()
    light, heavy = " ".join([*words[:-1], "end"]), " ".join([*words[:130], prose(1, 70)])
    texts = [
        f"{prose(n + 5, 300)}\n{p}" for n, p in enumerate([prose(0, 200), *[light, heavy] * 2])
    ]

    assert run(texts)[0] == {1: ({2: 0}, False), 3: ({2: 0}, False), 4: ({2: 2}, False)}


def test_pages_without_any_ngram_lose_nothing():
    assert run(["", "\n\n", "Hi", ""])[0] == {}


@pytest.mark.slow
def test_the_kernels_stay_inside_their_arrays(tmp_path):
    tests = [__file__, os.path.join(os.path.dirname(__file__), "..", "text", "test_segments.py")]
    checked = environment(NUMBA_BOUNDSCHECK=1, NUMBA_CACHE_DIR=tmp_path)
    command = [sys.executable, "-m", "pytest", "-q", "-k", "not signals_count", *tests]
    subprocess.run(command, env=checked, check=True)
