"""How well predicted links foresee later edges, beside two simple methods."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import Error
from w2vfast.graphs.edges import Edges
from w2vfast.graphs.known_edges import UNKNOWN, KnownEdges, real_pairs, rows_of_nodes
from w2vfast.recommending.lists import lists_in
from w2vfast.recommending.measures import Lists, Truth, figures, filled_list
from w2vfast.vectors.ranking import Ranking
from w2vfast.vectors.vectors import Vectors

#: A few later edges may repeat earlier ones, as where a graph lists both directions of some.
_MOST_OVERLAP = 0.25


def _truths(nodes: Vectors, later: Edges) -> dict[int, Truth]:
    """Return the later neighbours of each known node that gets an edge, by its row."""
    rows = rows_of_nodes(nodes, later).tolist()
    targets: dict[int, set[int]] = {}
    for source, target in real_pairs(later).tolist():
        if rows[source] != UNKNOWN:
            targets.setdefault(rows[source], set()).add(target)
    return {source: Truth({rows[node] for node in found} - {UNKNOWN}, len(found)) for source, found in targets.items()}


def _step(lists: Lists, nodes: Array, scores: Array) -> tuple[Array, Array]:
    """Hand each node's score to all its neighbours."""
    return lists.rows[lists.entries(nodes)], np.repeat(scores, lists.sizes(nodes))


def _baselines(known: KnownEdges, sources: list[int], top: int) -> dict[str, Iterator[list[int]]]:
    """Rank by degree and by Adamic-Adar.

    Adamic-Adar sums 1 / log(degree) over the nodes between x and y. Between two sides, paths have three edges.
    """
    degrees = known.in_degrees + known.out_degrees * known.directed
    rarity = 1 / np.log(np.maximum(degrees, 2))
    by_degree = np.argsort(-known.in_degrees, kind="stable")
    sides = known.sides
    popular = [(by_degree if sides is None else by_degree[sides[by_degree] != side]).tolist() for side in (0, 1)]

    def adamic_adar(neighbours: Array) -> tuple[Array, Array]:
        if sides is None:
            return _step(known.outgoing, neighbours, rarity[neighbours])
        rows, scores = _step(known.incoming, neighbours, rarity[neighbours])
        between, places = np.unique(rows, return_inverse=True)
        return _step(known.outgoing, between, np.bincount(places, scores) * rarity[between])

    def lists(scored: Callable[[Array], tuple[Array, Array]]) -> Iterator[list[int]]:
        for source in sources:
            neighbours = known.outgoing.one(source)
            side = 0 if sides is None else int(sides[source])
            yield filled_list(*scored(neighbours), {source, *neighbours.tolist()}, popular[side], top)

    return {"degree": lists(lambda neighbours: (neighbours[:0], np.zeros(0))), "adamic_adar": lists(adamic_adar)}


def link_figures(
    nodes: Vectors, known: KnownEdges, later: Edges, top: int, predict: Callable[[list[int]], Iterable[Ranking]]
) -> dict[str, Any]:
    by_source = _truths(nodes, later)
    sources = list(by_source)
    truths = list(by_source.values())
    edges = sum(truth.size for truth in truths)
    old = sum(len(truth.rows.intersection(known.outgoing.one(source).tolist())) for source, truth in by_source.items())
    if not edges or old > _MOST_OVERLAP * edges:
        raise Error(
            f"{later.origin} overlaps the history, which has {old / max(1, edges):.0%} of its edges; "
            "give only the edges that are new"
        )
    return {
        "kind": "links",
        "top": top,
        "nodes": len(sources),
        "unknown": sum(truth.size - len(truth.rows) for truth in truths),
        "seen": old,
        **figures(lists_in(predict(sources)), truths, top),
        "baselines": {name: figures(lists, truths, top) for name, lists in _baselines(known, sources, top).items()},
    }
