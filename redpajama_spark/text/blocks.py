"""Trimmed lines and paragraphs, as spans."""

from redpajama_spark.text.jit import helper, kernel
from redpajama_spark.text.layout import Layout, Spans, empty_spans, filled


def lines_and_paragraphs(layout: Layout) -> tuple[Spans, Spans]:
    """Return every line, a blank one as an empty span, and each stretch of non-blank lines."""
    room = layout.chunks.data, len(layout.line_ends), len(layout.doc_chars)
    lines, paragraphs = empty_spans(*room), empty_spans(*room)
    _find_blocks(layout, lines, paragraphs)
    return lines, filled(paragraphs)


@kernel
def _find_blocks(layout: Layout, lines: Spans, paragraphs: Spans) -> None:
    line_chunks = layout.line_chunks
    count = 0
    for doc in range(len(layout.doc_chars)):
        opening = -1
        for line in range(layout.doc_lines[doc], layout.doc_lines[doc + 1]):
            first, last = line_chunks[line] + 0, line_chunks[line + 1] - 1
            if last < first:
                lines.starts[line] = lines.ends[line] = lines.sizes[line] = 0
                opening = -1
                continue
            if opening < 0:
                opening, count = first, count + 1
            _cover(layout, first, last, lines, line)
            _cover(layout, opening, last, paragraphs, count - 1)
        lines.firsts[doc + 1], paragraphs.firsts[doc + 1] = layout.doc_lines[doc + 1], count


@helper
def _cover(layout: Layout, first: int, last: int, out: Spans, index: int) -> None:
    chunks, positions = layout.chunks, layout.chunk_positions
    out.starts[index], out.ends[index] = chunks.starts[first], chunks.ends[last]
    out.sizes[index] = positions[last] + chunks.sizes[last] - positions[first]
