"""Read a tag's attributes, and note in its token what they say about the element."""

from typing import Any

import numpy as np

from redpajama_spark.extract.html.lookup import (
    extend_key,
    find,
    is_space,
    key_of,
    look_up,
    make_table,
    read_integer,
    skip_spaces,
)
from redpajama_spark.extract.html.parse.tags import BREAKS, IMG, LINK, META, SCRIPT, TRAITS, A, P
from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.byte_masks import between, equal
from redpajama_spark.text.bytewise import match_phrase, phrase_table, trailing_zeros
from redpajama_spark.text.jit import helper, indexes
from redpajama_spark.text.utf8 import byte_at
from redpajama_spark.text.windows import WIDTH, first_bytes, load_window

# A token's flags.
SELF_CLOSING = 1
HAS_HREF = 1 << 1
HIDDEN = 1 << 2
ARIA_HIDDEN = 1 << 3
INVISIBLE = 1 << 4  # A block with `visibility: hidden`, which a script often fades in.
IS_DESCRIPTION = 1 << 5
IS_JSON_LD = 1 << 6
FORMULA = 1 << 7  # It may be a formula, or a part of one.
REPLACED = 1 << 8  # `start:end` is then a span of the page's formulas, and stands for the element.
GUTTER = 1 << 9  # It is named like the line numbers beside code.
CODE_LINE = 1 << 10
HAS_LANGUAGE = 1 << 11
STYLED_PRE = 1 << 12
STYLED_LINES = 1 << 13  # Its style keeps line breaks, but lets long lines wrap.
HAS_NUMBERS = 1 << 14  # It has `colspan`, `rowspan`, `start` or `value`.
OPENS = 1 << 15  # If it is hidden, a click on its tab or a search opens it.

# A token's `rights`: the tags that may state an opt-out or a licence.
ROBOTS_META, TDM_META, LICENSE_META, LICENSE_JSON_LD, LICENSE_LINK, LICENSE_A = range(1, 7)

# A wrapper holds one formula in several forms. MathJax 2 leaves its source after the wrapper.
MATHJAX_2_CLASSES = {
    *("MathJax", "MathJax_Preview", "MathJax_Display", "MathJax_SVG", "MathJax_SVG_Display"),
    *("MathJax_CHTML", "MJXc-display"),
}
FORMULA_WRAPPER_CLASSES = {"katex", "katex-display", "mwe-math-element", *MATHJAX_2_CLASSES}
TEX_CLASSES = {"math-container", "wp-katex-eq"}  # The element's text is TeX.
_FLAG_BY_CLASS = {
    name: flag
    for flag, names in {
        HIDDEN: "sr-only sr-only-focusable srOnly sr_only u-sr-only is-sr-only visually-hidden "
        "visuallyhidden visuallyHidden VisuallyHidden visually-hidden-focusable u-visually-hidden "
        "u-hidden-visually screen-reader-text screen-reader-only screen-reader screenreader "
        "screenreader-only show-for-sr element-invisible assistive-text offscreen off-screen "
        "a11y-hidden headerlink mw-editsection",
        GUTTER: "gutter rouge-gutter lineno linenos linenum lnt ln line-number line-numbers "
        "linenumber line_numbers blob-num hljs-ln-numbers crayon-nums",
        CODE_LINE: "line code-line token-line",
    }.items()
    for name in names.split()
} | dict.fromkeys(sorted(FORMULA_WRAPPER_CLASSES | TEX_CLASSES), FORMULA)
FORMULA_IMAGE_CLASSES = (
    *("latex", "tex", "latexcenter", "latexdisplay", "latexblock"),
    *("mwe-math-fallback-image-inline", "mwe-math-fallback-image-display"),
)
_CLASS_FLAGS = make_table({key_of(name): flag for name, flag in _FLAG_BY_CLASS.items()})
_IMAGE_CLASSES = make_table(dict.fromkeys(map(key_of, FORMULA_IMAGE_CLASSES), FORMULA))
_CK12 = phrase_table(["x-ck12"])
# By first byte and length. Most class names are ruled out here, which is quicker than hashing them.
_MAY_BE_KNOWN = np.zeros((256, 32), np.bool_)
for _name in (*_FLAG_BY_CLASS, *FORMULA_IMAGE_CLASSES):
    _MAY_BE_KNOWN[ord(_name[0]), len(_name)] = True

