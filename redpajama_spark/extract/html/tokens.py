"""Split HTML into tags and runs of text, in one pass, leaving out comments, scripts and styles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.extract.html.lookup import (
    extend_key,
    find,
    is_letter,
    is_space,
    key_of,
    look_up,
)
from redpajama_spark.extract.html.tags import (
    BREAKS,
    FIRST_UNKNOWN,
    LINK,
    MATH,
    META,
    RAW,
    SCRIPT,
    STYLE,
    TAG_COUNT,
    TAG_IDS,
    TITLE,
    TRAITS,
    A,
)
from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.bytewise import match_phrase, phrase_table
from redpajama_spark.text.jit import helper, kernel

Records = NDArray[Any]

TEXT, START, END = range(3)
SELF_CLOSING, HAS_HREF, HIDDEN, ARIA_HIDDEN, IS_TEX, IS_DESCRIPTION = (1 << bit for bit in range(6))
# The tags that may state an opt-out or a licence.
ROBOTS_META, TDM_META, LICENSE_META, LICENSE_JSON_LD, LICENSE_LINK, LICENSE_A = range(1, 7)

# `start:end` is the text of a TEXT token, a <title>, a description or a formula.
# `rights` is one of those kinds of tag, or 0. Such a tag has its statement in `start:end`, and
# `blocks.parse` sets its `parent` to the node that it is in.
# `names` holds the spans of three attributes: class, id, and role or itemprop.
TOKEN = np.dtype(
    [
        ("kind", np.uint8),
        ("tag", np.uint8),
        ("flags", np.uint8),
        ("rights", np.uint8),
        ("parent", np.int32),
        ("start", np.int32),
        ("end", np.int32),
        ("names", np.int32, (6,)),
    ],
    align=True,
)

_LT, _GT, _SLASH, _EQUALS, _DASH, _BANG, _QUESTION, _QUOTE, _APOSTROPHE = b"<>/=-!?\"'"
_CLASS, _ID, _ROLE, _ITEMPROP, _HREF, _STYLE = map(
    key_of, ["class", "id", "role", "itemprop", "href", "style"]
)
_HIDDEN, _ARIA_HIDDEN, _ALTTEXT, _CONTENT, _NAME, _PROPERTY, _TYPE, _ENCODING = map(
    key_of, ["hidden", "aria-hidden", "alttext", "content", "name", "property", "type", "encoding"]
)
_DISPLAY_NONE, _VISIBILITY_HIDDEN, _TRUE, _DESCRIPTION, _OG_DESCRIPTION = map(
    key_of, ["display:none", "visibility:hidden", "true", "description", "og:description"]
)
_MATH_TEX, _X_TEX = map(key_of, ["math/tex", "application/x-tex"])
_ROBOTS, _TDM_RESERVATION, _LICENSE, _OG_LICENSE, _JSON_LD = map(
    key_of, ["robots", "tdm-reservation", "license", "og:license", "application/ld+json"]
)
_CREATIVE_COMMONS = phrase_table(["creativecommons"])
_M = ord("m")


def tokenize(html: Bytes) -> Records:
    """Return the tokens of a page. Takes time linear in its length, whatever it holds."""
    # Real pages have a token for every 30 bytes; none can have more than one for every two.
    for capacity in (len(html) // 10 + 64, len(html) // 2 + 64):
        tokens = np.empty(capacity, TOKEN)
        count = _tokenize(html, tokens)
        if count >= 0:
            break
    return tokens[:count]


@kernel
def _tokenize(html: Bytes, tokens: Records) -> int:
    """Fill `tokens` and return how many there are, or -1 if they do not fit."""
    size = len(html)
    never_closed = np.zeros(TAG_COUNT, np.bool_)
    count = at = 0
    while at < size:
        if count + 2 > len(tokens):
            return -1
        markup = _next_markup(html, at)
        if markup > at:
            text = tokens[count]
            text["kind"], text["start"], text["end"] = TEXT, at, markup
            text["rights"] = 0
            count += 1
        if markup + 2 >= size:
            break
        closing = html[markup + 1] == _SLASH
        name = markup + 1 + closing
        if not is_letter(html[name]):
            if _opens_comment(html, markup):
                at = _comment_end(html, markup, size) + 1
            else:  # A doctype or an instruction.
                at = find(html, _GT, markup, size) + 1
            continue
        token = tokens[count]
        token["kind"] = END if closing else START
        at = _read_tag(html, name, token)
        if at > size:
            break  # The page was cut inside this tag.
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
        if token["rights"] and not _names_creative_commons(html, at, end):
            token["rights"] = 0
        if tag == TITLE or token["flags"] & IS_TEX or token["rights"]:
            token["start"], token["end"] = at, end
        at = end
    return count


@helper
def _next_markup(html: Bytes, at: int) -> int:
    """Return the position of the next '<' that is not plain text, as it is in 'a < b'."""
    size = len(html)
    while True:
        if at < size and html[at] != _LT:
            at = find(html, _LT, at, size)
        if at + 1 >= size:
            return at
        byte = html[at + 1]
        if is_letter(byte) or byte in (_SLASH, _BANG, _QUESTION):
            return at
        at += 1


@helper
def _opens_comment(html: Bytes, at: int) -> bool:
    if at + 3 >= len(html):
        return False
    return bool(html[at + 1] == _BANG and html[at + 2] == _DASH and html[at + 3] == _DASH)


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
def _read_name(html: Bytes, at: int, end: int) -> tuple[int, int]:
    """Return the key of the lower-cased tag or attribute name at `at`, and where it ends."""
    key = 0
    while at < end:
        byte = html[at]
        if byte <= _GT and (byte >= _EQUALS or byte == _SLASH or is_space(byte)):
            break
        key = extend_key(key, byte | 32)
        at += 1
    return key, at


@helper
def _raw_end(html: Bytes, at: int, tag: int) -> int:
    """Return the position of the end tag that closes a raw element, or the page's length."""
    size = len(html)
    # A script wrapped in `<!-- -->` may write out another, whose end tag does not count.
    in_comment = writes_script = False
    while True:
        previous, at = at, find(html, _LT, at, size)
        if at + 2 >= size:
            return size
        if in_comment and _comment_end(html, previous, at) < at:
            in_comment = writes_script = False
        closing = html[at + 1] == _SLASH
        if closing or in_comment:
            key, _ = _read_name(html, at + 1 + closing, min(at + 12, size))
            if look_up(TAG_IDS, key) == tag:
                if closing and not writes_script:
                    return at
                writes_script = not closing
        elif tag == SCRIPT and _opens_comment(html, at):
            in_comment = True
        at += 1


