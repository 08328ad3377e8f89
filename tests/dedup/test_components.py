import math

import networkx as nx
import pytest

from redpajama_spark.dedup.components import connected_components
from redpajama_spark.lake.scratch import Scratch


def components_of(spark, folder, graph, edges_in_one_task):
    rows = [(a.to_bytes(16), b.to_bytes(16)) for a, b in graph.edges]
    edges = spark.createDataFrame(rows, "earlier binary, later binary")
    rounds, found = [], {}
    with Scratch(spark, str(folder)) as scratch:
        labels = connected_components(edges, scratch, rounds.append, edges_in_one_task).collect()
    for node, component in labels:
        found.setdefault(bytes(component), []).append(int.from_bytes(node))
    return sorted(map(sorted, found.values())), len(rounds)


def expected(graph):
    return sorted(sorted(nodes) for nodes in nx.connected_components(graph) if len(nodes) > 1)


def shapes(seed):
    random = [nx.gnm_random_graph(400, edges, seed=seed) for edges in (100, 200, 600)]
    stars = [nx.star_graph(leaves) for leaves in (1, 2, 500)]
    return nx.disjoint_union_all([*random, *stars, nx.path_graph(10_000)])


def test_random_graphs_stars_and_a_long_chain_give_networkx_components(spark, tmp_path):
    graph = shapes(seed=0)

    found, rounds = components_of(spark, tmp_path, graph, edges_in_one_task=4000)

    assert found == expected(graph)
    assert rounds == 2


@pytest.mark.slow
def test_rounds_are_logarithmic_in_the_longest_chain(spark, tmp_path):
    graph = shapes(seed=1)

    found, rounds = components_of(spark, tmp_path, graph, edges_in_one_task=0)

    assert found == expected(graph)
    assert rounds <= 1.5 * math.log2(10_000)
