"""Signals on lines and paragraphs that occur more than once in a document."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.signals.columns import Columns, ratio
from redpajama_spark.text.buffers import Flags, Int32s, scratch
from redpajama_spark.text.equality import first_equals
from redpajama_spark.text.jit import kernel
from redpajama_spark.text.layout import Spans

_FIELDS = "filled chars later later_chars repeated repeated_chars"
_COUNTS = np.dtype([(name, np.int32) for name in _FIELDS.split()])


def duplicate_block_signals(lines: Spans, paragraphs: Spans, doc_chars: Int32s) -> Columns:
    line_first_equal, line_shares = _shares("line", lines, doc_chars)
    _, paragraph_shares = _shares("paragraph", paragraphs, doc_chars)
    return {**line_shares, **paragraph_shares, "line_first_equal": line_first_equal}


def _shares(part: str, blocks: Spans, doc_chars: Int32s) -> tuple[Int32s, Columns]:
    ids, counts = first_equals(blocks), np.zeros(len(doc_chars), _COUNTS)
    _count_copies(blocks, ids, scratch(len(ids), np.bool_), counts)
    return ids, {
        f"doc_frac_dup_{part}s": ratio(counts["later"], counts["filled"]),
        f"doc_frac_dup_{part}_chars": ratio(counts["later_chars"], doc_chars),
        f"doc_frac_repeated_{part}s": ratio(counts["repeated"], counts["filled"]),
        f"doc_frac_repeated_{part}_chars": ratio(counts["repeated_chars"], counts["chars"]),
    }


@kernel
def _count_copies(blocks: Spans, ids: Int32s, has_copy: Flags, out: NDArray[Any]) -> None:
    """Blank lines equal nothing, so each gets its own index as its id."""
    for doc in range(len(out)):
        first, stop, counts = blocks.firsts[doc], blocks.firsts[doc + 1], out[doc]
        sizes, own_ids = blocks.sizes[first:stop], ids[first:stop]
        for index in range(len(sizes)):
            own_ids[index] = own_ids[index] if sizes[index] else index
            has_copy[np.uint32(own_ids[index])] = own_ids[index] != index
        for index in range(len(sizes)):
            size, is_later = sizes[index], own_ids[index] != index
            is_repeated = has_copy[np.uint32(own_ids[index])]
            counts["filled"] += size > 0
            counts["chars"] += size
            counts["later"] += is_later
            counts["later_chars"] += size * is_later
            counts["repeated"] += is_repeated
            counts["repeated_chars"] += size * is_repeated
