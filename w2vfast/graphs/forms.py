"""The forms that a graph can take: files, a data frame, edges in memory, a sparse matrix or a networkx graph."""

import io
import os
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from w2vfast.arrays import batches
from w2vfast.corpus.sources import is_networkx
from w2vfast.errors import Error, UsageError, flag
from w2vfast.graphs.columns import edge_columns
from w2vfast.graphs.edge_files import adjacency_list, edge_list, stated_columns
from w2vfast.graphs.edge_tables import edges_in, load_edges
from w2vfast.graphs.edges import Edges, checked_weights
from w2vfast.settings.graphs import GraphSettings
from w2vfast.settings.option import as_list
from w2vfast.settings.settings import Settings
from w2vfast.system.files import PathLike, suffix_of
from w2vfast.system.folders import FoundFiles, find_files
from w2vfast.system.inputs import Reader, text_blocks
from w2vfast.system.progress import logger
from w2vfast.system.resources import collector_paused
from w2vfast.tables.database import Database, opened_database
from w2vfast.tables.frames import FRAME, frame_table
from w2vfast.tables.ids import report_skipped
from w2vfast.tables.opening import name_of, start_of, typed_table, with_folder_columns
from w2vfast.tables.table import Column, Table
from w2vfast.text.tokens import is_missing, spelling
from w2vfast.training.preflight import check_memory

log = logger(__name__)
_MEMORY_BYTES = 250e6
_MATRIX_MARKET = re.compile(r"(?i)\s*%+ *matrixmarket")
#: The line of Python that reads each kind of file, and how such a file starts.
_OTHER_FORMATS = {
    ".gml": ("networkx.read_gml({!r}, label=None)", r"(?im)^graph\s*\["),
    ".net": ("networkx.read_pajek({!r})", r"(?im)^\*vertices"),
    ".graphml": ("networkx.read_graphml({!r})", None),
    ".gexf": ("networkx.read_gexf({!r})", None),
    ".dot": ("networkx.nx_pydot.read_dot({!r})", None),
    ".mat": ("scipy.io.loadmat({!r})['network']", None),
    ".npz": ("scipy.sparse.load_npz({!r})", None),
    ".npy": ("numpy.load({!r})", None),
}


def files_of(graph: Any, own_outputs: Iterable[PathLike] = ()) -> FoundFiles | None:
    paths = graph if isinstance(graph, list | tuple) else [graph]
    are_paths = len(paths) and all(isinstance(path, str | os.PathLike) for path in paths)
    return find_files(paths, own_outputs) if are_paths else None


def _name(node: Any) -> str:
    name = spelling(node)
    if isinstance(name, float) and abs(name) >= 2**53:
        raise Error(f"the nodes are floats such as {name:g}, which are too long to be exact; give them as integers")
    return str(name)


