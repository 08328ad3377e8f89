"""Join blocks into plain text: a line for each, but one line for a table row, with tabs."""

import numpy as np

from redpajama_spark.extract.html.lookup import Records
from redpajama_spark.extract.html.parse.characters import NEWLINE, SPACE, TAB
from redpajama_spark.extract.html.parse.layout import Layout
from redpajama_spark.extract.html.parse.tables import MAX_COLUMNS, rank_columns, row_end, table_end
from redpajama_spark.extract.html.parse.tree import IN_CODE_BLOCK
from redpajama_spark.extract.html.write.delimiters import with_dollars
from redpajama_spark.extract.html.write.output import (
    END_VERBATIM,
    SOFT_BREAK,
    VERBATIM,
    put,
    put_many,
    put_text,
    without_marks,
    written,
)
from redpajama_spark.text.buffers import Bytes, Flags
from redpajama_spark.text.jit import helper, kernel


def plain_text(layout: Layout, keep: Flags) -> str:
    """Return the text of the blocks to keep."""
    parts = (layout.text, layout.nodes, layout.blocks, layout.spans, keep)
    return without_marks(with_dollars(written(lambda out: _write(*parts, out), len(layout.text))))


@kernel
def _write(
    text: Bytes, nodes: Records, blocks: Records, spans: Records, keep: Flags, out: Bytes
) -> int:
    ranks = np.empty(MAX_COLUMNS, np.int32)
    size = start = span = ranked_until = width = 0
    while start < len(blocks):
        end, in_table = row_end(blocks, start), blocks[start]["table"] > 0
        if in_table and start >= ranked_until:
            ranked_until = table_end(blocks, start)
            width = rank_columns(blocks, keep, start, ranked_until, ranks)
        column = -1
        for index in range(start, end):
            if not keep[index]:
                continue
            block = blocks[index]
            if column < 0 and size:
                size = put(out, size, SOFT_BREAK if block["after_br"] else NEWLINE)
            wanted = ranks[block["column"]] if in_table else column + 1
            if wanted <= column:
                size = put(out, size, SPACE)
            size = put_many(out, size, TAB, wanted - max(column, 0))
            column = max(column, wanted)
            if nodes[block["node"]]["state"] & IN_CODE_BLOCK:
                size = _put_code(out, size, text, block["start"], block["end"], in_table)
            else:
                size, span = _put_prose(out, size, text, block["start"], block["end"], spans, span)
        if in_table and column >= 0:
            size = put_many(out, size, TAB, width - 1 - column)
        start = end
    return size


@helper
def _put_code(out: Bytes, size: int, text: Bytes, start: int, end: int, in_table: bool) -> int:
    size = put(out, size, VERBATIM)
    for position in range(start, end):
        size = put(out, size, SPACE if in_table and text[position] == TAB else text[position])
    return put(out, size, END_VERBATIM)


@helper
def _put_prose(
    out: Bytes, size: int, text: Bytes, start: int, end: int, spans: Records, span: int
) -> tuple[int, int]:
    """Return the new size, and the first span that lies after this text."""
    while span < len(spans) and spans[span]["start"] < end:
        if spans[span]["start"] >= start:
            size = put(out, put_text(out, size, text, start, spans[span]["start"]), VERBATIM)
            start = spans[span]["end"]
            size = put(out, put_text(out, size, text, spans[span]["start"], start), END_VERBATIM)
        span += 1
    return put_text(out, size, text, start, end), span
