"""Join blocks into text: a line for each, but one line for a table row, with tabs between cells."""

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.extract.html.blocks import IN_PRE, Layout
from redpajama_spark.extract.html.characters import NEWLINE, TAB
from redpajama_spark.extract.html.tokens import Records
from redpajama_spark.text.buffers import Bytes
from redpajama_spark.text.jit import helper, kernel


def join_blocks(layout: Layout, keep: NDArray[np.bool_]) -> str:
    """Return the text of the blocks to keep."""
    joined = np.empty(len(layout.text) + len(keep), np.uint8)
    size = _join(layout.text, layout.nodes, layout.blocks, keep, joined)
    return str(joined[:size].data, "utf-8")


@helper
def row_end(nodes: Records, blocks: Records, start: int) -> int:
    """Return the end of the run of blocks from `start` that are each a whole cell of one row.

    A cell with several blocks is page layout, not data. A block in no such run is a run of one.
    """
    end = start + 1
    if _fills_cell(nodes, blocks, start):
        row = nodes[_cell(nodes, blocks, start)]["parent"]
        while _fills_cell(nodes, blocks, end) and nodes[_cell(nodes, blocks, end)]["parent"] == row:
            end += 1
    return end


@helper
def _cell(nodes: Records, blocks: Records, index: int) -> int:
    return nodes[blocks[index]["node"]]["cell"] if 0 <= index < len(blocks) else 0


@helper
def _fills_cell(nodes: Records, blocks: Records, index: int) -> bool:
    cell = _cell(nodes, blocks, index)
    if cell == 0 or nodes[blocks[index]["node"]]["state"] & IN_PRE:
        return False
    return cell != _cell(nodes, blocks, index - 1) and cell != _cell(nodes, blocks, index + 1)


@kernel
def _join(
    text: Bytes, nodes: Records, blocks: Records, keep: NDArray[np.bool_], joined: Bytes
) -> int:
    size = start = 0
    while start < len(blocks):
        end = row_end(nodes, blocks, start)
        separator = NEWLINE
        for index in range(start, end):
            if keep[index]:
                if size:
                    joined[size] = separator
                    size += 1
                separator = TAB
                for position in range(blocks[index]["start"], blocks[index]["end"]):
                    joined[np.uint64(size)] = text[np.uint64(position)]
                    size += 1
        start = end
    return size
