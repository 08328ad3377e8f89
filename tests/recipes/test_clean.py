"""What `clean` leaves of whole pages. All the texts are model-written."""

import pytest

from redpajama_spark.recipes.load import load_recipe
from tests.recipes.support import outcomes, signals_of
from tests.recipes.test_presets import ARTICLES
from tests.signals.cluttered import MANUAL, MENUS, wet_page

ESSAY = ARTICLES["en"]
FIRST_PARAGRAPH = ESSAY.partition("\n")[0]
WARNING = "Warning: Cannot modify header information in /home/site/www/index.php on line 41"
CASINO = """\
Looking for the best online casino? Our experts have tested hundreds of casino sites, so that you \
can play for real money with peace of mind and claim a welcome bonus today.
New players get 200 free spins with no deposit. Enter the bonus code when you sign up, and try \
the most popular slot games and live dealer tables at once.
Every deposit bonus has wagering requirements, so read the terms before you use your free spins."""
GAMBLING_NEWS = """\
The gambling regulator has fined an online casino four million pounds for failing to protect \
customers who showed signs of addiction, the largest such penalty this year.
Investigators found that the casino sent offers of free spins to people who had asked to be barred \
from betting. One man lost his savings on slot machines and poker after he received a welcome bonus.
The company said that it had since stopped advertising free spins. Campaigners want a ban on all \
such offers, and lower stakes for online slots, which they call the most harmful form of gambling.
Ministers will publish plans for casinos, bookmakers and sports betting in the spring."""
DOCUMENTS = {
    **{language: wet_page(ARTICLES[language], language) for language in MENUS},
    "doubled": f"{ESSAY}\n{FIRST_PARAGRAPH}",
    "warnings": wet_page(f"{WARNING}\n{ESSAY}\n{WARNING}2"),
    "manual": MANUAL,
    "gambling_news": GAMBLING_NEWS,
    "casino": wet_page(CASINO),
    "menus": wet_page("Archive\nMay 2023\nApril 2023"),
    "only_warnings": wet_page(f"{WARNING}\nNotice: Undefined index: id in /www/a.php on line 3"),
}


@pytest.fixture(scope="module")
def cleaned(spark, tmp_path_factory):
    signals = signals_of(spark, tmp_path_factory.mktemp("signals"), DOCUMENTS)
    reasons, texts = outcomes(signals, load_recipe("clean"))
    return reasons | texts


@pytest.mark.parametrize("language", MENUS)
def test_the_article_is_all_that_is_left_of_a_wet_page(cleaned, language):
    assert cleaned[language] == ARTICLES[language]


@pytest.mark.parametrize("name", ["doubled", "warnings"])
def test_repeats_and_server_errors_are_cut_and_the_essay_stays(cleaned, name):
    assert cleaned[name] == ESSAY


def test_a_manual_keeps_its_code_and_its_table(cleaned):
    assert cleaned["manual"].endswith(MANUAL.partition("\n")[2])


def test_a_casino_page_is_dropped_but_news_about_casinos_is_not(cleaned):
    assert (cleaned["casino"], cleaned["gambling_news"]) == ("not_spam", GAMBLING_NEWS)


def test_a_page_without_main_text_is_dropped(cleaned):
    assert (cleaned["menus"], cleaned["only_warnings"]) == ("no_lines_left", "no_lines_left")
