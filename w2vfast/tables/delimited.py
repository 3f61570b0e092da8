"""Tables of delimited text. Every cell is read as text, so that 007 stays 007."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from w2vfast.errors import Error, flag
from w2vfast.settings.reading import TextSettings
from w2vfast.tables.database import MAX_ROW_BYTES, Database, literal
from w2vfast.tables.layout import ATTRIBUTES, COMMENT, LATER_COMMENT, QUOTED, SPACE, Layout
from w2vfast.tables.table import Column, Table, selected
from w2vfast.tables.text_files import LocalFile, local_file

#: The column of networkx's dicts.
ATTRIBUTES_COLUMN = "{}"
_WITHOUT_QUOTES = f"the file is cut short, or its quotation marks are plain text, which {flag('quotes', False)} says"
#: The parallel reader may start inside a quoted cell, and then loses rows.
_LIMITS = f"max_line_size = {MAX_ROW_BYTES}, buffer_size = {2 * MAX_ROW_BYTES}, parallel = false"


def _read_csv(database: Database, file: LocalFile, width: int, options: str) -> str:
    types = ", ".join(f"c{number}: 'VARCHAR'" for number in range(width))
    fixed = f"auto_detect = false, header = false, hive_partitioning = false, {_LIMITS}"
    return f"read_csv({database.file(file.path, file.name)}, columns = {{{types}}}, {options}, {fixed})"


def split_lines(
    database: Database, file: LocalFile, delimiter: str, skip: int = 0, has_attributes: bool = False
) -> str:
    """Return a query with a row for each line, of any width: its `text`, its `cells`, and any `attributes`."""
    lines = _read_csv(database, file, 1, f"delim = chr(2), quote = '', escape = '', skip = {skip}")
    text = "coalesce(trim(c0, ' ' || chr(9)), '')" if delimiter != "\t" else "coalesce(c0, '')"
    bare = f"regexp_replace(text, {literal(ATTRIBUTES)}, '')" if has_attributes else "text"
    attributes = f"regexp_extract(text, {literal(ATTRIBUTES)}, 1)" if has_attributes else "''"
    if delimiter == SPACE:
        bare = (
            f"CASE WHEN contains(text, '#') THEN regexp_replace({bare}, {literal(LATER_COMMENT)}, '') ELSE {bare} END"
        )
        plain = "list_filter(string_split(replace(bare, chr(9), ' '), ' '), lambda cell: cell != '')"
        pattern = rf"({QUOTED}|[^ \t]+)[ \t]"
    else:
        plain = f"list_transform(string_split(bare, {literal(delimiter)}), lambda cell: trim(cell))"
        pattern = rf" *({QUOTED}|.*?) *{re.escape(delimiter)}"
    unquoted = r"""CASE WHEN cell LIKE '"%"' THEN regexp_replace(cell[2:-2], '["\\]"', '"', 'g') ELSE cell END"""
    quoted = f"regexp_extract_all(bare || {literal(delimiter)}, {literal(pattern)}, 1)"
    cells = f"""CASE WHEN contains(bare, '"') THEN list_transform({quoted}, lambda cell: {unquoted}) ELSE {plain} END"""
    parts = f"SELECT *, {bare} AS bare, {attributes} AS attributes FROM (SELECT {text} AS text FROM {lines})"
    return f"(SELECT *, {cells} AS cells FROM ({parts}))"


def stored_from(database: Database, file: LocalFile, query: Callable[[LocalFile], str]) -> str:
    """Store a file's rows.

    DuckDB refuses mixed line ends and bytes that are not UTF-8. A copy fixes the first, and locates the second.
    """
    import duckdb

    try:
        return database.stored(query(file))
    except duckdb.InvalidInputException:
        return database.stored(query(_copy(database, file)))


def _copy(database: Database, file: LocalFile) -> LocalFile:
    return local_file(database, file.path, TextSettings(), copies=True, name=file.name)


@dataclass(frozen=True, kw_only=True)
class DelimitedTable(Table):
    file: LocalFile
    layout: Layout
    quotes: bool | None

    @property
    def _skip(self) -> int:
        return self.layout.start + bool(self.layout.has_header)

    def loaded(self, columns: list[Column], keeps: bool = True) -> Table:
        """Load the columns.

        Titles and comments may stand above the rows. Among them, a comment is a line that does not fit.
        """
        if self.layout.delimiter == SPACE or self.layout.has_attributes:
            table = self._by_lines(columns)
        else:
            table = self._by_rules(columns, keeps)
        self._refuse_cut(columns)
        return table

    def _misfit(self, line: int, found: int) -> Error:
        return Error(
            f"{self.name}, line {line} has {found} cells, and the first row has {self.layout.width}; it is cut short, "
            f"or a "
            "cell that holds the delimiter lacks quotation marks"
        )

    def _refuse_cut(self, columns: list[Column]) -> None:
        end = self.layout.delimiter.strip(" ").encode()
        last = f"c{self.layout.width - 1}"
        with open(self.file.path, "rb") as file:
            file.seek(max(0, os.path.getsize(self.file.path) - 2 * len(end)))
            tail = file.read()
        is_used = any(re.search(rf"\b{last}\b", column.value) for column in columns)
        if end and tail.endswith(end) and tail != 2 * end and is_used:
            raise Error(f"{self.name} ends before the last cell of its last line, so it is cut short")

    def _by_lines(self, columns: list[Column]) -> Table:
        layout = self.layout
        cells = ", ".join(f"cells[{at + 1}] AS c{at}" for at in range(layout.width))
        is_marked = "(text ^@ '#' OR text ^@ '%')"
        is_comment = f"{is_marked} AND (len(cells) != {layout.width} OR regexp_matches(text, '^{COMMENT}'))"
        width = f"CASE WHEN {is_comment} THEN 0 ELSE len(cells) END::INT AS width"

        def query(file: LocalFile) -> str:
            lines = split_lines(self.database, file, layout.delimiter, self._skip, layout.has_attributes)
            return f"SELECT {selected(columns)}, width FROM (SELECT {cells}, attributes, {width} FROM {lines})"

        stored = stored_from(self.database, self.file, query)
        for row, found in self.database.rows(
            f"SELECT rowid, width FROM {stored} WHERE width NOT IN (0, {layout.width}) LIMIT 1"
        ):
            raise self._misfit(self._skip + row + 1, found)
        return replace(self._with(stored, columns, True, "width > 0"), first_line=self._skip + 1)

    def _by_rules(self, columns: list[Column], keeps: bool) -> Table:
        """Load by CSV's rules.

        If those fail, try a copy with one line end, then Spark's backslashes, then TSV's none.
        """
        import duckdb

        dialects = [('"', '"'), ('"', "\\")] if self.quotes is not False else []
        if self.quotes is False or (self.quotes is None and self.layout.delimiter == "\t"):
            dialects.append(("", ""))
        with suppress(Error, duckdb.InvalidInputException):
            return self._parsed(self.file, *dialects[0], columns, keeps)
        file = _copy(self.database, self.file)
        faults = []
        for quote, escape in dialects:
            try:
                return self._parsed(file, quote, escape, columns, keeps)
            except duckdb.InvalidInputException:
                faults.append(Error(f"{self.name} has a stray quotation mark; {_WITHOUT_QUOTES}"))
            except Error as fault:
                faults.append(fault)
        raise faults[0]

    def _lines_swallowed(self) -> str:
        """Return SQL for the line breaks in a row's cell, if it has the delimiters of as many rows.

        Or else -1, or NULL.
        """
        delimiter = self.layout.delimiter
        cases = []
        for cell in (f"c{at}" for at in range(self.layout.width)):
            breaks = f"(strlen({cell}) - strlen(replace({cell}, chr(10), '')))"
            signs = f"(strlen({cell}) - strlen(replace({cell}, {literal(delimiter)}, '')))"
            is_rows = f"{signs} > 0 AND {signs} = {breaks} * {len(delimiter) * (self.layout.width - 1)}"
            cases.append(f"WHEN contains({cell}, chr(10)) THEN if({is_rows}, {breaks}, -1)")
        return f"CASE {' '.join(cases)} END::INT"

    def _parsed(self, file: LocalFile, quote: str, escape: str, columns: list[Column], keeps: bool) -> Table:
        database = self.database
        options = (
            f"delim = {literal(self.layout.delimiter)}, quote = '{quote}', escape = '{escape}', skip = {self._skip}"
        )
        rows = _read_csv(database, file, self.layout.width, f"{options}, store_rejects = true")
        swallowed = f"{self._lines_swallowed()} AS swallowed"
        database.rows("DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans")
        if keeps:
            stored = database.stored(f"SELECT {selected(columns)}, {swallowed} FROM {rows}")
        else:
            stored = database.stored(f"SELECT DISTINCT {swallowed} FROM {rows}")
        self._refuse_rejected_lines()
        ((fewest, most),) = database.rows(f"SELECT min(swallowed), max(swallowed) FROM {stored}")
        if self.quotes is None and (fewest or 0) > 0 and (most > 1 or self.layout.delimiter == "\t"):
            cause = f"quotation marks enclose what looks like {most + 1:,} rows"
            raise self.doubt(
                cause, f"if they are plain text, give {flag('quotes', False)}, and else {flag('quotes', True)}"
            )
        if not keeps:
            rows = _read_csv(database, file, self.layout.width, f"{options}, ignore_errors = true")
            stored = database.stored(f"SELECT {selected(columns)} FROM {rows}", keeps)
        has_a_line_each = fewest is None and b"\n\n" not in file.start.replace(b"\r", b"")
        return replace(self._with(stored, columns, keeps), first_line=self._skip + 1 if has_a_line_each else None)

    def _refuse_rejected_lines(self) -> None:
        is_harmless = r"error_type::VARCHAR LIKE '%COLUMNS' AND regexp_full_match(csv_line, '[\s,;|]*([#%].*\s*)?')"
        query = f"SELECT line, error_type, csv_line FROM reject_errors WHERE NOT ({is_harmless}) ORDER BY line LIMIT 1"
        for line, kind, text in self.database.rows(query):
            if "COLUMNS" in kind:
                raise self._misfit(line, text.count(self.layout.delimiter) + 1)
            cause = "is longer than 16 MB" if "SIZE" in kind else f"has a stray quotation mark; {_WITHOUT_QUOTES}"
            raise Error(f"{self.name}, line {line} {cause}")


def delimited_table(database: Database, file: LocalFile, layout: Layout, quotes: bool | None) -> DelimitedTable:
    names = layout.rows[0] if layout.has_header else [str(at + 1) for at in range(layout.width)]
    columns = [Column(name, f"c{at}") for at, name in enumerate(names)]
    if layout.has_attributes:
        columns.append(Column(ATTRIBUTES_COLUMN, "attributes"))
    return DelimitedTable(
        database, file.name, "", columns, layout.has_header, layout.rows, file=file, layout=layout, quotes=quotes
    )
