"""Build a page's element tree from its tokens, and cut its text into blocks.

A block is a line: a heading, paragraph, list item or table cell, or all of a <pre>. The tree
follows HTML's rules for omitted end tags, but never reopens or moves an element. Each token
therefore costs constant time, amortised, however deep or tangled the markup is.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.extract.html.characters import NEWLINE, SPACE, add_space, copy_text
from redpajama_spark.extract.html.tags import (
    ANNOTATION,
    APART,
    BOLD,
    BR,
    BREAKS,
    CONTROL,
    DD,
    DL,
    DT,
    FIRM,
    H1,
    H6,
    IGNORED,
    LI,
    LISTING,
    MATH,
    MEDIA,
    MUTE,
    NOSCRIPT,
    OL,
    PRE,
    RAW,
    SELECT,
    SLANTED,
    SVG,
    TABLE,
    TAG_COUNT,
    TD,
    TH,
    TITLE,
    TR,
    TRAITS,
    UL,
    VOID,
    A,
    P,
)
from redpajama_spark.extract.html.tokens import (
    ARIA_HIDDEN,
    END,
    HAS_HREF,
    HIDDEN,
    IS_DESCRIPTION,
    IS_TEX,
    SELF_CLOSING,
    START,
    TEXT,
    Records,
    tokenize,
)
from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.jit import helper, kernel

# What an element passes on to everything inside it.
MUTED, IN_HIDDEN, IN_ARIA_HIDDEN, IN_PRE, IN_BOLD, IN_SLANTED = (1 << bit for bit in range(6))
# Hidden within a line, like spam between words. Blocks inside it are only IN_HIDDEN.
_OUT_OF_LINE = 64
_NONE = -(1 << 30)  # Far from any real offset or token index.


def _record(fields: str) -> np.dtype[Any]:
    return np.dtype([(name, np.int32) for name in fields.split()])


# Nodes are numbered as they open, so a parent comes before its children. Node 0 is the root.
# `box` is the nearest element that breaks lines, `cell` the nearest table cell: the node itself,
# an ancestor, or 0. `outer` is the element of the same tag that was open when this one opened.
NODE = _record("parent tag token state box cell outer")
# `node` is the deepest element that holds all of the block. The tallies count bytes. `tags`,
# `media` and `controls` include those since the block before.
BLOCK = _record("start end node linked bold slanted links tags media controls after_br")
# `top` is the innermost open node, and `low` the outermost node that has been `top` during this
# block. `link` is the open link, and `formula` is where the open <math> starts in the text. The
# last four fields are indexes of tokens.
_CURSOR = _record("top low link size nodes blocks formula link_end math_end title description")


class Layout(NamedTuple):
    """A parsed page. Blocks, the title and the description are spans of `text`."""

    html: Bytes
    tokens: Records
    nodes: Records
    blocks: Records
    text: Bytes
    title: Bytes
    description: Bytes


def parse(utf8: bytes) -> Layout:
    """Parse a page, which must be valid UTF-8."""
    html = np.frombuffer(utf8, np.uint8)
    tokens = tokenize(html)
    nodes = np.empty(len(tokens) + 1, NODE)
    blocks = np.empty(len(tokens) + 2, BLOCK)
    text = np.empty(len(html) * 5 // 4 + 16, np.uint8)
    cursor = np.zeros(1, _CURSOR)
    node_count, block_count, title, description, end = _build(
        html, tokens, nodes, blocks, text, cursor
    )
    return Layout(
        html,
        tokens,
        nodes[:node_count],
        blocks[:block_count],
        text,
        text[title:description],
        text[description:end],
    )


@kernel
def _build(
    html: Bytes, tokens: Records, nodes: Records, blocks: Records, text: Bytes, cursor: Records
) -> tuple[int, int, int, int, int]:
    """Return the counts of nodes and blocks, and three offsets around title and description."""
    at = cursor[0]
    innermost = np.zeros(TAG_COUNT, np.int32)  # The open element of each tag, or 0.
    root = nodes[0]
    root["parent"] = root["tag"] = root["token"] = root["state"] = root["box"] = root["cell"] = 0
    at["nodes"] = 1
    at["title"] = at["description"] = at["formula"] = at["link_end"] = at["math_end"] = _NONE
    _begin_block(blocks[0], 0)
    for index in range(len(tokens)):
        token = tokens[index]
        tag = token["tag"]
        if token["kind"] != TEXT and not TRAITS[tag] & IGNORED:
            is_end = token["kind"] == END
            closed = _closed_by_end(tag, nodes, innermost, at) if is_end else 0
            if not is_end:
                closed = _closed_by_start(tag, nodes, innermost, at)
            # Stray </p> and </br> break the line in browsers; other stray end tags do nothing.
            breaks = TRAITS[tag] & BREAKS != 0 and (not is_end or closed > 0 or tag in (P, BR))
            in_pre = nodes[at["top"]]["state"] & IN_PRE != 0
            breaks |= closed > 0 and nodes[at["top"]]["box"] >= closed
            _close(closed, nodes, innermost, at)
            state = nodes[at["top"]]["state"]
            if breaks and not state & MUTED:
                _break_line(tag, in_pre and state & IN_PRE != 0, blocks, text, at)
            if not is_end:
                _open(index, token, nodes, innermost, blocks[at["blocks"]], text, at)
            elif tag == A:
                at["link"], at["link_end"] = 0, index
            elif tag == MATH:
                at["formula"], at["math_end"] = _NONE, index
        is_formula = token["kind"] == START and (tag == MATH or token["flags"] & IS_TEX != 0)
        if is_formula or token["kind"] == TEXT:
            _add_text(html, token, is_formula, nodes, blocks[at["blocks"]], text, at)
    _break_line(0, False, blocks, text, at)
    title = at["size"]
    description = _copy_token(html, tokens, at["title"], text, title)
    end = _copy_token(html, tokens, at["description"], text, description)
    return at["nodes"], at["blocks"], title, description, end


@helper
def _closed_by_start(tag: int, nodes: Records, innermost: NDArray[np.int32], at: Any) -> int:
    """Return the outermost open element that this start tag ends, or 0."""
    if not TRAITS[tag] & BREAKS:
        return innermost[SELECT] if tag == SELECT else 0
    top = nodes[at["top"]]
    closed = 0
    if tag == LI and innermost[LI] > max(innermost[UL], innermost[OL], top["cell"]):
        closed = innermost[LI]
    elif tag in (DD, DT) and max(innermost[DD], innermost[DT]) > max(innermost[DL], top["cell"]):
        closed = max(innermost[DD], innermost[DT])
    elif tag == TR and innermost[TR] > innermost[TABLE]:
        closed = innermost[TR]
    elif tag in (TD, TH, TR) and top["cell"] > innermost[TABLE]:
        closed = top["cell"]
    elif tag != BR:
        box = nodes[top["box"]]["tag"]
        if box == P or (H1 <= box <= H6 and tag <= H6):
            closed = top["box"]
    if closed == 0 and top["state"] & MUTED:
        # An unclosed drawing or menu of options must not swallow the page.
        unclosed = max(innermost[SVG], innermost[SELECT])
        closed = unclosed if unclosed > top["box"] else 0
    return closed


@helper
def _closed_by_end(tag: int, nodes: Records, innermost: NDArray[np.int32], at: Any) -> int:
    """Return the open element that this end tag ends, or 0."""
    top = nodes[at["top"]]
    node = innermost[tag]
    if tag <= H6:
        for heading in range(H1, H6 + 1):
            node = max(node, innermost[heading])
    if not TRAITS[tag] & FIRM:
        return node if node >= top["box"] else 0
    return node if node >= innermost[TABLE] else 0


@helper
def _close(node: int, nodes: Records, innermost: NDArray[np.int32], at: Any) -> None:
    """Close `node` and all that is open inside it."""
    while node > 0 and at["top"] >= node:
        top = nodes[at["top"]]
        innermost[top["tag"]] = top["outer"]
        at["top"] = top["parent"]
    at["low"] = min(at["low"], at["top"])
    if at["link"] > at["top"]:
        at["link"] = 0


@helper
def _open(
    index: int,
    token: Any,
    nodes: Records,
    innermost: NDArray[np.int32],
    block: Any,
    text: Bytes,
    at: Any,
) -> None:
    tag, flags = token["tag"], token["flags"]
    traits = TRAITS[tag]
    parent = nodes[at["top"]]
    token["parent"] = at["top"]
    if not parent["state"] & MUTED:
        block["tags"] += 1
        block["media"] += traits & MEDIA != 0
        block["controls"] += traits & CONTROL != 0
        if tag == TITLE and at["title"] < 0:
            at["title"] = index
        elif flags & IS_DESCRIPTION and at["description"] < 0:
            at["description"] = index
        stands_apart = traits & APART != 0 or (tag == A and index == at["link_end"] + 1)
        if stands_apart and not parent["state"] & IN_PRE:
            at["size"] = add_space(text, block["start"], at["size"])
    # Pages write <div/> for <div>, but mean <svg/> and <i/> as they stand.
    if traits & (VOID | RAW) or (flags & SELF_CLOSING and not traits & BREAKS):
        return
    number = at["nodes"]
    node = nodes[number]
    node["parent"], node["tag"], node["token"] = at["top"], tag, index
    node["box"] = number if traits & BREAKS else parent["box"]
    node["cell"] = number if tag in (TD, TH) else parent["cell"]
    node["state"] = _state(tag, flags, parent["state"])
    if flags & ARIA_HIDDEN and index - at["math_end"] <= 3:
        node["state"] |= MUTED  # A second, rendered copy of the formula.
    node["outer"] = innermost[tag]
    innermost[tag] = at["top"] = number
    at["nodes"] += 1
    if tag == A:
        at["link"] = number if flags & HAS_HREF else 0
        block["links"] += flags & HAS_HREF != 0
    elif tag == MATH:
        at["formula"] = at["size"]


@helper
def _state(tag: int, flags: int, state: int) -> int:
    traits = TRAITS[tag]
    if traits & BREAKS or tag == MATH:
        state &= ~_OUT_OF_LINE
    if flags & HIDDEN or tag == NOSCRIPT:
        state |= IN_HIDDEN if traits & BREAKS else IN_HIDDEN | _OUT_OF_LINE
    state |= IN_ARIA_HIDDEN if flags & ARIA_HIDDEN else 0
    state |= MUTED if traits & MUTE else 0
    state |= IN_PRE if PRE <= tag <= LISTING else 0
    state |= IN_BOLD if traits & BOLD else 0
    return state | (IN_SLANTED if traits & SLANTED else 0)


@helper
def _add_text(
    html: Bytes, token: Any, is_formula: bool, nodes: Records, block: Any, text: Bytes, at: Any
) -> None:
    top = nodes[at["top"]]
    state = top["state"]
    if is_formula and token["tag"] == ANNOTATION:
        if top["tag"] == ANNOTATION and not nodes[top["parent"]]["state"] & MUTED:
            # The formula's TeX source replaces its symbols.
            top["state"] &= ~MUTED
            if at["formula"] >= 0:
                at["size"] = at["formula"]
        return
    if state & (MUTED | _OUT_OF_LINE):
        return
    before, start = at["size"], block["start"]
    size = copy_text(html, token["start"], token["end"], text, start, before, state & IN_PRE != 0)
    at["size"] = size
    added = size - before
    if added == 0 or (added == 1 and text[before] == SPACE and before > start):
        return
    if before == start:
        at["low"] = at["top"]
    block["node"] = at["low"]
    block["linked"] += added if at["link"] else 0
    block["bold"] += added if state & IN_BOLD else 0
    block["slanted"] += added if state & IN_SLANTED else 0
    if is_formula and top["tag"] == MATH:
        # Use the formula's alttext, even where the page shows a picture in its place.
        top["state"] |= MUTED
        block["node"] = min(at["low"], top["box"])


@helper
def _break_line(tag: int, in_pre: bool, blocks: Records, text: Bytes, at: Any) -> None:
    block = blocks[at["blocks"]]
    start, end = block["start"], at["size"]
    at["formula"] = _NONE
    if in_pre:
        if end > start and (tag == BR or text[end - 1] != NEWLINE):
            text[end] = NEWLINE
            at["size"] += 1
        return
    while end > start and text[end - 1] <= SPACE:
        end -= 1
    at["size"] = end
    if end == start:
        block["linked"] = block["bold"] = block["slanted"] = block["links"] = 0
        block["after_br"] = block["after_br"] + 1 if block["after_br"] and tag == BR else 0
        return
    # Blank lines go from the top of a <pre>, but the first line keeps its indentation.
    while text[start] <= SPACE:
        start += 1
        if text[start - 1] == NEWLINE:
            block["start"] = start
    block["end"] = end
    at["blocks"] += 1
    _begin_block(blocks[at["blocks"]], end)
    blocks[at["blocks"]]["after_br"] = tag == BR


@helper
def _begin_block(block: Any, start: int) -> None:
    block["start"] = start
    block["node"] = block["linked"] = block["bold"] = block["slanted"] = block["links"] = 0
    block["tags"] = block["media"] = block["controls"] = block["after_br"] = 0


@helper
def _copy_token(html: Bytes, tokens: Records, index: int, text: Bytes, size: int) -> int:
    if index < 0:
        return size
    return copy_text(html, tokens[index]["start"], tokens[index]["end"], text, size, size, False)
