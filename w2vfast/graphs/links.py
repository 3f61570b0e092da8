"""The likeliest new edges of a graph. docs/links.md gives the formula."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from w2vfast.arrays import Array, batches, unit, weighted_sums
from w2vfast.errors import UsageError
from w2vfast.graphs.forms import describe, read_edges
from w2vfast.graphs.known_edges import UNKNOWN, known_edges, rows_of_nodes
from w2vfast.graphs.link_evaluation import link_figures
from w2vfast.recommending.lists import barring, best_allowed, joined
from w2vfast.recommending.measures import Lists
from w2vfast.settings.commands import GRAPH, LINKS
from w2vfast.settings.resolving import given_values, resolve
from w2vfast.system.progress import logger
from w2vfast.tables.ids import id_rules_of
from w2vfast.text.tokens import plain
from w2vfast.vectors.ranking import Ranking, check_room_for_lists, check_top, in_batches
from w2vfast.vectors.terms import listed
from w2vfast.vectors.vectors import Vectors, Word

log = logger(__name__)
#: Each of the two cosines has this weight, and the logs of the degrees have 1.
_COSINE_WEIGHT = np.float32(4)
_NODES_AT_ONCE = 1024


def _centred(matrix: Array) -> Array:
    """Return the centred rows at length 1. A node that was never trained keeps its zeros."""
    is_trained: Any = matrix.any(axis=1)
    mean = matrix.sum(axis=0, dtype=np.float64) / max(1, is_trained.sum())
    centred = np.empty_like(matrix)
    for rows in batches(matrix):
        centred[rows] = unit(matrix[rows] - mean) * is_trained[rows, None]
    return centred


def _mean_directions(vectors: Array, neighbours: Lists, nodes: Array) -> Array:
    rows = neighbours.one(nodes[0]) if len(nodes) == 1 else neighbours.rows[neighbours.entries(nodes)]
    return unit(weighted_sums(vectors, rows, np.ones(len(rows), np.float32), neighbours.sizes(nodes)))


class LinkPredictor:
    """Scores the edges that a graph lacks, from its nodes' vectors, their neighbours' vectors and their degrees.

    Args:
        nodes: What `train_graph` returned.
        graph: The edges that exist, in any form that `train_graph` takes.
        settings: The options of `train_graph`. Those that say how to read the graph are used.
    """

    def __init__(self, nodes: Vectors, graph: Any, **settings: Any) -> None:
        if not isinstance(nodes, Vectors):
            raise UsageError(f"a LinkPredictor takes what train_graph or load returns, not {repr(nodes)[:60]}")
        self.nodes = nodes
        reading = {name: value for name, value in given_values(settings, GRAPH).items() if name in LINKS}
        self._settings = resolve(reading, inherited=id_rules_of(nodes.words))
        edges = read_edges(graph, self._settings)
        describe(edges)
        rows = rows_of_nodes(nodes, edges)
        if unknown := np.count_nonzero(rows == UNKNOWN):
            log.warning("%s of the graph's nodes have no vector, and are left out", f"{unknown:,}")
        self._edges = known_edges(nodes, edges, rows)
        self._targets = np.empty((len(nodes), 2 * nodes.dim + 1), np.float32)
        self._directions[:] = _centred(np.asarray(nodes.matrix))
        for first in range(0, len(nodes), _NODES_AT_ONCE):
            some = np.arange(first, min(first + _NODES_AT_ONCE, len(nodes)))
            self._targets[some, nodes.dim : -1] = _mean_directions(self._directions, self._edges.incoming, some)
        self._targets[:, -1] = np.log1p(self._edges.in_degrees, dtype=np.float32)
        self._log_out_degrees = np.log1p(self._edges.out_degrees, dtype=np.float32)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickle. Those of version 0.4 have the targets in three parts."""
        if "_targets" not in state:
            parts = [state.pop(name) for name in ("_directions", "_incoming_means", "_log_in_degrees")]
            state["_targets"] = np.column_stack(parts)
        vars(self).update(state)

    @property
    def _directions(self) -> Array:
        return self._targets[:, : self._targets.shape[1] // 2]

    def predict(self, nodes: Iterable[Word] | None = None, top: int = 10) -> tuple[Array, Array]:
        """Return the likeliest new neighbours of these nodes, or of all, and their scores, as two matrices.

        The neighbours are rows of the model. Where there are fewer than `top`, the rest have row −1 and score −∞.
        """
        check_top(top)
        sources = range(len(self.nodes)) if nodes is None else self._rows(listed(nodes, self.nodes.__contains__))
        width = min(top, len(self.nodes))
        check_room_for_lists(len(sources), width)
        if len(sources) == 1:
            return self._best(list(sources), top)
        return joined(predict_in_batches(self, sources, top), width)

    def score(self, pairs: Iterable[Iterable[Word]]) -> Array:
        """Return the score of an edge from each pair's first node to its second. A higher one is likelier."""
        given = np.asarray(pairs).tolist() if hasattr(pairs, "columns") else list(plain(pairs))
        if any(isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2 for pair in given):
            raise UsageError("score takes a list of pairs of nodes, such as [('a', 'b')]")
        rows = np.array(list(map(self._rows, given)), np.int64).reshape(-1, 2)
        scores = np.empty(len(rows), np.float32)
        for first in range(0, len(rows), _NODES_AT_ONCE):
            sources, targets = rows[first : first + _NODES_AT_ONCE].T
            distinct, places = np.unique(sources, return_inverse=True) if len(sources) > 1 else (sources, slice(None))
            products = (self._queries(distinct)[places] * self._targets[targets]).sum(axis=1)
            scores[first : first + _NODES_AT_ONCE] = products + self._log_out_degrees[sources]
        if self._edges.sides is not None:
            scores[self._edges.sides[rows[:, 0]] == self._edges.sides[rows[:, 1]]] = -np.inf
        return scores

    def evaluate(self, later: Any, top: int = 10) -> dict[str, Any]:
        """Measure how many of these later edges `predict` finds, beside ranking by degree and by Adamic-Adar."""
        check_top(top)
        settings = self._settings.replaced(directed=self._edges.directed, bipartite=self._edges.sides is not None)
        edges = read_edges(later, settings)
        return link_figures(self.nodes, self._edges, edges, top, partial(predict_in_batches, self, top=top))

    def _rows(self, nodes: Iterable[Word]) -> list[int]:
        return list(map(self.nodes.index, nodes))

    def _queries(self, sources: Array) -> Array:
        directions = self._directions
        means = _mean_directions(directions, self._edges.outgoing, sources)
        queries = _COSINE_WEIGHT * np.concatenate([means, directions[sources], means[:, :1]], axis=1)
        queries[:, -1] = 1  # which picks the log of the target's degree
        return queries

    def _best(self, batch: list[int], top: int) -> Ranking:
        sources = np.array(batch)
        queries = self._queries(sources).T
        sides = self._edges.sides
        outgoing = self._edges.outgoing

        def tiles(part: slice) -> Array:
            scores = self._targets[part] @ queries
            if sides is not None:
                scores[sides[part, None] == sides[sources]] = -np.inf
            return scores

        owners = np.arange(len(sources))
        barred = barring(
            np.append(owners, np.repeat(owners, outgoing.sizes(sources))),
            np.append(sources, outgoing.rows[outgoing.entries(sources)]),
        )
        rows, scores = best_allowed(tiles, len(sources), top, barred, len(self.nodes))
        return rows, scores + self._log_out_degrees[sources, None]


def predict_in_batches(predictor: LinkPredictor, sources: Iterable[int], top: int) -> Iterator[Ranking]:
    """Yield the lists of `LinkPredictor.predict` in batches, for sources that are given as rows."""
    width = min(top, len(predictor.nodes))
    return in_batches(partial(predictor._best, top=top), sources, width, predictor._settings.job.threads)
