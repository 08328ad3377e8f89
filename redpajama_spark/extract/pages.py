"""From a page's bytes to its title, its text, and the rights that it states."""

from collections.abc import Callable
from typing import NamedTuple, get_args

import numpy as np

from redpajama_spark.config.extraction import Extractor, checked_format
from redpajama_spark.errors import UsageError, require
from redpajama_spark.extract.charsets import to_utf8
from redpajama_spark.extract.html.choose.model import Model, shipped_model
from redpajama_spark.extract.html.choose.selection import main_blocks, visible_blocks
from redpajama_spark.extract.html.json_ld import article_in_json_ld
from redpajama_spark.extract.html.parse.layout import Layout, parse
from redpajama_spark.extract.html.rights import read_rights
from redpajama_spark.extract.html.write.markdown import markdown_text
from redpajama_spark.extract.html.write.plain import plain_text
from redpajama_spark.extract.opt_outs import NONE_STATED, OptOuts
from redpajama_spark.text.buffers import Flags

MAX_TITLE_CHARS = 1000
# Offsets into a page, and into its text, are 32-bit.
MAX_PAGE_BYTES = 1 << 29
# Trafilatura's time grows faster than the page. Past these limits, `main` is used instead.
TRAFILATURA_MAX_DEPTH = 200
TRAFILATURA_MAX_PARTS = 50_000
# It is not UTF-8, so that it needs every kernel that any page does.
WARM_UP_PAGE = b"<title>Ready</title><p>Loads the extractor \x96 all of it.</p>"
_EXTRACTORS = get_args(Extractor)


class Page(NamedTuple):
    """The result of extraction. `text` is empty if the page has none."""

    title: str | None
    text: str
    charset: str
    license: str | None = None
    opt_outs: OptOuts = NONE_STATED


def extract_text(html: bytes, content_type: str | None = None, format: str = "plain") -> str:
    """Return the page's main text, as ingest stores it.

    `content_type` is the HTTP header, which may name the charset. `format` is `plain` or
    `markdown`.
    """
    if not isinstance(html, bytes | bytearray | memoryview):
        raise UsageError(
            f"extract_text needs the page as bytes, not {type(html).__name__}. "
            "For a string, pass html.encode()."
        )
    return extract_page(bytes(html), content_type, "main", format).text


def extract_page(
    html: bytes | memoryview, content_type: str | None, extractor: str, format: str = "plain"
) -> Page:
    """Decode and extract one page, in this process."""
    if extractor not in _EXTRACTORS:
        choices = ", ".join(_EXTRACTORS)
        raise UsageError(f"There is no extractor '{extractor}'. Choose one of: {choices}.")
    is_markdown = checked_format(format) == "markdown"
    if len(html) > MAX_PAGE_BYTES:
        raise UsageError(f"A page may have {MAX_PAGE_BYTES:,} bytes; this one has {len(html):,}.")
    utf8, charset = to_utf8(bytes(html), content_type)
    layout = parse(utf8)
    write = markdown_text if is_markdown else plain_text
    if extractor == "all":
        text = write(layout, visible_blocks(layout))
    elif extractor == "trafilatura" and _suits_trafilatura(layout):
        trafilatura = require("trafilatura", "trafilatura")
        output = "markdown" if is_markdown else "txt"
        text = (
            trafilatura.extract(utf8.decode(), include_comments=False, output_format=output) or ""
        )
    else:
        text = main_text(layout, shipped_model(), write)
    title = layout.title.tobytes().decode()[:MAX_TITLE_CHARS].strip()
    return Page(title or None, "" if text.isspace() else text, charset, *read_rights(layout))


def main_text(
    layout: Layout, model: Model, write: Callable[[Layout, Flags], str] = plain_text
) -> str:
    keep = main_blocks(layout, model)
    if article := article_in_json_ld(layout, keep):
        return write(article, visible_blocks(article))
    return write(layout, keep)


def _suits_trafilatura(layout: Layout) -> bool:
    attributes = int(np.count_nonzero(layout.html == ord("=")))
    if max(len(layout.tokens), attributes) > TRAFILATURA_MAX_PARTS:
        return False
    depths = [0]
    for parent in layout.nodes["parent"][1:].tolist():
        depths.append(depths[parent] + 1)
    return max(depths) <= TRAFILATURA_MAX_DEPTH