_FLAG_BY_ATTRIBUTE = {
    "hidden": HIDDEN,
    "aria-labelledby": OPENS,
    "data-line": CODE_LINE,
    "data-lang": HAS_LANGUAGE,
    "data-language": HAS_LANGUAGE,
    **dict.fromkeys(["data-expr", "data-latex", "data-tex", "data-mathml"], FORMULA),
    **dict.fromkeys(["colspan", "rowspan", "start", "value"], HAS_NUMBERS),
}
_ATTRIBUTE_FLAGS = make_table({key_of(name): flag for name, flag in _FLAG_BY_ATTRIBUTE.items()})

_GT, _SLASH, _EQUALS, _BANG, _QUESTION, _QUOTE, _APOSTROPHE = b">/=!?\"'"
_COLON, _SEMICOLON, _MINUS, _SPACE, _V, _M = b":;- vm"
_CLASS, _ID, _ROLE, _ITEMPROP, _HREF, _STYLE, _SRC = map(
    key_of, ["class", "id", "role", "itemprop", "href", "style", "src"]
)
_ARIA_HIDDEN, _CONTENT, _NAME, _PROPERTY, _TYPE = map(
    key_of, ["aria-hidden", "content", "name", "property", "type"]
)
_TRUE, _DESCRIPTION, _OG_DESCRIPTION, _MATH_TEX, _MATH_MML = map(
    key_of, ["true", "description", "og:description", "math/tex", "math/mml"]
)
_ROBOTS, _TDM_RESERVATION, _LICENSE, _OG_LICENSE, _JSON_LD = map(
    key_of, ["robots", "tdm-reservation", "license", "og:license", "application/ld+json"]
)
_UNTIL_FOUND = key_of("until-found")
_CREATIVE_COMMONS = phrase_table(["creativecommons"])
_FORMULA_SCRIPTS = phrase_table(["latex.php", "metex.cgi", "thtex.cgi"])  # Their last nine bytes.
_CODECOGS = phrase_table(["codecogs.com"])

# Bits above a token's flags, for styles that hide an element only in some cases.
_CUTS_OVERFLOW, _TINY, _NO_FONT = 1 << 27, 1 << 28, 1 << 29
_FLAG_BY_STYLE = {
    "display:none": HIDDEN,
    "visibility:hidden": INVISIBLE,
    "clip-path:inset(50%)": HIDDEN,
    "clip-path:inset(100%)": HIDDEN,
    **{
        f"clip:rect({gap.join([side] * 4)})": HIDDEN
        for side in ("0", "0px", "1px")
        for gap in ("", ",")
    },
    "overflow:hidden": _CUTS_OVERFLOW,
    **{
        f"{side}:{size}": _TINY
        for side in ("width", "height", "max-height")
        for size in ("0", "0px", "1px")
    },
    "font-size:0": _NO_FONT,
    "font-size:0px": _NO_FONT,
    "white-space:pre": STYLED_PRE,
    **{f"white-space:{name}": STYLED_LINES for name in ("pre-wrap", "pre-line", "break-spaces")},
}
_STYLE_FLAGS = make_table({key_of(style): flag for style, flag in _FLAG_BY_STYLE.items()})
_LEFT, _TOP, _TEXT_INDENT = map(key_of, ["left", "top", "text-indent"])
_OFF_SCREEN = 999


