"""The arithmetic of dedup, on Arrow batches. A node is a distinct text, named by its hash."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from redpajama_spark.config.dedup import SIGNATURE_VALUES

# The node's hash is split into two integers, which Spark sorts and shuffles faster than bytes.
BAND_COLUMNS = ["key", "rank", "node_high", "node_low"]
_MULTIPLIERS = np.frombuffer(hashlib.shake_128(b"bands").digest(8 * SIGNATURE_VALUES), "<u8")
_RANK_SHIFTS = np.arange(60, -1, -4, dtype=np.uint64)


def as_matrix(values: pa.Array, dtype: str, width: int) -> NDArray[Any]:
    """View binary values, none null and each `width` numbers long, as the rows of a matrix."""
    if not len(values):
        return np.empty((0, width), dtype)
    values = values.cast(pa.binary())
    _, offsets, data = values.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(values) + 1, 4 * values.offset)
    return np.frombuffer(data[bounds[0] : bounds[-1]], dtype).reshape(len(values), width)


def as_binary(matrix: NDArray[Any]) -> pa.Array:
    """Return each row of a matrix as one binary value."""
    kind, data = pa.binary(matrix.shape[1] * matrix.itemsize), pa.py_buffer(matrix.tobytes())
    return pa.Array.from_buffers(kind, len(matrix), [None, data]).cast(pa.binary())


def band_rows(nodes: pa.Array, minhashes: pa.Array, bands: int, rows: int) -> pa.RecordBatch:
    """Return a row of BAND_COLUMNS for each band of each distinct node.

    Rows have the same `key` if they have the same values in the same band. Sorting by `rank` puts
    similar signatures next to each other. A node has one rank for all its bands, so the bands
    mostly propose the same pairs, and few distinct pairs are left to verify.
    """
    # Drop exact copies within the batch, so that a million of them do not all reach one task.
    distinct = pc.unique(nodes)
    nodes, minhashes = distinct, minhashes.take(pc.index_in(distinct, nodes))
    values = as_matrix(minhashes, "<u4", SIGNATURE_VALUES).astype(np.uint64)
    used = bands * rows
    # A multilinear hash with its own multipliers for each band; uint64 overflow is intended.
    keys = np.einsum(
        "dbr,br->db",
        values[:, :used].reshape(-1, bands, rows),
        _MULTIPLIERS[:used].reshape(bands, rows),
    )
    # Four bits from each of the last 16 values, which the default bands leave unused.
    ranks = ((values[:, -16:] & np.uint64(15)) << _RANK_SHIFTS).sum(axis=1, dtype=np.uint64)
    halves = as_matrix(nodes, "<i8", 2)
    repeated = [np.repeat(column, bands) for column in (ranks.view(np.int64), *halves.T)]
    return pa.record_batch([keys.ravel().view(np.int64), *repeated], names=BAND_COLUMNS)


class BucketPairs:
    """Pairs each member of a bucket with the first member, and with the one before it.

    The input is sorted by BAND_COLUMNS. In each pair, `earlier` sorts before `later`.
    Only two rows are carried from one batch to the next, and the pairs do not depend on where
    the batches end.
    """

    def __init__(self) -> None:
        self._carried = np.empty((0, 3), np.int64)

    def add(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Return the pairs whose `later` is in `batch`."""
        if not batch.num_rows:
            return pa.record_batch([pa.array([], pa.binary())] * 2, ["earlier", "later"])
        columns = [batch[name].to_numpy() for name in ("key", "node_high", "node_low")]
        members = np.concatenate([self._carried, np.stack(columns, axis=1)])
        keys, nodes = members[:, 0], members[:, 1:]
        opens = np.concatenate([[True], keys[1:] != keys[:-1]])
        first = np.maximum.accumulate(np.where(opens, np.arange(len(keys)), 0))

        later = np.flatnonzero(~opens)
        later = later[
            (later >= len(self._carried)) & (nodes[later] != nodes[later - 1]).any(axis=1)
        ]
        apart = later[(nodes[first[later]] != nodes[later - 1]).any(axis=1)]
        self._carried = members[[first[-1], -1]]
        sides = np.concatenate([later - 1, first[apart]]), np.concatenate([later, apart])
        return pa.record_batch([as_binary(nodes[side]) for side in sides], ["earlier", "later"])


def bucket_pairs(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return filter(len, map(BucketPairs().add, batches))


def agreement(these: pa.Array, those: pa.Array) -> NDArray[np.float64]:
    """Return the share of values on which each pair of signatures agrees."""
    equal = as_matrix(these, "<u4", SIGNATURE_VALUES) == as_matrix(those, "<u4", SIGNATURE_VALUES)
    shares: NDArray[np.float64] = np.count_nonzero(equal, axis=1) / SIGNATURE_VALUES
    return shares


def label_components(ends: NDArray[Any], other_ends: NDArray[Any], nodes: int) -> NDArray[Any]:
    """For nodes numbered from 0, return the lowest number in the component of each."""
    # Imported late, so that workers which never get here do not pay for SciPy.
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(len(ends), bool), (ends, other_ends)), shape=(nodes, nodes))
    labels = csgraph.connected_components(graph, directed=False)[1]
    lowest: NDArray[Any] = np.unique(labels, return_index=True)[1][labels]
    return lowest
