"""CSV and TSV files. Every cell is read as text, so that 007 stays 007."""

import csv
import re
import shutil
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from w2vfast.corpus.tables.database import MAX_ROW_BYTES, Database, literal
from w2vfast.corpus.tables.relation import Column, matching, wanted_columns
from w2vfast.errors import flag
from w2vfast.settings.settings import Settings
from w2vfast.system.files import PathLike, explained, uncompressed_name
from w2vfast.system.progress import logger

log = logger(__name__)
_MAX_TITLE_LINES = 100
_EXCELS_HINT = re.compile(r'"?sep=(.)"?\s*')


class _Row(NamedTuple):
    cells: list[str]
    delimiter: str
    offset: int  # in bytes

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())

    def has(self, wanted: list[str]) -> bool:
        names = [cell.strip() for cell in self.cells]
        return all(matching(name, names) for name in wanted)


def _first_rows(sample: str, delimiter: str) -> Iterator[_Row]:
    """A row that starts at each of the first lines that have content."""
    lines = [f"{line}\n" for line in sample.split("\n")]
    offset = 0
    for number, line in enumerate(islice(lines, _MAX_TITLE_LINES)):
        if line.strip() and not _EXCELS_HINT.fullmatch(line):
            yield _Row(next(csv.reader(lines[number:], delimiter=delimiter)), delimiter, offset)
        offset += len(line.encode())


def _header(sample: str, delimiter: str, wanted: list[str]) -> _Row:
    """The first row with the wanted names, if all above it are comments, or titles with fewer cells. Or the first."""
    rows = list(_first_rows(sample, delimiter)) or [_Row([], delimiter, 0)]
    widest_above = 0
    for row in rows:
        is_comment = row.cells[:1] != [] and row.cells[0].startswith("#")
        if is_comment and not row.has(wanted) and row.filled > 1:  # as numpy.savetxt writes a header
            row = row._replace(cells=[row.cells[0].lstrip("# "), *row.cells[1:]])
        if row.has(wanted) and row.filled > widest_above:
            return row
        if not is_comment:
            widest_above = max(widest_above, row.filled)
    return rows[0]


def _first_row(sample: str, name: str, settings: Settings) -> _Row:
    """It decides the delimiter."""
    delimiters = "\t,;|" if uncompressed_name(name).suffix.lower() == ".tsv" else ",;\t|"
    if hint := _EXCELS_HINT.fullmatch(sample.partition("\n")[0]):
        delimiters = hint[1]
    wanted = [] if settings.table.no_header else wanted_columns(settings)
    rows = [_header(sample, delimiter, wanted) for delimiter in delimiters]
    return max(rows, key=lambda row: (row.has(wanted), len(row.cells)))


def _warn_of_numbers(name: str, header: list[str], wanted: list[str]) -> None:
    numbers = [column for column in wanted if column.isdecimal() and column in header]
    is_numbered = [cell for cell in header if cell] in (
        [*map(str, range(size))] for size in (len(header) - 1, len(header))
    )
    if numbers and not is_numbered:
        log.warning(
            f"%s: %r is taken as the name of a column; if the first row is data, give {flag('no_header')}",
            name,
            numbers[0],
        )


def _without_title(database: Database, path: PathLike, offset: int) -> PathLike:
    copy = database.temporary_file()
    with explained(f"write {copy} (see {flag('temp_dir')})"), open(path, "rb") as old, open(copy, "wb") as new:
        old.seek(offset)
        shutil.copyfileobj(old, new)
    return copy


def _has_quotes(path: PathLike) -> bool:
    with open(path, "rb") as file:
        return any(b'"' in block for block in iter(lambda: file.read(1 << 20), b""))


def _count(database: Database, rows: str) -> int | None:
    """None if the file cannot be read that way."""
    import duckdb

    try:
        return int(database.rows(f"SELECT count(*) FROM {rows}")[0][0])
    except duckdb.InvalidInputException:
        return None


def _with_or_without_quotes(database: Database, name: str, first: _Row, quoted: str, plain: str) -> str:
    """In most tab-separated files a quotation mark is plain text. Two stray ones would swallow the rows between."""
    lines = _count(database, plain)
    if lines is None:
        return quoted
    rows = _count(database, quoted)
    is_tsv = first.delimiter == "\t"
    if rows is None:
        return plain if is_tsv else quoted
    if rows == lines:
        return quoted
    takes_lines = is_tsv and len(first.cells) > 1
    log.warning(
        "%s has %s rows if its quotation marks are plain text, and %s if they enclose cells with line breaks. "
        "It is read as %s; if that is wrong, save it as Parquet or JSON Lines",
        name,
        f"{lines:,}",
        f"{rows:,}",
        f"{lines if takes_lines else rows:,}",
    )
    return plain if takes_lines else quoted


def delimited_rows(
    database: Database, path: PathLike, name: str, sample: str, settings: Settings
) -> tuple[str, list[Column]]:
    """Of a clean file, whose start is the sample."""
    first = _first_row(sample, name, settings)
    if first.offset:
        path = _without_title(database, path, first.offset)
    is_padded = len(first.cells) > 1 and all(cell != cell.strip() for cell in first.cells[1:])
    columns = []
    for number, cell in enumerate(first.cells):
        value = f"c{number}"
        if is_padded or (cell != cell.strip() and not settings.table.no_header):  # the other cells will be padded too
            value = f"trim({value})"
        columns.append(Column(str(number + 1) if settings.table.no_header else cell.strip(), value, "VARCHAR"))
    if not settings.table.no_header:
        _warn_of_numbers(name, [column.name for column in columns], wanted_columns(settings))

    def rows(quote: str) -> str:
        types = ", ".join(f"c{number}: 'VARCHAR'" for number in range(len(columns)))
        return (
            f"read_csv({database.file(path, name)}, auto_detect = false, header = {not settings.table.no_header}, "
            f"columns = {{{types}}}, delim = {literal(first.delimiter)}, quote = '{quote}', escape = '{quote}', "
            f"hive_partitioning = false, max_line_size = {MAX_ROW_BYTES}, buffer_size = {2 * MAX_ROW_BYTES})"
        )

    if not _has_quotes(path):
        return rows('"'), columns
    return _with_or_without_quotes(database, name, first, rows('"'), rows("")), columns
