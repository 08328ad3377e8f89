"""Splits raw text into lines and chunks, once. Every signal starts from the result.

A chunk is what lies between spaces. Each byte gets the flags of its character, so that later
kernels decode a chunk only if it holds something that concerns them.
"""

from typing import NamedTuple

import numpy as np

from redpajama_spark.errors import UsageError
from redpajama_spark.text.buffers import Bytes, Int32s, Int64s, Utf8, scratch
from redpajama_spark.text.byte_classes import (
    CAPITAL,
    IN_WORD,
    SYMBOL,
    classes_in,
    classify,
)
from redpajama_spark.text.byte_masks import (
    SHORT,
    STEP,
    before_first,
    char_starts,
    count_bits,
    equal,
    first_bits,
    having,
    load_block,
    run_edges,
)
from redpajama_spark.text.bytewise import trailing_zeros
from redpajama_spark.text.jit import helper, indexes, kernel

# Keeps every offset within 32 bits, even after normalising.
MAX_TEXT_BYTES = 1 << 28
_NEWLINE = 0x0A
# Few steps have more chunks, so the end of a loop over so many at a time is easy to predict.
_EDGES_AT_ONCE = 12


class Spans(NamedTuple):
    """Parts of documents, in order. Document d owns those from firsts[d] to firsts[d + 1]."""

    data: Bytes  # padded, so that a short block can be loaded from anywhere in a span
    starts: Int32s  # in bytes
    ends: Int32s
    sizes: Int32s  # in code points
    firsts: Int32s


class Layout(NamedTuple):
    """Document d owns lines doc_lines[d:d + 2], and line l owns chunks line_chunks[l:l + 2]."""

    chunks: Spans
    classes: Bytes  # for each byte of the chunks' data
    chunk_classes: Bytes  # all that a chunk's bytes have
    chunk_positions: Int32s  # in code points, from the start of the document
    doc_chars: Int32s
    doc_lines: Int32s
    line_chunks: Int32s
    line_ends: Int32s  # in code points, past the newline
    line_uppers: Int32s


def empty_spans(data: Bytes, capacity: int, documents: int) -> Spans:
    """Allocate spans for a kernel to write. `filled` then cuts off the unused ones."""
    firsts = np.zeros(documents + 1, np.int32)
    return Spans(data, scratch(capacity), scratch(capacity), scratch(capacity), firsts)


def filled(spans: Spans) -> Spans:
    count = spans.firsts[-1]
    return spans._replace(
        starts=spans.starts[:count], ends=spans.ends[:count], sizes=spans.sizes[:count]
    )


def lay_out(texts: Utf8) -> Layout:
    """Cut each text after every U+000A, and each line at spaces."""
    size, documents = len(texts.data), len(texts.offsets) - 1
    if size > MAX_TEXT_BYTES:
        raise UsageError(
            f"A text of {size:,} bytes is over the limit of {MAX_TEXT_BYTES:,}. Split it."
        )
    most_chunks = (size + documents) // 2 + _EDGES_AT_ONCE
    data = scratch(size + SHORT, np.uint8)
    data[:size], data[size:] = texts.data, 0
    classes, newlines = classify(data)
    most_lines = newlines + documents
    layout = Layout(
        chunks=empty_spans(data, most_chunks, documents),
        classes=classes,
        chunk_classes=scratch(most_chunks, np.uint8),
        chunk_positions=scratch(most_chunks),
        doc_chars=np.zeros(documents, np.int32),
        doc_lines=np.zeros(documents + 1, np.int32),
        line_chunks=np.zeros(most_lines + 1, np.int32),
        line_ends=scratch(most_lines),
        line_uppers=scratch(most_lines),
    )
    _split(texts.offsets, layout)
    lines = layout.doc_lines[-1]
    return layout._replace(
        chunks=filled(layout.chunks),
        line_chunks=layout.line_chunks[: lines + 1],
        line_ends=layout.line_ends[:lines],
        line_uppers=layout.line_uppers[:lines],
    )


@kernel
def _split(offsets: Int64s, out: Layout) -> None:
    data, starts, ends, sizes, firsts = out.chunks
    chunk = ended = line = 0
    for doc in range(len(offsets) - 1):
        end, first = offsets[doc + 1], chunk
        position = uppers = previous = 0
        for at in range(offsets[doc], end + 1, STEP):
            block, classes = load_block(data, at), load_block(out.classes, at)
            inside = first_bits(end - at)
            chars, solid = char_starts(block) & inside, having(classes, IN_WORD | SYMBOL) & inside
            opening, closing = run_edges(solid, previous)
            capitals, newlines = having(classes, CAPITAL) & chars, equal(block, _NEWLINE) & inside
            while newlines:
                before = before_first(newlines)
                out.line_ends[np.uint32(line)] = position + count_bits(chars & before) + 1
                out.line_uppers[np.uint32(line)] = uppers + count_bits(capitals & before)
                line, uppers = line + 1, -count_bits(capitals & before)
                out.line_chunks[np.uint32(line)] = chunk + count_bits(opening & before)
                newlines &= newlines - 1
            chunk = _list_edges(opening, at, chars, position, starts, out.chunk_positions, chunk)
            ended = _list_edges(closing, at, chars, position, ends, sizes, ended)
            position, uppers = position + count_bits(chars), uppers + count_bits(capitals)
            previous = solid
        for index in indexes(first, chunk):
            sizes[np.uint32(index)] -= out.chunk_positions[np.uint32(index)]
        for index in indexes(first, chunk):
            start, stop = starts[np.uint32(index)] + 0, ends[np.uint32(index)] + 0
            out.chunk_classes[np.uint32(index)] = classes_in(out.classes, start, stop)
        if position and data[end - 1] != _NEWLINE:
            out.line_ends[line], out.line_uppers[line] = position, uppers
            line += 1
            out.line_chunks[line] = chunk
        out.doc_chars[doc], out.doc_lines[doc + 1], firsts[doc + 1] = position, line, chunk


@helper
def _list_edges(
    edges: int, at: int, chars: int, position: int, in_bytes: Int32s, in_chars: Int32s, count: int
) -> int:
    """Append the offset of each edge in bytes and in code points, and return the new count.

    Up to _EDGES_AT_ONCE entries after those are overwritten.
    """
    total: int = count + count_bits(edges)
    while edges:
        for index in range(_EDGES_AT_ONCE):
            in_bytes[np.uint64(count + index)] = at + trailing_zeros(edges)
            in_chars[np.uint64(count + index)] = position + count_bits(chars & before_first(edges))
            edges &= edges - 1
        count += _EDGES_AT_ONCE
    return total