@helper
def _read_tag(html: Bytes, at: int, token: Any) -> int:
    """Read the tag whose name starts at `at`. Return its end: past the page's, if it has none."""
    size = len(html)
    key, at = _read_name(html, at, size)
    tag = look_up(TAG_IDS, key)
    token["tag"] = tag if tag else FIRST_UNKNOWN + (key >> 7) % (TAG_COUNT - FIRST_UNKNOWN)
    token["flags"] = token["rights"] = token["start"] = token["end"] = 0
    for slot in range(6):
        token["names"][slot] = 0
    while at < size and html[at] != _GT:
        if is_space(html[at]) or html[at] == _SLASH or html[at] == _EQUALS:
            at += 1
            if at < size and html[at] == _GT and html[at - 1] == _SLASH:
                token["flags"] |= SELF_CLOSING
            continue
        key, at = _read_name(html, at, size)
        start, end, at = _read_value(html, at)
        _note_attribute(html, key, start, end, token)
    return at + 1


@helper
def _read_value(html: Bytes, at: int) -> tuple[int, int, int]:
    """Return the span of the value after an attribute's name, and where to read on."""
    size = len(html)
    while at < size and is_space(html[at]):
        at += 1
    if at == size or html[at] != _EQUALS:
        return at, at, at
    at += 1
    while at < size and is_space(html[at]):
        at += 1
    if at < size and (html[at] == _QUOTE or html[at] == _APOSTROPHE):
        end = find(html, html[at], at + 1, size)
        return at + 1, end, min(end + 1, size)
    start = at
    while at < size and html[at] != _GT and not is_space(html[at]):
        at += 1
    return start, at, at


@helper
def _note_attribute(html: Bytes, key: int, start: int, end: int, token: Any) -> None:
    tag = token["tag"]
    if key in (_CLASS, _ID, _ROLE, _ITEMPROP):
        slot = 0 if key == _CLASS else 2 if key == _ID else 4
        token["names"][slot], token["names"][slot + 1] = start, end
    elif key == _HREF:
        token["flags"] |= HAS_HREF
        if tag in (A, LINK) and _names_creative_commons(html, start, end):
            token["rights"] = LICENSE_A if tag == A else LICENSE_LINK
            token["start"], token["end"] = start, end
    elif key == _HIDDEN:
        token["flags"] |= HIDDEN
    elif (key == _ALTTEXT and tag == MATH) or (key == _CONTENT and tag == META):
        token["start"], token["end"] = start, end
    elif key == _STYLE:
        while start < end:
            value, start = _read_clause(html, start, end)
            # An invisible block is most often waiting for a script to fade it in.
            if value == _DISPLAY_NONE or (value == _VISIBILITY_HIDDEN and not TRAITS[tag] & BREAKS):
                token["flags"] |= HIDDEN
    elif key in (_ARIA_HIDDEN, _NAME, _PROPERTY, _TYPE, _ENCODING):
        value, _ = _read_clause(html, start, end)
        if value == _TRUE and key == _ARIA_HIDDEN:
            token["flags"] |= ARIA_HIDDEN
        elif value in (_MATH_TEX, _X_TEX):
            token["flags"] |= IS_TEX
        elif tag == META and (value in (_DESCRIPTION, _OG_DESCRIPTION)):
            token["flags"] |= IS_DESCRIPTION
        elif tag == META and value == _ROBOTS:
            token["rights"] = ROBOTS_META
        elif tag == META and value == _TDM_RESERVATION:
            token["rights"] = TDM_META
        elif tag == META and value in (_LICENSE, _OG_LICENSE):
            token["rights"] = LICENSE_META
        elif tag == SCRIPT and value == _JSON_LD:
            token["rights"] = LICENSE_JSON_LD


@helper
def _names_creative_commons(html: Bytes, start: int, end: int) -> bool:
    """Whether the span holds `creativecommons`, in any case."""
    # Its `mm` is at 10 and 11, so one of the two is among every second byte.
    for at in range(start + 10, end - 3, 2):
        if html[np.uint32(at)] | 32 == _M:
            first = at - 10 - (at > start + 10 and html[at - 1] | 32 == _M)
            if match_phrase(html, first, end, _CREATIVE_COMMONS) >= 0:
                return True
    return False


@helper
def _read_clause(html: Bytes, at: int, end: int) -> tuple[int, int]:
    """Return the key of a value up to its next ';' or '!', without spaces, and what follows."""
    key = 0
    while at < end and html[at] != 59 and html[at] != _BANG:
        if not is_space(html[at]):
            key = extend_key(key, html[at] | 32)
        at += 1
    return key, at + 1
