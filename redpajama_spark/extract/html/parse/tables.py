"""Give each block in a table its row and column, and tell tables of data from page layout."""

import numpy as np

from redpajama_spark.extract.html.lookup import Records, find, int_record, key_of
from redpajama_spark.extract.html.parse.attributes import read_number
from redpajama_spark.extract.html.parse.characters import NEWLINE
from redpajama_spark.extract.html.parse.tags import H6, PRE, TABLE, TH, TR
from redpajama_spark.extract.html.parse.tree import IN_CODE_BLOCK, IN_HIDDEN
from redpajama_spark.text.buffers import Bytes, Flags, Int32s, Int64s
from redpajama_spark.text.jit import helper, kernel, routine

MAX_COLUMNS = 512
# The most blocks and bytes in a cell of several blocks, without and with <th> in its table.
_CELL_BLOCKS, _CELL_BYTES = (4, 12), (300, 2000)
# Padding may multiply a table's cells by this much.
_MAX_PADDING = 32
_MAX_ROWSPAN = 1 << 16
_COLSPAN, _ROWSPAN = map(key_of, ["colspan", "rowspan"])

# For every node, the `table` and `row` that it is in. The next four fields describe a cell.
# The rest describe a table, which also counts its `blocks`.
_PART = int_record(
    "table row blocks bytes column has_heading rows columns has_th has_paragraphs is_layout"
)


@kernel
def place_cells(html: Bytes, tokens: Records, nodes: Records, blocks: Records, text: Bytes) -> None:
    """Set `table`, `row` and `column` for blocks in tables of data, and `row` alone in others.

    In a table that lays out the page, only neighbouring cells of one block each share a row.
    """
    in_cells = 0
    for index in range(len(blocks)):
        in_cells += nodes[blocks[index]["node"]]["cell"] > 0
    if in_cells == 0:
        return
    parts = np.zeros(len(nodes), _PART)
    _measure(nodes, blocks, text, parts)
    _number_columns(html, tokens, nodes, parts, np.zeros(MAX_COLUMNS, np.int64))
    for index in range(len(blocks)):
        block = blocks[index]
        cell = parts[nodes[block["node"]]["cell"]]
        table = parts[cell["table"]]
        is_sparse = (
            table["rows"] * min(table["columns"], table["blocks"])
            > _MAX_PADDING * table["blocks"] + 1024
        )
        if cell["table"] and not table["is_layout"] and not is_sparse:
            block["table"], block["row"], block["column"] = (
                cell["table"],
                cell["row"],
                cell["column"],
            )
        elif cell["blocks"] == 1 and not nodes[block["node"]]["state"] & IN_CODE_BLOCK:
            block["row"] = cell["row"]


@routine
def _measure(nodes: Records, blocks: Records, text: Bytes, parts: Records) -> None:
    for number in range(1, len(nodes)):
        node, part, parent = nodes[number], parts[number], parts[nodes[number]["parent"]]
        tag = node["tag"]
        part["table"] = number if tag == TABLE else 0 if tag == PRE else parent["table"]
        part["row"] = number if tag == TR else 0 if tag == TABLE else parent["row"]
        if node["cell"] == number and part["row"] == 0:
            part["row"] = node["parent"]
        parts[part["table"]]["has_th"] |= tag == TH
    for index in range(len(blocks)):
        block = blocks[index]
        node = nodes[block["node"]]
        if node["cell"] == 0:
            continue
        cell = parts[node["cell"]]
        cell["blocks"] += 1
        cell["bytes"] += block["end"] - block["start"]
        cell["has_heading"] |= 0 < nodes[node["box"]]["tag"] <= H6
        table = parts[cell["table"]]
        table["blocks"] += 1
        table["is_layout"] |= find(text, NEWLINE, block["start"], block["end"]) < block["end"]
        if cell["blocks"] > 1:
            table["has_paragraphs"] = True
            table["is_layout"] |= (
                cell["has_heading"]
                or cell["blocks"] > _CELL_BLOCKS[table["has_th"]]
                or cell["bytes"] > _CELL_BYTES[table["has_th"]]
            )
    for number in range(len(nodes) - 1, 0, -1):
        if nodes[number]["tag"] == TABLE and (
            parts[number]["blocks"] or parts[number]["is_layout"]
        ):
            parts[parts[nodes[number]["parent"]]["table"]]["is_layout"] = True


@routine
def _number_columns(
    html: Bytes, tokens: Records, nodes: Records, parts: Records, free_from: Int64s
) -> None:
    """`free_from` is, for each column, the first row that no cell above reaches into."""
    row = line = column = 0
    for number in range(1, len(nodes)):
        node, part = nodes[number], parts[number]
        table = parts[part["table"]]
        if part["table"] == 0 or table["is_layout"] or table["blocks"] == 0:
            continue
        if part["row"] != row and (node["tag"] == TR or node["cell"] == number):
            # No cell reaches out of its <thead>, <tbody> or table.
            line += 1 if nodes[part["row"]]["parent"] == nodes[row]["parent"] else _MAX_ROWSPAN + 1
            row, column = part["row"], 0
            table["rows"] += 1
        if node["cell"] != number:
            continue
        while column < MAX_COLUMNS and free_from[column] > line:
            column += 1
        if column >= MAX_COLUMNS:
            table["is_layout"] = True
            continue
        part["column"] = column
        table["columns"] = max(table["columns"], column + 1)
        if node["state"] & ~nodes[node["parent"]]["state"] & IN_HIDDEN:
            continue
        token = tokens[node["token"]]
        end = min(MAX_COLUMNS, column + max(1, read_number(html, token, _COLSPAN, 1)))
        height = read_number(html, token, _ROWSPAN, 1)
        if height != 1:
            for covered in range(column, end):
                free_from[covered] = line + (min(height, _MAX_ROWSPAN) if height else _MAX_ROWSPAN)
        column = end
    for number in range(1, len(nodes)):
        # Paragraphs side by side in a single row are the columns of a page.
        if nodes[number]["tag"] == TABLE and parts[number]["has_paragraphs"]:
            parts[number]["is_layout"] |= parts[number]["rows"] < 2 or parts[number]["columns"] < 2


@helper
def row_end(blocks: Records, start: int) -> int:
    """Return the end of the blocks in the row of `start`. Outside rows, a block is alone."""
    end, row = start + 1, blocks[start]["row"]
    while row and end < len(blocks) and blocks[end]["row"] == row:
        end += 1
    return end


@helper
def table_end(blocks: Records, start: int) -> int:
    end = start + 1
    while end < len(blocks) and blocks[end]["table"] == blocks[start]["table"]:
        end += 1
    return end


@routine
def rank_columns(blocks: Records, keep: Flags, start: int, end: int, ranks: Int32s) -> int:
    """Number from 0 the columns in which these blocks keep text, and return how many there are."""
    width = 0
    for index in range(start, end):
        width = max(width, blocks[index]["column"] + 1)
    for column in range(width):
        ranks[column] = 0
    for index in range(start, end):
        ranks[blocks[index]["column"]] |= keep[index]
    count = 0
    for column in range(width):
        ranks[column], count = count, count + ranks[column]
    return count