@helper
def read_name(html: Bytes, at: int, end: int) -> tuple[int, int]:
    """Return the key of the lower-cased tag or attribute name at `at`, and where it ends."""
    key = 0
    while at < end:
        byte = byte_at(html, at)
        if byte <= _GT and (byte >= _EQUALS or byte == _SLASH or is_space(byte)):
            break
        key = extend_key(key, byte | 32)
        at += 1
    return key, at


@helper
def read_value(html: Bytes, at: int) -> tuple[int, int, int]:
    """Return the span of the value after an attribute's name, and where to read on."""
    size = len(html)
    at = skip_spaces(html, at, size)
    if at == size or byte_at(html, at) != _EQUALS:
        return at, at, at
    at = skip_spaces(html, at + 1, size)
    if at < size and (byte_at(html, at) == _QUOTE or byte_at(html, at) == _APOSTROPHE):
        end = find(html, byte_at(html, at), at + 1, size)
        return at + 1, end, min(end + 1, size)
    start = at
    while at < size and byte_at(html, at) != _GT and not is_space(byte_at(html, at)):
        at += 1
    return start, at, at


@helper
def read_number(html: Bytes, token: Any, wanted: int, default: int) -> int:
    """Return the whole number in the attribute whose name has the key `wanted`."""
    if not token["flags"] & HAS_NUMBERS:
        return default
    _, at = read_name(html, token["name"], len(html))
    while at < len(html) and html[at] != _GT:
        if is_space(html[at]) or html[at] == _SLASH or html[at] == _EQUALS:
            at += 1
            continue
        key, at = read_name(html, at, len(html))
        start, end, at = read_value(html, at)
        if key == wanted:
            start = skip_spaces(html, start, end)
            number, after = read_integer(html, start, end)
            return number if after > start else default
    return default


@helper
def note_attribute(html: Bytes, key: int, start: int, end: int, token: Any) -> None:
    tag = token["tag"]
    if key in (_CLASS, _ID, _ROLE, _ITEMPROP):
        slot = 0 if key == _CLASS else 2 if key == _ID else 4
        token["names"][slot], token["names"][slot + 1] = start, end
        if key == _CLASS:
            token["flags"] |= _class_flags(html, start, end, tag)
    elif key == _HREF:
        token["flags"] |= HAS_HREF
        if tag in (A, LINK) and names_creative_commons(html, start, end):
            token["start"], token["end"] = start, end
            token["rights"] = LICENSE_A if tag == A else LICENSE_LINK
    elif key == _CONTENT and tag == META:
        token["start"], token["end"] = start, end
    elif key == _STYLE:
        token["flags"] |= _style_flags(html, start, end, tag)
    elif key == _SRC:
        if tag == IMG and _may_draw_formula(html, start, end):
            token["flags"] |= FORMULA
    elif key == _ARIA_HIDDEN:
        if _read_clause(html, start, end)[0] == _TRUE:
            token["flags"] |= ARIA_HIDDEN
    elif tag in (META, SCRIPT):
        if key in (_NAME, _PROPERTY, _TYPE):
            _note_purpose(_read_clause(html, start, end)[0], token)
    else:
        flag = look_up(_ATTRIBUTE_FLAGS, key)
        if flag == HAS_LANGUAGE and tag in (A, LINK):
            return
        is_collapsed = flag == HIDDEN and _read_clause(html, start, end)[0] == _UNTIL_FOUND
        token["flags"] |= HIDDEN | OPENS if is_collapsed else flag
        if flag == HAS_LANGUAGE:
            token["start"], token["end"] = start, end


@helper
def _note_purpose(value: int, token: Any) -> None:
    if token["tag"] == SCRIPT:
        if value in (_MATH_TEX, _MATH_MML):
            token["flags"] |= FORMULA
        elif value == _JSON_LD:
            token["flags"] |= IS_JSON_LD
    elif value in (_DESCRIPTION, _OG_DESCRIPTION):
        token["flags"] |= IS_DESCRIPTION
    elif value == _ROBOTS:
        token["rights"] = ROBOTS_META
    elif value == _TDM_RESERVATION:
        token["rights"] = TDM_META
    elif value in (_LICENSE, _OG_LICENSE):
        token["rights"] = LICENSE_META


