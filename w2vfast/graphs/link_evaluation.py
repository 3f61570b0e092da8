"""How well predicted links foresee later edges, beside two simple methods."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import Error
from w2vfast.graphs.edges import Edges, edge_hashes
from w2vfast.graphs.known_edges import UNKNOWN, KnownEdges, real_pairs, rows_of_nodes
from w2vfast.recommending.baselines import sample_of, scored_lists
from w2vfast.recommending.lists import joined
from w2vfast.recommending.measures import Lists, Truths, are_among
from w2vfast.vectors.ranking import Ranking
from w2vfast.vectors.vectors import Vectors


def _keys(lists: Lists) -> Array:
    return np.repeat(np.arange(len(lists.starts) - 1) << 32, np.diff(lists.starts)) | lists.rows


def _refuse_trained_on(nodes: Vectors, history: Array, new: Array, origin: str) -> None:
    """Refuse new edges that the model's walks took about as often as those of the history."""
    if "edge_hashes" not in nodes.fitted:
        return
    old_hashes, new_hashes = (
        edge_hashes(nodes.words, np.column_stack([keys >> 32, keys & 0xFFFFFFFF])) for keys in (history, new)
    )
    new_hashes = np.setdiff1d(new_hashes, old_hashes)
    walked = np.isin(new_hashes, nodes.fitted["edge_hashes"])
    if walked.sum() >= 3 and 4 * walked.mean() > np.isin(old_hashes, nodes.fitted["edge_hashes"]).mean():
        raise Error(
            f"the model was trained on edges of {origin}, so it would score too well; train it on the history alone"
        )


def _baselines(known: KnownEdges, sources: Array, truths: Truths, top: int) -> dict[str, dict[str, float]]:
    """Rank by degree and by Adamic-Adar.

    Adamic-Adar sums 1 / log(degree) over the nodes between x and y. Between two sides, paths have three edges.
    """
    nodes = len(known.in_degrees)
    rarity = (1 / np.log(np.maximum(known.in_degrees + known.out_degrees * known.directed, 2))).astype(np.float32)
    outgoing = known.outgoing.sparse(nodes)
    incoming = known.incoming.sparse(nodes)
    sides = known.sides

    def by_degree(some: Array) -> Array:
        scores = np.zeros((len(some), nodes), np.float32)
        return scores if sides is None else np.where(sides[some, None] == sides, -np.inf, scores)

    def adamic_adar(some: Array) -> Array:
        paths = outgoing[some] * rarity
        if sides is not None:
            paths = (paths @ incoming) * rarity
        return (paths @ outgoing).toarray() + by_degree(some)

    barred = Lists.of(np.union1d(_keys(known.outgoing), sources << 32 | sources), nodes)
    owners = sample_of(len(sources))
    return {
        name: truths.figures(scored_lists(scorer, sources[owners], known.in_degrees, barred, top), top, owners)
        for name, scorer in {"degree": by_degree, "adamic_adar": adamic_adar}.items()
    }


def link_figures(
    nodes: Vectors, known: KnownEdges, later: Edges, top: int, predict: Callable[[list[int]], Iterable[Ranking]]
) -> dict[str, Any]:
    """Score the later edges that start at a known node, and that the history lacks."""
    pairs: Array = np.unique(real_pairs(later).astype(np.int64) @ [1 << 32, 1])
    rows = rows_of_nodes(nodes, later)
    starts, ends = rows[pairs >> 32], rows[pairs & 0xFFFFFFFF]
    history = _keys(known.outgoing)
    is_old = (starts != UNKNOWN) & are_among(ends[:, None], history, starts)[:, 0]
    is_new = (starts != UNKNOWN) & ~is_old
    if not is_new.any():
        raise Error(f"{later.origin} overlaps the history, which has all of its edges; give edges that are new")
    starts = starts[is_new]
    ends = ends[is_new]
    _refuse_trained_on(nodes, history, (starts << 32 | ends)[ends != UNKNOWN], later.origin)
    sources, owners, sizes = np.unique(starts, return_inverse=True, return_counts=True)
    truths = Truths(np.sort((owners << 32 | ends)[ends != UNKNOWN]), sizes)
    return {
        "kind": "links",
        "top": top,
        "nodes": len(sources),
        "unknown": int(np.count_nonzero(ends == UNKNOWN)),
        "seen": int(is_old.sum()),
        **truths.figures(joined(predict(sources.tolist()), min(top, len(nodes)))[0], top),
        "baselines": _baselines(known, sources, truths, top),
    }
