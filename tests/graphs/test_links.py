import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import w2vfast
from w2vfast import LinkPredictor

GRAPH = nx.planted_partition_graph(5, 20, 0.5, 0.01, seed=1)
EDGES = np.random.default_rng(1).permutation(np.array(GRAPH.edges))
LATER, KNOWN = EDGES[:50], EDGES[50:]


@pytest.fixture(scope="module")
def nodes():
    return w2vfast.train_graph(KNOWN, dim=16, threads=1)


def units(matrix):
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-30)


@pytest.mark.parametrize("directed", [False, True])
def test_scores_and_lists_follow_the_equation(nodes, directed, monkeypatch):
    monkeypatch.setattr("w2vfast.vectors.ranking.QUERIES_PER_TILE", 8)
    monkeypatch.setattr("w2vfast.vectors.ranking._SCORES_PER_TILE", 240)
    graph = nx.from_edgelist(KNOWN.astype(str), nx.DiGraph if directed else nx.Graph)
    edges = nx.to_numpy_array(graph, nodes.words)
    c = units(nodes.matrix - nodes.matrix.mean(axis=0))
    cosines = units(edges @ c) @ c.T + c @ units(edges.T @ c).T
    expected = 4 * cosines + np.log1p(edges.sum(axis=0)) + np.log1p(edges.sum(axis=1))[:, None]
    predictor = LinkPredictor(nodes, KNOWN, directed=directed)
    pairs = [(x, y) for x in nodes.words for y in nodes.words]
    np.testing.assert_allclose(predictor.score(pairs), expected.ravel(), atol=1e-4)

    expected[(edges + np.eye(100)) > 0] = -np.inf
    rows, scores = predictor.predict(top=5)
    np.testing.assert_allclose(scores, -np.sort(-expected)[:, :5], atol=1e-4)
    np.testing.assert_allclose(scores, np.take_along_axis(expected, rows, 1), atol=1e-4)


def test_nodes_without_a_vector_are_counted_and_change_no_list(nodes, caplog):
    rows, _ = LinkPredictor(nodes, [*KNOWN, (0, 500), (500, 501)]).predict()
    assert "2 of the graph's nodes have no vector" in caplog.text
    np.testing.assert_array_equal(rows, LinkPredictor(nodes, KNOWN).predict()[0])


def test_a_bipartite_graph_gets_links_to_the_other_side_alone():
    nodes = w2vfast.train_graph(KNOWN, bipartite=True, dim=16, threads=1)
    predictor = LinkPredictor(nodes, KNOWN, bipartite=True)
    sides = np.array([word[0] for word in nodes.words])
    assert (sides[predictor.predict()[0]] != sides[:, None]).all()
    assert predictor.evaluate(LATER)["recall"] > 0.5
    with pytest.raises(w2vfast.Error, match="shares no edge's nodes"):
        LinkPredictor(nodes, KNOWN)


def test_evaluate_scores_the_lists_that_links_writes(nodes, cli):
    nodes.save("m.npz")
    np.savetxt("known.txt", KNOWN, "%d")
    np.savetxt("later.txt", LATER, "%d")
    assert cli("links m.npz known.txt -o links.csv").status == 0
    lists = pd.read_csv("links.csv").groupby("source")["target"].agg(set)
    later = nx.from_edgelist(LATER.tolist())
    recall = np.mean([len(lists[node] & set(later[node])) / len(later[node]) for node in later])
    (result,) = json.loads(cli("evaluate m.npz --history known.txt --links later.txt --json").out)
    assert result["recall"] == pytest.approx(recall)
    assert recall > 3 * result["baselines"]["degree"]["recall"]
    assert cli("evaluate m.npz --history known.txt --links known.txt").failed_with("overlaps the history")


def test_adamic_adar_is_that_of_networkx(nodes):
    graph = nx.from_edgelist(KNOWN.tolist())
    best = set()
    for node in graph:
        others = [(node, other) for other in nx.non_neighbors(graph, node)]
        first, second = sorted(nx.adamic_adar_index(graph, others), key=lambda triple: -triple[2])[:2]
        if first[2] > second[2] + 1e-9:
            best.add(first[:2])
    mutual = [(x, y) for x, y in best if (y, x) in best]
    assert len(mutual) > 4
    assert LinkPredictor(nodes, KNOWN).evaluate(mutual, top=1)["baselines"]["adamic_adar"]["recall"] == 1


def test_later_edges_that_are_old_are_left_out(nodes):
    predictor = LinkPredictor(nodes, KNOWN)
    mixed = predictor.evaluate(np.vstack([KNOWN[:200], LATER]))
    assert mixed == predictor.evaluate(LATER) | {"seen": 400}


def test_a_model_that_was_trained_on_the_later_edges_is_refused():
    w2vfast.train_graph(EDGES, dim=16, threads=1, output="all.npz")
    with pytest.raises(w2vfast.Error, match="was trained on edges"):
        LinkPredictor(w2vfast.load("all.npz"), KNOWN).evaluate(LATER)


def test_a_small_update_keeps_the_counts():
    old = w2vfast.train_graph(KNOWN, dim=16, threads=1, checkpoint="run")
    small, whole = (w2vfast.train_graph(edges, update="run", threads=1) for edges in (LATER[:1], KNOWN))
    assert np.median(small.counts / old.counts) > 0.98
    assert np.median(whole.counts / old.counts) == pytest.approx(1.5, abs=0.05)