@helper
def _class_flags(html: Bytes, at: int, end: int, tag: int) -> int:
    flags, start = 0, at
    while at <= end:
        # The last name ends with the value.
        stops = between(load_window(html, at), 0, _SPACE) | ~first_bytes(end - at)
        stops &= first_bytes(end - at + 1)
        while stops:
            stop = at + trailing_zeros(stops)
            flags |= _flags_of_class(html, start, stop, tag)
            start, stops = stop + 1, stops & stops - 1
        at += WIDTH
    return flags


@helper
def _flags_of_class(html: Bytes, start: int, end: int, tag: int) -> int:
    if tag == IMG and match_phrase(html, start, end, _CK12) >= 0:
        return FORMULA
    if not (0 < end - start < 32 and _MAY_BE_KNOWN[byte_at(html, start), end - start]):
        return 0
    key = 0
    for position in indexes(start, end):
        key = extend_key(key, html[position])
    return look_up(_IMAGE_CLASSES, key) if tag == IMG else look_up(_CLASS_FLAGS, key)


@helper
def _style_flags(html: Bytes, at: int, end: int, tag: int) -> int:
    flags = 0
    while at < end:
        start = at
        clause, at = _read_clause(html, start, end)
        flags |= look_up(_STYLE_FLAGS, clause)
        stop = min(at, end)
        colon = find(html, _COLON, start, stop)
        value = skip_spaces(html, colon + 1, stop)
        if value < stop and html[value] == _MINUS:
            is_far = read_integer(html, value + 1, stop)[0] >= _OFF_SCREEN
            if is_far and _read_clause(html, start, colon)[0] in (_LEFT, _TOP, _TEXT_INDENT):
                flags |= HIDDEN
    is_inline = not TRAITS[tag] & BREAKS
    is_cut = flags & _CUTS_OVERFLOW and flags & _TINY
    # Around other boxes, a font size of 0 only closes the gaps between them.
    if (
        is_cut
        or (flags & INVISIBLE and is_inline)
        or (flags & _NO_FONT and (is_inline or tag == P))
    ):
        flags |= HIDDEN
    return flags & ~(_CUTS_OVERFLOW | _TINY | _NO_FONT)


@helper
def _may_draw_formula(html: Bytes, start: int, end: int) -> bool:
    """Whether an image's address is that of a service which draws the TeX in its query."""
    query = find(html, _QUESTION, start, min(end, start + 200))
    if query == end or html[query] != _QUESTION:
        return False
    if match_phrase(html, max(start, query - 9), query, _FORMULA_SCRIPTS) >= 0:
        return True
    for at in indexes(start, min(query, start + 16)):
        if match_phrase(html, at, query, _CODECOGS) >= 0:
            return True
    return False


@helper
def names_creative_commons(html: Bytes, start: int, end: int) -> bool:
    """Whether the span holds `creativecommons`, in any case."""
    # Few other places have a `v` and, four bytes on, an `m`.
    while start < end - 14:
        early, late = load_window(html, start + 6), load_window(html, start + 10)
        found = equal(early, _V) | equal(early, _V - 32)
        found &= equal(late, _M) | equal(late, _M - 32)
        while found:
            if match_phrase(html, start + trailing_zeros(found), end, _CREATIVE_COMMONS) >= 0:
                return True
            found &= found - 1
        start += WIDTH
    return False


@helper
def _read_clause(html: Bytes, at: int, end: int) -> tuple[int, int]:
    """Return the key of a value up to its next ';' or '!', without spaces, and what follows."""
    key = 0
    while at < end and byte_at(html, at) != _SEMICOLON and byte_at(html, at) != _BANG:
        if not is_space(byte_at(html, at)):
            key = extend_key(key, byte_at(html, at) | 32)
        at += 1
    return key, at + 1
