import random
import subprocess
import sys

import numpy as np
import pytest

from benchmarks.line_examples import lines_of
from benchmarks.line_gradients import Pass
from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.signals.line_score import features
from redpajama_spark.signals.line_score.gaps import CLEARLY_MAIN, SHORT_LINE_WORDS, lift_short_lines
from redpajama_spark.signals.line_score.model import shipped_model
from redpajama_spark.signals.measure import measure
from redpajama_spark.text.jit import kernel
from tests.paths import ROOT
from tests.processes import environment
from tests.recipes.test_presets import ARTICLES
from tests.signals.cluttered import MANUAL, MENUS, wet_page
from tests.signals.test_spam_and_errors import mixed_texts
from tests.text.random_texts import random_texts

THRESHOLD = 60
PAGES = [MANUAL, *(wet_page(ARTICLES[language], language) for language in MENUS)]


def scores(texts):
    return measure(texts, WordLists())["line_main_score"].to_pylist()


def main_text(text):
    pairs = zip(text.split("\n"), scores([text])[0], strict=True)
    return "\n".join(line for line, score in pairs if score >= THRESHOLD)


@pytest.mark.parametrize("language", MENUS)
def test_menus_and_footers_score_low_and_the_article_high_in_any_script(language):
    assert main_text(wet_page(ARTICLES[language], language)) == ARTICLES[language]


@pytest.mark.parametrize("language", ARTICLES)
def test_a_plain_article_scores_high_throughout(language):
    assert main_text(ARTICLES[language]) == ARTICLES[language]


def test_code_tables_and_headings_inside_main_text_score_high():
    body = MANUAL.partition("\n")[2]
    assert body in main_text(MANUAL)
    assert body in main_text(wet_page(MANUAL))


def test_a_page_of_menus_has_no_main_text():
    assert main_text(wet_page("Archive\nMay 2023\nApril 2023\nMarch 2023\nNext page")) == ""


def test_blank_lines_change_no_score_and_stay_only_between_kept_paragraphs():
    text = wet_page(ARTICLES["zh"], "zh")
    spaced = text.replace("\n", "\n \n")
    assert scores([spaced])[0][::2] == scores([text])[0]
    assert main_text(spaced) == ARTICLES["zh"].replace("\n", "\n \n")


def test_a_text_of_more_lines_than_a_page_is_scored_in_equal_parts():
    rng = random.Random(0)
    lines = list(dict.fromkeys("\n".join(PAGES).split("\n")))
    count = features.MOST_LINES - 100
    parts = ["\n".join(f"{rng.choice(lines)} {n}{part}" for n in range(count)) for part in "ab"]
    first, second, whole = scores([*parts, "\n".join(parts)])
    assert whole == first + second


@kernel
def describe_page(lines, vectors, page):
    features.begin_document(lines, 0, page)
    rows = features.gather_page(lines, 0, len(lines.words), features.MOST_LINES, page)
    features.describe(lines, 0, 0, rows, vectors, page)
    return rows


def test_the_kernel_gives_the_probabilities_of_the_network_that_is_trained():
    model = shipped_model()
    for text in filter(str.strip, [*PAGES, *random_texts(5, 100)]):
        lines = lines_of([text])
        page = features.room_for_page(lines)
        rows = describe_page(lines, model.vectors, page)
        odds = Pass(model.network._asdict(), page.features[:rows], np.array([0, rows])).log_odds
        found = np.array(scores([text])[0])[page.lines[:rows]]
        excess = found - 50 * (1 + np.tanh(odds / 2))
        may_be_lifted = (lines.words[page.lines[:rows]] <= SHORT_LINE_WORDS) & (
            found >= CLEARLY_MAIN
        )
        # Half a step, and the error of the stand-in for exp().
        assert ((excess > -3) & ((excess < 3) | may_be_lifted)).all(), ascii(text)


@pytest.mark.parametrize(
    ("words", "before", "after"),
    [
        ([20, 2, 5, 20], [100, 30, 55, 85], [100, 85, 85, 85]),
        ([20, 1, 5, 20], [100, 5, 55, 85], [100, 5, 85, 85]),
        ([20, 2, 20], [100, 30, 70], [100, 30, 70]),
        ([20, 2, 30, 20], [100, 30, 30, 100], [100, 30, 30, 100]),
    ],
    ids=["table", "advertisement", "doubtful paragraph", "teaser"],
)
def test_short_lines_are_lifted_only_between_clear_paragraphs(words, before, after):
    found = np.array(before, np.int32)
    lift_short_lines(np.array(words, np.int32), np.arange(len(words), dtype=np.int32), found)
    assert found.tolist() == after


def fuzz(rounds):
    rng = random.Random(1)
    large = ["a\n" * 5000, "word " * 9000, "many words " * 99 + "\n" * 3000, "水。" * 999]
    texts = [*PAGES, *large, *random_texts(7, rounds), *mixed_texts(7, rounds)]
    rng.shuffle(texts)
    together = scores(texts)
    assert {score for text in together for score in text} <= set(range(0, 101, 5))
    assert scores(texts[::-1]) == together[::-1]
    for text, expected in zip(texts, together, strict=True):
        assert scores([text]) == [expected], ascii(text)


def test_a_texts_scores_do_not_depend_on_the_texts_around_it():
    fuzz(100)


@pytest.mark.slow
def test_no_text_indexes_outside_an_array_and_another_cpu_gives_the_same_scores(tmp_path):
    checked = environment(NUMBA_BOUNDSCHECK=1, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=tmp_path)
    code = (
        "from tests.signals.test_line_score import *; fuzz(2000); "
        "print(scores([*PAGES, *random_texts(9, 500)]))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], env=checked, cwd=ROOT, check=True, stdout=subprocess.PIPE
    )
    assert done.stdout.decode().strip() == str(scores([*PAGES, *random_texts(9, 500)]))
