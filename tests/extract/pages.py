"""Pages around a piece of markup, and short ways to extract them."""

from redpajama_spark.extract.pages import extract_page

FORMATS = ("plain", "markdown")
PROSE = [
    "The river rose for three days before the town noticed, and by then the mill was an island.",
    "Engineers had warned of it in spring, when they measured the old dam and found it leaning.",
    "Nobody was hurt, although the baker lost a week of flour and most of his good temper.",
]
PARAGRAPHS = "".join(f"<p>{sentence}</p>" for sentence in PROSE)
ENDING = "The dam will be rebuilt next year, the mayor said."
COOKIES = (
    "We use cookies to improve your experience. By using this site you accept our cookie policy."
)
COPYRIGHT = "© 2024 Example Media Ltd. All rights reserved."


def visible(markup, format="plain"):
    return extract_page(markup.encode(), None, "all", format).text


def main(markup, format="plain"):
    return extract_page(markup.encode(), None, "main", format).text


def links(count):
    names = ["Home", "News", "Sport", "About us", "Contact", "Shop", "Archive", "Log in"] * 5
    return "<ul>" + "".join(f'<li><a href="/{n}">{n}</a></li>' for n in names[:count]) + "</ul>"


def marked_page(content, menu=30):
    return (
        f"<title>The flood</title><nav>{links(menu)}</nav>"
        f'<div class="cookie-banner">{COOKIES}</div><article><h1>The flood</h1>{content}</article>'
        f"<aside><h3>Popular</h3>{links(menu)}</aside><footer><p>{COPYRIGHT}</p></footer>"
    )


def unmarked_page(content, menu=30):
    return (
        f"<title>The flood</title><div>{COOKIES}</div><div>{links(menu)}</div>"
        f"<div><h1>The flood</h1>{content}</div><div>{links(menu)}</div><div>{COPYRIGHT}</div>"
    )


def within_article(markup, format="plain", page=marked_page, menu=30):
    """Return what `main` keeps of markup that stands between an article's paragraphs."""
    text = main(page(f"{PARAGRAPHS}{markup}<p>{ENDING}</p>", menu), format)
    assert PROSE[-1] in text and ENDING in text, text
    return text.partition(PROSE[-1])[2].rpartition(ENDING)[0].strip("\n")
