"""Build a page's element tree from its tokens.

The tree follows HTML's rules for omitted end tags, but never reopens or moves an element. Each
token therefore costs constant time, amortised, however deep or tangled the markup is.
"""

import numpy as np

from redpajama_spark.extract.html.lookup import Records, int_record
from redpajama_spark.extract.html.parse.attributes import FORMULA, SELF_CLOSING
from redpajama_spark.extract.html.parse.tags import (
    BR,
    BREAKS,
    DD,
    DL,
    DT,
    FIRM,
    H1,
    H6,
    IGNORED,
    LI,
    MATH,
    OL,
    RAW,
    SELECT,
    SVG,
    TABLE,
    TAG_COUNT,
    TD,
    TH,
    TR,
    TRAITS,
    UL,
    VOID,
    P,
)
from redpajama_spark.extract.html.parse.tokens import END, START
from redpajama_spark.text.buffers import Int32s
from redpajama_spark.text.jit import helper, kernel

# A node's state: what an element passes on to everything inside it.
IN_HIDDEN = 1
IN_INVISIBLE = 1 << 1
IN_ARIA_HIDDEN = 1 << 2
OUT_OF_LINE = 1 << 3  # Hidden within a line, like spam between words. Blocks in it are IN_HIDDEN.
IN_BOLD = 1 << 4
IN_SLANTED = 1 << 5
IN_CODE_BLOCK = 1 << 6
IN_PRE = 1 << 7  # A code block in which all white space counts, that between tags too.
IN_CODE_LINE = 1 << 8
IN_INLINE_CODE = 1 << 9
KEEPS_LINES = 1 << 10
IN_QUOTE = 1 << 11
IS_PANEL = 1 << 12  # This one is not passed on.

# Nodes are numbered as they open, so a parent comes before its children. Node 0 is the root.
# `token` opens the node, and `end` is the first token that is not inside it.
# `box` is the nearest element that breaks lines, `cell` the nearest table cell: the node itself,
# an ancestor, or 0. `outer` is the element of the same tag that was open when this one opened.
# `state`, and the span `start:stop` of the page's text, are set when the text is cut into blocks.
NODE = int_record(
    "parent tag token end box cell outer state start stop", unsigned="parent tag token box cell"
)


def build_tree(tokens: Records) -> tuple[Records, bool]:
    """Return the nodes, and whether any tag may be a formula."""
    nodes = np.empty(len(tokens) + 1, NODE)
    count, flags = _build_tree(tokens, nodes)
    return nodes[:count], bool(flags & FORMULA)


@kernel
def _build_tree(tokens: Records, nodes: Records) -> tuple[int, int]:
    innermost = np.zeros(TAG_COUNT, np.int32)  # The open element of each tag, or 0.
    root = nodes[0]
    root["parent"] = root["tag"] = root["token"] = root["box"] = root["cell"] = root["outer"] = 0
    root["state"] = root["start"] = root["stop"] = 0
    root["end"] = len(tokens)
    top, count, flags = 0, 1, 0
    for index in range(len(tokens)):
        token = tokens[index]
        tag = token["tag"]
        traits = TRAITS[tag]
        opens = token["kind"] == START and not traits & IGNORED
        closed = 0
        if opens:
            closed = _closed_by_start(tag, nodes, innermost, top)
        elif token["kind"] == END and not traits & IGNORED:
            closed = _closed_by_end(tag, nodes, innermost, top)
        while closed > 0 and top >= closed:
            nodes[top]["end"] = index
            innermost[nodes[top]["tag"]] = nodes[top]["outer"]
            top = nodes[top]["parent"]
        token["parent"], token["node"] = top, 0
        flags |= token["flags"]
        # Pages write <div/> for <div>, but mean <svg/> and <i/> as they stand.
        is_empty = traits & (VOID | RAW) or (token["flags"] & SELF_CLOSING and not traits & BREAKS)
        if opens and not is_empty:
            node, parent = nodes[count], nodes[top]
            node["parent"], node["tag"], node["token"], node["end"] = top, tag, index, len(tokens)
            node["box"] = count if traits & BREAKS else parent["box"]
            node["cell"] = count if tag in (TD, TH) else parent["cell"]
            node["state"] = node["start"] = node["stop"] = 0
            node["outer"] = innermost[tag]
            innermost[tag] = token["node"] = top = count
            count += 1
    return count, flags


@helper
def _closed_by_start(tag: int, nodes: Records, innermost: Int32s, open_node: int) -> int:
    """Return the outermost open element that this start tag ends, or 0."""
    if not TRAITS[tag] & BREAKS:
        return innermost[SELECT] if tag == SELECT else 0
    top = nodes[open_node]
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
    if closed == 0:
        # An unclosed drawing, formula or menu of options must not swallow the page.
        unclosed = max(innermost[SVG], innermost[SELECT], innermost[MATH])
        closed = unclosed if unclosed > top["box"] else 0
    return closed


@helper
def _closed_by_end(tag: int, nodes: Records, innermost: Int32s, open_node: int) -> int:
    """Return the open element that this end tag ends, or 0."""
    top = nodes[open_node]
    node = innermost[tag]
    if tag <= H6:
        for heading in range(H1, H6 + 1):
            node = max(node, innermost[heading])
    if not TRAITS[tag] & FIRM:
        return node if node >= top["box"] else 0
    return node if node >= innermost[TABLE] else 0
