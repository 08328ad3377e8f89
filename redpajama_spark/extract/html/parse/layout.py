"""Parse a page: tokens, then the tree, the formulas and the blocks of text."""

from typing import NamedTuple

import numpy as np

from redpajama_spark.extract.html.lookup import Records
from redpajama_spark.extract.html.parse.blocks import cut_into_blocks
from redpajama_spark.extract.html.parse.formulas import replace_formulas
from redpajama_spark.extract.html.parse.tables import place_cells
from redpajama_spark.extract.html.parse.tokens import tokenize
from redpajama_spark.extract.html.parse.tree import build_tree
from redpajama_spark.text.buffers import Bytes


class Layout(NamedTuple):
    """A parsed page. Blocks, spans, the title and the description are parts of `text`."""

    html: Bytes
    tokens: Records
    nodes: Records
    blocks: Records
    spans: Records
    text: Bytes
    title: Bytes
    description: Bytes


def parse(utf8: bytes) -> Layout:
    """Parse a page, which must be valid UTF-8."""
    html = np.frombuffer(utf8, np.uint8)
    tokens = tokenize(html)
    nodes, may_have_formulas = build_tree(tokens)
    formulas = replace_formulas(utf8, tokens, nodes) if may_have_formulas else b""
    layout = Layout(html, tokens, nodes, *cut_into_blocks(html, tokens, nodes, formulas))
    place_cells(html, tokens, nodes, layout.blocks, layout.text)
    return layout
