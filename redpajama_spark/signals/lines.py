"""Signals on how each line starts and ends and what it mentions, and their totals by document."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from redpajama_spark.signals.columns import Columns, lengths, ratio, rounded, sums
from redpajama_spark.signals.line_facts import (
    BULLET,
    ELLIPSIS,
    END_MARK,
    FLAG_MASKS,
    RPS_BULLET,
    RPS_END_MARK,
    line_facts,
)
from redpajama_spark.text.buffers import Int32s
from redpajama_spark.text.jit import kernel
from redpajama_spark.text.layout import Layout, Spans

_SHORT_LINE_CHARS = 30


def line_signals(layout: Layout, lines: Spans) -> Columns:
    """`lines` are the trimmed lines."""
    facts = line_facts(layout, lines)

    def count(mask: int) -> NDArray[Any]:
        counts = np.empty(len(layout.doc_chars), np.int32)
        _count_lines(facts, mask, layout.doc_lines, counts)
        return counts

    total = lengths(layout.doc_lines)
    non_blank = total - count(FLAG_MASKS["line_is_blank"])
    short = sums((lines.sizes > 0) & (lines.sizes <= _SHORT_LINE_CHARS), layout.doc_lines)
    raw_chars = np.diff(layout.line_ends, prepend=0)
    first_lines = layout.doc_lines[:-1][total > 0]
    raw_chars[first_lines] = layout.line_ends[first_lines]
    return {
        "rps_doc_frac_lines_end_with_ellipsis": rounded(ratio(count(ELLIPSIS), total, np.nan)),
        "rps_lines_uppercase_letter_fraction": rounded(layout.line_uppers / raw_chars),
        "rps_lines_ending_with_terminal_punctution_mark": (facts & RPS_END_MARK) != 0,
        "rps_lines_start_with_bulletpoint": (facts & RPS_BULLET) != 0,
        "doc_lines": non_blank,
        "doc_frac_bullet_lines": ratio(count(BULLET), total),
        "doc_frac_list_lines": ratio(count(FLAG_MASKS["line_is_list_item"]), non_blank),
        "doc_frac_ellipsis_lines": ratio(count(FLAG_MASKS["line_ends_ellipsis"]), non_blank),
        "doc_frac_end_mark_lines": ratio(count(END_MARK), non_blank),
        "doc_frac_short_lines": ratio(short, non_blank),
        "line_ends": layout.line_ends,
        "line_chars": lines.sizes,
        "line_flags": facts & sum(FLAG_MASKS.values()),
    }


@kernel
def _count_lines(facts: Int32s, mask: int, doc_lines: Int32s, out: Int32s) -> None:
    for doc in range(len(out)):
        count, own = 0, facts[doc_lines[doc] : doc_lines[doc + 1]]
        for line in range(len(own)):
            count += own[line] & mask != 0
        out[doc] = count
