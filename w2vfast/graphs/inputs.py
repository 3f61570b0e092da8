"""The forms that a graph can take: files, tables, an array of edges, a sparse matrix or a networkx graph."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.sources import Files, is_networkx
from w2vfast.corpus.tables.database import opened_database
from w2vfast.corpus.tables.files import is_parquet
from w2vfast.corpus.tables.reading import name_of, open_relations
from w2vfast.corpus.tables.relation import Relation, matching
from w2vfast.errors import Error, UsageError, flag
from w2vfast.graphs.columns import by_header
from w2vfast.graphs.edge_lists import read_edge_list
from w2vfast.graphs.edges import EdgeCollector, Edges, checked_weights
from w2vfast.settings.settings import Settings
from w2vfast.system.files import PathLike, uncompressed_name
from w2vfast.system.progress import logger
from w2vfast.system.resources import collector_paused
from w2vfast.text.tokens import spelling
from w2vfast.training.preflight import check_memory

log = logger(__name__)
_EDGES_AT_ONCE = 1 << 15


def names_files(graph: Any) -> bool:
    paths = graph if isinstance(graph, list | tuple) else [graph]
    return bool(len(paths)) and all(isinstance(path, str | os.PathLike) for path in paths)


def _name(node: Any) -> str | None:
    name = spelling(node)
    if isinstance(name, float) and abs(name) >= 2**53:
        raise Error(f"the nodes are floats such as {name:g}, which are too long to be exact; give them as integers")
    return None if name is None or name != name else str(name)


def _place(unit: str, done: int, row: int) -> str:
    return f"{unit} {done + row + 1}"


def _add_rows(collector: EdgeCollector, rows: Iterable[Any], settings: Settings) -> None:
    """Each is a source, a target and perhaps a weight."""
    width = 3 if settings.graph.is_weighted else 2
    waiting = iter(rows)
    done = 0
    while part := list(islice(waiting, _EDGES_AT_ONCE)):
        for number, row in enumerate(part, done + 1):
            if isinstance(row, str | bytes) or not hasattr(row, "__len__") or len(row) != width:
                raise UsageError(
                    f"edge {number} is {repr(row)[:60]}; an edge is two nodes, "
                    f"and a weight if {flag('weighted')} is given. "
                    "Give an adjacency matrix as a SciPy sparse array"
                )
        sources, targets, *weights = zip(*part, strict=True)
        names = [list(map(_name, nodes)) for nodes in (sources, targets)]
        collector.add(names[0], names[1], weights[0] if weights else None, partial(_place, "edge", done))
        done += len(part)


def _rows_of_array(array: Array) -> Iterable[Any]:
    for first in range(0, len(array), _EDGES_AT_ONCE):
        yield from array[first : first + _EDGES_AT_ONCE].tolist()


def _from_sparse(matrix: Any, settings: Settings) -> Edges:
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise UsageError(f"an adjacency matrix must be square, not of shape {matrix.shape}")
    check_memory(settings.hyper, matrix.shape[0])
    entries = matrix.tocoo()
    weights = checked_weights(entries.data, lambda at: f"row {entries.row[at]}, column {entries.col[at]}")
    is_edge = weights > 0
    if not settings.graph.is_weighted and is_edge.any() and np.ptp(weights[is_edge]):
        log.warning(f"the matrix's values differ, and are ignored; give {flag('weighted')} to use them")
    pairs = np.column_stack([entries.row[is_edge], entries.col[is_edge]]).astype(np.int32)
    names = list(map(str, range(matrix.shape[0])))
    return Edges(names, [pairs], [weights[is_edge]] if settings.graph.is_weighted else [])


def _add_networkx(collector: EdgeCollector, graph: Any, settings: Settings) -> None:
    numbers = collector.add_nodes([_name(node) or "" for node in graph])
    if len(set(numbers.tolist())) < len(numbers):
        raise UsageError("two nodes of the graph have the same name as text, such as 7 and '7'; relabel them")
    weighted_edges = graph.edges(data=settings.graph.weight or "weight")
    if not settings.graph.is_weighted and any(weight not in (None, 1) for _, _, weight in islice(weighted_edges, 1000)):
        log.warning(f"the graph's weights are ignored; give {flag('weighted')} to use them")
    _add_rows(collector, weighted_edges if settings.graph.is_weighted else graph.edges(), settings)


def _columns(relation: Relation, settings: Settings) -> list[str]:
    names = [column.name for column in relation.columns]
    wanted = [settings.graph.source or "1", settings.graph.target or "2"]
    if settings.graph.is_weighted:
        wanted.append(settings.graph.weight or "3")
    if not settings.graph.source and (len(names) != len(wanted) or relation.columns[0].kind == "JSON"):
        raise UsageError(
            f"{relation.name} has the columns {', '.join(map(repr, names[:20]))}; "
            f"name those of the edges with {flag('source')} and {flag('target')}, and any weights with {flag('weight')}"
        )
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    wanted = [name if settings.graph.source and name in names else by_number.get(name, name) for name in wanted]
    found = [matching(name, names) for name in wanted]
    if any(len(columns) != 1 for columns in found):
        return wanted  # the relation has the error message
    return [names[at] for at in by_header(relation.name, [columns[0] for columns in found], names, settings)]


def _add_tables(collector: EdgeCollector, tables: list[Any], settings: Settings) -> None:
    """Parquet, JSON and data frames."""
    named = [name for name in (settings.graph.source, settings.graph.target, settings.graph.weight) if name]
    if hasattr(tables[0], "iloc"):
        named = list(map(str, tables[0].columns))  # any may be wanted by its number
    reading = settings.replaced(group_by=named)
    with opened_database(name_of(tables), reading) as database:
        for relation in open_relations(database, tables, reading):
            source, target, *weight = _columns(relation, settings)
            cells = [relation.ids(source), relation.ids(target), *map(relation.text, weight)]
            result = database.connection.execute(f"SELECT {', '.join(cells)} FROM {relation.rows}")
            done = 0
            while rows := result.fetchmany(_EDGES_AT_ONCE):
                sources, targets, *weights = zip(*rows, strict=True)
                place = partial(_place, f"{relation.name}, row", done)
                collector.add(sources, targets, weights[0] if weights else None, place)
                done += len(rows)


@collector_paused()
def read_edges(graph: Any, settings: Settings, own_outputs: Iterable[PathLike] = ()) -> Edges:
    collector = EdgeCollector(settings.job.threads)
    if names_files(graph):
        for path in Files.of(graph, own_outputs).tables():
            if is_parquet(path) or uncompressed_name(path).suffix.lower() in (".json", ".jsonl", ".ndjson"):
                _add_tables(collector, [path], settings)
            else:
                read_edge_list(collector, path, settings)
    elif hasattr(graph, "tocoo"):
        return _from_sparse(graph, settings)
    elif is_networkx(graph):
        _add_networkx(collector, graph, settings)
    elif hasattr(graph, "columns"):
        _add_tables(collector, [graph], settings)
    elif isinstance(graph, np.ndarray) and graph.ndim == 2:
        _add_rows(collector, _rows_of_array(graph), settings)
    elif isinstance(graph, Iterable) and not isinstance(graph, Mapping):
        _add_rows(collector, graph, settings)
    else:
        raise UsageError(
            f"a graph is a path, edges, a sparse matrix, a networkx graph or a data frame, not {repr(graph)[:60]}"
        )
    return collector.edges()
