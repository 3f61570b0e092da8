"""Which kind of table a file holds, and opening it."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from w2vfast.corpus.tables.cleaning import clean_file, is_json
from w2vfast.corpus.tables.database import MAX_ROW_BYTES, SAMPLE_ROWS, Database, literal
from w2vfast.corpus.tables.delimited import delimited_rows
from w2vfast.corpus.tables.frames import frame_rows
from w2vfast.corpus.tables.relation import JSON, Column, Relation, matching, typed_columns, wanted_columns
from w2vfast.errors import Error, flag
from w2vfast.settings.option import as_list
from w2vfast.settings.settings import Settings
from w2vfast.system.files import PathLike, explained
from w2vfast.system.inputs import UTF8, Reader

_SAMPLE_BYTES = 1 << 16
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def is_parquet(path: PathLike) -> bool:
    if not os.path.isfile(path):
        return False
    with explained(f"read {path}"), open(path, "rb") as file:
        if file.read(4) != b"PAR1":
            return False
        if file.read(1) == b"\x15":  # a page follows, or else the footer of a file without rows
            return True
        file.seek(-4, os.SEEK_END)
        return file.read() == b"PAR1" and file.tell() > 12


def starts_with_column(path: PathLike, column: str) -> bool:
    """Whether the file is Parquet, or its first line has this name as a cell or as a key. A pipe cannot be tried."""
    if not os.path.isfile(path):
        return False
    if is_parquet(path):
        return True
    with Reader(path) as reader:
        first_line = reader.read(_SAMPLE_BYTES).decode(UTF8, "replace").lstrip().partition("\n")[0]
    name = re.escape(column)
    return bool(re.search(rf'(^|[,;|\t]) *"?{name}"? *($|[,;|\t\r])|"{name}" *:', first_line, re.IGNORECASE))


def _json_rows(database: Database, file: str, wanted: list[str]) -> tuple[str, list[Column]]:
    options = f"format = 'auto', hive_partitioning = false, maximum_object_size = {MAX_ROW_BYTES}"
    rows = f"read_json_objects({file}, {options})"
    for limit in f"LIMIT {SAMPLE_ROWS}", "":  # a key may be absent from many rows
        query = f"SELECT DISTINCT unnest(json_keys(json)) FROM (SELECT json FROM {rows} {limit}) ORDER BY 1"
        keys = [key for (key,) in database.rows(query)]
        if all(matching(name, keys) for name in wanted):
            break
    columns = []
    for key in keys:
        pointer = "/" + key.replace("~", "~0").replace("/", "~1")
        columns.append(Column(key, f"(json -> {literal(pointer)})", JSON))
    return rows, columns


def _folder_columns(path: PathLike, columns: list[Column]) -> list[Column]:
    """A partitioned table has some columns only in the names of its folders, such as `day=2025-01-31`."""
    values = {}
    for folder in Path(os.path.abspath(path)).parent.parts:
        name, equals, value = folder.partition("=")
        if equals and not matching(name, [column.name for column in columns]):
            values[name] = "NULL" if value == _NO_PARTITION else literal(unquote(value))
    return [Column(name, value, "VARCHAR") for name, value in values.items()]


def _file_rows(database: Database, path: PathLike, settings: Settings) -> tuple[str, list[Column]] | None:
    name = str(path)
    if is_parquet(path):
        rows = f"read_parquet({database.file(path, name)}, hive_partitioning = false)"
        return rows, typed_columns(database, rows)
    clean = clean_file(database, path, settings)
    with open(clean, "rb") as file:
        sample = file.read(_SAMPLE_BYTES).decode(errors="ignore")
    if "\0" in sample:
        raise Error(f"{name} is binary, and no CSV, TSV, JSON Lines or Parquet table; see also {flag('encoding')}")
    if sample.strip() in ("", "[]"):
        return None
    if is_json(sample):
        return _json_rows(database, database.file(clean, name), wanted_columns(settings))
    return delimited_rows(database, clean, name, sample, settings)


def open_relation(database: Database, table: Any, settings: Settings) -> Relation | None:
    """Of a path or a data frame. None for an empty file."""
    missing = as_list(settings.table.missing)
    if not isinstance(table, str | os.PathLike):
        return Relation(database, "the data frame", *frame_rows(database, table, settings), missing)
    found = _file_rows(database, table, settings)
    if found is None:
        return None
    rows, columns = found
    return Relation(database, str(table), rows, columns + _folder_columns(table, columns), missing)
