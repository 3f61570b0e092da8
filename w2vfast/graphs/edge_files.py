"""Files of edges as tables: edge lists, adjacency lists, and what KONECT, Gephi and networkx add to them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from w2vfast.errors import UsageError, flag
from w2vfast.graphs.columns import ATTRIBUTES_COLUMN, are_twins, edge_columns, usual_ends
from w2vfast.settings.settings import Settings
from w2vfast.system.inputs import Block
from w2vfast.tables.database import Database
from w2vfast.tables.delimited import parts_of
from w2vfast.tables.layout import Expected, given_dialect
from w2vfast.tables.opening import delimited_table, sampled, with_names
from w2vfast.tables.records import COMMENT, Record, records
from w2vfast.tables.table import Column, Part, Table, numbered_columns

#: networkx ends each edge with a dict.
_ATTRIBUTES = re.compile(r"""(?<=[ \t,;])\{(?:['"][^\r\n]*)?\}(?=[ \t]*+(?![^\r\n]))""")
_KONECT = re.compile(r"% *(bip|sym|asym)[ \t]+(\w+)")


@dataclass(frozen=True, kw_only=True)
class AdjacencyList(Table):
    """Each line has a node and then its neighbours."""

    lines: Iterator[Record]

    def parts(self, columns: list[Column]) -> Iterator[Part]:
        edges = (
            (line, [cells[0], neighbour])
            for line, cells in self.lines
            if cells and not cells[0].startswith("#")
            for neighbour in cells[1:] or [""]
        )
        return parts_of(self, edges, [0, 1])


def adjacency_list(database: Database, name: str, blocks: Iterator[Block], settings: Settings) -> Table:
    lines = records(blocks, given_dialect(settings.table)._replace(has_comments=True), name)
    columns = numbered_columns(["source", "target"], ["VARCHAR"] * 2)
    return AdjacencyList(database, name, columns, has_header=False, lines=lines)


def _with_quoted_attributes(block: Block) -> Block:
    return block._replace(text=_ATTRIBUTES.sub(lambda found: '"' + found[0].replace('"', '""') + '"', block.text))


def edge_list(database: Database, name: str, blocks: Iterator[Block], settings: Settings) -> Table | None:
    sample, _, later = sampled(blocks)
    blocks = chain([Block(sample, 1)], later)
    lines = Block(sample, 1).lines()[:1000]
    edges = [line for line in lines if line.strip() and not re.match(COMMENT, line)]
    has_attributes = bool(edges) and all(map(_ATTRIBUTES.search, edges[-9:]))

    def is_usual_header(cells: list[str]) -> bool:
        """In a graph of words, `from` and `to` are nodes. Those come again."""
        ends = [cells[at] for at in usual_ends(cells)] or (cells[:2] if are_twins(cells) else [])
        is_node = (re.search(rf"(^|[\s,;]){re.escape(end)}($|[\s,;])", "".join(lines[1:])) for end in ends)
        return bool(ends) and not (lines[0].startswith(cells[0]) and any(is_node))

    named = [name for name in (settings.graph.source, settings.graph.target) if name and not name.isdecimal()]
    expected = Expected(with_names(named).is_header if named else is_usual_header, is_edge_list=True)
    table = delimited_table(
        database, name, map(_with_quoted_attributes, blocks) if has_attributes else blocks, settings, expected
    )
    if table and has_attributes:
        return replace(table, columns=[*table.columns[:-1], table.columns[-1]._replace(name=ATTRIBUTES_COLUMN)])
    return table


def stated_columns(table: Table, start: str, settings: Settings) -> tuple[list[Column], Settings]:
    """Return an edge's columns, and the settings with the kind of graph that KONECT's first line or Gephi states."""
    stated = {}
    has_multiple_edges = False
    if konect := _KONECT.match(start):
        if konect[2] == "dynamic" and settings.graph.weighted is not False:
            raise UsageError(
                f"{table.name} lists edges that are added and removed over time; keep those of one moment, "
                f"or give {flag('weighted', False)} for all that ever existed"
            )
        stated = {
            "bipartite": konect[1] == "bip",
            "directed": konect[1] == "asym",
            "weighted": konect[2] != "unweighted",
        }
        has_multiple_edges = konect[2] == "positive" and len(table.columns) == 2
    if table.has_header and table.first_rows and "Type" in (header := table.first_rows[0]):
        kinds = {row[header.index("Type")].lower() for row in table.first_rows[1:] if len(row) == len(header)}
        stated["directed"] = kinds == {"directed"}
    settings = settings.replaced(
        **{name: value for name, value in stated.items() if getattr(settings.graph, name) is None}
    )
    if has_multiple_edges and settings.graph.weighted:  # each counts once, and they add up
        return [*table.columns, Column("weight", "'1'")], settings
    return edge_columns(table, settings.graph), settings
