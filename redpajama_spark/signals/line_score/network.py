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
    zeros,
)
from redpajama_spark.text.jit import helper, indexes

# States stay above this, so that no memory fades into subnormal numbers, which are slow.
FLOOR = np.float32(2**-10)
_ONE, _MIDDLE = np.float32(1), np.float32(0.5)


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


def room_for_states(rows: int) -> States:
    return States(*(zeros(size, WIDTH) for size in (rows, rows, rows, 2)))


@helper
def run_network(network: Network, features: Matrix, rows: int, states: States) -> None:
    """Leave each line's log odds in `states.sums[:, 0]`.

    The rows that fill up the last group hold leftovers, which reach no other row.
    """
    now, sums, memories, page = states
    for row in range(0, rows, GROUP):
        add_product(sums[row], network.entry_bias, features[row:], network.entry)
    _rectify(sums, rows, now)
    for layer in range(len(network.bias)):
        for row in range(0, rows, GROUP):
            add_product(sums[row], network.gate_bias[layer], now[row:], network.gate[layer])
        _remember(now, sums, rows, memories)
        _page_mean(now, features, rows, page[0])
        add_product(page[1], network.bias[layer], page[0], network.page[layer])
        for row in range(0, rows, GROUP):
            add_product(sums[row], page[1], now[row:], network.own[layer])
            add_product(sums[row], sums[row:], memories[row:], network.memory[layer])
        _rectify(sums, rows, now)
    for row in indexes(0, rows):
        total = network.exit[WIDTH]
        for lane in range(WIDTH):
            total += now[row, lane] * network.exit[lane]
        sums[row, 0] = total


@helper
def _rectify(sums: Matrix, rows: int, out: Matrix) -> None:
    for at in indexes(0, rows * WIDTH):
        out.flat[at] = sums.flat[at] if sums.flat[at] > FLOOR else FLOOR


@helper
def _remember(now: Matrix, gates: Matrix, rows: int, out: Matrix) -> None:
    """Give each line the memory as it reaches that line, before the line has written to it."""
    for at in indexes(0, rows * WIDTH):
        gates.flat[at] = _MIDDLE + _MIDDLE * gates.flat[at] / (_ONE + abs(gates.flat[at]))
    for lane in range(HALF):
        out[0, lane] = out[rows - 1, HALF + lane] = 0
    for row in indexes(1, rows):
        blend_half(out[row], out[row - 1], now[row - 1], gates[row - 1])
        up = rows - row
        blend_half(out[up - 1, HALF:], out[up, HALF:], now[up, HALF:], gates[up, HALF:])


@helper
def _page_mean(now: Matrix, features: Matrix, rows: int, out: Matrix) -> None:
    total = np.float32(0)
    for lane in range(WIDTH):
        out[lane] = 0
    for row in indexes(0, rows):
        total += features[row, WEIGHT]
        add_product(out, out, features[row, WEIGHT : WEIGHT + 1], now[row : row + 1])
    for lane in range(WIDTH):
        out[lane] /= total
