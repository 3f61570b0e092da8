"""A graph's edges, as every form of input gives them."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import Error, flag


@dataclass
class Edges:
    names: list[str]  # of the nodes, in order of first appearance
    pairs: Array  # int32, with a row for each edge
    weights: Array | None = None  # float32
    directed: bool = False
    sides: tuple[str, str] | None = None  # of a bipartite graph. Its nodes' names start with these
    origin: str = "the graph"  # for messages

    def split(self, sides: tuple[str, str]) -> None:
        """Make the first nodes of the edges one set, and the second ones another."""
        marked: Array = self.pairs.astype(np.uint32) * np.uint32(2)
        marked[:, 1] += 1
        is_used = np.zeros(2 * len(self.names), np.bool_)
        is_used[marked] = True
        self.names = [f"{sides[mark & 1]}:{self.names[mark >> 1]}" for mark in np.flatnonzero(is_used).tolist()]
        self.pairs = (np.cumsum(is_used, dtype=np.int32) - 1)[marked]
        self.sides = sides

    def shared_node(self) -> str | None:
        """Return a node that is the source of one edge and the target of one, if there is any."""
        is_first = np.zeros(len(self.names), np.bool_)
        is_first[self.pairs[:, 0]] = True
        shared = self.pairs[:, 1][is_first[self.pairs[:, 1]]]
        return self.names[shared[0]] if len(shared) else None


def weight_fault(cell: Any, weight: float | None) -> str:
    if cell is None or str(cell) in ("", "nan"):
        return "the weight is missing"
    if weight is not None and weight < 0:
        return f"the weight {cell} is negative; a walk needs weights from 0 up, or {flag('weighted', False)}"
    return f"the weight {str(cell)[:40]!r} is not 0 or a number from 1e-45 to 3e38, with no sign for thousands"


def checked_weights(cells: Any, place: Callable[[int], str]) -> Array:
    """Return valid weights as float32. `place` describes an edge, by its number, for an error."""
    try:
        weights = np.asarray(cells, np.float64)
    except (ValueError, TypeError) as error:
        raise Error(f"a weight is no number: {error}") from None
    with np.errstate(over="ignore"):
        narrow = weights.astype(np.float32)
    for first in np.flatnonzero(~np.isfinite(narrow) | (narrow < 0) | ((narrow == 0) & (weights != 0)))[:1].tolist():
        raise Error(f"{place(first)}: {weight_fault(cells[first], weights[first])}")
    return narrow


def edge_hashes(names: list[str], pairs: Array) -> Array:
    """Return a number for each edge, which follows from its nodes' names, and is the same in both directions."""
    nodes, places = np.unique(pairs, return_inverse=True)
    hashes = np.array([zlib.crc32(names[node].encode(errors="surrogatepass")) for node in nodes.tolist()], np.int64)
    first, second = np.sort(hashes[places].reshape(-1, 2)).T
    return (first << 31) ^ second
