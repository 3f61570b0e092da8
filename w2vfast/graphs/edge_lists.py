"""Edge lists as SNAP, networkx, spreadsheets and Matrix Market write them."""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from w2vfast.corpus.tables.cleaning import refuse_workbook, whole_lines
from w2vfast.corpus.tables.relation import matching
from w2vfast.errors import Error, UsageError, flag
from w2vfast.graphs.columns import by_header, usual_ends
from w2vfast.graphs.edges import EdgeCollector, Place
from w2vfast.settings.settings import Settings
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import Reader
from w2vfast.system.progress import bar, logger
from w2vfast.system.resources import usable_memory
from w2vfast.text.tokens import NUMBER

log = logger(__name__)
#: networkx ends each row with its attributes.
_ATTRIBUTES = re.compile(r"""[ \t,;]\{(['"].*)?\}\s*$""")
_TRAILING_COMMENT = re.compile(r"\s+#(\s.*)?$")
_TITLE_ROWS = 100
#: For a node of a file that only states their number.
_BYTES_PER_NODE = 500


class _Rows(NamedTuple):
    numbers: list[int]  # of the lines
    lines: list[str]


def _content(reader: Reader, settings: Settings) -> Iterator[_Rows]:
    """The lines that are neither blank nor comments, many at a time."""
    done = 0
    has_begun = False
    doubtful = []
    with bar("reading", None, " lines") as advance:
        for text in whole_lines(reader, settings):
            if "\0" in text:
                raise Error(f"{reader.name} is binary, and no edge list; see also {flag('encoding')}")
            lines = (text if done else text.removeprefix("\ufeff")).split("\n")
            kept = [at for at, line in enumerate(lines) if line.lstrip(" \t,;")[:1] not in "#%"]
            if len(kept) < len(lines) - 1 and (has_begun or kept):
                later = range(0 if has_begun else kept[0], len(lines))
                doubtful += [done + at + 1 for at in later if re.match(r"[#%]\w\S*[\s,;]+\S+$", lines[at])]
            if kept:
                has_begun = True
                yield _Rows([done + at + 1 for at in kept], [lines[at] for at in kept])
            done += len(lines) - 1
            advance(len(lines) - 1)
    if doubtful:
        log.warning(
            "%s: %s lines, such as line %d, look like edges but start with # or %%, and are taken as comments; "
            "put such names in double quotes, in a CSV file",
            reader.name,
            f"{len(doubtful):,}",
            doubtful[0],
        )


def _delimiter(lines: list[str]) -> str | None:
    """The first that most of the lines have. None stands for any white space."""
    sample = [_ATTRIBUTES.sub("", line).strip() for line in lines[:_TITLE_ROWS]]
    return next((sign for sign in "\t;,|" if 2 * sum(sign in line for line in sample) > len(sample)), None)


def _split(lines: list[str], delimiter: str | None) -> list[list[str]]:
    if delimiter is None:
        return [line.split() for line in lines]
    rows = [
        line.split(delimiter)
        if '"' not in line
        else next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        for line in lines
    ]
    if delimiter == "\t":  # some files mix tabs and spaces
        rows = [row if len(row) > 1 else row[0].split() for row in rows]
    return [[cell.strip() for cell in row] for row in rows]


def _cells(lines: list[str], delimiter: str | None, attribute: str) -> list[list[str]]:
    """networkx's attributes count as one more cell if they hold a weight."""
    text = "\n".join(lines)
    if delimiter is None and "#" in text:
        lines = [_TRAILING_COMMENT.sub("", line) for line in lines]
    if "}" not in text:
        return _split(lines, delimiter)
    weight = re.compile(rf"""['"]{re.escape(attribute)}['"]: *(?:np\.\w+\()?([^,)}}]+)""")
    found = list(map(_ATTRIBUTES.search, lines))
    rows = _split([line[: end.start()] if end else line for line, end in zip(lines, found, strict=True)], delimiter)
    for row, attributes in zip(rows, found, strict=True):
        if attributes and (value := weight.search(attributes[0])):
            row.append(value[1])
    return rows


def _is_header(rows: list[list[str]], settings: Settings) -> bool:
    """It has the usual names, or words above columns of numbers, and they are no nodes of the next rows."""
    first, *others = rows
    if settings.table.no_header or len(first) < 2:
        return False
    if any(cell in row[:2] for cell in first[:2] for row in others):
        return False
    if usual_ends(first[:2]) or usual_ends(first):
        return True
    if not others or any(map(NUMBER.fullmatch, first)):
        return False
    are_numbers = [all(len(row) > at and NUMBER.fullmatch(row[at]) for row in others) for at in range(len(first))]
    return all(are_numbers[:2]) or any(are_numbers[2:])


class _Layout(NamedTuple):
    skipped: int  # rows before the first edge
    width: int
    columns: list[int]  # of the source, the target and any weight


def _named_layout(name: str, rows: list[list[str]], wanted: list[str]) -> _Layout:
    """The header is the first row that has the names."""
    names = [column for column in wanted if not column.isdecimal()]
    for number, row in enumerate(rows):
        if all(matching(column, row) for column in names):
            columns = [int(column) - 1 if column.isdecimal() else matching(column, row)[0] for column in wanted]
            return _Layout(number + 1, len(row), columns)
    raise UsageError(
        f"{name} has no header with the columns {', '.join(map(repr, names))}; its first row is {rows[0][:20]}"
    )


