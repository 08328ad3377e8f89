import pytest

from benchmarks.labels import load_pages, score
from redpajama_spark.errors import UsageError
from redpajama_spark.extract.pages import extract_page, extract_text
from tests.extract.pages import (
    COOKIES,
    COPYRIGHT,
    ENDING,
    PARAGRAPHS,
    PROSE,
    links,
    main,
    marked_page,
    unmarked_page,
)

STRUCTURE = {
    "list": ("<h2>Supplies</h2><ul><li>Sand</li><li>Rope</li></ul>", "Supplies\nSand\nRope"),
    "table": (
        "<table><tr><th>Day</th><th>Level</th></tr><tr><td>Monday</td><td>2.4</td></tr></table>",
        "Day\tLevel\nMonday\t2.4",
    ),
    "code": ("<pre><code>def f(x):\n    return x</code></pre>", "def f(x):\n    return x"),
    "formula": ('<p>Flow is <math alttext="r^2"><mi>r</mi></math>.</p>', "Flow is $r^2$."),
    "heading": ("<h2>Aftermath</h2><p>It dried.</p>", "Aftermath\nIt dried."),
}


@pytest.mark.parametrize("menu", [1, 4, 30])
@pytest.mark.parametrize("page", [marked_page, unmarked_page])
@pytest.mark.parametrize("kind", STRUCTURE)
def test_an_article_keeps_its_structure_and_loses_its_furniture(kind, page, menu):
    markup, text = STRUCTURE[kind]
    found = main(
        page(f"{PARAGRAPHS}{markup}<p>The dam will be rebuilt next year, the mayor said.</p>", menu)
    )
    assert found.split("\n") == [
        "The flood",
        *PROSE,
        *text.split("\n"),
        "The dam will be rebuilt next year, the mayor said.",
    ]


@pytest.mark.parametrize("menu", [1, 4, 30])
@pytest.mark.parametrize("kind", STRUCTURE)
def test_structure_at_the_end_of_an_article_is_kept(kind, menu):
    markup, text = STRUCTURE[kind]
    assert main(marked_page(PARAGRAPHS + markup, menu)).endswith(text)


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        *STRUCTURE.values(),
        ("<p>Hi</p>", "Hi"),
        ("<h1>404</h1>", "404"),
        ("<pre>    indented\n  less</pre>", "    indented\n  less"),
        ("<p>今天下雨。</p><p>مرحبا</p>", "今天下雨。\nمرحبا"),
        ('<p>See <a href="/x">the map</a> first.</p>', "See the map first."),
        ('<div class="with-sidebar"><p>Short.</p></div>', "Short."),
        ('<h1><a href="/">Map</a></h1><a href="/x">Here</a><p>Go.</p>', "Map\nHere\nGo."),
        (f"<p>{COOKIES}</p>", COOKIES),
        (
            "<h1>Cookies</h1><p>Bake the cookies.</p><p>Share.</p>",
            "Cookies\nBake the cookies.\nShare.",
        ),
        (f"<nav>{links(3)}</nav><p>Short.</p><footer>{COPYRIGHT} {COOKIES}</footer>", "Short."),
    ],
)
def test_a_plain_page_keeps_all_its_text(markup, text):
    assert main(f"<html><body>{markup}</body></html>") == text


@pytest.mark.parametrize(
    "markup", ["", " \n", "<html><body><img src=x><script>a</script>", "<p>\u3000"]
)
def test_a_page_that_says_nothing_gives_empty_text(markup):
    assert main(markup) == ""


@pytest.mark.parametrize("menu", [4, 30])
def test_an_article_that_an_advert_splits_is_kept_whole(menu):
    advert = '<div class="ad"><p>Advertisement</p><a href="/buy">Buy boots now</a></div>'
    halves = f"<div>{PARAGRAPHS}</div>{advert}<div><p>{ENDING}</p></div>"
    assert main(marked_page(halves, menu)).split("\n") == ["The flood", *PROSE, ENDING]


@pytest.mark.parametrize("menu", [4, 30])
def test_short_replies_in_a_thread_are_kept(menu):
    replies = [PROSE[0], "Thanks!", PROSE[1], "Same here.", "Thanks!", PROSE[2]]
    posts = "".join(
        f'<div class="post"><div class="author"><a href="/u/{n}">user{n}</a></div>'
        f'<div class="message"><p>{reply}</p></div><a href="/quote/{n}">Quote</a></div>'
        for n, reply in enumerate(replies)
    )
    lines = main(marked_page(posts, menu)).split("\n")
    assert [line for line in lines if line in replies] == replies


def test_a_listing_keeps_its_items_although_they_are_links():
    names = [
        f"{colour} {thing} for the garden"
        for colour in ("Green", "Blue", "Black")
        for thing in ("rubber boots", "watering can", "steel spade", "cotton gloves")
    ]
    cards = "".join(
        f'<li class="product"><img src=x><h3><a href="/{n}">{name}</a></h3><p>${n + 9}.50</p></li>'
        for n, name in enumerate(names)
    )
    lines = main(f"<nav>{links(30)}</nav><main><h1>Garden</h1><ul>{cards}</ul></main>").split("\n")
    assert set(names) <= set(lines) and "Sport" not in lines


def test_loose_text_appears_once_and_alike_ten_times():
    markup = f"<div><p>{PROSE[0]}</p>{PROSE[1]}<h3>Later</h3>{PROSE[2]}</div>"
    assert {main(markup) for _ in range(10)} == {"\n".join([*PROSE[:2], "Later", PROSE[2]])}


def test_all_keeps_the_furniture_too():
    text = extract_page(marked_page(PARAGRAPHS, 3).encode(), None, "all").text
    assert all(part in text for part in ["Home", COOKIES, *PROSE, COPYRIGHT])


def test_trafilatura_can_be_chosen():
    trafilatura = pytest.importorskip("trafilatura")
    markup = marked_page(PARAGRAPHS * 2, 8)
    text = extract_page(markup.encode(), None, "trafilatura").text
    assert PROSE[0] in text
    assert text == trafilatura.extract(markup)


def test_misuse_is_named():
    with pytest.raises(UsageError, match="as bytes, not str"):
        extract_text("<p>text</p>")
    with pytest.raises(UsageError, match="main, all, trafilatura"):
        extract_page(b"<p>text</p>", None, "mian")


def test_the_real_pages_score_above_the_floor(shared_data):
    """A guard against a model that no longer fits its features. These are its training pages."""
    pages = [page for page in load_pages(shared_data) if page.collection]
    scores = score(pages, [extract_text(page.html, page.content_type) for page in pages])
    assert scores["token_f1"] > 0.89
    assert scores["snippet_f1"] > 0.93
