"""Parse a page: tokens, then the tree, the formulas and the blocks of text."""

from typing import NamedTuple

import numpy as np

from redpajama_spark.extract.html.lookup import Records
from redpajama_spark.extract.html.parse.blocks import cut_into_blocks
from redpajama_spark.extract.html.parse.formulas import replace_formulas
from redpajama_spark.extract.html.parse.tables import place_cells
from redpajama_spark.extract.html.parse.tokens import tokenize
from redpajama_spark.extract.html.parse.tree import build_tree
from redpajama_spark.text.buffers import Bytes, Int32s


class Layout(NamedTuple):
    """A parsed page. Blocks, spans, the title and the description are parts of `text`.

    `metadata` has the indexes of the tokens that state rights or are JSON-LD.
    """

    html: Bytes
    tokens: Records
    metadata: Int32s
    nodes: Records
    blocks: Records
    spans: Records
    text: Bytes
    title: Bytes
    description: Bytes

    def source_of(self, index: int) -> bytes:
        """Return the span `start:end` of a token."""
        start, end = self.tokens["start"].item(index), self.tokens["end"].item(index)
        return self.html[start:end].tobytes()


def parse(utf8: bytes) -> Layout:
    """Parse a page, which must be valid UTF-8."""
    html = np.frombuffer(utf8, np.uint8)
    tokens, metadata = tokenize(html)
    nodes, may_have_formulas = build_tree(tokens)
    formulas = replace_formulas(utf8, tokens, nodes) if may_have_formulas else b""
    layout = Layout(html, tokens, metadata, nodes, *cut_into_blocks(html, tokens, nodes, formulas))
    place_cells(html, tokens, nodes, layout.blocks, layout.text)
    return layout
