"""Signals on lines and paragraphs that occur more than once in a document."""

import numpy as np

from redpajama_spark.signals.columns import Columns, lengths, ratio, sums
from redpajama_spark.text.buffers import Int32s
from redpajama_spark.text.equality import first_equals
from redpajama_spark.text.layout import Spans


def duplicate_block_signals(lines: Spans, paragraphs: Spans, doc_chars: Int32s) -> Columns:
    line_first_equal, line_shares = _shares("line", lines, doc_chars)
    _, paragraph_shares = _shares("paragraph", paragraphs, doc_chars)
    return {**line_shares, **paragraph_shares, "line_first_equal": line_first_equal}


def _shares(part: str, blocks: Spans, doc_chars: Int32s) -> tuple[Int32s, Columns]:
    firsts, sizes = blocks.firsts, blocks.sizes
    bases = np.repeat(firsts[:-1], lengths(firsts))
    own = np.arange(len(sizes), dtype=np.int32) - bases
    ids = np.where(sizes > 0, first_equals(blocks), own)  # Blank lines equal nothing.
    is_later = ids != own
    is_repeated = is_later.copy()
    is_repeated[(bases + ids)[is_later]] = True
    total = sums(sizes > 0, firsts)
    return ids, {
        f"doc_frac_dup_{part}s": ratio(sums(is_later, firsts), total),
        f"doc_frac_dup_{part}_chars": ratio(sums(sizes * is_later, firsts), doc_chars),
        f"doc_frac_repeated_{part}s": ratio(sums(is_repeated, firsts), total),
        f"doc_frac_repeated_{part}_chars": ratio(
            sums(sizes * is_repeated, firsts), sums(sizes, firsts)
        ),
    }
