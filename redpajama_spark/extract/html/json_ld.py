"""The article that a page states in JSON-LD, for pages whose body is drawn by a script."""

import html
import json
import re
from collections import deque
from collections.abc import Iterator

import numpy as np

from redpajama_spark.extract.html.lookup import Records
from redpajama_spark.extract.html.parse.attributes import IS_JSON_LD
from redpajama_spark.extract.html.parse.elements import unescape
from redpajama_spark.extract.html.parse.layout import Layout, parse
from redpajama_spark.text.buffers import Flags
from redpajama_spark.text.jit import kernel

# A body with more text than this has an article, and keeps its structure better than JSON-LD does.
_MAX_BODY_BYTES = 1000
# The stated article must be this many times as long as the body's text.
_TIMES_LONGER = 2
_TAG = re.compile(r"</(?:p|div|h\d|li|a|b|i|em|strong|span)>|<br\b", re.I)
_PARAGRAPHS = re.compile(r"</p>|<br\b", re.I)


def article_in_json_ld(layout: Layout, keep: Flags) -> Layout | None:
    """Return the longest `articleBody` as a page, if the kept blocks are no article."""
    kept = _unlinked_bytes(layout.blocks, keep)
    if kept > _MAX_BODY_BYTES:
        return None
    flags, marked = layout.tokens["flags"], layout.metadata.tolist()
    sources = (layout.source_of(index) for index in marked if flags[index] & IS_JSON_LD)
    articles = [
        found for source in sources if b"articleBody" in source for found in _articles(source)
    ]
    if not articles:
        return None
    headline, body = max(articles, key=lambda article: len(article[1]))
    article = parse(_as_html(headline, body).encode(errors="replace"))
    is_longer = (
        _unlinked_bytes(article.blocks, np.ones(len(article.blocks), np.bool_))
        > _TIMES_LONGER * kept
    )
    return article if is_longer else None


@kernel
def _unlinked_bytes(blocks: Records, keep: Flags) -> int:
    total = 0
    for index in range(len(blocks)):
        block = blocks[index]
        total += max(0, block["end"] - block["start"] - block["linked"]) * keep[index]
    return total


def _articles(script: bytes) -> Iterator[tuple[str, str]]:
    try:
        # Pages leave line breaks inside strings.
        waiting = deque([json.loads(script, strict=False)])
    except (ValueError, RecursionError):
        return
    while waiting:
        value = waiting.popleft()
        if isinstance(value, list):
            waiting += value
        elif isinstance(value, dict):
            headline, body = value.get("headline"), value.get("articleBody")
            if isinstance(body, str) and body.strip():
                yield headline if isinstance(headline, str) else "", body
            waiting += value.values()


def _as_html(headline: str, body: str) -> str:
    """Sites put text there, or HTML, or HTML that is escaped once more."""
    headline, plain = unescape(headline), unescape(body)
    markup = body if _TAG.search(body) else plain if _TAG.search(plain) else html.escape(plain)
    if not _PARAGRAPHS.search(markup):
        markup = markup.replace("\n", "<p>")
    return markup if plain.startswith(headline) else f"<h1>{html.escape(headline)}</h1>{markup}"
