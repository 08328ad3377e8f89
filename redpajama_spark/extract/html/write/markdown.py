"""Join blocks into Markdown: CommonMark's headings, lists and code, and GitHub's tables."""

from typing import Any

import numpy as np

from redpajama_spark.extract.html.lookup import Records, find, int_record, key_of
from redpajama_spark.extract.html.parse.attributes import read_number
from redpajama_spark.extract.html.parse.characters import NEWLINE, SPACE
from redpajama_spark.extract.html.parse.code import language_of
from redpajama_spark.extract.html.parse.layout import Layout
from redpajama_spark.extract.html.parse.tables import MAX_COLUMNS, rank_columns, row_end, table_end
from redpajama_spark.extract.html.parse.tags import H1, H6, LI, OL
from redpajama_spark.extract.html.parse.tree import IN_CODE_BLOCK
from redpajama_spark.extract.html.write.delimiters import with_dollars
from redpajama_spark.extract.html.write.escaping import (
    BACKTICK,
    longest_backticks,
    put_code,
    put_prose,
)
from redpajama_spark.extract.html.write.output import (
    CELL_EDGE,
    END_VERBATIM,
    SOFT_BREAK,
    VERBATIM,
    put,
    put_many,
    put_text,
    without_marks,
    written,
)
from redpajama_spark.text.buffers import Bytes, Flags, Int32s
from redpajama_spark.text.jit import helper, kernel, routine

# Deeper items are not indented further, which bounds the size of the text.
_MAX_DEPTH = 8
_START, _VALUE = map(key_of, ["start", "value"])
_HASH, _DASH, _DOT, _BAR, _ZERO = b"#-.|0"

# For every node, the list `item` that it is in. An item has a `number`, which is -1 for a bullet,
# and its `outer` item. Once its marker is written, it has the `indent` of its text. A list has the
# `number` of its last item, and `is_begun` once an item is written.
_LISTED = int_record("item outer depth number indent is_begun")


def markdown_text(layout: Layout, keep: Flags) -> str:
    """Return the text of the blocks to keep."""
    parts = (
        layout.html,
        layout.tokens,
        layout.text,
        layout.nodes,
        layout.blocks,
        layout.spans,
        keep,
    )
    marked = written(lambda out: _write(*parts, out), len(layout.text))
    return without_marks(with_dollars(marked, layout.html.data))


@kernel
def _write(
    html: Bytes,
    tokens: Records,
    text: Bytes,
    nodes: Records,
    blocks: Records,
    spans: Records,
    keep: Flags,
    out: Bytes,
) -> int:
    listed = np.zeros(len(nodes), _LISTED)
    _number_items(html, tokens, nodes, listed)
    ranks = np.empty(MAX_COLUMNS, np.int32)
    size = index = span = ranked_until = 0
    previous = -1
    while index < len(blocks):
        if not keep[index]:
            index += 1
            continue
        block = blocks[index]
        node = nodes[block["node"]]
        item, tag = listed[block["node"]]["item"], nodes[node["box"]]["tag"]
        before = nodes[blocks[previous]["node"]] if previous >= 0 else nodes[0]
        after_item = previous >= 0 and listed[blocks[previous]["node"]]["item"] > 0
        if block["table"] and index >= ranked_until:
            ranked_until = table_end(blocks, index)
            width = rank_columns(blocks, keep, index, ranked_until, ranks)
            if width > 1:
                item = listed[block["table"]]["item"]
                size = _begin_paragraph(out, size, nodes, listed, item, after_item)
                size, span = _put_table(
                    out,
                    size,
                    text,
                    nodes,
                    blocks[index:ranked_until],
                    keep[index:ranked_until],
                    spans,
                    span,
                    ranks,
                    width,
                    listed[item]["indent"],
                )
                previous, index = -1, ranked_until
                continue
        is_code, is_heading = node["state"] & IN_CODE_BLOCK != 0, H1 <= tag <= H6
        follows = previous >= 0 and not is_code and not before["state"] & IN_CODE_BLOCK
        in_row = follows and block["row"] > 0 and blocks[previous]["row"] == block["row"]
        if (in_row and not is_heading) or (follows and is_heading and before["box"] == node["box"]):
            size = put(out, size, SPACE)
        elif follows and block["after_br"] == 1 and before["box"] == node["box"]:
            size = put_many(out, put(out, size, SOFT_BREAK), SPACE, listed[item]["indent"])
        else:
            size = _begin_paragraph(out, size, nodes, listed, item, after_item)
            if is_heading and not is_code:
                size = put(out, put_many(out, size, _HASH, tag - H1 + 1), SPACE)
        if is_code:
            first, end = language_of(html, tokens, nodes, block["node"])
            size = _put_fenced(out, size, text, block, html[first:end], listed[item]["indent"])
        else:
            size, span = put_prose(out, size, text, block, spans, span, False, is_heading)
        previous, index = index, index + 1
    return size