def _layout(name: str, first_line: int, rows: list[list[str]], settings: Settings, has_attributes: bool) -> _Layout:
    wanted = [settings.graph.source or "1", settings.graph.target or "2"]
    if settings.graph.is_weighted:
        wanted.append("3" if has_attributes else settings.graph.weight or "3")
    if all(map(str.isdecimal, wanted)):
        is_header = _is_header(rows, settings)
        if is_header:
            log.info(f"%s: line %d is taken as a header; if it is an edge, give {flag('no_header')}", name, first_line)
        layout = _Layout(int(is_header), len(rows[0]), [int(column) - 1 for column in wanted])
    else:
        layout = _named_layout(name, rows, wanted)
    place = f"{name}, line {first_line}"
    if layout.width < 2:
        raise Error(f"{place}: an edge needs two nodes, with spaces, a tab or a comma between them")
    if not all(0 <= column < layout.width for column in layout.columns[:2]):
        raise UsageError(f"{place} has only the columns 1 to {layout.width}")
    if not 0 <= layout.columns[-1] < layout.width:
        raise Error(f"{place}: the weight is missing")
    header = rows[layout.skipped - 1] if layout.skipped else []
    _refuse_further_cells([header], lambda _: place, len(wanted), settings)
    return layout._replace(columns=by_header(name, layout.columns, header, settings))


def _refuse_further_cells(rows: list[list[str]], place: Place, width: int, settings: Settings) -> None:
    """Empty ones do no harm: spreadsheets may end each row with a delimiter."""
    if settings.graph.source or not rows or len(rows[0]) <= width:
        return
    for at, row in enumerate(rows):
        if len(row) == 3 and row[2]:
            raise Error(
                f"{place(at)} has a third column; "
                f"give {flag('weighted')} if it is a weight, or {flag('source', 1)} {flag('target', 2)} to ignore it"
            )
        if any(row[width:]):
            raise Error(
                f"{place(at)} has {len(row)} columns; "
                f"a row must be one edge, whose columns {flag('source')}, {flag('target')} and {flag('weight')} name"
            )


def _add(
    collector: EdgeCollector,
    name: str,
    rows: list[list[str]],
    numbers: list[int],
    layout: _Layout,
    settings: Settings,
) -> None:
    def place(row: int) -> str:
        return f"{name}, line {numbers[row]}"

    if set(map(len, rows)) - {layout.width}:
        odd = next(at for at, row in enumerate(rows) if len(row) != layout.width)
        if settings.graph.is_weighted and len(rows[odd]) == layout.columns[-1] == layout.width - 1:
            raise Error(f"{place(odd)}: the weight is missing")
        raise Error(
            f"{place(odd)} has {len(rows[odd])} cells, and the first row has {layout.width}; "
            "names with spaces need tabs or commas between them"
        )
    _refuse_further_cells(rows, place, len(layout.columns), settings)
    sources, targets, *weights = ([row[column] for row in rows] for column in layout.columns)
    collector.add(sources, targets, weights[0] if weights else None, place)


def _add_matrix_nodes(collector: EdgeCollector, name: str, sizes: list[str]) -> None:
    """Matrix Market's first row has the numbers of rows, columns and entries."""
    if len(sizes) != 3 or not all(map(str.isdecimal, sizes)) or sizes[0] != sizes[1]:
        raise Error(f"{name} is no square matrix in Matrix Market's coordinate format")
    if int(sizes[0]) * _BYTES_PER_NODE > usable_memory():
        raise Error(f"{name} has {int(sizes[0]):,} nodes, which do not fit in this job's memory")
    collector.add_nodes(list(map(str, range(1, int(sizes[0]) + 1))))


def read_edge_list(collector: EdgeCollector, path: PathLike, settings: Settings) -> None:
    with Reader(path) as reader:
        refuse_workbook(reader)
        is_matrix = reader.peek(14).lower() == b"%%matrixmarket"
        content = _content(reader, settings)
        first = _Rows([], [])
        while len(first.lines) < _TITLE_ROWS and (rows := next(content, None)):
            first = _Rows(first.numbers + rows.numbers, first.lines + rows.lines)
        if first.lines and (is_matrix or first.lines[0].startswith("sep=")):
            if is_matrix:
                _add_matrix_nodes(collector, reader.name, first.lines[0].split())
            first = _Rows(first.numbers[1:], first.lines[1:])
        if not first.lines:
            return
        delimiter = _delimiter(first.lines)
        attribute = settings.graph.weight or "weight"
        sample = _cells(first.lines[:_TITLE_ROWS], delimiter, attribute)
        layout = _layout(reader.name, first.numbers[0], sample, settings, bool(_ATTRIBUTES.search(first.lines[0])))
        first = _Rows(first.numbers[layout.skipped :], first.lines[layout.skipped :])
        for rows in chain([first], content):
            _add(collector, reader.name, _cells(rows.lines, delimiter, attribute), rows.numbers, layout, settings)
