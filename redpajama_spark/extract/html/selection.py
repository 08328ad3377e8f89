"""Choose a page's main content: the model chooses, and rules keep tables and lists whole."""

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.extract.html.blocks import IN_HIDDEN, IN_PRE, Layout
from redpajama_spark.extract.html.features import NOTICE, Matrix
from redpajama_spark.extract.html.lines import join_blocks, row_end
from redpajama_spark.extract.html.model import Model, features, judge
from redpajama_spark.extract.html.outline import outline
from redpajama_spark.extract.html.roles import NEVER_CONTENT
from redpajama_spark.extract.html.tags import H6, LI, TH
from redpajama_spark.extract.html.tokens import Records
from redpajama_spark.extract.html.words import name_stems
from redpajama_spark.text.jit import helper, kernel

Flags = NDArray[np.bool_]

THRESHOLD = 0.43
# Beyond this many blocks the rules decide alone, which bounds the memory for features.
MAX_JUDGED_BLOCKS = 50_000
# A plain page keeps all its unmarked text, whatever the model says. A page is plain if it has at
# most this many lines of links: in all, and outside elements that are marked as boilerplate.
PLAIN_PAGE_LINKS = 12
PLAIN_PAGE_LOOSE_LINKS = 3


def main_text(layout: Layout, model: Model) -> str:
    """Return the page's main content, a block to a line."""
    count = len(layout.blocks)
    if count == 0:
        return ""
    if count <= MAX_JUDGED_BLOCKS:
        sections, rows = features(layout, model.stem_scores, model.word_scores)
        probs, notices = judge(layout, sections, rows, model), rows[:, NOTICE] > 0
    else:
        sections, _ = outline(layout, name_stems(layout), model.stem_scores)
        probs, notices = np.zeros(count, np.float32), np.zeros(count, np.bool_)
    ordinary, keep = np.zeros((2, count), np.bool_)
    _select(layout.nodes, layout.blocks, sections, probs, notices, ordinary, keep)
    return join_blocks(layout, keep)


def visible_text(layout: Layout) -> str:
    """Return all the text that a reader would see."""
    return join_blocks(layout, layout.nodes["state"][layout.blocks["node"]] & IN_HIDDEN == 0)


@kernel
def _select(
    nodes: Records,
    blocks: Records,
    sections: Records,
    probs: Matrix,
    notices: Flags,
    ordinary: Flags,
    keep: Flags,
) -> None:
    """Fill `keep`. An ordinary block is visible, outside boilerplate, and not mostly links."""
    links = loose_links = ordinary_blocks = 0
    strongest = 0.0
    for index in range(len(blocks)):
        node = blocks[index]["node"]
        if not sections[node]["boilerplate"] and not nodes[node]["state"] & IN_HIDDEN:
            ordinary[index] = not _is_link(blocks, index)
            loose_links += not ordinary[index]
            ordinary_blocks += ordinary[index]
        links += _is_link(blocks, index)
        strongest = max(strongest, probs[index])
    is_plain = (
        links <= PLAIN_PAGE_LINKS and loose_links <= PLAIN_PAGE_LOOSE_LINKS
    ) or strongest == 0
    # If no block is likely to be content, lower the threshold so that the best are kept.
    threshold = min(THRESHOLD, 0.6 * strongest)
    for index in range(len(blocks)):
        node = blocks[index]["node"]
        boilerplate, hidden = sections[node]["boilerplate"], nodes[node]["state"] & IN_HIDDEN
        keep[index] = probs[index] > threshold
        if is_plain and ordinary_blocks and (boilerplate & NEVER_CONTENT or hidden):
            keep[index] = False
        elif is_plain and not boilerplate and not hidden:
            keep[index] = True
    _trim_ends(nodes, blocks, notices, keep)
    _keep_structure(nodes, blocks, probs, threshold, ordinary, keep)
    _keep_rows_whole(nodes, blocks, keep)


@helper
def _is_heading(nodes: Records, blocks: Records, index: int) -> bool:
    return bool(0 < nodes[nodes[blocks[index]["node"]]["box"]]["tag"] <= H6)


@helper
def _is_link(blocks: Records, index: int) -> bool:
    block = blocks[index]
    return bool(block["linked"] > 0.6 * (block["end"] - block["start"]))


@helper
def _trim_ends(nodes: Records, blocks: Records, notices: Flags, keep: Flags) -> None:
    """Drop notices and short links before and after the content, unless they are most of it."""
    first, last, balance = len(blocks), -1, 0
    for index in range(len(blocks)):
        if keep[index]:
            size = blocks[index]["end"] - blocks[index]["start"]
            is_label = size < 25 and not _is_heading(nodes, blocks, index)
            if notices[index] or (is_label and _is_link(blocks, index)):
                balance -= size
            else:
                first, last, balance = min(first, index), index, balance + 3 * size
    for index in range(len(blocks)):
        keep[index] &= first <= index <= last or balance < 0


@helper
def _keep_rows_whole(nodes: Records, blocks: Records, keep: Flags) -> None:
    """Keep or drop the cells of a table row together: keep it if a third of its text is kept."""
    start = 0
    while start < len(blocks):
        end = row_end(nodes, blocks, start)
        balance = 0
        for index in range(start, end):
            balance += (blocks[index]["end"] - blocks[index]["start"]) * (2 if keep[index] else -1)
        for index in range(start, end):
            keep[index] = balance > 0
        start = end


@helper
def _keep_structure(
    nodes: Records, blocks: Records, probs: Matrix, threshold: float, ordinary: Flags, keep: Flags
) -> None:
    """Keep the code, lists and tables that go with kept text, and the headings over it."""
    for index in range(1, len(blocks)):
        node = nodes[blocks[index]["node"]]
        if ordinary[index] and keep[index - 1]:
            is_item = LI <= nodes[node["box"]]["tag"] <= TH and probs[index] > threshold / 4
            keep[index] |= is_item or node["state"] & IN_PRE != 0
    for index in range(len(blocks) - 2, -1, -1):
        if ordinary[index] and keep[index + 1]:
            is_code = nodes[blocks[index]["node"]]["state"] & IN_PRE != 0
            keep[index] |= is_code or _is_heading(nodes, blocks, index)
