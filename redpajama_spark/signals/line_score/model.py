"""The shipped model, and the kernel that scores a batch's lines with it."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from redpajama_spark.signals.line_score.features import (
    Lines,
    Page,
    begin_document,
    describe,
    gather_page,
    room_for_page,
)
from redpajama_spark.signals.line_score.gaps import lift_short_lines, score_blank_lines
from redpajama_spark.signals.line_score.lanes import aligned
from redpajama_spark.signals.line_score.network import (
    Network,
    States,
    room_for_states,
    run_network,
)
from redpajama_spark.text.buffers import Int32s, Int64s, scratch
from redpajama_spark.text.jit import helper, indexes, kernel

MODEL_FILE = Path(__file__).with_name("model.npz")
# Finer steps would say little more, and take more bits to store.
STEP = 5


class Model(NamedTuple):
    """Trained by benchmarks/train_line_score.py."""

    vectors: Int64s
    network: Network


@cache
def shipped_model() -> Model:
    with np.load(MODEL_FILE) as arrays:
        return Model(
            arrays["vectors"], Network(*(aligned(arrays[name]) for name in Network._fields))
        )


def line_scores(lines: Lines, model: Model) -> Int32s:
    """Return a score from 0 to 100 for each line. It depends on the line's document alone."""
    scores, page = scratch(len(lines.words)), room_for_page(lines)
    _score(lines, model.vectors, model.network, page, room_for_states(len(page.lines)), scores)
    return scores


@kernel
def _score(
    lines: Lines, vectors: Int64s, network: Network, page: Page, states: States, out: Int32s
) -> None:
    for doc in range(len(lines.spans.firsts) - 1):
        line, stop = lines.spans.firsts[doc] + 0, lines.spans.firsts[doc + 1] + 0
        token, most = lines.tokens.firsts[doc] + 0, begin_document(lines, doc, page)
        while line < stop:
            rows = gather_page(lines, line, stop, most, page)
            if rows == 0:
                break
            token = describe(lines, doc, token, rows, vectors, page)
            run_network(network, page.features, rows, states)
            for row in indexes(0, rows):
                out[page.lines[row]] = _percent(states.sums[row, 0])
            lift_short_lines(lines.words, page.lines[:rows], out)
            line = page.lines[rows - 1] + 1
        score_blank_lines(lines.spans.sizes, lines.spans.firsts[doc], stop, out)


@helper
def _percent(log_odds: float) -> int:
    # Shaped like the logistic function, without exp(), whose last digit varies by platform.
    odds = 1 + min(abs(log_odds), 16) / 64
    for _ in range(6):
        odds *= odds
    return STEP * int((odds if log_odds > 0 else 1) / (odds + 1) * (100 // STEP) + 0.5)