@collector_paused()
def _from_rows(rows: Iterable[Any], settings: GraphSettings) -> Edges:
    """Read rows of a source, a target and perhaps a weight."""
    is_weighted = bool(settings.weighted or settings.weight)
    widths = (3,) if is_weighted else (2, 3) if settings.weighted is False else (2,)
    numbers: dict[str, int] = {}
    ends = array("i")
    weights = []
    count = 0
    for count, row in enumerate(rows, 1):
        if isinstance(row, str | bytes) or not hasattr(row, "__len__") or len(row) not in widths:
            raise UsageError(
                f"edge {count} is {repr(row)[:60]}; an edge is two nodes, "
                f"and a weight if {flag('weighted', True)} is given. "
                "Transpose a list of sources and one of targets, and give an adjacency matrix as a SciPy sparse array"
            )
        source, target, *weight = row
        if not (is_missing(source) or is_missing(target)):
            ends.extend(numbers.setdefault(_name(node).strip(" "), len(numbers)) for node in (source, target))
            weights += weight[:is_weighted]
    report_skipped("the graph", count - len(ends) // 2)
    edges = Edges(list(numbers), np.array(ends, np.int32).reshape(-1, 2))
    if is_weighted:
        edges.weights = checked_weights(weights, lambda at: f"edge {at + 1}")
    if settings.bipartite:
        edges.split(("source", "target"))
    return edges


def _from_array(edges: Any, settings: GraphSettings) -> Edges:
    """Read an array with a row for each edge, or with a column for each, as PyG's `edge_index` has."""
    rows = edges.T if len(edges) == 2 and edges.shape[1] > 3 else edges
    return _from_rows(chain.from_iterable(rows[part].tolist() for part in batches(rows)), settings)


def _from_sparse(matrix: Any, settings: Settings, first_number: int = 0) -> Edges:
    """Read a sparse matrix. It is directed unless it is symmetric, and bipartite unless it is square."""
    if len(matrix.shape) != 2:
        raise UsageError(f"an adjacency matrix has rows and columns, and not the shape {matrix.shape}")
    check_memory(settings.hyper, settings.hyper.precision or "int16", max(matrix.shape))
    entries = matrix.tocoo().tocsr().tocoo()  # an entry that is listed several times is their sum
    is_edge = entries.data != 0
    pairs = np.column_stack([entries.row, entries.col])[is_edge].astype(np.int32)
    edges = Edges(list(map(str, range(first_number, first_number + max(matrix.shape)))), pairs)
    values = entries.data[is_edge]
    if settings.graph.weighted or (settings.graph.weighted is None and (values != values[:1]).any()):
        edges.weights = checked_weights(values, lambda at: "row {}, column {}".format(*pairs[at] + first_number))
    if settings.graph.bipartite or matrix.shape[0] != matrix.shape[1]:
        edges.split(("row", "column"))
        edges.directed = bool(settings.graph.directed)
    else:
        edges.directed = settings.graph.directed is not False and (entries.tocsr() != entries.T.tocsr()).nnz > 0
    return edges


def _from_matrix_market(reader: Reader, settings: Settings) -> Edges:
    from scipy import io as scipy_io  # it takes a while to import
    from scipy import sparse

    text = b"".join(block.text.encode() for block in text_blocks(reader, settings.text.encoding))
    text = b"%%MatrixMarket" + text.lstrip(b"% \r\n")[len(b"MatrixMarket") :]
    try:
        if scipy_io.mminfo(io.BytesIO(text))[2] > len(text):
            raise ValueError("it has fewer entries than its header promises")
        matrix = sparse.coo_array(scipy_io.mmread(io.BytesIO(text.rstrip() + b"\n")))
    except (ValueError, OverflowError, RuntimeError) as error:
        raise Error(f"{reader.name} is a Matrix Market file that is cut short or damaged: {error}") from None
    return _from_sparse(matrix, settings, first_number=1)


def _from_networkx(graph: Any, settings: GraphSettings) -> Edges:
    """Read a networkx graph. An edge without a weight has the weight 1."""
    numbers = {node: number for number, node in enumerate(graph)}
    names = list(map(_name, graph))
    if len(set(names)) < len(names):
        raise UsageError("two nodes of the graph have the same name as text, such as 7 and '7'; relabel them")
    ends = np.fromiter((numbers[node] for edge in graph.edges() for node in edge), np.int32)
    edges = Edges(names, ends.reshape(-1, 2), directed=graph.is_directed() and settings.directed is not False)
    weights = [weight for _, _, weight in graph.edges(data=settings.weight or "weight")]
    is_asked_for = settings.weighted or settings.weight
    if is_asked_for and weights.count(None) == len(weights):
        raise Error(f"no edge of the graph has the attribute {settings.weight or 'weight'!r}")
    if is_asked_for or (settings.weighted is None and any(weight not in (None, 1) for weight in weights)):
        given = [1 if weight is None else weight for weight in weights]
        edges.weights = checked_weights(given, lambda at: f"edge {at + 1}")
    return edges


def _refuse_other_format(path: PathLike, start: str) -> None:
    for suffix, (call, pattern) in _OTHER_FORMATS.items():
        if re.search(pattern, start) if pattern else suffix_of(path) == suffix:
            raise UsageError(
                f"{path} is no edge list; in Python, call w2vfast.train_graph({call.format(os.fspath(path))})"
            )
    if _MATRIX_MARKET.match(start):
        raise UsageError(f"{path} is a whole matrix, and cannot be read together with other files")
    if suffix_of(path) == ".mtx":
        raise UsageError(
            f"{path} lacks its first line, such as '%%MatrixMarket matrix coordinate real general'; "
            "add that, or name an edge list .txt"
        )


def _from_files(paths: Sequence[PathLike], settings: Settings) -> Edges:
    def tables(database: Database, first: Reader) -> Iterator[tuple[Table, list[Column]]]:
        nonlocal settings
        for number, path in enumerate(paths):
            with Reader(path) if number else first as reader:
                start = start_of(reader, settings.text)
                _refuse_other_format(path, start)
                blocks = text_blocks(reader, settings.text.encoding, settings.text.encoding_errors)
                if suffix_of(path) == ".adjlist":
                    lists = adjacency_list(database, reader.name, blocks, settings)
                    yield lists, lists.columns
                    continue
                named = [name for name in (settings.graph.source, settings.graph.target) if name]
                table = typed_table(database, path, reader, settings, named and named + as_list(settings.graph.weight))
                table = with_folder_columns(table or edge_list(database, reader.name, blocks, settings), path, named)
                if table:
                    columns, settings = stated_columns(table, start, settings)
                    yield table, columns

    with Reader(paths[0]) as first:
        if len(paths) == 1 and _MATRIX_MARKET.match(start_of(first, settings.text)):
            return _from_matrix_market(first, settings)
        with opened_database(name_of(paths), settings.job, _MEMORY_BYTES) as database:
            loaded = load_edges(database, tables(database, first))
            return replace(edges_in(loaded, name_of(paths), settings), directed=bool(settings.graph.directed))


def _from_frame(frame: Any, settings: Settings) -> Edges:
    with opened_database(FRAME, settings.job, _MEMORY_BYTES) as database:
        table = frame_table(database, frame, settings, [])
        return edges_in(load_edges(database, [(table, edge_columns(table, settings.graph))]), FRAME, settings)


def read_edges(graph: Any, settings: Settings, own_outputs: Iterable[PathLike] = ()) -> Edges:
    if files := files_of(graph, own_outputs):
        return _from_files(files.with_rows(), settings)
    if hasattr(graph, "tocoo"):
        return _from_sparse(graph, settings)
    if is_networkx(graph):
        return _from_networkx(graph, settings.graph)
    if hasattr(graph, "columns"):
        edges = _from_frame(graph, settings)
    elif len(getattr(graph, "shape", ())) == 2:
        edges = _from_array(np.asarray(graph), settings.graph)
    elif isinstance(graph, Iterable) and not isinstance(graph, Mapping):
        edges = _from_rows(graph, settings.graph)
    else:
        raise UsageError(
            f"a graph is a path, edges, a sparse matrix, a networkx graph or a data frame, not {repr(graph)[:60]}"
        )
    return replace(edges, directed=bool(settings.graph.directed))


def describe(edges: Edges) -> None:
    kinds = ["directed" if edges.directed else "undirected"]
    kinds += ["weighted"] * (edges.weights is not None) + ["bipartite"] * bool(edges.sides)
    log.info(
        "read %s: %s nodes and %s edges, %s",
        edges.origin,
        f"{len(edges.names):,}",
        f"{len(edges.pairs):,}",
        ", ".join(kinds),
    )
