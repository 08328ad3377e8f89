"""What `main` leaves out of an article although it looks like prose, and what it must not."""

import json
from pathlib import Path

import pytest

from tests.extract.pages import (
    ENDING,
    PARAGRAPHS,
    PROSE,
    links,
    main,
    marked_page,
    unmarked_page,
    within_article,
)

CASES = json.loads(Path(__file__).with_name("cases.json").read_bytes())
SPAM = "Our partner sells watches and handbags at very low prices, with free delivery everywhere."
EXTRA = "The council has promised a new wall along the lower meadow before the next winter comes."
TITLES = [
    "Storm closes the coast road for a second week",
    "Baker wins a prize for rye bread",
    "New bridge opens at last",
]
PAGES = pytest.mark.parametrize(
    ("page", "menu"), [(marked_page, 1), (marked_page, 30), (unmarked_page, 30)]
)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_reported_page_gives_the_right_text(case):
    text = main(case["input"])
    assert [part for part in case["must_contain"] if part not in text] == [], case["expected"]
    assert [part for part in case["must_not_contain"] if part in text] == [], case["expected"]


@PAGES
@pytest.mark.parametrize(
    "hiding",
    [
        "hidden",
        'style="DISPLAY : none !important"',
        'style="visibility:hidden"',
        'style="position:absolute; left:-9999px"',
        'style="text-indent:-10000px"',
        'style="overflow:hidden;height:1px"',
        'style="clip: rect(1px, 1px, 1px, 1px)"',
        'style="clip-path: inset(50%)"',
        'style="max-height:0;overflow:hidden"',
        'class="note sr-only"',
        'class="visually-hidden"',
        'class="screen-reader-text"',
    ],
)
def test_hidden_text_stays_out_of_a_visible_article(hiding, page, menu):
    markup = f"<div {hiding}><p>{SPAM}</p></div>"
    markup += f"<p>It rained<span {hiding}> (opens a new window)</span> all week.</p>"
    assert within_article(markup, page=page, menu=menu) == "It rained all week."


@pytest.mark.parametrize(
    "shown",
    ['style="margin-left:-9999px"', 'style="left:-20px;overflow:hidden"', 'class="not-sr-only"'],
)
def test_text_that_is_only_moved_stays(shown):
    assert within_article(f"<p {shown}>{EXTRA}</p>") == EXTRA


@pytest.mark.parametrize(
    "panel",
    ['role="tabpanel"', 'class="accordion-body"', 'aria-labelledby="q1"', "hidden=until-found"],
)
def test_text_that_a_click_opens_stays(panel):
    assert within_article(f"<div {panel} hidden><p>{EXTRA}</p></div>") == EXTRA


@pytest.mark.parametrize("menu", [1, 30])
@pytest.mark.parametrize(
    "around",
    ["<div hidden>{}</div>", "<noscript>{}</noscript>", '<div style="visibility:hidden">{}</div>'],
)
def test_an_article_that_is_wholly_hidden_is_kept(around, menu):
    assert "\n".join(PROSE) in main(marked_page(around.format(PARAGRAPHS), menu))


@PAGES
@pytest.mark.parametrize(
    "twice",
    [
        '<p class="d-none d-md-block">{0}</p><p class="d-md-none">{0}</p>',
        '<div id="wide"><p>{0}</p></div><div id="narrow"><p>{0}</p></div>',
        '<div data-view="wide"><p>{0}</p></div><div data-view="narrow"><p>{0}</p></div>',
        "<p>{0}</p><p>{0}</p>",
        '<p>{0}</p><div class="mobile"><div><span>{0}</span></div></div>',
    ],
)
def test_a_paragraph_held_twice_for_two_screens_comes_out_once(twice, page, menu):
    assert within_article(twice.format(EXTRA), page=page, menu=menu) == EXTRA


def test_the_short_lines_of_a_second_copy_go_with_it():
    copy = f"<h2>Next</h2><p>{EXTRA}</p><p>Or not.</p>"
    found = within_article(f'<div class="desktop">{copy}</div><div class="mobile">{copy}</div>')
    assert found == f"Next\n{EXTRA}\nOr not."


