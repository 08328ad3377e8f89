"""The ways in which one HTML page reaches a lake as text."""

import html
import re
from collections.abc import Sequence

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree

from benchmarks.labels import LabelledPage
from redpajama_spark.extract.charsets import to_utf8
from redpajama_spark.extract.pages import extract_page

_UNSEEN = re.compile(r"<!--.*?-->|<(script|style|title)\b.*?</\1\s*>", re.S | re.I)
_TAG = re.compile(r"""<[/!?]?([a-zA-Z][\w:-]*)(?:=\s*"[^"]*"|=\s*'[^']*'|[^>])*>""")
_BLOCK_NAMES = (
    "article aside blockquote br button caption dd div dl dt fieldset figcaption figure footer "
    "form h1 h2 h3 h4 h5 h6 header hr li noscript ol p pre section table textarea th tr ul"
)
_SPACED_NAMES = "address cite details img input label legend option select summary td time"
_SEPARATORS = dict.fromkeys(_BLOCK_NAMES.split(), "\n") | dict.fromkeys(_SPACED_NAMES.split(), " ")


def resiliparse_wet(page: LabelledPage) -> str:
    """The title and all visible text, as the benchmark crawl's WET files have them."""
    tree = HTMLTree.parse(_decoded(page))
    text = extract_plain_text(tree, list_bullets=False, alt_texts=False)
    return _tidy(f"{' '.join((tree.title or '').split())}\n{text}")


def common_crawl_wet(page: LabelledPage) -> str:
    """Imitate Common Crawl's WET, which has hidden text and drop-down options too."""
    markup = " ".join(_UNSEEN.sub("", _decoded(page)).split())
    text = _TAG.sub(lambda tag: _SEPARATORS.get(tag[1].lower(), ""), markup)
    title = extract_page(page.html, page.content_type, "all").title
    return _tidy(f"{title or ''}\n{html.unescape(text)}")


def resiliparse_text(page: LabelledPage) -> str:
    """The main content, as Resiliparse chooses it."""
    markup = _decoded(page)
    return extract_plain_text(markup, main_content=True, alt_texts=False, list_bullets=False)


def all_text(page: LabelledPage) -> str:
    return extract_page(page.html, page.content_type, "all").text


def main_text(page: LabelledPage) -> str:
    return extract_page(page.html, page.content_type, "main").text


def main_texts_by_fold(pages: Sequence[LabelledPage]) -> dict[str, str]:
    """Extract each page, by URL, with a model that was trained on the other folds' pages.

    The shipped extractor was trained on all of them, and makes too few mistakes there.
    """
    from benchmarks import train_extractor  # It needs lightgbm.

    texts = train_extractor.cross_validated_texts(train_extractor.make_examples(pages))
    return dict(zip((page.url for page in pages), texts, strict=True))


def _decoded(page: LabelledPage) -> str:
    return to_utf8(page.html, page.content_type)[0].decode()


def _tidy(text: str) -> str:
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return "\n".join(filter(None, lines))
