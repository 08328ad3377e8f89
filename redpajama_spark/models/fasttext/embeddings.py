"""Adds up the rows of a text's features: its words, and the buckets of its n-grams.

Rows are added in fastText's order and precision, so the sums equal its own to the last bit.
"""

from typing import Any, NamedTuple

import numpy as np

from redpajama_spark.models.fasttext.layout import CENTROIDS, Float32s, Layout, QuantizedMatrix
from redpajama_spark.models.fasttext.vectors import (
    add_eight,
    add_one,
    add_two,
    load_float,
    prefetch,
)
from redpajama_spark.text.buffers import Bytes, Int64s, UInt32s
from redpajama_spark.text.byte_masks import count_bits
from redpajama_spark.text.jit import helper, indexes, routine
from redpajama_spark.text.utf8 import byte_at

# A quantized matrix is decoded if that takes no more than this, in each process.
MAX_DECODED_BYTES = 16 << 20
# Floats that a total needs beyond the model's dimension, since parts are added in pairs.
SPARE_COLUMNS = 1
_CACHE_LINE = 64
_ROWS_AHEAD = 16


class Embeddings(NamedTuple):
    data: Bytes
    """The rows: floats, or a code for each part if there are `centroids`."""
    row_bytes: int
    dim: int
    centroids: Float32s
    """By part, code and column. Zeros fill each centroid to an even width."""
    part_width: int
    norm_codes: Bytes
    norms: Float32s
    kept: Int64s
    """Empty unless pruned. For 32 features: a bit for each that is kept, then how many precede."""
    kept_rows: UInt32s
    """The row of each kept feature, in the features' order."""
    is_projected: bool = False
    """If so, rows are narrow, and need not be added as fastText adds them."""


def embeddings_of(layout: Layout) -> Embeddings:
    matrix, dim = layout.input, layout.header.dim
    centroids, part_width = np.zeros((0, 0, 0), np.float32), 0
    norm_codes, norms = np.frombuffer(b"", np.uint8), np.zeros(0, np.float32)
    rows: Any = matrix
    if isinstance(matrix, QuantizedMatrix) and 4 * dim * len(matrix.codes) <= MAX_DECODED_BYTES:
        rows = _decoded(matrix)
    elif isinstance(matrix, QuantizedMatrix):
        rows, norm_codes, norms = matrix.codes, matrix.norm_codes, matrix.norms.copy()
        part_width = matrix.centroids[0].shape[1]
        shape = len(matrix.centroids), CENTROIDS, part_width + part_width % 2
        centroids = np.zeros(shape, np.float32)
        for padded, part in zip(centroids, matrix.centroids, strict=True):
            padded[:, : part.shape[1]] = part
    data, row_bytes = read_only_bytes(rows), rows.shape[1] * rows.itemsize
    return Embeddings(
        data, row_bytes, dim, centroids, part_width, norm_codes, norms, *_kept_features(layout)
    )


def read_only_bytes(array: Any) -> Bytes:
    """Numba would compile a kernel again for an array that is writable or unaligned."""
    data: Bytes = array.reshape(-1).view(np.uint8)
    data.flags.writeable = False
    return data


def _decoded(matrix: QuantizedMatrix) -> Float32s:
    directions = matrix.directions()
    # A row that straddles two cache lines costs two misses.
    room = np.empty(directions.nbytes + _CACHE_LINE, np.uint8)
    aligned = room[-room.ctypes.data % _CACHE_LINE :][: directions.nbytes]
    rows = aligned.view(np.float32).reshape(directions.shape)
    with np.errstate(all="ignore"):  # Damaged weights are reported when a text meets them.
        np.multiply(directions, matrix.scales()[:, None], out=rows)
    return rows


def _kept_features(layout: Layout) -> tuple[Int64s, UInt32s]:
    header = layout.header
    if header.kept_buckets < 0:
        return np.zeros(0, np.int64), np.zeros(0, np.uint32)
    pairs = layout.kept_buckets[np.argsort(layout.kept_buckets[:, 0])].astype(np.int64)
    features, rows = (np.append(np.arange(header.words), header.words + each) for each in pairs.T)
    kept = np.zeros((header.words + header.buckets) // 32 + 1, np.int64)
    groups, firsts = np.unique(features >> 5, return_index=True)
    kept[groups] = firsts << 32 | np.add.reduceat(1 << (features & 31), firsts)
    return kept, rows.astype(np.uint32)


@helper
def _kept_rows(embeddings: Embeddings, features: UInt32s, count: int) -> int:
    """Replace features by their rows, without those that were pruned, and return how many stay."""
    kept, staying = embeddings.kept, 0
    for index in indexes(0, count):
        feature = features[index] & 0xFFFFFFFF
        features[np.uint64(staying)] = feature
        staying += kept[feature >> 5] >> (feature & 31) & 1
    for index in indexes(0, staying):
        feature = features[index] & 0xFFFFFFFF
        group = kept[feature >> 5]
        rank = (group >> 32) + count_bits(group & (1 << (feature & 31)) - 1)
        features[index] = embeddings.kept_rows[np.uint64(rank)]
    return staying


@helper
def _place_and_scale(
    embeddings: Embeddings, rows: UInt32s, index: int, count: int
) -> tuple[int, np.float32]:
    """Rows are added four at a time. Past the last, the first stands in with a scale of zero."""
    if index >= count:
        return rows[0] * embeddings.row_bytes, np.float32(0)
    row, scale = rows[np.uint64(index)], np.float32(1)
    if len(embeddings.norm_codes):
        scale = embeddings.norms[embeddings.norm_codes[row]]
    return row * embeddings.row_bytes, scale


@routine
def add_features(embeddings: Embeddings, features: UInt32s, count: int, total: Float32s) -> int:
    """Add the rows of `features[:count]`, which this overwrites, and return how many there were."""
    data, row_bytes, dim, centroids, part_width = embeddings[:5]
    if len(embeddings.kept):
        count = _kept_rows(embeddings, features, count)
    if embeddings.is_projected:
        for column in range(dim):
            exact = 0.0
            for index in indexes(0, count):
                exact += load_float(data, features[index] * row_bytes + 4 * column)
            total[column] += exact
        return count
    fetched = 0
    for first in range(0, count, 4):
        while fetched < min(first + _ROWS_AHEAD, count):
            start = features[np.uint64(fetched)] * row_bytes
            for at in range(start, start + row_bytes, _CACHE_LINE):
                prefetch(data, at)
            prefetch(data, start + row_bytes - 1)
            fetched += 1
        a, scale_a = _place_and_scale(embeddings, features, first, count)
        b, scale_b = _place_and_scale(embeddings, features, first + 1, count)
        c, scale_c = _place_and_scale(embeddings, features, first + 2, count)
        d, scale_d = _place_and_scale(embeddings, features, first + 3, count)
        scales = scale_a, scale_b, scale_c, scale_d
        if not part_width:
            for at in range(0, row_bytes & -32, 32):
                add_eight(total, at, data, at, (a, b, c, d), scales)
            for at in range(row_bytes & -32, row_bytes, 4):
                add_one(total, at, data, at, (a, b, c, d), scales)
            continue
        size = 4 * centroids.shape[2]
        for part in range(row_bytes):
            chosen = (
                size * byte_at(data, a + part),
                size * byte_at(data, b + part),
                size * byte_at(data, c + part),
                size * byte_at(data, d + part),
            )
            to, table = 4 * part * part_width, part * CENTROIDS * size
            for at in range(0, min(size, 4 * dim - to), 8):
                add_two(total, to + at, centroids, table + at, chosen, scales)
    return count
