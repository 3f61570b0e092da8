"""A graph's edges between the nodes of a model, by their rows."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import Error, flag
from w2vfast.graphs.edges import Edges
from w2vfast.recommending.measures import Lists
from w2vfast.vectors.vectors import Vectors

UNKNOWN = -1


def rows_of_nodes(nodes: Vectors, edges: Edges) -> Array:
    """Return the row of each of the graph's nodes, or UNKNOWN. A graph needs an edge between two known ones."""
    rows = np.array([nodes.index(name) if name in nodes else UNKNOWN for name in edges.names], np.int64)
    if not (rows[edges.pairs] != UNKNOWN).all(axis=1).any():
        theirs = f"it has {edges.names[0]!r}" if edges.names else "it is empty"
        raise Error(
            f"{edges.origin} shares no edge's nodes with the model: {theirs}, and the model {nodes.words[0]!r}; "
            f"read it with the options of the training, such as {flag('bipartite', True)}"
        )
    return rows


def real_pairs(edges: Edges) -> Array:
    """Return the edges whose weight is not 0. An undirected edge has both directions."""
    pairs = edges.pairs if edges.weights is None else edges.pairs[edges.weights > 0]
    return pairs if edges.directed else np.vstack([pairs, pairs[:, ::-1]])


class KnownEdges(NamedTuple):
    outgoing: Lists
    incoming: Lists
    directed: bool
    sides: Array | None  # of a bipartite graph: whether each node is on the second

    @property
    def out_degrees(self) -> Array:
        return np.diff(self.outgoing.starts)

    @property
    def in_degrees(self) -> Array:
        return np.diff(self.incoming.starts)


def known_edges(nodes: Vectors, edges: Edges, rows: Array) -> KnownEdges:
    sources, targets = rows[real_pairs(edges)].T
    is_known = (sources != UNKNOWN) & (targets != UNKNOWN)
    sources = sources[is_known]
    targets = targets[is_known]
    outgoing = Lists.of(np.unique(sources << 32 | targets), len(nodes))
    incoming = Lists.of(np.unique(targets << 32 | sources), len(nodes)) if edges.directed else outgoing
    sides = np.array([word.startswith(f"{edges.sides[1]}:") for word in nodes.words]) if edges.sides else None
    return KnownEdges(outgoing, incoming, edges.directed, sides)
