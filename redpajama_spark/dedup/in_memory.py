"""The whole search in one process, for inputs so small that starting Spark jobs is the main cost.

It runs the same kernels as the distributed search and gives the same rows.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from redpajama_spark.config.dedup import DedupSettings
from redpajama_spark.dedup import kernels

_BATCH_ROWS = 10_000
Edges = tuple[NDArray[Any], NDArray[Any], NDArray[np.float64]]


def duplicates_in_memory(signatures: pa.Table, settings: DedupSettings) -> pa.Table:
    """Return the rows of the `duplicates` table for these rows of `signatures`."""
    # Texts are numbered in order of id, so a component's lowest number holds its smallest id.
    signatures = signatures.sort_by("id")
    texts, text_of = kernels.numbered(signatures["text_hash"])
    _, first_row, copies = np.unique(text_of, return_index=True, return_counts=True)

    edges: list[Edges] = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
    if not settings.exact_only:
        edges += _near_edges(signatures, texts, settings)
    if settings.exact_key == "digest":
        edges.append(_digest_edges(signatures["digest"], text_of))
    earlier, later, similarity = map(np.concatenate, zip(*edges, strict=True))

    best = (copies > 1).astype(np.float64)
    for ends in (earlier, later):
        np.maximum.at(best, ends, similarity)
    component = kernels.label_components(earlier, later, len(texts))[text_of]
    sizes = np.bincount(component)[component].astype(np.int64)
    columns = {
        "id": signatures["id"],
        "cluster_id": signatures["id"].take(first_row[component]),
        "cluster_size": sizes,
        "similarity": best[text_of],
        "snapshot": signatures["snapshot"],
        "language": signatures["language"],
    }
    return pa.table(columns).filter(sizes > 1)


def _near_edges(signatures: pa.Table, texts: pa.Array, settings: DedupSettings) -> list[Edges]:
    signed = signatures.select(["text_hash", "minhash"]).drop_null()
    if not signed.num_rows:
        return []
    nodes, minhashes = (column.combine_chunks() for column in signed.columns)
    members = pa.table(kernels.band_rows(nodes, minhashes, *settings.banding()))
    members = members.sort_by([(name, "ascending") for name in kernels.BAND_COLUMNS])
    proposed = list(kernels.bucket_pairs(members.to_batches(_BATCH_ROWS)))
    if not proposed:
        return []

    pairs = pa.Table.from_batches(proposed).group_by(["earlier", "later"]).aggregate([])
    rows = pa.table({side: pc.index_in(pairs[side], nodes) for side in ("earlier", "later")})
    text_of = pc.index_in(nodes, texts).to_numpy()
    edges = []
    for earlier, later in (batch.columns for batch in rows.to_batches(_BATCH_ROWS)):
        similarity = kernels.agreement(minhashes.take(earlier), minhashes.take(later))
        passes = similarity >= settings.least_similarity
        edges.append((text_of[earlier][passes], text_of[later][passes], similarity[passes]))
    return edges


def _digest_edges(digests: pa.ChunkedArray, text_of: NDArray[Any]) -> Edges:
    known = pc.not_equal(digests, "").fill_null(False)
    _, digest_of = kernels.numbered(digests.filter(known))
    later = text_of[known.to_numpy()]
    earlier = later[np.unique(digest_of, return_index=True)[1][digest_of]]
    differ = earlier != later
    return earlier[differ], later[differ], np.ones(np.count_nonzero(differ))
