"""Turns mean embeddings into the probabilities of labels, rounding each step as fastText does.

fastText adds 1e-5 to a probability, ranks by the logarithm of that, and reports its exponential.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from redpajama_spark.models.fasttext.embeddings import read_only_bytes
from redpajama_spark.models.fasttext.layout import Float32s, Layout, Loss, QuantizedMatrix
from redpajama_spark.models.fasttext.vectors import load_float
from redpajama_spark.text.buffers import Bytes, Int64s
from redpajama_spark.text.jit import helper, kernel

_SMOOTHING = 1e-5
# fastText's sigmoid is a table of 512 steps, from -8 to 8.
_SIGMOID_LIMIT, _SIGMOID_STEPS_PER_UNIT = 8, 32


class Output(NamedTuple):
    data: Bytes
    """A row of floats for each label, or for each inner node of the tree."""
    scales: Float32s
    loss: int
    children: Int64s
    """For hierarchical softmax: the two below each inner node. Nodes are numbered after labels."""


def output_of(layout: Layout) -> Output:
    matrix, loss = layout.output, layout.header.loss
    if isinstance(matrix, QuantizedMatrix):
        rows, scales = matrix.directions(), matrix.scales()
    else:
        rows, scales = matrix, np.ones(len(matrix), np.float32)
    children = _huffman_tree(layout.label_counts) if loss == Loss.HIERARCHICAL_SOFTMAX else []
    return Output(read_only_bytes(rows), scales, loss, np.array(children, np.int64).reshape(-1, 2))


def _huffman_tree(label_counts: Sequence[int]) -> list[int]:
    """Labels come commonest first. Of a label and an inner node that tie, the node is taken."""
    counts, label, node = list(label_counts), len(label_counts) - 1, len(label_counts)
    children: list[int] = []
    for _ in label_counts[1:]:
        for _ in range(2):
            if label >= 0 and (node == len(counts) or counts[label] < counts[node]):
                children.append(label)
                label -= 1
            else:
                children.append(node)
                node += 1
        counts.append(counts[children[-2]] + counts[children[-1]])
    return children


def predict(output: Output, means: Float32s, only_top: bool) -> tuple[Int64s, Float32s]:
    """Return each text's likeliest label or -1, and the probabilities of all labels.

    With `only_top`, others may be left at zero. Weights that are not numbers give NaN.
    """
    labels = len(output.scales)
    tops, chances = np.empty(len(means), np.int64), np.zeros((len(means), labels), np.float32)
    if output.loss == Loss.HIERARCHICAL_SOFTMAX:
        stack = np.empty(labels, np.int64), np.empty(labels, np.float32)
        _search_tree(output, means, only_top, *stack, tops, chances)
    else:
        products = np.empty((labels, len(means)), np.float32)
        multiply(output.data, means, products)
        np.multiply(products.T, output.scales, out=chances)
        _activate(chances, output.loss == Loss.SOFTMAX, tops)
    return tops, chances


@helper
def _smoothed_log(chance: np.float32) -> np.float32:
    return np.float32(math.log(np.float64(chance) + _SMOOTHING))


@helper
def _exp(value: np.float32) -> np.float32:
    return np.float32(math.exp(value))


@helper
def _term(matrix: Bytes, row: int, vectors: Float32s, vector: int, column: int) -> np.float32:
    width = vectors.shape[1]
    weight = load_float(matrix, 4 * (row * width + column))
    term: np.float32 = weight * load_float(vectors, 4 * (vector * width + column))
    return term


@kernel
def multiply(matrix: Bytes, vectors: Float32s, products: Float32s) -> None:
    """Set `products[row, vector]` to the dot product of the two, summed from the first column."""
    last = len(products) - 1
    # Each sum must keep its order, so four go side by side to keep the CPU busy.
    for a in range(0, len(products), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for vector in range(len(vectors)):
            dot_a = dot_b = dot_c = dot_d = np.float32(0)
            for column in range(vectors.shape[1]):
                dot_a += _term(matrix, a, vectors, vector, column)
                dot_b += _term(matrix, b, vectors, vector, column)
                dot_c += _term(matrix, c, vectors, vector, column)
                dot_d += _term(matrix, d, vectors, vector, column)
            products[a, vector], products[b, vector] = dot_a, dot_b
            products[c, vector], products[d, vector] = dot_c, dot_d


@kernel
def _search_tree(
    output: Output,
    means: Float32s,
    only_top: bool,
    nodes: Int64s,
    scores: Float32s,
    tops: Int64s,
    chances: Float32s,
) -> None:
    """Go depth first, and leave out the branches that are all but impossible."""
    labels, one = len(output.scales), np.float32(1)
    for text in range(len(means)):
        floor = best = _smoothed_log(np.float32(0))
        nodes[0], scores[0], waiting, tops[text] = 2 * labels - 2, 0, 1, -1
        while waiting:
            waiting -= 1
            node, score = nodes[waiting], scores[waiting]
            if score < (best if only_top else floor):
                continue
            if node < labels:
                chances[text, node] = _exp(score)
                if score >= best:
                    tops[text], best = node, score
                continue
            row, dot = node - labels, np.float32(0)
            for column in range(means.shape[1]):
                dot += _term(output.data, row, means, text, column)
            right = one / (one + _exp(-dot * output.scales[row]))
            nodes[waiting], scores[waiting] = output.children[row, 1], score + _smoothed_log(right)
            nodes[waiting + 1] = output.children[row, 0]
            scores[waiting + 1] = score + _smoothed_log(one - right)
            waiting += 2


@helper
def _stepped_sigmoid(value: np.float32) -> np.float32:
    if abs(value) > _SIGMOID_LIMIT:
        return np.float32(1 if value > 0 else 0)
    step = np.floor((value + np.float32(_SIGMOID_LIMIT)) * np.float32(_SIGMOID_STEPS_PER_UNIT))
    below = np.float32(step / _SIGMOID_STEPS_PER_UNIT - _SIGMOID_LIMIT)
    return np.float32(1 / (1 + np.float64(_exp(-below))))


@kernel
def _activate(chances: Float32s, is_softmax: bool, tops: Int64s) -> None:
    """Replace the output layer's values by probabilities. Of labels that tie, the last is top."""
    labels = chances.shape[1]
    for text in range(len(chances)):
        values = chances[text]
        most, total, best = np.float32(-np.inf), np.float32(0), np.float32(-np.inf)
        for label in range(labels):
            most = max(most, values[label])
        for label in range(labels):
            if is_softmax:
                values[label] = math.exp(np.float64(values[label] - most))
            else:
                values[label] = _stepped_sigmoid(values[label])
            total += values[label]
        tops[text] = -1
        for label in range(labels):
            score = _smoothed_log(values[label] / total if is_softmax else values[label])
            values[label] = _exp(score)
            if score >= best:
                tops[text], best = label, score
