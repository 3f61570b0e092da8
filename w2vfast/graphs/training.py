"""Training on a graph: a job whose corpus is the graph's walks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Unpack

from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.reading import report_choices
from w2vfast.errors import Error, flag
from w2vfast.graphs.adjacency import adjacency_of
from w2vfast.graphs.forms import describe, files_of, read_edges
from w2vfast.graphs.walks import WALKS, check_names, check_room_for_walks, default_walks, save_walks, walk_corpus
from w2vfast.settings.commands import GRAPH
from w2vfast.settings.keywords import GraphKeywords
from w2vfast.settings.presets import GRAPH_DEFAULTS
from w2vfast.settings.resolving import given_values
from w2vfast.settings.settings import Settings, Values
from w2vfast.system.digests import digest
from w2vfast.system.files import PathLike
from w2vfast.system.progress import progress_shown
from w2vfast.system.threads import ThreadPool, in_background
from w2vfast.training.job import Job, OnEpoch
from w2vfast.training.preflight import check_memory
from w2vfast.vectors.vectors import Vectors

#: Walks may miss this share of the nodes that have an edge.
_MOST_UNREACHED_SHARE = 0.05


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
        return GRAPH_DEFAULTS

    def read(self, settings: Settings, pool: ThreadPool, fingerprinted: bool) -> Corpus:
        edges = read_edges(self.graph, settings, self.own_outputs)
        names = edges.names
        check_names(names, settings)
        check_memory(settings.hyper, len(names))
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
        if edges.directed and not settings.text.verbatim:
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


def graph_job(graph: Any, given: Values, **details: Any) -> Job:
    return Job(partial(Walks, graph), given, GRAPH, "graph", **details)


def train_graph(
    graph: Any, *, progress: bool = False, on_epoch: OnEpoch | None = None, **settings: Unpack[GraphKeywords]
) -> Vectors:
    """Train a vector for each node, by DeepWalk or node2vec, and return them.

    Args:
        graph: The path of an edge list or of a table, an array or list of edges, a SciPy sparse matrix, a networkx
            graph or a data frame.
        progress: Show progress on stderr.
        on_epoch: As for `train`.
        settings: The options of `w2vfast graph --help`, as keywords: `p=0.5, q=2, weighted=True`.

    Raises:
        Error: The graph or the settings cannot be used. The message names the cause.
    """
    with progress_shown(progress):
        return graph_job(graph, given_values(settings, GRAPH), on_epoch=on_epoch).run()
