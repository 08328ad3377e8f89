"""Split HTML into tags and runs of text, in one pass, leaving out comments, scripts and styles."""

from typing import Any

import numpy as np

from redpajama_spark.extract.html.lookup import Records, find, is_space, look_up
from redpajama_spark.extract.html.parse.attributes import (
    FORMULA,
    IS_JSON_LD,
    LICENSE_JSON_LD,
    SELF_CLOSING,
    names_creative_commons,
    note_attribute,
    read_name,
    read_value,
)
from redpajama_spark.extract.html.parse.tags import (
    FIRST_UNKNOWN,
    MATH,
    MJX_CONTAINER,
    RAW,
    SCRIPT,
    STYLE,
    TAG_COUNT,
    TAG_IDS,
    TITLE,
    TRAITS,
)
from redpajama_spark.text.buffers import Bytes, Int32s
from redpajama_spark.text.byte_masks import equal
from redpajama_spark.text.bytewise import trailing_zeros
from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.scanning import is_letter
from redpajama_spark.text.utf8 import byte_at
from redpajama_spark.text.windows import WIDTH, load_window

TEXT, START, END = range(3)

# `name` is where a tag's name starts. `start:end` is the text of a TEXT token, a title or a script,
# or else the attribute that matters for the tag: `content`, `href` or `data-lang`.
# `flags` and `rights` are defined with the attributes that they come from.
# `names` holds the spans of three attributes: class, id, and role or itemprop.
# The tree sets `parent` to the node that the token is in, and `node` to the one it opens, or 0.
TOKEN = np.dtype(
    [(name, np.uint8) for name in ("kind", "tag", "rights")]
    + [(name, np.uint32) for name in ("parent", "node")]
    + [(name, np.int32) for name in ("flags", "name", "start", "end")]
    + [("names", np.int32, (6,))],
    align=True,
)

_LT, _GT, _SLASH, _EQUALS, _DASH, _BANG, _QUESTION = b"<>/=-!?"


