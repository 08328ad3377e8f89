"""The kernels against the plain-Python reference."""

import numpy as np
import pytest

from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.signals.columns import rounded
from redpajama_spark.signals.measure import measure
from redpajama_spark.signals.registry import SHORT_STOP_LISTS, SIGNAL_SCHEMA
from tests.reference import cleaning, extra_signals, redpajama
from tests.text.random_texts import BLOCKED, STOPWORDS, random_texts, tokens_of

SEEDS = [0, 1, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(2, 20))]


def assert_equal_to(reference, texts):
    rows = measure(texts, WordLists(STOPWORDS, BLOCKED)).to_pylist()
    for text, row in zip(texts, rows, strict=True):
        expected = reference(text)
        assert {name: row[name] for name in expected} == expected, ascii(text)


def redpajama_signals(text):
    return redpajama.signals(text, set(STOPWORDS), set(BLOCKED))


def other_signals(text):
    return extra_signals.signals(text, tokens_of)


@pytest.mark.parametrize("seed", SEEDS)
def test_redpajama_signals_equal_the_reference_on_random_unicode(seed):
    assert_equal_to(redpajama_signals, random_texts(seed, 1000))


@pytest.mark.parametrize("seed", SEEDS)
def test_other_signals_equal_the_reference_on_random_unicode(seed):
    assert_equal_to(other_signals, random_texts(seed, 300))


def test_the_references_cover_every_measured_column():
    covered = {*redpajama_signals(""), *other_signals(""), "text_hash", "edit_spans"}
    # tests/recipes/test_fineweb2.py has the reference for this one.
    covered.add("doc_stop_words")
    # These are compared in test_spam_and_errors.py and test_line_score.py.
    covered |= {*cleaning.signals(""), "line_main_score"}
    assert covered == set(SIGNAL_SCHEMA.names)


def test_a_match_never_runs_on_into_the_next_text():
    texts = ["lorem", " ipsum", "very bad", " word", "a .", " . .", "java", "script", "Mr", "."]
    texts += ["ΑΣ", "Β", "it", "'s", "x" * 1000, "x" * 1001, "read more..", "."]
    assert_equal_to(redpajama_signals, texts)
    assert_equal_to(other_signals, texts)


def test_counts_are_the_same_wherever_a_step_of_a_scan_ends():
    tail = " The AB_1 Ⓐ … .... . . . {#} Privacy Policy 3 x. Mr. www. __ été, ЖЖ. THAT with\0 end"
    texts = [start * size + tail for start in "x!" for size in range(130)]
    assert_equal_to(redpajama_signals, texts)
    assert_equal_to(other_signals, texts)


def test_each_english_stop_word_is_counted_in_any_case():
    words = SHORT_STOP_LISTS["en"].split()
    counts = measure([*words, *map(str.upper, words)], WordLists())["doc_stop_chunks_en"]
    assert counts.to_pylist() == [1] * 2 * len(words)


def test_a_piece_that_starts_with_a_stray_mark_is_still_a_word():
    assert_equal_to(
        other_signals, [f"。{mark}{letter}" for mark in "\u3099\u0e49" for letter in "ーがカกขค"]
    )


def test_ratios_are_rounded_as_python_rounds_them():
    values = [part / whole for whole in (512, 2560, 12800, 64000, 997) for part in range(3000)]
    assert rounded(np.array(values)).tolist() == [round(value, 8) for value in values]
