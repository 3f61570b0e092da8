"""A table of delimited text. Every record becomes a row or is refused, and every cell is text, so 007 stays 007."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from w2vfast.errors import Error, flag
from w2vfast.system.inputs import MAX_LINE_BYTES, Block, line_breaks
from w2vfast.tables.database import literal
from w2vfast.tables.layout import Layout
from w2vfast.tables.records import SPACE, Dialect, Record, records, records_from
from w2vfast.tables.table import Column, Part, Table

#: DuckDB takes memory for each column that it splits off, also for an unused one.
_MOST_PLAIN_COLUMNS = 256
_QUOTE = ord('"')
_BYTES_IN_A_PART = 1 << 20


@dataclass(frozen=True, kw_only=True)
class DelimitedTable(Table):
    layout: Layout
    blocks: Iterator[Block]  # from the first line of the data
    quotes: bool | None

    def cells(self, column: Column) -> Iterator[tuple[str, int, Any]]:
        for line, cells in self._checked(records(self.blocks, self.layout.dialect, self.name)):
            yield "line", line, column.constant if column.place is None else cells[column.place]

    def parts(self, columns: list[Column]) -> Iterator[Part]:
        places = sorted({column.place for column in columns if column.place is not None})
        for block in self.blocks:
            if plain := self._plain_part(block):
                yield plain
            else:
                found = records_from(block, self.blocks, self.layout.dialect, self.name)
                yield from parts_of(self, self._checked(found), places)

    def _checked(self, found: Iterable[Record]) -> Iterator[Record]:
        """Refuse a record of another width. An empty line is a row only in a table of one column."""
        width = self.layout.width
        previous: Record = (0, [])
        for record in found:
            line, cells = record
            if line > previous[0] + 1:
                self._refuse_enclosed_rows(*previous)
            previous = record
            if len(cells) == width or (len(cells) > width and not "".join(cells[width:]).strip()):
                yield record
            elif "".join(cells).strip():
                self._refuse_width(line, cells)
            elif width == 1:
                yield line, [""]
        self._refuse_enclosed_rows(*previous)

    def _refuse_width(self, line: int, cells: list[str]) -> None:
        if self.layout.dialect.has_comments and cells[0].startswith(("#", "%")):
            return
        remedy = "put quotation marks around a cell that holds the delimiter"
        if len(cells) < self.layout.width:
            remedy = "it may be cut short. Complete it, or remove it"
        raise Error(
            f"{self.name}, line {line} has {len(cells)} cells, and the first row has {self.layout.width}; {remedy}"
        )

    def _refuse_enclosed_rows(self, line: int, cells: list[str]) -> None:
        """Ask if each line of a record is a row of its own, as after two stray quotation marks. Prose is not so."""
        delimiter = self.layout.dialect.delimiter
        text = delimiter.join(cells)
        breaks = line_breaks(text)
        if self.quotes or breaks < (1 if delimiter == "\t" else 2) or self.layout.width == 1:
            return
        if text.count(delimiter) != (breaks + 1) * (self.layout.width - 1):
            return
        rows = [row.rstrip("\r\n").split(delimiter) for row in Block(text, line).lines()]
        if all(len(row) == self.layout.width and all(cell[:1].strip() for cell in row) for row in rows):
            raise self.doubt(
                f"from line {line}, quotation marks enclose what looks like {len(rows):,} rows",
                f"if they are plain text, give {flag('quotes', False)}, and else {flag('quotes', True)}",
            )

    def _plain_part(self, block: Block) -> Part | None:
        """Leave a block to DuckDB, which is faster, if each of its lines is a whole and sound row."""
        dialect = self.layout.dialect
        width = self.layout.width
        if dialect.separator != dialect.delimiter or not 1 < width <= _MOST_PLAIN_COLUMNS:
            return None
        text = dialect.normalized(block.text)
        text = text.replace("\r\n", "\n") if "\r" in text else text
        data = b"\n%b\n" % text.removesuffix("\n").encode()
        if dialect.delimiter == SPACE and b"  " in data.replace(b"\n", b" "):
            return None
        rows = _sound_rows(data, dialect, width)
        if not rows:
            return None
        quote = literal('"' if dialect.escape else "")
        types = ", ".join(f"c{at}: 'VARCHAR'" for at in range(width))
        scan = (
            f"read_csv(FILES, columns = {{{types}}}, delim = {literal(dialect.separator)}, quote = {quote}, "
            f"escape = {quote}, header = false, auto_detect = false, hive_partitioning = false, "
            f"max_line_size = {2 * MAX_LINE_BYTES})"
        )
        return _staged(self, scan, data, range(block.line, block.line + rows))


def _sound_rows(data: bytes, dialect: Dialect, width: int) -> int:
    """Count the lines after the first line feed, if all have that many cells and follow CSV's rules. Else return 0."""
    separator = dialect.separator.encode()
    signs = separator + b"\r\n" + b'"' * bool(dialect.escape)
    outline = data.translate(None, bytes(set(range(256)) - set(signs)))[1:]
    rows = outline.count(b"\n")
    if b'"' in outline:
        codes = np.frombuffer(data, np.uint8)
        quotes = np.flatnonzero(codes == _QUOTE)
        outside = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
        if outside.tobytes().translate(None, separator + b'\n"'):
            return 0
        codes = np.frombuffer(outline, np.uint8)
        is_quoted = np.logical_xor.accumulate(codes == _QUOTE) & (codes != ord("\r"))
        outline = codes[~is_quoted & (codes != _QUOTE)].tobytes()
    return rows if outline == (separator * (width - 1) + b"\n") * rows else 0


def _staged(table: Table, scan: str, data: bytes, lines: Sequence[int]) -> Part:
    path = table.database.temporary_file([data])
    return Part(scan, table.database.file(path, table.name), lines, path)


def parts_of(table: Table, found: Iterator[Record], places: list[int]) -> Iterator[Part]:
    """Hand the cells at these places to DuckDB. They go as JSON, which can be read in only one way."""
    cells = ", ".join(f"nullif(cells[{at + 1}], '') AS c{place}" for at, place in enumerate(places))
    options = f"format = 'array', records = false, hive_partitioning = false, maximum_object_size = {MAX_LINE_BYTES}"
    scan = f"(SELECT {cells}, file_index FROM read_json(FILES, columns = {{cells: 'VARCHAR[]'}}, {options}))"
    while True:
        rows = []
        lines = array("q")
        size = 0
        for line, record in found:
            rows.append(row := orjson.dumps([record[place] for place in places]))
            lines.append(line)
            size += len(row)
            if size > _BYTES_IN_A_PART:
                break
        if not rows:
            return
        span = range(lines[0], lines[-1] + 1)
        yield _staged(table, scan, b"[%b]" % b",".join(rows), span if len(span) == len(lines) else lines)
