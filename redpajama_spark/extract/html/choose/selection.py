"""Choose a page's main content: the model chooses, and rules keep tables and lists whole."""

import numpy as np

from redpajama_spark.extract.html.choose.features import NOTICE, Matrix
from redpajama_spark.extract.html.choose.model import Model, features, judge
from redpajama_spark.extract.html.choose.outline import (
    is_code_or_maths,
    is_heading,
    is_link,
    outline,
    prose_of,
)
from redpajama_spark.extract.html.choose.related import drop_related
from redpajama_spark.extract.html.choose.repeats import drop_quoted, drop_repeats
from redpajama_spark.extract.html.choose.roles import NEVER_CONTENT
from redpajama_spark.extract.html.choose.words import name_stems
from redpajama_spark.extract.html.lookup import Records
from redpajama_spark.extract.html.parse.layout import Layout
from redpajama_spark.extract.html.parse.tables import row_end, table_end
from redpajama_spark.extract.html.parse.tags import LI, TH
from redpajama_spark.extract.html.parse.tree import IN_HIDDEN
from redpajama_spark.text.buffers import Flags
from redpajama_spark.text.jit import helper, jitable, kernel

# On a page without content, a lower threshold would let in the menus.
_LEAST_THRESHOLD = 0.15
# Hidden text is the article if the visible text is shorter than this, and that many times shorter.
_MAX_VISIBLE_BYTES = 800
_TIMES_SHORTER = 1.5
# Beyond this many blocks the rules decide alone, which bounds the memory for features.
MAX_JUDGED_BLOCKS = 50_000
# A plain page keeps all its unmarked text, whatever the model says. A page is plain if it has at
# most this many lines of links: in all, and outside elements that are marked as boilerplate.
PLAIN_PAGE_LINKS = 12
PLAIN_PAGE_LOOSE_LINKS = 3


@kernel
def main_blocks(layout: Layout, model: Model) -> Flags:
    """Return whether each block is main content."""
    count = len(layout.blocks)
    probs, notices = np.zeros(count, np.float32), np.zeros(count, np.bool_)
    if count == 0:
        return notices
    if count > MAX_JUDGED_BLOCKS:
        sections, _ = outline(layout, name_stems(layout), model.stem_scores)
    else:
        sections, rows = features(layout, model.stem_scores, model.word_scores)
        probs = judge(layout, sections, rows, model)
        for index in range(count):
            notices[index] = rows[index, NOTICE] != 0
    return select(layout, sections, probs, notices)


@jitable
def select(layout: Layout, sections: Records, probs: Matrix, notices: Flags) -> Flags:
    """Return the blocks to keep, given the probability that each is content."""
    ordinary, keep = np.zeros(len(probs), np.bool_), np.zeros(len(probs), np.bool_)
    _select(layout.nodes, layout.blocks, sections, probs, notices, ordinary, keep)
    drop_related(layout.text, layout.nodes, layout.blocks, sections, keep)
    drop_repeats(layout.html, layout.tokens, layout.nodes, layout.blocks, layout.text, keep)
    drop_quoted(layout.nodes, layout.blocks, layout.text, keep)
    return keep


def visible_blocks(layout: Layout) -> Flags:
    """Return whether a reader would see each block."""
    visible: Flags = layout.nodes["state"][layout.blocks["node"]] & IN_HIDDEN == 0
    return visible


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
    shows_hidden = _is_article_hidden(blocks, sections, probs)
    links = loose_links = ordinary_blocks = 0
    strongest = 0.0
    for index in range(len(blocks)):
        section = sections[blocks[index]["node"]]
        if section["is_unseen"] and not shows_hidden:
            probs[index] = 0
        elif not section["boilerplate"]:
            ordinary[index] = not is_link(blocks[index])
            loose_links += not ordinary[index]
            ordinary_blocks += ordinary[index]
        links += is_link(blocks[index])
        strongest = max(strongest, probs[index])
    is_plain = (
        links <= PLAIN_PAGE_LINKS and loose_links <= PLAIN_PAGE_LOOSE_LINKS
    ) or strongest == 0
    threshold = max(_best_threshold(blocks, probs), min(_LEAST_THRESHOLD, 0.6 * strongest))
    for index in range(len(blocks)):
        section = sections[blocks[index]["node"]]
        is_furniture = ordinary_blocks and section["boilerplate"] & NEVER_CONTENT
        keep[index] = probs[index] > (0.5 if is_furniture else threshold)
        if is_plain and is_furniture:
            keep[index] = False
        elif is_plain and not section["boilerplate"] and (shows_hidden or not section["is_unseen"]):
            keep[index] = True
    _trim_ends(nodes, blocks, sections, notices, keep)
    _keep_structure(nodes, blocks, probs, threshold, ordinary, keep)
    _keep_tables_whole(blocks, sections, shows_hidden, keep)


