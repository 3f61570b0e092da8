"""Tables whose files name their columns and types: Parquet and JSON. DuckDB parses them."""

import re
from dataclasses import dataclass
from pathlib import Path

from w2vfast.errors import flag, missing_extra
from w2vfast.settings.settings import Settings
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import MAX_LINE_BYTES, UTF8, Reader, text_blocks
from w2vfast.tables.database import SAMPLE_ROWS, Database
from w2vfast.tables.table import JSON, Column, Part, Table, json_pointer, matching, numbered_columns

#: JSON's escapes of a backslash, of a whole surrogate pair, and of half of one.
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)", re.IGNORECASE)
_MICROSECONDS = {"s": "* 1000000", "ms": "* 1000", "us": "", "ns": "// 1000"}


def is_parquet(start: bytes) -> bool:
    return start.startswith(b"PAR1") and b"\0" in start


def is_json(start: str) -> bool:
    return "".join(start.lstrip("\ufeff")[:1000].split()).startswith(('{"', "[{", "[]"))


@dataclass(frozen=True, kw_only=True)
class _ParquetTable(Table):
    path: PathLike
    settings: Settings

    def typed(self, columns: list[Column]) -> list[Column]:
        """Give a column of durations its unit, which only Arrow's own metadata has, where a gap needs it."""
        first, *others = columns
        of_arrow = f"FROM parquet_kv_metadata({self.whole.file}) WHERE key = 'ARROW:schema'"
        if first.kind != "BIGINT" or self.settings.table.session_gap is None or not self.database.value(of_arrow):
            return columns
        try:
            from pyarrow import parquet, types
        except ImportError:
            raise missing_extra("parquet", f"{flag('session_gap')} for the integers in {self.name}") from None
        with open(self.path, "rb") as file:
            kind = parquet.read_schema(file).types[first.place]
        if types.is_duration(kind):
            first = first._replace(value=f"to_microseconds({first.value} {_MICROSECONDS[kind.unit]})", kind="INTERVAL")
        return [first, *others]


def parquet_table(database: Database, path: PathLike, reader: Reader, settings: Settings) -> Table:
    """Open a Parquet file. Its columns go by number, since DuckDB ignores the case of names."""
    if not reader.is_plain_file:
        path = database.temporary_file(iter(lambda: reader.read(1 << 20), b""))
    file = database.file(path, reader.name)
    names = []
    kinds = []
    nested = 0
    for name, children, kind in database.rows(f"SELECT name, num_children, duckdb_type FROM parquet_schema({file})")[
        1:
    ]:
        if nested:
            nested -= 1
        else:
            names.append(name)
            kinds.append(kind)
        nested += children or 0
    columns = numbered_columns(names, kinds)
    scan = f"read_parquet(FILES, hive_partitioning = false) AS file({', '.join(column.value for column in columns)})"
    return _ParquetTable(database, reader.name, columns, Part(scan, file), path=path, settings=settings)


def _utf8_copy(database: Database, reader: Reader, settings: Settings) -> Path:
    text = settings.text
    is_array = reader.peek(1000).decode(text.encoding, "replace").lstrip("\ufeff \t\r\n").startswith("[")
    texts = (block.text for block in text_blocks(reader, text.encoding, text.encoding_errors, any_length=is_array))
    if text.encoding_errors == "replace":
        texts = (_ESCAPE.sub(lambda escape: "\ufffd" if escape[1] else escape[0], lines) for lines in texts)
    return database.temporary_file(map(str.encode, texts))


def json_table(database: Database, path: PathLike, reader: Reader, settings: Settings, names: list[str]) -> Table:
    """Open JSON Lines, or an array of objects."""
    is_utf8 = (settings.text.encoding, settings.text.encoding_errors) == (UTF8, "strict")
    if not (reader.is_plain_file and is_utf8) or reader.peek(3) == b"\xef\xbb\xbf":
        path = _utf8_copy(database, reader, settings)
    options = f"format = 'auto', hive_partitioning = false, maximum_object_size = {MAX_LINE_BYTES}"
    whole = Part(f"read_json_objects(FILES, {options})", database.file(path, reader.name))
    for limit in f"LIMIT {1 if len(names) > 1 else SAMPLE_ROWS}", "":  # a key may be absent from many rows
        query = f"SELECT DISTINCT unnest(json_keys(json)) FROM (SELECT json FROM {whole.rows()} {limit}) ORDER BY 1"
        keys = [key for (key,) in database.rows(query)]
        if all(matching(name, keys) or matching(name.split(".")[0], keys) for name in names):
            break
    columns = [Column(key, f"(json -> {json_pointer([key])})", JSON) for key in keys]
    return Table(database, reader.name, columns, whole)
