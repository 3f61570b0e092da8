"""Edge lists, adjacency lists and other tables of edges. DuckDB numbers the nodes."""

import re
from dataclasses import replace

import numpy as np

from w2vfast.errors import flag
from w2vfast.graphs.columns import are_twins, are_two_kinds, edge_columns, usual_ends
from w2vfast.graphs.edges import Edges, weight_fault
from w2vfast.settings.settings import Settings
from w2vfast.tables.database import SAMPLE_ROWS, Database
from w2vfast.tables.delimited import ATTRIBUTES_COLUMN, split_lines, stored_from
from w2vfast.tables.ids import ids_in, report_skipped
from w2vfast.tables.layout import COMMENT, SPACE
from w2vfast.tables.opening import header_doubt, table_in
from w2vfast.tables.table import Column, Table
from w2vfast.tables.text_files import LocalFile

#: Where a smaller share of the rows has a node that comes again, a first row without one is nothing special.
_CONNECTED_SHARE = 0.9
_EDGES_AT_ONCE = 1 << 20
#: With this much memory for each edge, DuckDB numbers the nodes in linear time. The graph will take about as much.
_BYTES_PER_EDGE = 25
#: A comma is a decimal one, unless it could be a thousand's.
_WEIGHT = r"try_cast(if(regexp_matches(s2, '^[1-9]\d?\d?,\d\d\d$'), NULL, replace(s2, ',', '.')) AS DOUBLE)"


def _with_header_settled(table: Table, first: list[str]) -> Table:
    """Take the first row for a header if its nodes never come again, while those of other rows do."""
    if table.has_header is not None:
        return table
    start = f"(SELECT * FROM {table.rows} ORDER BY row LIMIT {SAMPLE_ROWS})"
    nodes = f"SELECT unnest([s0, s1]) AS node FROM {table.rows}"
    seen = f"SELECT unnest([s0, s1]) FROM {start}"
    repeated = table.database.stored(
        f"SELECT node FROM ({nodes}) WHERE node IN ({seen}) GROUP BY 1 HAVING count(*) > 1"
    )
    query = f"SELECT coalesce(s0 IN (FROM {repeated}) OR s1 IN (FROM {repeated}), false) FROM {start} ORDER BY row"
    first_comes_again, *others = (comes_again for (comes_again,) in table.database.rows(query))
    if first_comes_again or not others:
        return replace(table, has_header=False)
    if np.mean(others) >= _CONNECTED_SHARE or are_twins(first):
        columns = [column._replace(name=name) for column, name in zip(table.columns[:2], first, strict=False)]
        return replace(table.without_first_row(), columns=columns + table.columns[2:])
    if any(others):
        raise header_doubt(table)
    return replace(table, has_header=False)


def loaded_edges(table: Table, settings: Settings) -> Table:
    """Load a table with the source, the target and any weight as its columns."""
    columns = edge_columns(table, settings.graph)
    first = [table.first_rows[0][table.columns.index(column)] for column in columns[:2]] if table.first_rows else []
    loaded = table.loaded([column.trimmed() for column in columns])
    if table.has_header is False:  # there a comment may have the width of a row
        loaded = replace(loaded, rows=f"(SELECT * FROM {loaded.rows} WHERE NOT coalesce(s0 ^@ '# ', false))")
    return _with_header_settled(loaded, first)


def with_stated_kind(file: LocalFile, table: Table, settings: Settings) -> Settings:
    """Add the kind of graph that KONECT's first line or Gephi's column `Type` states."""
    stated = {}
    if konect := re.match(rb"% *(bip|sym|asym) +(\w+)", file.start):
        stated = {"bipartite": konect[1] == b"bip", "weighted": konect[2] in (b"positive", b"posweighted", b"weighted")}
    if table.has_header and table.first_rows and "Type" in (header := table.first_rows[0]):
        kinds = {row[header.index("Type")].lower() for row in table.first_rows[1:] if len(row) == len(header)}
        stated["directed"] = kinds == {"directed"}
    return settings.replaced(**{name: value for name, value in stated.items() if getattr(settings.graph, name) is None})


def edge_table_in(database: Database, file: LocalFile, settings: Settings) -> Table | None:
    graph = settings.graph
    named = [name for name in (graph.source, graph.target) if name]
    rest = file.start.partition(b"\n")[2]

    def is_usual_header(cells: list[str]) -> bool:
        ends = [cells[at] for at in usual_ends(cells)]
        is_node = (re.search(rb"(^|[\s,;])%b($|[\s,;])" % re.escape(end.encode()), rest) for end in ends)
        return bool(ends) and not (file.lines()[0].startswith(cells[0]) and any(is_node))

    return table_in(database, file, settings, named, is_usual_header)


