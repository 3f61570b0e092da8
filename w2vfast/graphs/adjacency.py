"""A graph as sorted lists of neighbours, made by two counting sorts."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import choose, get
from w2vfast.compiler.jit import inline_methods, kernel
from w2vfast.graphs.edges import Edges

NO_EDGE = -1
_NO_WEIGHTS = np.zeros(0, np.float32)


@inline_methods
class Adjacency(NamedTuple):
    """Node v's edges are numbered starts[v]..starts[v + 1] − 1, in the order of the neighbours that they lead to."""

    starts: Array
    neighbours: Array
    running_weights: Array  # for each edge, the sum of its node's weights up to and with it. Empty if all are 1

    def edge_between(self, node: int, other: int) -> int:
        """Return the number of the edge from one node to the other, or NO_EDGE."""
        low = get(self.starts, node)
        size = get(self.starts, node + 1) - low
        while size > 1:
            half = size >> 1
            low = choose(get(self.neighbours, low + half) <= other, low + half, low)
            size -= half
        return low if size and get(self.neighbours, low) == other else NO_EDGE

    def weight_of(self, node: int, edge: int) -> float:
        if not len(self.running_weights):
            return 1.0
        before = get(self.running_weights, edge - 1) if edge > get(self.starts, node) else 0.0
        return get(self.running_weights, edge) - before

    def total_weight(self, node: int) -> float:
        """Return the sum of the weights of a node that has an edge."""
        if not len(self.running_weights):
            return float(get(self.starts, node + 1) - get(self.starts, node))
        return get(self.running_weights, get(self.starts, node + 1) - 1)

    def neighbour_at(self, node: int, weight: float) -> int:
        """Lay the node's edges end to end, each as long as its weight. This is the one so far along."""
        low = get(self.starts, node)
        size = get(self.starts, node + 1) - low
        if not len(self.running_weights):
            return get(self.neighbours, low + min(int(weight), size - 1))
        while size > 1:
            half = size >> 1
            low = choose(get(self.running_weights, low + half - 1) <= weight, low + half, low)
            size -= half
        return get(self.neighbours, low)


@kernel
def _count(pairs: Array, weights: Array, both_ways: bool, incoming: Array, outgoing: Array) -> None:
    for edge in range(len(pairs)):
        if len(weights) and weights[edge] == 0:
            continue
        for end in range(2 if both_ways else 1):
            outgoing[pairs[edge, end]] += 1
            incoming[pairs[edge, 1 - end]] += 1


@kernel
def _group_by_target(
    pairs: Array, weights: Array, both_ways: bool, places: Array, sources: Array, signed: Array
) -> None:
    """Sort the edges by target.

    One that is taken backwards gets a negative weight, to tell it from one listed that way.
    """
    for edge in range(len(pairs)):
        if len(weights) and weights[edge] == 0:
            continue
        for end in range(2 if both_ways else 1):
            target = pairs[edge, 1 - end]
            sources[places[target]] = pairs[edge, end]
            if len(weights):
                signed[places[target]] = -weights[edge] if end else weights[edge]
            places[target] += 1


@kernel
def _group_by_source(ends: Array, sources: Array, signed: Array, places: Array, targets: Array, moved: Array) -> None:
    """Sort the edges by source. They come in order of target, so each source's targets are sorted."""
    at = 0
    for target in range(len(ends)):
        while at < ends[target]:
            place = places[sources[at]]
            targets[place] = target
            if len(signed):
                moved[place] = signed[at]
            places[sources[at]] += 1
            at += 1


@kernel
def _merge_repeats(ends: Array, targets: Array, signed: Array, starts: Array, running_weights: Array) -> None:
    """Merge repeated edges.

    The weights of one direction add up. Of the two directions of an undirected edge, the larger counts.
    """
    at = 0
    kept = 0
    for node in range(len(ends)):
        total = 0.0
        while at < ends[node]:
            target = targets[at]
            forwards = 0.0
            backwards = 0.0
            while at < ends[node] and targets[at] == target:
                if len(signed) and signed[at] > 0:
                    forwards += signed[at]
                elif len(signed):
                    backwards -= signed[at]
                at += 1
            targets[kept] = target
            if len(signed):
                total += max(forwards, backwards)
                running_weights[kept] = total
            kept += 1
        starts[node + 1] = kept


def adjacency_of(edges: Edges) -> tuple[Adjacency, Array]:
    """Return the graph, and the nodes without an edge. It empties `edges`, to save memory."""
    nodes = len(edges.names)
    is_weighted = edges.weights is not None
    weights = _NO_WEIGHTS if edges.weights is None else edges.weights
    incoming = np.zeros(nodes, np.int64)
    outgoing = np.zeros(nodes, np.int64)
    _count(edges.pairs, weights, not edges.directed, incoming, outgoing)
    size = int(outgoing.sum())
    weight_count = size if is_weighted else 0

    target_ends = np.cumsum(incoming) - incoming
    sources = np.empty(size, np.int32)
    signed = np.empty(weight_count, np.float32)
    _group_by_target(edges.pairs, weights, not edges.directed, target_ends, sources, signed)
    edges.pairs = edges.pairs[:0].copy()
    edges.weights = None
    del weights

    source_ends = np.cumsum(outgoing) - outgoing
    targets = np.empty(size, np.int32)
    moved = np.empty(weight_count, np.float32)
    _group_by_source(target_ends, sources, signed, source_ends, targets, moved)
    del sources, signed

    starts = np.zeros(nodes + 1, np.int64)
    running_weights = np.empty(weight_count, np.float64)
    _merge_repeats(source_ends, targets, moved, starts, running_weights)
    graph = Adjacency(starts, targets[: starts[-1]], running_weights[: starts[-1]])
    return graph, np.flatnonzero(incoming + outgoing == 0)
