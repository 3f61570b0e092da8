"""Training on a graph: a job whose corpus is the graph's walks."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from w2vfast.arrays import Array, digest
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.reading import Source, report_choices
from w2vfast.errors import Error, flag
from w2vfast.formats.model import TrainedModel
from w2vfast.graphs.adjacency import adjacency_of
from w2vfast.graphs.defaults import DEFAULTS
from w2vfast.graphs.edges import edge_hashes
from w2vfast.graphs.forms import describe, files_of, read_edges
from w2vfast.graphs.walks import WALKS, check_names, check_room_for_walks, default_walks, save_walks, walk_corpus
from w2vfast.settings.hyperparameters import Hyperparameters, RequestedHyperparameters
from w2vfast.settings.settings import Settings, Values
from w2vfast.system.files import PathLike
from w2vfast.system.threads import ThreadPool, in_background
from w2vfast.token_ids import starts_line, word_of
from w2vfast.training.defaults import EPOCHS, Schedules
from w2vfast.training.preflight import check_memory
from w2vfast.training.recipe import Fitting, Recipe

#: Walks may miss this share of the nodes that have an edge.
_MOST_UNREACHED_SHARE = 0.05
_LEAST_PAIRS_OF_A_NODE = 1600
_MOST_EPOCHS = 20
_HASHED_STEPS = 2000


@dataclass(frozen=True)
class Walks:
    """A source whose corpus is drawn again at each start, which costs less than keeping it in a checkpoint."""

    graph: Any
    own_outputs: Iterable[PathLike] = ()
    text = None

    @cached_property
    def paths(self) -> Sequence[PathLike]:
        files = files_of(self.graph, self.own_outputs)
        return files.paths if files else []

    @property
    def implied(self) -> Values:
        return DEFAULTS

    def read(self, settings: Settings, pool: ThreadPool, fingerprinted: bool) -> Corpus:
        edges = read_edges(self.graph, settings, self.own_outputs)
        names = edges.names
        check_names(names, settings)
        check_memory(settings.hyper, settings.hyper.precision or "int16", len(names))
        describe(edges)
        graph, isolated = in_background(adjacency_of, edges)
        if len(names) < 2 or not len(graph.neighbours):
            raise Error("the graph is empty: it needs two nodes, and an edge whose weight is not 0")
        if settings.walking.walks is None:
            settings = settings.replaced(walks=default_walks(graph, settings.walking))
            if settings.walking.walks != WALKS:
                report_choices({"walks": settings.walking.walks})
        check_room_for_walks(graph, settings)
        corpus = walk_corpus(graph, names, settings, pool)
        if edges.directed and settings.text.check_input:
            _refuse_unreached(corpus, len(names) - len(isolated))
        if settings.walking.save_walks:
            save_walks(corpus, settings.walking.save_walks)
        return replace(corpus, fingerprint=digest(*graph, corpus.vocabulary.word_bytes)) if fingerprinted else corpus


def _refuse_unreached(corpus: Corpus, linked_nodes: int) -> None:
    """Refuse walks that miss many nodes.

    A walk from a dead end has no pair, so such a node is trained only if another walk comes by.
    """
    unreached = linked_nodes - int(corpus.is_paired.sum())
    if unreached > _MOST_UNREACHED_SHARE * linked_nodes:
        raise Error(
            f"no walk reaches {unreached:,} of the {linked_nodes:,} nodes that have an edge, since they are dead ends; "
            f"give {flag('directed', False)}, or more {flag('walks')}"
        )


def _epochs_of_walks(corpus: Corpus, window: int) -> int:
    """Return one epoch, or more if the walks are so few or so short that a node has few pairs."""
    steps = len(corpus.ids) - corpus.lines
    pairs = steps * min(window + 1, 2 + steps / corpus.lines) / np.count_nonzero(corpus.is_paired)
    return min(math.ceil(_LEAST_PAIRS_OF_A_NODE / pairs), _MOST_EPOCHS)


def _some_edges(corpus: Corpus, words: list[str]) -> Array:
    """Return the hashes of some edges that the walks took, by which `evaluate` notices that it was trained on them."""
    steps = np.random.default_rng(0).integers(1, len(corpus.ids), _HASHED_STEPS)
    steps = steps[starts_line(corpus.ids[steps]) == 0]
    pairs = word_of(np.column_stack([corpus.ids[steps - 1], corpus.ids[steps]]))
    return np.unique(edge_hashes(words, pairs[(pairs < len(corpus.vocabulary)).all(axis=1)]))


class Graphs(Recipe):
    schedules = Schedules(most_epochs=EPOCHS, decays=False)
    usual_epochs = 1

    def source(self, corpus: Any, own_outputs: Iterable[PathLike]) -> Source:
        return Walks(corpus, own_outputs)

    def hyperparameters(self, requested: RequestedHyperparameters, corpus: Corpus, is_new: bool) -> Hyperparameters:
        if requested.epochs is None:  # they make up for missing walks, and so keep the rate of one
            rate = super().hyperparameters(replace(requested, epochs=1), corpus, is_new).learning_rate
            requested = replace(requested, epochs=_epochs_of_walks(corpus, requested.window), learning_rate=rate)
        return super().hyperparameters(requested, corpus, is_new)

    def old_counts(self, start: TrainedModel, corpus: Corpus) -> Array | None:
        """Halve them for each first graph's worth of new walks, so that the model follows a graph that changes."""
        if start.counts is None:
            return None
        half_life = start.fitted.get("count_half_life", start.counts).sum()
        return np.ceil(start.counts * 0.5 ** (corpus.tokens / half_life) - 0.5).astype(np.int64)

    def fit(self, fitting: Fitting) -> dict[str, Array]:
        start = fitting.start
        half_life = fitting.corpus.tokens
        if start and start.counts is not None:
            half_life = start.fitted.get("count_half_life", start.counts).sum()
        return {
            "count_half_life": np.array([half_life]),
            "edge_hashes": _some_edges(fitting.corpus, fitting.rows.words),
        }
