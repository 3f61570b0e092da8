"""Opening a table: a file of any kind, a pipe or a data frame."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from w2vfast.errors import Error, flag
from w2vfast.settings.option import as_list
from w2vfast.settings.settings import Settings
from w2vfast.system.files import PathLike, display_name
from w2vfast.tables.database import MAX_ROW_BYTES, SAMPLE_ROWS, Database, literal
from w2vfast.tables.delimited import delimited_table
from w2vfast.tables.frames import FRAME, frame_table
from w2vfast.tables.layout import IsHeader, layout_of
from w2vfast.tables.table import JSON, Column, Table, matching, typed_columns
from w2vfast.tables.text_files import LocalFile, local_file

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def name_of(sources: Sequence[Any]) -> str:
    if not isinstance(sources[0], str | os.PathLike):
        return FRAME
    return display_name(sources[0]) + f" and {len(sources) - 1:,} more" * (len(sources) > 1)


def _json_table(database: Database, file: LocalFile, names: list[str]) -> Table:
    options = f"format = 'auto', hive_partitioning = false, maximum_object_size = {MAX_ROW_BYTES}"
    rows = f"read_json_objects({database.file(file.path, file.name)}, {options})"
    for limit in f"LIMIT {SAMPLE_ROWS}", "":  # a key may be absent from many rows
        query = f"SELECT DISTINCT unnest(json_keys(json)) FROM (SELECT json FROM {rows} {limit}) ORDER BY 1"
        keys = [key for (key,) in database.rows(query)]
        if all(matching(name, keys) for name in names):
            break
    pointers = ("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
    columns = [Column(key, f"(json -> {literal(pointer)})", JSON) for key, pointer in zip(keys, pointers, strict=True)]
    return Table(database, file.name, rows, columns)


def _folder_columns(path: PathLike) -> dict[str, str]:
    """Return the columns that a partitioned table has only in the names of its folders, such as `day=2025-01-31`."""
    parts = (folder.partition("=") for folder in Path(os.path.abspath(path)).parent.parts)
    return {
        name: "NULL" if value == _NO_PARTITION else literal(unquote(value)) for name, equals, value in parts if equals
    }


def table_in(
    database: Database, file: LocalFile, settings: Settings, names: list[str], is_usual_header: IsHeader | None = None
) -> Table | None:
    """Return the table with columns of these names, or None if the file is empty. Edges have a usual header too."""
    in_folders = _folder_columns(file.name)
    wanted = [name for name in names if not matching(name, list(in_folders))]

    def is_header(cells: list[str]) -> bool:
        is_numbered = list(filter(None, cells)) == [str(at) for at in range(sum(map(bool, cells)))]  # as pandas does
        words = [name for name in wanted if not name.isdecimal()]
        if words:
            return all(matching(name, cells) for name in words)
        return is_usual_header(cells) if is_usual_header else is_numbered

    table: Table
    if file.is_parquet:
        rows = f"read_parquet({database.file(file.path, file.name)}, hive_partitioning = false)"
        table = Table(database, file.name, rows, typed_columns(database, rows))
    elif file.is_json:
        table = _json_table(database, file, wanted)
    elif layout := layout_of(file.name, file.lines(), settings.table, is_header, is_usual_header is not None):
        table = delimited_table(database, file, layout, settings.table.quotes)
    else:
        return None
    own = [column.name for column in table.columns]
    lacking = [
        Column(name, value) for name, value in in_folders.items() if matching(name, names) and not matching(name, own)
    ]
    return replace(table, columns=table.columns + lacking) if own else None


def open_tables(database: Database, sources: Sequence[Any], settings: Settings, names: list[str]) -> list[Table]:
    """Open each path or data frame. Empty files are left out, since Spark writes some."""
    if not isinstance(sources[0], str | os.PathLike):
        return [frame_table(database, sources[0], names, as_list(settings.table.order_by))]
    files = (local_file(database, path, settings.text) for path in sources)
    tables = [table for file in files if (table := table_in(database, file, settings, names))]
    if not tables:
        raise Error(f"{name_of(sources)} is empty: it has no rows")
    for table in tables:
        table.find(names)
        if table.has_header is None:
            raise header_doubt(table)
    return tables


def header_doubt(table: Table) -> Error:
    return table.doubt(
        "its first row could be a header, or data", f"give {flag('header', True)} or {flag('no_header', True)}"
    )