@helper
def _is_article_hidden(blocks: Records, sections: Records, probs: Matrix) -> bool:
    """Whether the page hides its content until a script runs, rather than spam or a copy."""
    visible = hidden = 0.0
    for index in range(len(blocks)):
        block = blocks[index]
        section, size = sections[block["node"]], block["end"] - block["start"]
        # The model warnings visible prose beside much hidden text, so it still counts a little.
        prose = 0.0 if section["boilerplate"] else prose_of(block)
        if section["is_unseen"]:
            hidden += size * (probs[index] > 0.3 and prose > 0)
        else:
            visible += max(size * (probs[index] > 0.3), prose / 3)
    return visible < _MAX_VISIBLE_BYTES and hidden > _TIMES_SHORTER * visible


@helper
def _best_threshold(blocks: Records, probs: Matrix) -> float:
    """Return the threshold that gives the best expected F1, which is half of that F1.

    See Lipton et al. 2014. It is low on a page where the model is unsure, such as a listing.
    """
    threshold = 0.0
    for _ in range(5):
        content = right = kept = 0.0
        for index in range(len(blocks)):
            size = blocks[index]["end"] - blocks[index]["start"]
            content += probs[index] * size
            if probs[index] > threshold:
                right, kept = right + probs[index] * size, kept + size
        threshold = right / (kept + content + 1)
    return threshold


@helper
def _trim_ends(
    nodes: Records, blocks: Records, sections: Records, notices: Flags, keep: Flags
) -> None:
    """Drop notices and labels before and after the content, unless they are most of it."""
    first, last, balance = len(blocks), -1, 0
    for index in range(len(blocks)):
        if keep[index]:
            size = blocks[index]["end"] - blocks[index]["start"]
            if is_heading(nodes, blocks[index]):
                is_label = first < index and sections[blocks[index]["node"]]["boilerplate"] != 0
            else:
                is_label = size < 25 and is_link(blocks[index])
            if notices[index] or is_label:
                balance -= size
            else:
                first, last, balance = min(first, index), index, balance + 3 * size
    for index in range(len(blocks)):
        keep[index] &= first <= index <= last or balance < 0


@helper
def _keep_tables_whole(blocks: Records, sections: Records, shows_hidden: bool, keep: Flags) -> None:
    """Keep or drop a row's cells together. A table of data that is mostly kept is kept whole."""
    start = 0
    while start < len(blocks):
        end = table_end(blocks, start) if blocks[start]["table"] else row_end(blocks, start)
        is_whole = _kept_share(blocks, keep, start, end) > 0.5
        while start < end:
            stop = row_end(blocks, start)
            is_kept = is_whole or _kept_share(blocks, keep, start, stop) > 1 / 3
            for index in range(start, stop):
                is_seen = shows_hidden or not sections[blocks[index]["node"]]["is_unseen"]
                keep[index] = is_kept and is_seen
            start = stop


@helper
def _kept_share(blocks: Records, keep: Flags, start: int, end: int) -> float:
    kept = total = 0
    for index in range(start, end):
        size = blocks[index]["end"] - blocks[index]["start"]
        kept, total = kept + size * keep[index], total + size
    return kept / total


@helper
def _keep_structure(
    nodes: Records, blocks: Records, probs: Matrix, threshold: float, ordinary: Flags, keep: Flags
) -> None:
    """Keep the code, formulas and lists that go with kept text, and the headings over it."""
    for index in range(1, len(blocks)):
        if ordinary[index] and keep[index - 1]:
            tag = nodes[nodes[blocks[index]["node"]]["box"]]["tag"]
            is_item = LI <= tag <= TH and probs[index] > threshold / 4
            # A word or two, such as "and so", leads from one formula or listing to the next.
            leads_on = index + 1 < len(blocks) and ordinary[index + 1]
            leads_on = leads_on and is_code_or_maths(nodes, blocks[index + 1])
            keep[index] |= is_item or leads_on or is_code_or_maths(nodes, blocks[index])
    for index in range(len(blocks) - 2, -1, -1):
        if ordinary[index] and keep[index + 1]:
            keep[index] |= is_code_or_maths(nodes, blocks[index]) or is_heading(
                nodes, blocks[index]
            )
