"""From tables of edges to numbered nodes. DuckDB numbers them."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from w2vfast.errors import Error, flag
from w2vfast.graphs.columns import ATTRIBUTES_COLUMN, are_usual_pair
from w2vfast.graphs.edges import Edges, weight_fault
from w2vfast.settings.settings import Settings
from w2vfast.tables.database import Database, literals
from w2vfast.tables.ids import ids_in, report_skipped
from w2vfast.tables.loading import Loaded
from w2vfast.tables.opening import header_doubt
from w2vfast.tables.table import Column, Table
from w2vfast.text.tokens import NUMBER

_EDGES_AT_ONCE = 1 << 20
#: With this much memory for each edge, DuckDB numbers the nodes in linear time. The graph will take about as much.
_BYTES_PER_EDGE = 25
#: A comma is a decimal one, unless it could be a thousand's. Beside such commas, a point could be a thousand's too.
_WEIGHT = r"try_cast(if(regexp_matches(s2, '^[1-9]\d?\d?[{}]\d\d\d$'), NULL, replace(s2, ',', '.')) AS DOUBLE)"


def _refuse_possible_headers(table: Loaded, first_rows: list[tuple[list[str], Error]]) -> None:
    """Ask about a first row whose nodes never come again, unless no node does."""
    nodes = f"SELECT trim(unnest([s0, s1])) AS node FROM {table.rows}"
    in_first_rows = Counter(node for ends, _ in first_rows for node in ends)
    query = f"SELECT node, count(*) FROM ({nodes}) WHERE node IN ({literals(in_first_rows)}) GROUP BY 1"
    counts = dict(table.database.rows(query))
    for ends, doubt in first_rows:
        comes_again = any(counts.get(node, 0) > in_first_rows[node] for node in ends)
        if not comes_again and table.database.value(f"SELECT count(DISTINCT node) < count(node) FROM ({nodes})"):
            raise doubt


def load_edges(database: Database, tables: Iterable[tuple[Table, list[Column]]]) -> Loaded:
    """Load each table's source, target and any weight."""
    possible_headers = []

    def checked() -> Iterator[tuple[Table, list[Column]]]:
        widths = set()
        for table, columns in tables:
            widths.add(len(columns))
            if len(widths) > 1:
                raise Error(
                    f"{table.name}: some of the files have weights, and some none; give {flag('weighted', False)}"
                )
            if table.has_header is None:
                ends = [table.first_rows[0][column.place or 0] for column in columns[:2]]
                possible_headers.append((ends, header_doubt(table)))
            yield (
                table,
                [column.trimmed() if at > 1 else column.as_text() for at, column in enumerate(table.typed(columns))],
            )

    loaded = Loaded(database, checked())
    if possible_headers:
        _refuse_possible_headers(loaded, possible_headers)
    return loaded


def _weight(table: Loaded, is_asked_for: bool) -> str | None:
    """Return SQL for the weights, if there are any. In networkx's dicts a missing weight is 1."""
    if len(table.names) < 3:
        return None
    has_any = table.database.value(f"SELECT true FROM {table.rows} WHERE s2 != ''")
    if not (has_any or is_asked_for):
        return None
    has_commas = table.database.value(f"SELECT true FROM {table.rows} WHERE contains(s2, ',')")
    weight = _WEIGHT.format(",." if has_commas else ",")
    if has_any and table.names[2] == ATTRIBUTES_COLUMN:
        weight = f"if(s2 IS NULL, 1, {weight})"
    is_sound = f"coalesce({weight} = 0 OR {weight} BETWEEN 1e-45 AND 3e38, false)"
    query = f"SELECT rowid, s2, {weight} FROM {table.rows} WHERE s0 != '' AND NOT {is_sound} LIMIT 1"
    for row, cell, value in table.database.rows(query):
        raise table.fault(row, weight_fault(cell, value))
    return weight


def edges_in(table: Loaded, name: str, settings: Settings) -> Edges:
    """Return the edges of a loaded table. A node whose partner is missing has no edge."""
    if not table.count:
        raise Error(f"{name} has no edge, so the graph is empty")
    database = table.database
    database.allow_memory(_BYTES_PER_EDGE * table.count)
    ids = ids_in(table, [0, 1], settings.table)
    weight = _weight(table, bool(settings.graph.weighted or settings.graph.weight))
    nodes = database.stored(f"SELECT id FROM {ids.cells} GROUP BY id ORDER BY min(place)")
    numbered = database.stored(
        f"SELECT one.rowid::INT AS source, other.rowid::INT AS target{f', {weight}::FLOAT AS weight' * bool(weight)} "
        f"FROM {table.rows} JOIN {nodes} AS one ON one.id = {ids.of('s0')} "
        f"JOIN {nodes} AS other ON other.id = {ids.of('s1')}"
    )
    count = database.value(f"SELECT count(*) FROM {numbered}")
    if table.first.first_rows or table.first.has_header:  # an adjacency list may name a node alone
        report_skipped(name, table.count - count, ids.signs)
    table.drop()
    edges = Edges([], np.empty((count, 2), np.int32), np.empty(count, np.float32) if weight else None)
    for first in range(0, count, _EDGES_AT_ONCE):
        part = slice(first, first + _EDGES_AT_ONCE)
        found = database.arrays(f"FROM {numbered} WHERE rowid >= {first} AND rowid < {part.stop}")
        edges.pairs[part] = np.column_stack([found["source"], found["target"]])
        if edges.weights is not None:
            edges.weights[part] = found["weight"]
    edges.names = list(database.column(f"FROM {nodes}"))
    _settle_sides(edges, table, name, settings)
    return edges


def _settle_sides(edges: Edges, table: Loaded, name: str, settings: Settings) -> None:
    """Split a bipartite graph. Ask where two columns of ids overlap, unless their names say that they are alike."""
    first, second = table.names[:2] if table.first.has_header else ("source", "target")
    edges.origin = f"the columns {', '.join(map(repr, table.names))} of {name}"
    if settings.graph.bipartite:
        edges.split((first, second))
    elif settings.graph.bipartite is None and not are_usual_pair([first, second]):
        shared = edges.shared_node()
        if shared and (NUMBER.fullmatch(shared) or first.lower()[-2:] == second.lower()[-2:] == "id"):
            remedy = f"if those are two nodes, give {flag('bipartite', True)}, and else {flag('bipartite', False)}"
            raise table.first.doubt(f"there is a {first!r} {shared} and a {second!r} {shared}", remedy)
