"""The walks against the paper's probabilities."""

import gzip
from collections import Counter
from itertools import product
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy.stats import chi2

import w2vfast
from tests.support import COMMAND, MPIEXEC, needs_mpi, purity, run, same, start, wait_until
from w2vfast.graphs.adjacency import adjacency_of
from w2vfast.graphs.forms import read_edges
from w2vfast.graphs.node2vec import Walker, walk_ids
from w2vfast.settings.resolving import resolve

EDGES = [
    (0, 1, 1),
    (0, 2, 5),
    (1, 2, 0.5),
    (2, 3, 2),
    (3, 0, 1),
    (3, 4, 30),
    (4, 4, 1),
    (1, 5, 3),
    (4, 1, 1),
    (2, 6, 1),
]
SMALL = {"dim": 16, "threads": 1}


def walks_on(edges, directed, weighted, p, q, count, length):
    read = read_edges([edge[: 2 + weighted] for edge in edges], resolve({"weighted": weighted, "directed": directed}))
    nodes = np.array(read.names, int)
    graph, _ = adjacency_of(read)
    keys = np.random.default_rng(1).integers(2**64, size=count, dtype=np.uint64)
    ids = walk_ids(Walker(graph, 1 / p, 1 / q), np.arange(count) % len(nodes), keys, length)
    return nodes[ids >> 1], (ids & 1).astype(bool)


@pytest.mark.parametrize(("directed", "weighted"), list(product([False, True], repeat=2)))
@pytest.mark.parametrize(("p", "q"), [*product([0.01, 1, 100], repeat=2), (0.5, 2), (3, 0.25)])
def test_steps_have_the_papers_probabilities(directed, weighted, p, q):
    edges = [*EDGES, (1, 0, 1)] if directed else EDGES
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_weighted_edges_from((a, b, weight if weighted else 1) for a, b, weight in edges)
    nodes, is_first = walks_on(edges, directed, weighted, p, q, 20_000, 6)
    before = np.where(np.roll(is_first, 1), -1, np.roll(nodes, 2))
    steps = Counter(map(tuple, np.column_stack([before, np.roll(nodes, 1), nodes])[~is_first].tolist()))
    assert all(graph.has_edge(node, to) for _, node, to in steps)

    statistic, freedom = 0, 0
    for last, node in {step[:2] for step in steps}:
        biases = [
            1 if last < 0 else 1 / p if to == last else 1 if graph.has_edge(last, to) else 1 / q for to in graph[node]
        ]
        weights = np.array([edge["weight"] for edge in graph[node].values()]) * biases
        found = np.array([steps[last, node, to] for to in graph[node]])
        expected = found.sum() * weights / weights.sum()
        statistic += ((found - expected) ** 2 / np.maximum(expected, 2)).sum()
        freedom += len(found) - 1
    assert chi2.sf(statistic, freedom) > 1e-4


@pytest.mark.parametrize(("p", "q"), list(product([1e-6, 1e6], repeat=2)))
def test_extreme_biases_on_a_hub_still_give_whole_walks(p, q):
    nodes, is_first = walks_on([(0, leaf, 1) for leaf in range(1, 2000)], False, False, p, q, 200, 20)
    assert (len(nodes), is_first.sum(), (nodes == 0).sum()) == (4000, 200, 2000)


def communities():
    graph = nx.planted_partition_graph(5, 30, 0.4, 0.005, seed=1)
    return nx.relabel_nodes(graph, {node: f"{'abcde'[node // 30]}{node}" for node in graph})


def test_walks_depend_only_on_the_seed_and_find_communities():
    nodes = w2vfast.train_graph(communities(), save_walks="1.txt", q=2, **SMALL)
    w2vfast.train_graph(communities(), save_walks="3.txt.gz", q=2, dim=16, threads=3)
    w2vfast.train_graph(communities(), save_walks="other.txt", q=2, seed=2, **SMALL)
    assert (
        gzip.decompress(Path("3.txt.gz").read_bytes()) == Path("1.txt").read_bytes() != Path("other.txt").read_bytes()
    )
    walks = list(map(str.split, Path("1.txt").read_text("utf-8").splitlines()))
    assert (Counter(walk[0] for walk in walks), set(map(len, walks))) == (dict.fromkeys(nodes, 10), {80})
    assert nx.is_path(communities(), walks[-1])
    assert purity(nodes) > 0.98


def test_a_walk_ends_at_a_dead_end_and_every_node_gets_a_vector(caplog):
    graph = nx.DiGraph([("a", "b"), ("b", "c")])
    graph.add_node("alone")
    nodes = w2vfast.train_graph(graph, walks=1, save_walks="walks", **SMALL)
    assert sorted(Path("walks").read_text("utf-8").splitlines()) == ["a b c", "alone", "b c", "c"]
    assert (set(nodes), "1 of the 4 tokens, such as 'alone'" in caplog.text) == (set(graph), True)


def test_an_update_keeps_the_settings_of_the_walks():
    old = w2vfast.train_graph(communities(), walks=4, walk_length=30, checkpoint="run", **SMALL)
    grown = communities()
    grown.add_edges_from(("anew", f"a{node}") for node in range(9))
    new = w2vfast.train_graph(grown, update="run", save_walks="walks", threads=1)
    assert (new.words, new.dim, len(Path("walks").read_text("utf-8").split())) == (
        [*old.words, "anew"],
        16,
        151 * 4 * 30,
    )
    assert purity(new, ["anew"]) == 1


@pytest.mark.parametrize("moment", ["walking", "training"])
def test_a_killed_run_ends_with_the_bytes_of_an_unbroken_one(cli, moment):
    nx.write_edgelist(communities(), "edges.txt")
    line = "graph edges.txt --dim 16 --threads 2 --deterministic --walks 150 --epochs 2 --q 2"
    assert cli(f"{line} -o whole.npz").status == 0
    line += " -o out.npz --checkpoint run --checkpoint-every 0"
    with start(line) as job:
        if moment == "walking":
            assert any("nodes and" in message for message in job.stderr)
        else:
            wait_until(lambda: list(Path().glob("run/input-[2-9].w2v")))
        job.kill()
    assert not Path("out.npz").exists()
    ended = cli(line)
    assert same(w2vfast.load("out.npz"), w2vfast.load("whole.npz"))
    assert "resuming" in ended.err or moment == "walking"
    Path("edges.txt").write_text(Path("edges.txt").read_text("utf-8") + "a0 e149 {}\n", "utf-8", newline="")
    assert cli(line).failed_with("another corpus")


@needs_mpi
def test_ranks_train_on_one_graph():
    nx.write_edgelist(communities(), "edges.txt")
    ended = run(f"{MPIEXEC} -n 2 {COMMAND} graph edges.txt --dim 16 --mpi --walks 30 --save-walks walks")
    assert (ended.status, purity(w2vfast.load("edges.vec")) > 0.98) == (0, True), ended.err