def adjacency_table(database: Database, file: LocalFile, settings: Settings) -> Table:
    """Load an adjacency list, in which each line has a node and then its neighbours."""

    def query(file: LocalFile) -> str:
        lines = split_lines(database, file, settings.table.delimiter or SPACE)
        neighbours = "unnest(if(len(cells) > 1, cells[2:], [NULL]))"
        is_comment = f"regexp_matches(text, '^({COMMENT}|#.*|$)')"
        return f"SELECT cells[1] AS s0, {neighbours} AS s1 FROM {lines} WHERE NOT {is_comment}"

    stored = stored_from(database, file, query)
    columns = [Column("source", "s0"), Column("target", "s1")]
    return Table(database, file.name, f"(SELECT *, rowid AS row FROM {stored})", columns, False, stored=stored)


def _weights(tables: list[Table], is_asked_for: bool) -> list[str] | None:
    """Return SQL for each table's weights. In networkx's dicts a missing weight is 1."""
    weights = []
    has_any = False
    for table in tables:
        is_optional = len(table.columns) < 3 or table.columns[2].name == ATTRIBUTES_COLUMN
        has_own = (
            len(table.columns) > 2 and table.database.value(f"SELECT s2 FROM {table.rows} WHERE s2 != ''") is not None
        )
        has_any |= has_own
        weights.append(f"if(s2 IS NULL, 1, {_WEIGHT})" if has_own and is_optional else _WEIGHT if has_own else "1")
        if has_own or (is_asked_for and len(table.columns) > 2):
            weight = weights[-1] if has_own else _WEIGHT
            is_sound = f"coalesce({weight} = 0 OR {weight} BETWEEN 1e-45 AND 3e38, false)"
            query = f"SELECT row, s2, {weight} FROM {table.rows} WHERE s0 != '' AND NOT {is_sound} ORDER BY row LIMIT 1"
            for row, cell, value in table.database.rows(query):
                raise table.fault(row, weight_fault(cell, value))
    return weights if has_any else None


def edges_in(tables: list[Table], name: str, settings: Settings) -> Edges:
    """Return the edges of loaded tables. A node whose partner is missing has no edge."""
    database = tables[0].database
    source, target = ids_in(tables, [0, 1], settings.table)
    weights = _weights(tables, bool(settings.graph.weighted or settings.graph.weight))
    parts = []
    for number, table in enumerate(tables):
        weight = weights[number] if weights else 1
        place = f"2 * (row + {number << 40})"
        parts.append(
            f"SELECT {source} AS source, {target} AS target, {weight} AS weight, {place} AS place FROM {table.rows}"
        )
    rows = f"({' UNION ALL '.join(parts)})"
    listed = database.value(f"SELECT count(*) FROM {rows}")
    database.allow_memory(_BYTES_PER_EDGE * listed)
    ends = f"SELECT source AS name, place FROM {rows} UNION ALL SELECT target, place + 1 FROM {rows}"
    nodes = database.stored(f"SELECT name FROM ({ends}) WHERE name IS NOT NULL GROUP BY name ORDER BY min(place)")
    numbered = database.stored(
        f"SELECT one.rowid::INT AS source, other.rowid::INT AS target{', weight::FLOAT AS weight' * bool(weights)} "
        f"FROM {rows} JOIN {nodes} AS one ON one.name = source JOIN {nodes} AS other ON other.name = target"
    )
    count = database.value(f"SELECT count(*) FROM {numbered}")
    if tables[0].first_rows or tables[0].has_header:  # an adjacency list may name a node alone
        report_skipped(name, listed - count)
    for table in tables:
        table.drop()
    edges = Edges([], np.empty((count, 2), np.int32), np.empty(count, np.float32) if weights else None)
    for first in range(0, count, _EDGES_AT_ONCE):
        part = slice(first, first + _EDGES_AT_ONCE)
        found = database.connection.execute(
            f"FROM {numbered} WHERE rowid >= {first} AND rowid < {part.stop}"
        ).fetchnumpy()
        edges.pairs[part] = np.column_stack([found["source"], found["target"]])
        if edges.weights is not None:
            edges.weights[part] = found["weight"]
    result = database.connection.execute(f"FROM {nodes}")
    while names := result.fetchmany(SAMPLE_ROWS):
        edges.names += [node for (node,) in names]
    _settle_sides(edges, tables[0], name, settings)
    return edges


def _settle_sides(edges: Edges, table: Table, name: str, settings: Settings) -> None:
    names = [column.name for column in table.columns]
    first, second = names[:2] if table.has_header else ("source", "target")
    edges.origin = f"the columns {', '.join(map(repr, names))} of {name}"
    if settings.graph.bipartite:
        edges.split((first, second))
    elif settings.graph.bipartite is None and are_two_kinds([first, second]) and (shared := edges.shared_node()):
        remedy = f"if those are two nodes, give {flag('bipartite', True)}, and else {flag('bipartite', False)}"
        raise table.doubt(f"there is a {first!r} {shared} and a {second!r} {shared}", remedy)