@pytest.mark.parametrize(
    "again", ["<p>{0}</p>", '<pre class="a{1}">{0}</pre>', '<p id="verse-{1}">{0}</p>']
)
def test_what_an_author_repeats_stays(again):
    found = within_article(f"{again.format(EXTRA, 1)}<p>{SPAM}</p>{again.format(EXTRA, 2)}")
    assert found.count(EXTRA) == 2


def test_a_quotation_of_the_text_above_goes_and_any_other_stays():
    quotes = f"<blockquote>{PROSE[0][10:-12]}</blockquote><blockquote>{EXTRA}</blockquote>"
    assert within_article(quotes) == EXTRA


def items(template):
    return "".join(template.format(f'<a href="/{n}">{title}</a>') for n, title in enumerate(TITLES))


@PAGES
@pytest.mark.parametrize(
    "related",
    [
        f'<aside><h3>Elsewhere</h3><a href="/0">{TITLES[0]}</a></aside>',
        f"<h2>Along the coast</h2><ul>{items('<li>{}</li>')}</ul>",
        f"<h2>Related articles</h2><ul>{items('<li>{}</li>')}</ul>",
        f"<p><b>Lesen Sie auch:</b></p>{items('<p>{}</p>')}",
        f'<p>Read more: <a href="/0">{TITLES[0]}</a></p>',
        f'<div class="relatedPosts"><h3>Elsewhere</h3><ul>{items("<li>{}</li>")}</ul></div>',
        f"<h2>You may also like</h2><div>{items(f'<div><h3>{{}}</h3><p>{EXTRA}</p></div>')}</div>",
    ],
    ids=["aside", "no label", "list", "paragraphs", "line", "class", "teasers"],
)
def test_a_list_of_related_articles_stays_out(related, page, menu):
    article = PARAGRAPHS + "".join(f"<p>On day {day}: {SPAM}</p>" for day in range(6))
    assert main(page(article + related, menu)) == main(page(article, menu))
    assert TITLES[0] not in main(page(f"{article}{related}<p>{ENDING}</p>", menu))


def test_a_section_about_related_things_stays():
    assert within_article(f"<h2>Related work</h2><p>{EXTRA}</p>") == f"Related work\n{EXTRA}"


def with_json_ld(value, body=""):
    script = value if isinstance(value, str) else json.dumps(value).replace("</", "<\\/")
    return f'<script type="application/ld+json">{script}</script><nav>{links(30)}</nav>{body}'


@pytest.mark.parametrize(
    "body",
    ["\n\n".join(PROSE), PARAGRAPHS, PARAGRAPHS.replace("<", "&lt;"), "<br>".join(PROSE)],
    ids=range(4),
)
@pytest.mark.parametrize(
    "within",
    [lambda a: a, lambda a: [{}, a], lambda a: {"@graph": [{"mainEntity": a}]}],
    ids=range(3),
)
def test_without_an_article_in_the_body_json_ld_gives_the_text(body, within):
    page = with_json_ld(
        within({"headline": "Wet &amp; cold", "articleBody": body}), "<p>Loading…</p>"
    )
    assert main(page) == "\n".join(["Wet & cold", *PROSE])
    assert main(page, "markdown").startswith(f"# Wet & cold\n\n{PROSE[0]}\n")


@pytest.mark.parametrize(
    "value",
    [
        {"articleBody": " ".join(PROSE)},
        {"articleBody": [1]},
        '{"articleBody": "cut',
        "[" * 5000 + '"articleBody"',
    ],
    ids=range(4),
)
def test_an_article_in_the_body_wins_over_json_ld(value):
    assert main(with_json_ld(value, f"<article>{PARAGRAPHS}</article>")) == "\n".join(PROSE)


def test_text_in_json_ld_is_not_read_as_markup():
    assert main(with_json_ld({"articleBody": "If a <b then \ud800 c."})) == "If a <b then ? c."
