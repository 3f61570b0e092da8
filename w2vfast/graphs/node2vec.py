"""The walks of node2vec (Grover and Leskovec 2016). With p = q = 1 they are DeepWalk's.

After a step from t to v, the step to x has the weight of its edge times a bias: 1/p if x is t, 1 if an edge leads from
t to x, and else 1/q. No table is made for that. A step is drawn by its edge's weight alone, and then accepted in
proportion to its bias, which is exact.
"""

from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import get
from w2vfast.compiler.jit import inline, inline_methods, kernel
from w2vfast.compiler.rng import random_bits, uniform_float
from w2vfast.graphs.adjacency import NO_EDGE, Adjacency
from w2vfast.token_ids import token_id

#: This many walks advance side by side, so that the CPU waits for their next edges at once.
_WALKS_AT_ONCE = 64
#: After this many rejections, and one more for each edge, it is cheaper to weigh all of a node's edges.
_TRIES = 8


@inline_methods
class Walker(NamedTuple):
    graph: Adjacency
    back_bias: float  # 1/p
    away_bias: float  # 1/q

    def bias(self, last: int, neighbour: int) -> float:
        if neighbour == last:
            return self.back_bias
        return self.away_bias if self.graph.edge_between(last, neighbour) == NO_EDGE else 1.0

    def first_step(self, node: int, key: Any) -> int:
        return self.graph.neighbour_at(node, uniform_float(key) * self.graph.total_weight(node))

    def later_step(self, last: int, node: int, key: Any) -> int:
        """Draw a step by rejection.

        The bound on the biases leaves out the way back, or a small p would make every other draw fail.
        """
        graph = self.graph
        bound = max(1.0, self.away_bias)
        total = graph.total_weight(node)
        surplus = 0.0  # what the way back has beyond the bound
        back = graph.edge_between(node, last) if self.back_bias > bound else NO_EDGE
        if back != NO_EDGE:
            surplus = graph.weight_of(node, back) * (self.back_bias / bound - 1)
        for attempt in range(_TRIES + get(graph.starts, node + 1) - get(graph.starts, node)):
            along = uniform_float(random_bits(key, 2 * attempt + 1)) * (total + surplus)
            if along >= total and surplus:
                return last
            neighbour = graph.neighbour_at(node, along)
            height = uniform_float(random_bits(key, 2 * attempt + 2)) * bound
            if neighbour != last and height < min(1.0, self.away_bias):  # whatever its bias, so it needs no search
                return neighbour
            if height < self.bias(last, neighbour):
                return neighbour
        return self.weighed_step(last, node, random_bits(key, 0))

    def weighed_step(self, last: int, node: int, key: Any) -> int:
        """Draw a step exactly. Each edge in turn replaces the choice so far, with its share of the weight so far."""
        chosen = 0
        total = 0.0
        for edge in range(get(self.graph.starts, node), get(self.graph.starts, node + 1)):
            neighbour = get(self.graph.neighbours, edge)
            weight = self.graph.weight_of(node, edge) * self.bias(last, neighbour)
            total += weight
            if uniform_float(random_bits(key, edge)) * total < weight:
                chosen = neighbour
        return chosen


@inline
def _next_node(walker: Walker, walk: Array, step: int, key: Any) -> int:
    if step == 1 or (walker.back_bias == 1 and walker.away_bias == 1):
        return walker.first_step(walk[step - 1], key)
    return walker.later_step(walk[step - 2], walk[step - 1], key)


@kernel
def draw_walks(walker: Walker, first_nodes: Array, keys: Array, walks: Array, lengths: Array, ids: Array) -> int:
    """Draw walks, and return the number of their ids. Each depends on its key alone, and ends early at a dead end."""
    starts = walker.graph.starts
    for first in range(0, len(walks), _WALKS_AT_ONCE):
        group = range(first, min(first + _WALKS_AT_ONCE, len(walks)))
        for at in group:
            walks[at, 0] = first_nodes[at]
            lengths[at] = 1
        for step in range(1, walks.shape[1]):
            for at in group:
                if lengths[at] == step and get(starts, walks[at, step - 1] + 1) > get(starts, walks[at, step - 1]):
                    walks[at, step] = _next_node(walker, walks[at], step, random_bits(keys[at], step))
                    lengths[at] += 1
    size = 0
    for at in range(len(walks)):
        for step in range(lengths[at]):
            ids[size] = token_id(walks[at, step], step == 0)
            size += 1
    return size


def walk_ids(walker: Walker, first_nodes: Array, keys: Array, length: int) -> Array:
    """Draw walks, and return them as token ids with a walk on each line."""
    walks = np.empty((len(first_nodes), length), np.int32)
    ids = np.empty(walks.size, np.uint32)
    return ids[: draw_walks(walker, first_nodes, keys, walks, np.empty(len(walks), np.int64), ids)]
