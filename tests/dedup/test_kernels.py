import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from redpajama_spark.dedup import kernels
from tests.dedup.made_up import changed, fresh


def pairs_of(members, batch_rows):
    columns = np.array(members, np.int64).reshape(-1, 3).T
    table = pa.table(list(columns), names=["key", "node_high", "node_low"])
    found = set()
    for batch in kernels.bucket_pairs(table.to_batches(batch_rows)):
        sides = (kernels.as_matrix(side, "<i8", 2).tolist() for side in batch.columns)
        found |= {(tuple(earlier), tuple(later)) for earlier, later in zip(*sides, strict=True)}
    return found


@pytest.mark.parametrize("seed", range(20))
def test_members_pair_with_the_first_and_the_one_before_wherever_batches_end(seed):
    random = np.random.default_rng(seed)
    members = sorted(map(tuple, random.integers([8, 3, 3], size=(40, 3)).tolist()))
    expected = set()
    for key in range(8):
        bucket = sorted({member[1:] for member in members if member[0] == key})
        for place in range(1, len(bucket)):
            expected |= {(bucket[0], bucket[place]), (bucket[place - 1], bucket[place])}

    for batch_rows in (1, 2, 3, 7, 100):
        assert pairs_of(members, batch_rows) == expected


def test_pairs_grow_linearly_with_a_bucket():
    assert len(pairs_of([(7, 0, node) for node in range(50_000)], 4096)) == 2 * 50_000 - 3


@pytest.mark.parametrize(("bands", "rows"), [(14, 8), (25, 5), (1, 128), (128, 1)])
def test_keys_are_equal_exactly_where_bands_are(bands, rows):
    random = np.random.default_rng(0)
    original = fresh(random)
    values = np.stack([original, changed(original, 6, random), np.full(128, 9, np.uint32)])
    nodes = kernels.as_binary(np.arange(6).reshape(3, 2))

    keys = kernels.band_rows(nodes, kernels.as_binary(values), bands, rows)["key"].to_numpy()

    keys = keys.reshape(3, bands)
    same_band = (values[0] == values[1])[: bands * rows].reshape(bands, rows).all(axis=1)
    assert ((keys[0] == keys[1]) == same_band).all()
    assert len(set(keys[2])) == bands, "equal values in different bands must not meet"


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary()])
def test_agreement_reads_sliced_arrays(kind):
    random = np.random.default_rng(1)
    these = np.stack([fresh(random) for _ in range(4)])
    those = np.stack([changed(values, 32 * n, random) for n, values in enumerate(these)])
    these, those = (kernels.as_binary(side).cast(kind)[1:] for side in (these, those))

    assert kernels.agreement(these, those).tolist() == [0.75, 0.5, 0.25]


@pytest.mark.parametrize("seed", range(10))
def test_components_in_memory_equal_networkx(seed):
    graph = nx.gnm_random_graph(300, 40 * seed, seed=seed)
    ends = np.array(graph.edges, int).reshape(-1, 2)

    labels = kernels.label_components(ends[:, 0], ends[:, 1], 300)

    for component in nx.connected_components(graph):
        assert set(labels[list(component)]) == {min(component)}