def tokenize(html: Bytes) -> tuple[Records, Int32s]:
    """Return the tokens of a page, and the indexes of those that have `rights` or are JSON-LD.

    Takes time linear in the page's length, whatever it holds.
    """
    # Real pages have a token for every 30 bytes; none can have more than one for every two.
    for capacity in (len(html) // 10 + 64, len(html) // 2 + 64):
        tokens, metadata = np.empty(capacity, TOKEN), np.empty(capacity, np.int32)
        count, metadata_count = _tokenize(html, tokens, metadata)
        if count >= 0:
            break
    return tokens[:count], metadata[:metadata_count]


@kernel
def _tokenize(html: Bytes, tokens: Records, metadata: Int32s) -> tuple[int, int]:
    """Fill both arrays and return their sizes. The first is -1 if the tokens do not fit."""
    size = len(html)
    never_closed = np.zeros(TAG_COUNT, np.bool_)
    count = metadata_count = at = 0
    while at < size:
        if count + 2 > len(tokens):
            return -1, 0
        markup = _next_markup(html, at)
        if markup > at:
            text = tokens[np.uint64(count)]
            text["kind"], text["start"], text["end"] = TEXT, at, markup
            text["tag"] = text["flags"] = text["rights"] = 0
            count += 1
        if markup + 2 >= size:
            break
        closing = byte_at(html, markup + 1) == _SLASH
        name = markup + 1 + closing
        if not is_letter(byte_at(html, name)):
            if _opens_comment(html, markup):
                at = _comment_end(html, markup, size) + 1
            else:  # A doctype or an instruction.
                at = find(html, _GT, markup, size) + 1
            continue
        token = tokens[np.uint64(count)]
        token["kind"] = END if closing else START
        at = _read_tag(html, name, token)
        if at > size:
            break  # The page was cut inside this tag.
        if token["rights"] or token["flags"] & IS_JSON_LD:
            metadata[metadata_count] = count
            metadata_count += 1
        count += 1
        tag = token["tag"]
        if closing or not TRAITS[tag] & RAW:
            continue
        is_code = tag in (SCRIPT, STYLE)
        if token["flags"] & SELF_CLOSING and not is_code:
            continue
        end = size if never_closed[tag] else _raw_end(html, at, tag)
        if end == size and not is_code:
            # A browser would lose the rest of the page. Searching once keeps the time linear.
            never_closed[tag] = True
            end = find(html, _LT, at, size)
        if token["flags"] & IS_JSON_LD and names_creative_commons(html, at, end):
            token["rights"] = LICENSE_JSON_LD
        if tag in (TITLE, SCRIPT):
            token["start"], token["end"] = at, end
        at = end
    return count, metadata_count


@helper
def _next_markup(html: Bytes, at: int) -> int:
    """Return the position of the next '<' that is not plain text, as it is in 'a < b'."""
    size = len(html)
    while True:
        if at < size and byte_at(html, at) != _LT:
            at = find(html, _LT, at, size)
        if at + 1 >= size:
            return at
        byte = byte_at(html, at + 1)
        if is_letter(byte) or byte in (_SLASH, _BANG, _QUESTION):
            return at
        at += 1


@helper
def _opens_comment(html: Bytes, at: int) -> bool:
    if at + 3 >= len(html):
        return False
    return bool(byte_at(html, at + 1) == _BANG and html[at + 2] == _DASH and html[at + 3] == _DASH)


@helper
def _comment_end(html: Bytes, at: int, end: int) -> int:
    """Return the position of the '>' of the first '-->' that ends in html[at:end], or `end`."""
    while True:
        at = find(html, _GT, at, end)
        if at == end:
            return end
        last = at - 1 - (html[at - 1] == _BANG)
        if html[last] == _DASH and html[last - 1] == _DASH:
            return at
        at += 1


@helper
def _raw_end(html: Bytes, at: int, tag: int) -> int:
    """Return the position of the end tag that closes a raw element, or the page's length."""
    size = len(html)
    # A script wrapped in `<!-- -->` may write out another, whose end tag does not count.
    in_comment = writes_script = False
    while True:
        previous, at = (
            at,
            find(html, _LT, at, size) if in_comment else _next_end_or_comment(html, at),
        )
        if at + 2 >= size:
            return size
        if in_comment and _comment_end(html, previous, at) < at:
            in_comment = writes_script = False
        closing = byte_at(html, at + 1) == _SLASH
        if closing or in_comment:
            key, _ = read_name(html, at + 1 + closing, min(at + 12, size))
            if look_up(TAG_IDS, key) == tag:
                if closing and not writes_script:
                    return at
                writes_script = not closing
        elif tag == SCRIPT and _opens_comment(html, at):
            in_comment = True
        at += 1


@helper
def _next_end_or_comment(html: Bytes, at: int) -> int:
    """Return the position of the next '</' or '<!', or the page's length."""
    while at < len(html):
        found = equal(load_window(html, at), _LT)
        if found:
            following = load_window(html, at + 1)
            found &= equal(following, _SLASH) | equal(following, _BANG)
            if found:
                return at + trailing_zeros(found)  # type: ignore[no-any-return]
        at += WIDTH
    return len(html)


@helper
def _read_tag(html: Bytes, at: int, token: Any) -> int:
    """Read the tag whose name starts at `at`. Return its end: past the page's, if it has none."""
    size = len(html)
    token["name"] = at
    key, at = read_name(html, at, size)
    tag = look_up(TAG_IDS, key)
    token["tag"] = tag if tag else FIRST_UNKNOWN + (key >> 7) % (TAG_COUNT - FIRST_UNKNOWN)
    token["flags"] = FORMULA if tag in (MATH, MJX_CONTAINER) else 0
    token["rights"] = token["start"] = token["end"] = 0
    for slot in range(6):
        token["names"][slot] = 0
    while at < size and byte_at(html, at) != _GT:
        if (
            is_space(byte_at(html, at))
            or byte_at(html, at) == _SLASH
            or byte_at(html, at) == _EQUALS
        ):
            at += 1
            if at < size and byte_at(html, at) == _GT and html[at - 1] == _SLASH:
                token["flags"] |= SELF_CLOSING
            continue
        key, at = read_name(html, at, size)
        start, end, at = read_value(html, at)
        note_attribute(html, key, start, end, token)
    return at + 1
