"""A file or a data frame as something to select from, and its columns as SQL."""

import csv
import glob
import io
import os
from pathlib import Path
from typing import Any, NamedTuple

from w2vfast.corpus.decoding import decoded
from w2vfast.errors import Error, UsageError
from w2vfast.settings.declarations import TextSettings
from w2vfast.settings.option import as_list
from w2vfast.system.files import PathLike, explained, uncompressed_name
from w2vfast.system.inputs import UTF8, Reader

MAX_ROW_BYTES = 1 << 24
_SAMPLE_BYTES = 1 << 16
_SAMPLE_ROWS = 1000
_JSON = "JSON"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Column(NamedTuple):
    name: str
    value: str  # in SQL
    kind: str  # DuckDB's type


class Relation(NamedTuple):
    name: str  # for messages
    rows: str  # in SQL
    columns: list[Column]

    def column(self, name: str) -> Column:
        found = [column for column in self.columns if column.name == name]
        if len(found) > 1:
            raise UsageError(f"{self.name} has {len(found)} columns named {name!r}; rename one")
        if not found:
            names = ", ".join(repr(column.name[:60]) for column in self.columns[:50]) or "none"
            raise UsageError(f"{self.name} has no column {name!r}; its columns are {names}")
        return found[0]

    def text(self, name: str) -> str:
        """A missing number makes pandas store a column of ids as floats, and 7.0 is then the id 7."""
        _, value, kind = self.column(name)
        if kind.endswith("]") or kind.startswith(("STRUCT", "MAP")):
            raise UsageError(f"{self.name}: with --group-by, {name!r} must hold one value in each row, not {kind}")
        if kind in ("FLOAT", "DOUBLE"):
            return f"nullif(regexp_replace({value}::VARCHAR, '\\.0$', ''), 'nan')"
        return f"({value} ->> '$')" if kind == _JSON else f"{value}::VARCHAR"

    def document(self, name: str) -> tuple[str, bool]:
        """A text or a list, and whether it comes as JSON."""
        _, value, kind = self.column(name)
        if kind == _JSON or kind.endswith("]"):
            return f"to_json({value})", True
        return self.text(name), False


def _typed(database: Any, name: str, rows: str) -> Relation:
    described = database.execute(f"DESCRIBE SELECT * FROM {rows}").fetchall()
    return Relation(name, rows, [Column(column, _identifier(column), kind) for column, kind, *_ in described])


def _json(database: Any, name: str, file: str, wanted: set[str]) -> Relation:
    rows = f"read_json_objects({file}, format = 'auto', maximum_object_size = {MAX_ROW_BYTES})"
    for limit in f"LIMIT {_SAMPLE_ROWS}", "":  # a key may be absent from many rows
        query = f"SELECT DISTINCT unnest(json_keys(json)) FROM (SELECT json FROM {rows} {limit}) ORDER BY 1"
        keys = [key for (key,) in database.execute(query).fetchall()]
        if wanted <= set(keys):
            break
    pointers = {key: literal("/" + key.replace("~", "~0").replace("/", "~1")) for key in keys}
    return Relation(name, rows, [Column(key, f"(json -> {pointer})", _JSON) for key, pointer in pointers.items()])


def _csv(database: Any, name: str, file: str, sample: str, wanted: set[str]) -> Relation:
    """The header decides the delimiter. Every cell is read as text, so that 007 stays 007."""
    import duckdb

    blank = sample[: len(sample) - len(sample.lstrip("\r\n"))].replace("\r\n", "\n")
    delimiters = "\t,;|" if uncompressed_name(name).suffix.lower() == ".tsv" else ",;\t|"
    headers = {
        sign: next(csv.reader(io.StringIO(sample.lstrip("\r\n"), None), delimiter=sign), []) for sign in delimiters
    }
    delimiter = max(headers, key=lambda sign: (wanted <= set(map(str.strip, headers[sign])), len(headers[sign])))
    columns = [  # where the header is padded with spaces, so are the cells
        Column(cell.strip(), f"c{number}" if cell == cell.strip() else f"trim(c{number})", "VARCHAR")
        for number, cell in enumerate(headers[delimiter])
    ]
    types = ", ".join(f"c{number}: 'VARCHAR'" for number in range(len(columns)))

    def rows(quote: str) -> str:
        dialect = f"delim = {literal(delimiter)}, quote = '{quote}', escape = '{quote}', skip = {len(blank)}"
        limits = f"max_line_size = {MAX_ROW_BYTES}, buffer_size = {2 * MAX_ROW_BYTES}"
        return f"read_csv({file}, auto_detect = false, header = true, columns = {{{types}}}, {dialect}, {limits})"

    if delimiter == "\t":
        try:
            database.execute(f"SELECT count(*) FROM {rows(chr(34))}")
        except duckdb.InvalidInputException:  # in most tab-separated files, a quotation mark is plain text
            return Relation(name, rows(""), columns)
    return Relation(name, rows('"'), columns)


def _as_utf8(path: PathLike, copy: Path, settings: TextSettings) -> PathLike:
    """The file itself if DuckDB can read it, or else a plain copy."""
    with Reader(path) as reader:
        is_plain = reader.is_plain_file and not reader.peek(3).startswith("\ufeff".encode())
        if is_plain and settings.encoding == UTF8 and settings.encoding_errors == "strict":
            return path
        with explained(f"write {copy} (see --temp-dir)"), open(copy, "w", encoding="utf-8", newline="") as file:
            for piece, fault in decoded(reader, settings):
                file.write(piece if file.tell() else piece.removeprefix("\ufeff"))
                if fault:
                    raise Error(f"{reader.name}: {fault}")
    return copy


def _file(path: PathLike) -> str:
    return literal(glob.escape(os.path.abspath(path)))


def open_relation(database: Any, table: Any, is_parquet: bool, copy: Path, settings: TextSettings) -> Relation:
    """`copy` names a temporary file."""
    wanted = {*as_list(settings.column), *as_list(settings.group_by), *as_list(settings.order_by)}
    if not isinstance(table, str | os.PathLike):
        database.register("frame", table)
        return _typed(database, "the data frame", "frame")
    if is_parquet:
        return _typed(database, str(table), f"read_parquet({_file(table)})")
    path = _as_utf8(table, copy, settings)
    with open(path, "rb") as file:
        sample = file.read(_SAMPLE_BYTES).decode(errors="replace")
    if "\0" in sample or not sample.strip():
        raise Error(f"{table} is empty or binary, and no CSV, TSV, JSON Lines or Parquet table; see also --encoding")
    if "".join(sample[:1000].split()).startswith(("{", "[{")):
        return _json(database, str(table), _file(path), wanted)
    return _csv(database, str(table), _file(path), sample, wanted)
