"""From a page's bytes to its title and text."""

from typing import NamedTuple

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree

from redpajama_spark.crawl.charsets import to_utf8
from redpajama_spark.errors import require


class Page(NamedTuple):
    """What a page says. `text` is empty if it says nothing."""

    title: str | None
    text: str
    charset: str


def extract_text(html: bytes, content_type: str | None = None) -> str:
    """Return the page's main text, as ingest stores it."""
    return extract_page(html, content_type, "main").text


def extract_page(html: bytes, content_type: str | None, extractor: str) -> Page:
    """Decode and extract one page, in this process."""
    utf8, charset = to_utf8(html, content_type)
    tree = HTMLTree.parse(utf8.decode())
    if extractor == "trafilatura":
        text = require("trafilatura", "trafilatura").extract(utf8.decode()) or ""
    else:
        text = extract_plain_text(tree, main_content=extractor == "main", list_bullets=False)
    return Page(tree.title or None, text.strip(), charset)
