"""A graph's edges, as its readers collect them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import Error
from w2vfast.graphs.numbering import Numbering

_WHOLE_NUMBER = re.compile(r"-?\d+(\.0+|\.\d+e\+\d\d)?")
#: Says where the edge with this number in a part is.
Place = Callable[[int], str]


@dataclass
class Edges:
    names: list[str]  # of the nodes
    parts: list[Array]  # of the edges. Each part has rows of two nodes
    weights: list[Array]  # of each part's edges, as float32; empty if the graph has none


def checked_weights(cells: Any, place: Place) -> Array:
    """Numbers, or texts that spell them."""
    try:
        weights = np.array(cells, np.float64)
    except (ValueError, TypeError):
        weights = np.array(list(map(_number_or_nan, cells)))
    with np.errstate(over="ignore"):
        narrow = weights.astype(np.float32)
    faults = np.flatnonzero(~np.isfinite(narrow) | (narrow < 0) | ((narrow == 0) & (weights != 0)))
    if not len(faults):
        return narrow
    first = int(faults[0])
    cell = "" if cells[first] is None else str(cells[first])
    if cell in ("", "nan"):
        raise Error(f"{place(first)}: the weight is missing")
    if weights[first] < 0:
        raise Error(f"{place(first)}: the weight {cell} is negative; a walk needs weights from 0 up")
    raise Error(f"{place(first)}: the weight {cell[:40]!r} is not 0 or a number from 1e-45 to 3e38")


def _number_or_nan(cell: Any) -> float:
    try:
        return float(cell)
    except (ValueError, TypeError):
        return np.nan


class EdgeCollector:
    def __init__(self, threads: int) -> None:
        self._numbering = Numbering(threads)
        self._parts: list[Array] = []
        self._weights: list[Array] = []

    def add_nodes(self, names: Sequence[str]) -> Array:
        return self._numbering.numbers(names)

    def add(self, sources: Sequence[Any], targets: Sequence[Any], weights: Any, place: Place) -> None:
        """The weights are None if the graph has none."""
        ends: list[Any] = [None] * (2 * len(sources))
        ends[0::2] = sources
        ends[1::2] = targets
        if not all(ends):
            raise Error(f"{place([bool(end) for end in ends].index(False) // 2)}: a node is missing")
        if weights is not None:
            self._weights.append(checked_weights(weights, place))
        self._parts.append(self.add_nodes(ends).reshape(-1, 2))

    def edges(self) -> Edges:
        """If all names are whole numbers, those that were written as floats, such as 7.0, are the same as 7."""
        names = self._numbering.names()
        if not any("." in name for name in names) or not all(map(_WHOLE_NUMBER.fullmatch, names)):
            return Edges(names, self._parts, self._weights)
        values = {name: float(name) for name in names if "." in name}
        if not all(value.is_integer() for value in values.values()):
            return Edges(names, self._parts, self._weights)
        if (largest := max(map(abs, values.values()))) >= 2**53:
            raise Error(
                f"the nodes are floats such as {largest:g}, which are too long to be exact; write them as integers"
            )
        plain = Numbering(1)
        numbers = plain.numbers([str(int(values[name])) if name in values else name for name in names])
        for part in self._parts:
            part[:] = numbers[part]
        return Edges(plain.names(), self._parts, self._weights)
