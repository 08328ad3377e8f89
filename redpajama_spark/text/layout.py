"""Splits raw text into lines and chunks, once. Every signal starts from the result.

A chunk is what lies between spaces. It carries the properties of all its characters, so that
later kernels read a chunk again only if it holds something that concerns them.
"""

from typing import NamedTuple

import numpy as np

from redpajama_spark.errors import UsageError
from redpajama_spark.text.buffers import Bytes, Int32s, Int64s, Utf8, scratch
from redpajama_spark.text.bytewise import count_small_letters, padded
from redpajama_spark.text.jit import kernel
from redpajama_spark.text.unicode import SMALL_LETTER, SPACE, UPPER
from redpajama_spark.text.utf8 import read_classified

# Keeps every offset within 32 bits, even after normalising.
MAX_TEXT_BYTES = 1 << 28
_NEWLINE = 0x0A


class Spans(NamedTuple):
    """Parts of documents, in order. Document d owns those from firsts[d] to firsts[d + 1]."""

    data: Bytes  # padded
    starts: Int32s  # in bytes
    ends: Int32s
    sizes: Int32s  # in code points
    firsts: Int32s


class Layout(NamedTuple):
    """Document d owns lines doc_lines[d:d + 2], and line l owns chunks line_chunks[l:l + 2]."""

    chunks: Spans
    chunk_properties: Int32s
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
    most_chunks = (size + documents) // 2
    most_lines = int(np.count_nonzero(texts.data == _NEWLINE)) + documents
    layout = Layout(
        chunks=empty_spans(padded(texts.data), most_chunks, documents),
        chunk_properties=scratch(most_chunks),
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
    chunk_properties, chunk_positions = out.chunk_properties, out.chunk_positions
    chunk = line = 0
    for doc in range(len(offsets) - 1):
        at, end = offsets[doc], offsets[doc + 1]
        position = uppers = 0
        while at < end:
            start, first_position, seen = at, position, 0
            char, after = 0, at
            while at < end:
                char, bits, after = read_classified(data, at)
                if bits & SPACE:
                    break
                seen |= bits
                uppers += (bits & UPPER) != 0
                position += 1
                if char < 0x80:
                    small = count_small_letters(data, after, end)
                    seen |= SMALL_LETTER * (small > 0)
                    position, after = position + small, after + small
                at = after
            if at > start:
                index = np.uint32(chunk)
                starts[index], ends[index], sizes[index] = start, at, position - first_position
                chunk_properties[index], chunk_positions[index] = seen, first_position
                chunk += 1
            position += at < end
            at = after
            if char == _NEWLINE or at == end:
                out.line_ends[line], out.line_uppers[line] = position, uppers
                line += 1
                out.line_chunks[line] = chunk
                uppers = 0
        out.doc_chars[doc], out.doc_lines[doc + 1], firsts[doc + 1] = position, line, chunk
