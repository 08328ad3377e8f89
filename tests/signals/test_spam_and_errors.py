import random

import pytest

from redpajama_spark.models.wordlists import WordLists
from redpajama_spark.signals.measure import measure
from redpajama_spark.signals.spam import listed_terms
from tests.reference import cleaning

PIECES = [
    *("Warning: ", "notice: ", "(line ", ")", ".", "12", "a.php on line ", " in Unknown on line "),
    *(" ", " ", "\n", "\t", "s", "é", "水", "free", "spins", "FREE SPINS", "Фриспины", "Nhà Cái"),
]


def value(text, name):
    return measure([text], WordLists())[name][0].as_py()


def mixed_texts(seed, count):
    rng = random.Random(seed)
    terms = [term.rstrip("*") for term in listed_terms()]
    for _ in range(count):
        pieces = [*rng.sample(PIECES, 8), *rng.sample(terms, 2)]
        yield "".join(rng.choices(pieces, k=rng.randrange(30)))


def test_both_signals_equal_the_reference_on_mixtures_of_terms_and_messages():
    texts = list(mixed_texts(0, 1500))
    rows = measure(texts, WordLists()).select(list(cleaning.signals(""))).to_pylist()
    assert any(any(row["line_server_error"]) for row in rows)
    for text, row in zip(texts, rows, strict=True):
        assert row == cleaning.signals(text), ascii(text)


def test_every_spam_term_is_listed_once_and_is_found():
    terms = [term.rstrip("*") for term in listed_terms()]
    assert len(set(terms)) == len(terms)
    assert min(measure(terms, WordLists())["doc_spam_terms"].to_pylist()) >= 1


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Claim FREE Spins, with no deposit!", 2),
        ("free spins " * 20, 3),
        ("Milford has a casino, and carefree spinsters.", 0),
        ("欢迎来到百家乐娱乐城", 2),
        ("Фриспины без отыгрыша", 1),
    ],
)
def test_spam_terms_match_whole_words_and_count_three_times_at_most(text, count):
    assert value(text, "doc_spam_terms") == count


@pytest.mark.parametrize(
    ("line", "is_error"),
    [
        ("Warning: Undefined variable $a in /var/www/index.php on line 12", 1),
        ("Notice: Undefined index: a in menu() (line 7 of /var/www/menu.module).", 1),
        ("Warning: the ice is thin (see the map).", 0),
        ("The mistake in index.php on line 12 is a missing comma.", 0),
        ("Enter your income on line 12.", 0),
    ],
)
def test_a_servers_message_is_told_from_a_sentence_about_one(line, is_error):
    assert value(line, "line_server_error") == [is_error]
