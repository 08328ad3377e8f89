"""A small recurrent network that reads a page's lines in both directions.

Each line has a state of WIDTH numbers. Each layer updates it from itself, from the mean state of
the page, and from a memory of the other lines. Half of the memory runs down the page and half runs
up, and each line's gates say how much of it that line overwrites.
"""

from typing import NamedTuple

import numpy as np

from redpajama_spark.signals.line_score.features import WEIGHT, Matrix
from redpajama_spark.signals.line_score.lanes import (
    GROUP,
    HALF,
    WIDTH,
    add_product,
    blend_half,
    rectify_product,
    squash_product,
    zeros,
)
from redpajama_spark.text.jit import helper, indexes


class Network(NamedTuple):
    """Weights. Those from `gate` to `bias` have an entry for each layer."""

    entry: Matrix  # (features, WIDTH)
    entry_bias: Matrix
    gate: Matrix  # (layers, WIDTH, WIDTH), as are the next three
    own: Matrix
    memory: Matrix
    page: Matrix
    gate_bias: Matrix
    bias: Matrix
    exit: Matrix  # (WIDTH + 1,): the last one is the bias


class States(NamedTuple):
    """Room for one page: a row for each line, and two for the page."""

    now: Matrix
    sums: Matrix
    memories: Matrix
    page: Matrix
    weights: Matrix  # (lines,)


def room_for_states(rows: int) -> States:
    now, sums, memories, page = (zeros(size, WIDTH) for size in (rows, rows, rows, 2))
    return States(now, sums, memories, page, zeros(rows, 1).ravel())


@helper
def run_network(network: Network, features: Matrix, rows: int, states: States) -> None:
    """Leave each line's log odds in `states.sums[:, 0]`.

    The rows that fill up the last group hold leftovers, which reach no other row.
    """
    now, sums, memories, page, weights = states
    total_weight = np.float32(0)
    for row in range(rows):
        weights[row] = features[row, WEIGHT]
        total_weight += weights[row]
    for row in range(0, rows, GROUP):
        rectify_product(now[row], network.entry_bias, features[row:], network.entry)
    for layer in range(len(network.bias)):
        for row in range(0, rows, GROUP):
            squash_product(sums[row], network.gate_bias[layer], now[row:], network.gate[layer])
        _remember(now, sums, rows, memories)
        _page_mean(now[:rows], weights, total_weight, page[0])
        add_product(page[1], network.bias[layer], page[0], network.page[layer])
        for row in range(0, rows, GROUP):
            add_product(sums[row], page[1], now[row:], network.own[layer])
            rectify_product(now[row], sums[row:], memories[row:], network.memory[layer])
    # Each addition waits for the one before it, so two rows go side by side.
    for pair in range((rows + 1) // 2):
        upper = lower = network.exit[WIDTH]
        for lane in range(WIDTH):
            upper += now[2 * pair, lane] * network.exit[lane]
            lower += now[2 * pair + 1, lane] * network.exit[lane]
        sums[2 * pair, 0], sums[2 * pair + 1, 0] = upper, lower


@helper
def _remember(now: Matrix, gates: Matrix, rows: int, out: Matrix) -> None:
    """Give each line the memory as it reaches that line, before the line has written to it."""
    for lane in range(HALF):
        out[0, lane] = out[rows - 1, HALF + lane] = 0
    for row in indexes(1, rows):
        blend_half(out[row], out[row - 1], now[row - 1], gates[row - 1])
        up = rows - row
        blend_half(out[up - 1, HALF:], out[up, HALF:], now[up, HALF:], gates[up, HALF:])


@helper
def _page_mean(now: Matrix, weights: Matrix, total: np.float32, out: Matrix) -> None:
    for lane in range(WIDTH):
        out[lane] = 0
    add_product(out, out, weights, now)
    for lane in range(WIDTH):
        out[lane] /= total