@routine
def _number_items(html: Bytes, tokens: Records, nodes: Records, listed: Records) -> None:
    for number in range(1, len(nodes)):
        node, own, parent = nodes[number], listed[number], listed[nodes[number]["parent"]]
        own["item"] = parent["item"]
        if node["tag"] == OL:
            own["number"] = read_number(html, tokens[node["token"]], _START, 1) - 1
        elif node["tag"] == LI and not node["state"] & IN_CODE_BLOCK:
            outer = listed[parent["item"]]
            own["outer"] = parent["item"] if outer["depth"] < _MAX_DEPTH else outer["outer"]
            own["item"], own["depth"], own["number"] = number, listed[own["outer"]]["depth"] + 1, -1
            if nodes[node["parent"]]["tag"] == OL:
                following = min(parent["number"] + 1, 999_999_999)
                own["number"] = read_number(html, tokens[node["token"]], _VALUE, following)
                parent["number"] = own["number"]


@routine
def _begin_paragraph(
    out: Bytes, size: int, nodes: Records, listed: Records, item: int, after_item: bool
) -> int:
    """End the last line, and write the markers of the list items that begin here."""
    first = item  # The outermost of those items.
    begun = item
    while begun and not listed[begun]["indent"]:
        first, begun = begun, listed[begun]["outer"]
    if size:
        # Only the number 1 may begin a list right under a line of text.
        may_follow = abs(listed[first]["number"]) == 1 or listed[nodes[first]["parent"]]["is_begun"]
        size = put_many(out, size, NEWLINE, 1 if begun != item and after_item and may_follow else 2)
    line = size
    size = put_many(out, size, SPACE, listed[begun]["indent"])
    while begun != item:
        inner = item
        while listed[inner]["outer"] != begun:
            inner = listed[inner]["outer"]
        number = listed[inner]["number"]
        size = (
            put(out, size, _DASH) if number < 0 else put(out, _put_number(out, size, number), _DOT)
        )
        size = put(out, size, SPACE)
        listed[inner]["indent"], begun = size - line, inner
        listed[nodes[inner]["parent"]]["is_begun"] = True
    return size


@helper
def _put_number(out: Bytes, size: int, number: int) -> int:
    power = 1
    while power * 10 <= number:
        power *= 10
    while power:
        size, power = put(out, size, _ZERO + number // power % 10), power // 10
    return size


@routine
def _put_fenced(
    out: Bytes, size: int, text: Bytes, block: Any, language: Bytes, indent: int
) -> int:
    line, end = block["start"], block["end"]
    fence = max(3, longest_backticks(text, line, end) + 1)
    size = put_many(out, put(out, size, VERBATIM), BACKTICK, fence)
    size = put_text(out, size, language, 0, len(language))
    while line < end:
        stop = find(text, NEWLINE, line, end)
        size = put_many(out, put(out, size, NEWLINE), SPACE, indent if stop > line else 0)
        size, line = put_text(out, size, text, line, stop), stop + 1
    size = put_many(out, put(out, size, NEWLINE), SPACE, indent)
    return put(out, put_many(out, size, BACKTICK, fence), END_VERBATIM)


@routine
def _put_table(
    out: Bytes,
    size: int,
    text: Bytes,
    nodes: Records,
    blocks: Records,
    keep: Flags,
    spans: Records,
    span: int,
    ranks: Int32s,
    width: int,
    indent: int,
) -> tuple[int, int]:
    """Write the kept blocks of one table. Its first row is the header, which Markdown requires."""
    start = rows = 0
    while start < len(blocks):
        end, column = row_end(blocks, start), -1
        for index in range(start, end):
            if not keep[index]:
                continue
            block = blocks[index]
            if column < 0 and rows:
                size = put_many(out, put(out, size, NEWLINE), SPACE, indent)
            size = _put_bars(out, size, column, ranks[block["column"]])
            size, column = put(out, size, SPACE), max(column, ranks[block["column"]])
            if nodes[block["node"]]["state"] & IN_CODE_BLOCK:
                size = put_code(out, size, text, block["start"], block["end"], True)
            else:
                size, span = put_prose(out, size, text, block, spans, span, True, False)
        if column >= 0:
            size, rows = _put_bars(out, size, column, width), rows + 1
            if rows == 1:
                size = put(out, put_many(out, put(out, size, NEWLINE), SPACE, indent), _BAR)
                for _ in range(width):
                    size = put_many(out, put(out, size, SPACE), _DASH, 3)
                    size = put(out, put(out, size, SPACE), _BAR)
        start = end
    return size, span


@helper
def _put_bars(out: Bytes, size: int, column: int, wanted: int) -> int:
    """Go from one column of a row to a later one. Column -1 is the start of the line."""
    for passed in range(column, wanted):
        size = put(out, put_many(out, size, SPACE, passed >= 0), CELL_EDGE)
    return size
