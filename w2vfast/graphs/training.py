"""Training on a graph: a job whose corpus is the graph's walks."""

from typing import Any, Unpack

from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.sources import Source, is_networkx
from w2vfast.errors import Error
from w2vfast.graphs.adjacency import adjacency_of
from w2vfast.graphs.inputs import names_files, read_edges
from w2vfast.graphs.walks import check_names, check_room_for_walks, save_walks, walk_corpus
from w2vfast.settings.declarations import CorpusSettings
from w2vfast.settings.graphs import GRAPH_OPTIONS, GraphSettings
from w2vfast.settings.keywords import GraphKeywords
from w2vfast.settings.layers import Layer, Origin, resolved, user_layers
from w2vfast.system.progress import logger
from w2vfast.system.threads import ThreadPool, in_background
from w2vfast.training.job import OnEpoch, run_job
from w2vfast.training.preflight import check_memory
from w2vfast.vectors.formats.dispatch import check_words, format_for
from w2vfast.vectors.vectors import Vectors

log = logger(__name__)


class WalkSource(Source):
    """The walks are drawn again at each start, which costs less than keeping them in a checkpoint."""

    def __init__(self, graph: Any) -> None:
        super().__init__(graph if names_files(graph) else [])
        self.encoded = "the walks"
        self._graph = graph

    def load_encoded(self, settings: CorpusSettings, pool: ThreadPool) -> Corpus:
        assert isinstance(settings, GraphSettings)
        edges = read_edges(self._graph, settings)
        names = edges.names
        check_names(names, settings)
        check_memory(settings, len(names))
        if settings.output:
            check_words(names, format_for(settings.output, settings.format))
        graph, isolated = in_background(adjacency_of, edges, settings.directed)
        if len(names) < 2 or not len(graph.neighbours):
            raise Error("the graph is empty: it needs two nodes, and an edge whose weight is not 0")
        log.info("%s nodes, with %s edges that lead from them", f"{len(names):,}", f"{len(graph.neighbours):,}")
        if len(isolated):
            count = f"{len(isolated):,}"
            log.warning(
                "%s nodes, such as %r, have no edge, so their vectors are not trained", count, names[isolated[0]]
            )
        check_room_for_walks(graph, settings)
        corpus = walk_corpus(graph, names, settings, pool)
        if settings.save_walks:
            save_walks(corpus, settings.save_walks)
        return corpus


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
    layers = user_layers(settings, GRAPH_OPTIONS)
    chosen, _ = resolved(layers)
    if is_networkx(graph) and "directed" not in chosen:
        layers.append(Layer(Origin.GIVEN, {"directed": graph.is_directed()}))
    return run_job(lambda: WalkSource(graph), GraphSettings, layers, progress, on_epoch)
