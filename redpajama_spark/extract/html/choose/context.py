"""Features for the model's second pass: how the first pass rated the blocks around each one."""

import numpy as np

from redpajama_spark.extract.html.choose.features import CONTEXT, SIZE, Matrix
from redpajama_spark.extract.html.choose.outline import group_of, holds, path_totals
from redpajama_spark.extract.html.lookup import Records
from redpajama_spark.extract.html.parse.layout import Layout
from redpajama_spark.text.jit import helper, jitable, kernel

_OWN, _PATH, _MASS_BEFORE, _MASS, _IN_BEST, _BEST_SHARE = range(CONTEXT, CONTEXT + 6)
_SIDES = CONTEXT + 6  # Five columns for what comes before, and five for what comes after.
_GROUPS = _SIDES + 10  # Two columns for each of three groups and the branch.
_PATH_TOTALS = np.dtype([("mass", np.float32), ("size", np.float32)])


@jitable
def add_context(layout: Layout, sections: Records, probs: Matrix, rows: Matrix) -> None:
    """Fill the CONTEXT columns from the first pass's probability that each block is content."""
    masses = np.zeros(len(sections), np.float32)
    paths = path_totals(sections, _PATH_TOTALS)
    _add_context(layout.nodes, layout.blocks, sections, probs, masses, paths, rows)


@kernel
def _add_context(
    nodes: Records,
    blocks: Records,
    sections: Records,
    probs: Matrix,
    masses: Matrix,
    paths: Records,
    rows: Matrix,
) -> None:
    # A block's mass is the number of its bytes that are expected to be content.
    for index in range(len(blocks)):
        node, mass = blocks[index]["node"], probs[index] * rows[index, SIZE]
        masses[node] += mass
        paths[sections[node]["path_number"]]["mass"] += mass
        paths[sections[node]["path_number"]]["size"] += rows[index, SIZE]
    best, best_gain = 0, -1e30
    for node in range(len(nodes) - 1, -1, -1):
        if node:
            masses[nodes[node]["parent"]] += masses[node]
        gain = masses[node] - 0.3 * sections[node]["size"]
        if sections[node]["blocks"] and gain > best_gain:
            best, best_gain = node, gain
    total = masses[0] + 1
    before = 0.0
    for index in range(len(blocks)):
        row, node = rows[index], blocks[index]["node"]
        size, mass = row[SIZE], probs[index] * row[SIZE]
        path = paths[sections[node]["path_number"]]
        row[_OWN] = probs[index]
        row[_PATH] = _mean_of_others(path["mass"], path["size"], mass, size)
        row[_MASS_BEFORE], row[_MASS] = before / total, total
        row[_IN_BEST] = holds(sections[best], index)
        row[_BEST_SHARE] = masses[best] / total
        before += mass
        group = group_of(sections, node)
        for level in range(4):
            around = group if level < 3 else sections[node]["branch"]
            at = _GROUPS + 2 * level
            row[at] = _mean_of_others(masses[around], sections[around]["size"], mass, size)
            row[at + 1] = masses[around] / total
            group = sections[group]["group"]
    for side in range(2):
        _look_along(probs, rows, side)


@helper
def _mean_of_others(mass: float, size: float, own_mass: float, own_size: float) -> float:
    return (mass - own_mass + 10 * own_mass / own_size) / (max(0.0, size - own_size) + 10)


@helper
def _look_along(probs: Matrix, rows: Matrix, side: int) -> None:
    """Describe the blocks before each one (side 0) or after it (side 1)."""
    at = _SIDES + 5 * side
    last = second_last = near = mass = size = 0.0
    gap = 1000
    for step in range(len(rows)):
        index = len(rows) - 1 - step if side else step
        row, prob = rows[index], probs[index]
        row[at], row[at + 1], row[at + 2] = last, second_last, near
        row[at + 3], row[at + 4] = mass / (size + 1), gap
        last, second_last = prob, last
        near = 0.75 * near + 0.25 * prob
        mass, size = 0.85 * mass + prob * row[SIZE], 0.85 * size + row[SIZE]
        gap = 0 if prob > 0.7 else gap + 1
