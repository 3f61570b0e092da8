"""Node vectors: w2vfast against other node2vec programs, and on large synthetic graphs."""

import json
import tempfile
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import w2vfast
from benchmarks import options
from benchmarks.measuring import W2VFAST, run_process
from benchmarks.reporting import Table
from w2vfast.arrays import Array

_EDGES_PER_NODE = 10
#: Its epoch is one walk from each node.
_FASTNODE2VEC = """
import sys
from fastnode2vec import Graph, Node2Vec
edges, output, bias, threads = sys.argv[1:]
graph = Graph([line.split() for line in open(edges)], directed=False, weighted=False)
model = Node2Vec(graph, dim=128, walk_length=80, window=10, p=float(bias), q=float(bias), workers=int(threads))
model.train(epochs=10)
model.wv.save_word2vec_format(output)
"""
#: Its window is always whole. It takes its number of threads from the environment.
_GRAPE = """
import os, sys
edges, output, bias, os.environ["RAYON_NUM_THREADS"] = sys.argv[1:]
from embiggen.embedders import Node2VecSkipGramEnsmallen
from ensmallen import Graph
graph = Graph.from_csv(
    edge_path=edges, edge_list_header=False, sources_column_number=0, destinations_column_number=1, directed=False
)
model = Node2VecSkipGramEnsmallen(
    embedding_size=128, epochs=1, number_of_negative_samples=5, walk_length=80, iterations=10, window_size=10,
    return_weight=1 / float(bias), explore_weight=1 / float(bias),
)
model.fit_transform(graph).get_all_node_embedding()[0].to_csv(output, sep=" ", header=False)
"""
_SCRIPTS = {"fastnode2vec": _FASTNODE2VEC, "GRAPE": _GRAPE}


def micro_f1(vectors: w2vfast.Vectors, memberships: Array) -> float:
    """Return micro-F1 in percent.

    A classifier sees half of the nodes, and names as many groups for each other node as that has.
    """
    (nodes, rows), (groups, columns) = (np.unique(part, return_inverse=True) for part in memberships.T)
    features = vectors[nodes]
    truth = np.zeros((len(nodes), len(groups)), int)
    shares = []
    truth[rows, columns] = 1
    for seed in range(3):
        seen, unseen = np.array_split(np.random.default_rng(seed).permutation(len(nodes)), 2)
        classifier = OneVsRestClassifier(LogisticRegression(max_iter=300)).fit(features[seen], truth[seen])
        ranked = np.argsort(-classifier.predict_proba(features[unseen]))
        right = sum(own[order[: own.sum()]].sum() for own, order in zip(truth[unseen], ranked, strict=True))
        shares.append(right / truth[unseen].sum())
    return 100 * float(np.mean(shares))


def _command(peer: str, edges: Path, output: Path, bias: float, threads: int) -> list[Any]:
    """Return a peer's command, with 10 walks of 80 nodes, dim 128, window 10 and one epoch."""
    name, _, program = peer.partition("=")
    biases = ["--p", bias, "--q", bias]
    if name == "w2vfast":
        return [*W2VFAST, "graph", edges, "-o", output, *biases, "--threads", threads]
    if name in _SCRIPTS:
        return [program, "-c", _SCRIPTS[name], edges, output, bias, threads]
    mode = name.removeprefix("PecanPy-")
    sizes = ["--walk-length", 79]  # it counts steps
    return [program, "--input", edges, "--output", output, "--mode", mode, *sizes, *biases, "--workers", threads]


@click.group()
def main() -> None:
    """Time node2vec as whole processes."""


@main.command()
@click.argument("edges", type=options.EXISTING)
@click.argument("groups", type=options.EXISTING)
@click.option(
    "--peer",
    "peers",
    multiple=True,
    metavar="NAME=PROGRAM",
    help="PecanPy-MODE=PATH, fastnode2vec=PYTHON or GRAPE=PYTHON.",
)
@click.option("--bias", "biases", multiple=True, default=(1.0, 0.25), help="Both p and q.")
@options.threads
def peers(edges: Path, groups: Path, peers: tuple[str, ...], biases: tuple[float, ...], threads: int) -> None:
    """Compare with peers. EDGES has lines of `node node`, and GROUPS of `node group`, all whole numbers."""
    table = Table()
    memberships = np.loadtxt(groups, int)
    with tempfile.TemporaryDirectory() as directory:
        with_tabs = Path(directory, "edges.txt")
        np.savetxt(with_tabs, np.loadtxt(edges, int), "%d", "\t")
        output = Path(directory, "nodes.vec")
        run_process(_command("w2vfast", with_tabs, output, 1, threads))  # compiles
        for bias in biases:
            for peer in "w2vfast", *peers:
                if bias == 1 or "FirstOrder" not in peer:
                    usage = run_process(_command(peer, with_tabs, output, bias, threads))
                    score = micro_f1(w2vfast.load(output), memberships)
                    table.add(
                        {"p and q": bias, "program": peer.partition("=")[0], **usage._asdict(), "micro-F1": score}
                    )


@main.command()
@click.option("--nodes", "sizes", multiple=True, default=(100_000, 1_000_000))
@click.option("--walks", default=10)
@options.threads
def synthetic(sizes: tuple[int, ...], walks: int, threads: int) -> None:
    """Train on random graphs with ten edges for each node, and some hubs. `read` includes the walks."""
    table = Table()
    with tempfile.TemporaryDirectory() as directory:
        edges = Path(directory, "edges.txt")
        metrics = Path(directory, "metrics")
        for nodes in sizes:
            pairs = (nodes * np.random.default_rng(1).random((_EDGES_PER_NODE * nodes, 2)) ** [1, 2]).astype(int)
            edges.write_text("".join([f"{one} {other}\n" for one, other in pairs.tolist()]))
            flags = ["-o", Path(directory, "nodes.npz"), "--walks", walks, "--threads", threads, "--metrics", metrics]
            usage = run_process([*W2VFAST, "graph", edges, *flags])
            phases = json.loads(metrics.read_text().splitlines()[-1])["seconds"]
            table.add({"nodes": nodes, **usage._asdict(), "matrices, MB": 2 * nodes * 128 * 4 / 1e6, **phases})


if __name__ == "__main__":
    main()
