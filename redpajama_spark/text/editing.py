"""Cutting lines and splicing text. Reading a release runs this, so results must not change."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redpajama_spark.errors import RedPajamaError
from redpajama_spark.text.buffers import Bytes, Int64s, utf8_buffers
from redpajama_spark.text.jit import helper, kernel

_NEWLINE, _RETURN, _KEPT = b"\n\r1"


def apply_edits(texts: pa.Array, kept_lines: pa.Array, splices: pa.Array) -> pa.Array:
    """Return `texts` without their cut lines and with their splices in place.

    `kept_lines` has a 0 or 1 for each line. `splices` lists (start, end, text) in code points of
    the original: in order, disjoint, each within a line. Null means no change. A line takes its
    newline with it, and an edited text ends in a newline only if the original did.
    """
    if kept_lines.null_count == splices.null_count == len(texts):
        return texts
    if splices.null_count == len(splices):
        first_splice = np.zeros(len(texts) + 1, np.int64)
        starts = ends = first_splice[:0]
        inserts = pa.array([], pa.string())
    else:
        counts = pc.fill_null(pc.list_value_length(splices), 0).to_numpy()
        first_splice = np.concatenate(([0], np.cumsum(counts, dtype=np.int64)))
        flat = splices.flatten()
        starts, ends = (flat.field(end).to_numpy().astype(np.int64) for end in ("start", "end"))
        inserts = flat.field("text")
    data, offsets, misfit = _edit_all(
        *utf8_buffers(texts),
        *utf8_buffers(kept_lines.cast(pa.string())),
        first_splice,
        starts,
        ends,
        *utf8_buffers(inserts),
    )
    if misfit >= 0:
        raise RedPajamaError(
            f"The stored edits do not fit the text that starts {texts[misfit].as_py()[:60]!r}. "
            "Its signals come from another text: run annotate with --recompute."
        )
    edited = pa.Array.from_buffers(
        pa.large_string(), len(texts), [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    ).cast(texts.type)
    return pc.if_else(texts.is_valid(), edited, texts) if texts.null_count else edited


@helper
def _copy(source: Bytes, start: int, end: int, out: Bytes, size: int) -> int:
    for i in range(end - start):
        out[size + i] = source[start + i]
    return size + end - start


@kernel
def _edit_all(
    data: Bytes,
    offsets: Int64s,
    marks: Bytes,
    mark_offsets: Int64s,
    first_splice: Int64s,
    starts: Int64s,
    ends: Int64s,
    inserts: Bytes,
    insert_offsets: Int64s,
) -> tuple[Bytes, Int64s, int]:
    """Return the edited bytes and offsets, and the first row whose edits do not fit, or -1."""
    out = np.empty(len(data) + len(inserts), np.uint8)
    out_offsets = np.zeros(len(offsets), np.int64)
    size = 0
    for row in range(len(offsets) - 1):
        first, stop = offsets[row], offsets[row + 1]
        mark, marks_end = mark_offsets[row], mark_offsets[row + 1]
        splice, splices_end = first_splice[row], first_splice[row + 1]
        cuts_lines = mark < marks_end
        if not cuts_lines and splice == splices_end:
            size = out_offsets[row + 1] = _copy(data, first, stop, out, size)
            continue
        position = resume = 0
        line_kept = copying = True
        for i in range(first, stop):
            if cuts_lines and (i == first or data[i - 1] == _NEWLINE):
                line_kept = mark < marks_end and marks[mark] == _KEPT
                mark += 1
            if data[i] & 0xC0 != 0x80:
                if splice < splices_end and starts[splice] == position >= resume:
                    if line_kept:
                        insert = insert_offsets[splice]
                        size = _copy(inserts, insert, insert_offsets[splice + 1], out, size)
                    resume = ends[splice]
                    splice += 1
                copying = line_kept and position >= resume
                position += 1
            if copying:
                out[size] = data[i]
                size += 1
        if mark != marks_end or splice != splices_end or resume > position:
            return out, out_offsets, row
        if not line_kept and data[stop - 1] != _NEWLINE and size > out_offsets[row]:
            size -= 1
            if size > out_offsets[row] and out[size - 1] == _RETURN:
                size -= 1
        out_offsets[row + 1] = size
    return out[:size], out_offsets, -1
