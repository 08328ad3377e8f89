"""Find the elements that are formulas, and the TeX that stands for each.

Few pages have any, and only their marked tags are read, so this part is plain Python.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import parse_qs, unquote

import numpy as np

from redpajama_spark.extract.html.lookup import Records
from redpajama_spark.extract.html.parse.attributes import (
    ARIA_HIDDEN,
    FORMULA,
    FORMULA_IMAGE_CLASSES,
    FORMULA_WRAPPER_CLASSES,
    MATHJAX_2_CLASSES,
    REPLACED,
    TEX_CLASSES,
)
from redpajama_spark.extract.html.parse.elements import Markup
from redpajama_spark.extract.html.parse.mathml import mathml_to_tex, read_math
from redpajama_spark.extract.html.parse.tags import (
    BREAKS,
    H1,
    IMG,
    LI,
    MATH,
    MJX_CONTAINER,
    SCRIPT,
    TRAITS,
)
from redpajama_spark.extract.html.parse.tokens import START

_DISPLAYED = {
    *("katex-display", "MathJax_Display", "MathJax_SVG_Display", "MJXc-display", "latexcenter"),
    *("latexdisplay", "latexblock", "mwe-math-element-block", "mwe-math-fallback-image-display"),
    *("x-ck12-block-math", "math-display", "math-block"),
}
_TEX_IN_QUERY = re.compile(r"codecogs\.com|(?:mime|math)tex\.cgi", re.I)
_DRAWING_OPTIONS = re.compile(
    r"^(?:\s|\\(?:inline|(?:dpi|bg)\{\w+\}|(?:bg|fn)_[a-z]+|tiny|small|large|LARGE|huge)(?![a-zA-Z]))+"
)
_CDATA = re.compile(r"(?:% ?)?(?:<!\[CDATA\[|\]\]>)")
_COMMENT = re.compile(r"(?<!\\)%[^\n]*(\n?)")
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")
_DELIMITERS = (("$$", "$$", True), ("\\[", "\\]", True), ("\\(", "\\)", False), ("$", "$", False))
_STYLES = ("{\\displaystyle ", "{\\textstyle ")


class _Element(NamedTuple):
    """The tokens first:end, and the formula that stands for them. An empty one drops them."""

    first: int
    end: int
    formula: str


def replace_formulas(utf8: bytes, tokens: Records, nodes: Records) -> bytes:
    """Flag as REPLACED each tag that opens a formula, and return the formulas end to end."""
    written = bytearray()
    firsts, starts, ends = [], [], []
    markup = Markup(utf8, tokens)
    for element in _once_each(markup, _formulas(markup, nodes)):
        firsts.append(element.first)
        starts.append(len(written))
        written += element.formula.encode(errors="replace")
        ends.append(len(written))
    tokens["flags"][firsts] |= REPLACED
    tokens["start"][firsts], tokens["end"][firsts] = starts, ends
    return bytes(written)


def _formulas(markup: Markup, nodes: Records) -> Iterator[_Element]:
    tokens = markup.tokens
    tags, opens = tokens["tag"], tokens["kind"] == START
    firsts = np.flatnonzero(opens & (tokens["flags"] & FORMULA != 0))
    ends = _ends(tokens, nodes, firsts)
    # A formula holds no paragraph. A whole article may have one of these classes, or be unclosed.
    paragraphs = np.cumsum(opens & (tags >= H1) & (tags <= LI))
    is_small = paragraphs[ends - 1] == paragraphs[firsts]
    marked = list(zip(firsts[is_small].tolist(), ends[is_small].tolist(), strict=True))
    done = 0
    wrapper: _Element | None = None
    display = False
    for number, (first, end) in enumerate(marked):
        if first < done:
            continue
        if wrapper and first >= wrapper.end:
            wrapper = None
        attributes, tag = markup.attributes(first), tags.item(first)
        classes = set(attributes.get("class", "").split())
        is_wrapper = tag == MJX_CONTAINER or not classes.isdisjoint(FORMULA_WRAPPER_CLASSES)
        display = (wrapper is not None and display) or _is_displayed(attributes, classes)
        following = marked[number + 1][0] if number + 1 < len(marked) else len(tokens)
        if not wrapper and classes & MATHJAX_2_CLASSES and _precedes_source(markup, end, classes):
            yield _Element(first, done := end, "")
            continue
        if following >= end and classes & TEX_CLASSES:
            tex = markup.text(first, end)
            display |= tex.lstrip().startswith("\\begin")
        else:
            tex = ""
        tex = _source(markup, first, end, attributes, classes) or tex
        if formula := write_formula(tex, display):
            whole = wrapper or _Element(first, end, "")
            yield whole._replace(formula=formula)
            done, wrapper = whole.end, None
        elif tag == MATH:
            done = end
        elif is_wrapper and not wrapper:
            wrapper = _Element(first, end, "")


def _ends(tokens: Records, nodes: Records, firsts: Records) -> Records:
    opened = tokens["node"][firsts]
    return np.where(opened > 0, nodes["end"][opened], firsts + 1)


def _is_displayed(attributes: dict[str, str], classes: set[str]) -> bool:
    return (
        attributes.get("display", attributes.get("data-display")) in ("block", "true")
        or attributes.get("mode") == "display"
        or "mode=display" in attributes.get("type", "").replace(" ", "")
        or 'display="block"' in attributes.get("data-mathml", "")[:200]
        or not classes.isdisjoint(_DISPLAYED)
    )


def _precedes_source(markup: Markup, end: int, classes: set[str]) -> bool:
    """Whether a better form of the same formula comes next: its script, or one after a preview."""
    index = markup.next_tag(end)
    if index is None or not markup.tokens["flags"].item(index) & FORMULA:
        return False
    return "MathJax_Preview" in classes or markup.tokens["tag"].item(index) == SCRIPT


def _source(
    markup: Markup, first: int, end: int, attributes: dict[str, str], classes: set[str]
) -> str:
    """Return the TeX that an element itself states, or an empty string."""
    tag = markup.tokens["tag"].item(first)
    for name in ("data-latex", "data-tex", "data-expr"):
        if attributes.get(name):
            return attributes[name]
    if tag == MATH:
        return read_math(markup, first, end)
    if tag == SCRIPT:
        source = _CDATA.sub("", markup.raw_text(first))
        return mathml_to_tex(source) if "mml" in attributes.get("type", "") else source
    if tag == IMG:
        return _image_source(attributes, classes)
    return mathml_to_tex(attributes["data-mathml"]) if "data-mathml" in attributes else ""


def _image_source(attributes: dict[str, str], classes: set[str]) -> str:
    address, _, query = attributes.get("src", "").partition("?")
    if query and _TEX_IN_QUERY.search(address):
        tex = unquote(query).replace("&space;", " ").replace("&plus;", "+").replace("&hash;", "#")
        return _DRAWING_OPTIONS.sub("", tex)
    is_named = any(name in FORMULA_IMAGE_CLASSES or name.startswith("x-ck12") for name in classes)
    if is_named or address.endswith("latex.php"):
        return attributes.get("alt", "").strip() or parse_qs(query).get("latex", [""])[0]
    return ""


def write_formula(tex: str, display: bool) -> str:
    """Return the TeX on one line, between dollars. Delimiters that it has already are replaced."""
    # On one line, a comment would swallow the rest. A last `%` is more likely a percent sign.
    tex = _COMMENT.sub(lambda found: found[1] or found[0], tex)
    tex = " ".join(_CONTROLS.sub("", tex).split())
    for opening, closing, is_display in _DELIMITERS:
        if len(tex) >= 2 * len(opening) and tex.startswith(opening) and tex.endswith(closing):
            tex, display = tex[len(opening) : -len(closing)].strip(), display or is_display
            break
    if tex.startswith(_STYLES) and _is_one_group(tex):
        tex = tex[tex.index(" ") : -1].strip()
    if tex.endswith("\\") and not tex.endswith("\\\\"):
        tex = tex[:-1].rstrip()  # It was a space, and would escape the closing dollar.
    dollars = "$$" if display else "$"
    return f"{dollars}{tex}{dollars}" if tex else ""


def _is_one_group(tex: str) -> bool:
    depth = 0
    for brace in re.finditer(r"\\.|[{}]", tex):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if depth == 0:
            return brace.end() == len(tex)
    return False


def _once_each(markup: Markup, elements: Iterator[_Element]) -> Iterator[_Element]:
    """Drop the drawn copy that follows MathML where no wrapper ties the two together."""
    tokens = markup.tokens
    copy = None
    previous = ""
    for element in elements:
        if element.first == copy and element.formula.strip("$") == previous.strip("$"):
            element = element._replace(formula="")
        yield element
        copy = markup.next_tag(element.end) if tokens["tag"].item(element.first) == MATH else None
        previous = element.formula
        if copy is None or tokens["tag"].item(copy) == MATH or TRAITS[tokens["tag"][copy]] & BREAKS:
            copy = None
        elif tokens["flags"].item(copy) & (ARIA_HIDDEN | FORMULA) == ARIA_HIDDEN:
            yield _Element(copy, copy + 1, "")
