"""Opening a table: a file of any kind, a pipe or a data frame."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from w2vfast.errors import Error, UsageError, flag
from w2vfast.settings.reading import TableSettings, TextSettings
from w2vfast.settings.settings import Settings
from w2vfast.system.files import PathLike, display_name
from w2vfast.system.inputs import Block, Reader, text_blocks
from w2vfast.tables.database import Database, literal
from w2vfast.tables.delimited import DelimitedTable
from w2vfast.tables.frames import FRAME, frame_table
from w2vfast.tables.layout import Expected, find_layout, from_line
from w2vfast.tables.records import SPACE
from w2vfast.tables.table import Column, Table, matching, numbered_columns
from w2vfast.tables.typed_files import is_json, is_parquet, json_table, parquet_table

_SAMPLE_CHARACTERS = 1 << 18
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def name_of(sources: Sequence[Any]) -> str:
    if not isinstance(sources[0], str | os.PathLike):
        return FRAME
    return display_name(sources[0]) + f" and {len(sources) - 1:,} more" * (len(sources) > 1)


def start_of(reader: Reader, text: TextSettings) -> str:
    """Return the first characters, to tell the kind of file by."""
    return reader.peek(4096).decode(text.encoding, "replace").lstrip("\ufeff")


def typed_table(
    database: Database, path: PathLike, reader: Reader, settings: Settings, names: list[str]
) -> Table | None:
    """Open Parquet or JSON. Return None for text, and refuse what is no table."""
    start = start_of(reader, settings.text)
    if reader.peek(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise Error(f"{reader.name} is an Excel workbook or a zip archive; save the sheet as CSV, or unpack it")
    if re.match(r"(?i)\s*<(\?xml|!doctype|html)", start):
        raise Error(f"{reader.name} is markup, and no table")
    if is_parquet(reader.peek(4096)):
        return parquet_table(database, path, reader, settings)
    return json_table(database, path, reader, settings, names) if is_json(start) else None


def sampled(blocks: Iterator[Block]) -> tuple[str, bool, Iterator[Block]]:
    """Return the first lines, whether they are all, and the blocks that follow them."""
    sample = ""
    for block in blocks:
        if len(sample) >= _SAMPLE_CHARACTERS:
            return sample, False, chain([block], blocks)
        sample += block.text
    return sample, True, blocks


def delimited_table(
    database: Database, name: str, blocks: Iterator[Block], settings: Settings, expected: Expected
) -> Table | None:
    """Open a table of text, or return None if it has no rows."""
    sample, is_whole, later = sampled(blocks)
    layout = find_layout(name, sample, is_whole, settings.table, expected)
    if layout is None:
        return None
    names = layout.rows[0] if layout.has_header else [str(at + 1) for at in range(layout.width)]
    data = from_line(sample, layout.first_line)
    return DelimitedTable(
        database,
        name,
        numbered_columns(names, ["VARCHAR"] * len(names)),
        has_header=layout.has_header,
        first_rows=layout.rows,
        layout=layout,
        blocks=chain([data] if data.text else [], later),
        quotes=settings.table.quotes,
    )


def _folder_columns(path: PathLike, names: list[str]) -> list[Column]:
    """Return the named columns that a partitioned table has in the names of its folders, such as `day=2025-01-31`."""
    parts = (folder.partition("=") for folder in Path(os.path.abspath(path)).parent.parts)
    values = {name: "" if value == _NO_PARTITION else unquote(value) for name, equals, value in parts if equals}
    return [Column(name, literal(value), constant=value) for name, value in values.items() if matching(name, names)]


def with_names(names: list[str]) -> Expected:
    """Expect a header with these names. Where all are numbers, it is the one that pandas writes: 0, 1, 2."""
    words = [name for name in names if not name.isdecimal()]

    def is_header(cells: list[str]) -> bool:
        if words:
            return all(matching(name, cells) for name in words)
        return list(filter(None, cells)) == [str(at) for at in range(sum(map(bool, cells)))]

    return Expected(is_header)


def with_folder_columns(table: Table | None, path: PathLike, names: list[str]) -> Table | None:
    """Add those columns of the folders that the file lacks. A file without columns of its own is empty."""
    if table is None or not table.columns:
        return None
    own = [column.name for column in table.columns]
    lacking = [column for column in _folder_columns(path, names) if not matching(column.name, own)]
    return replace(table, columns=table.columns + lacking)


def file_table(
    database: Database, path: PathLike, reader: Reader, settings: Settings, names: list[str]
) -> Table | None:
    """Open a table that should have columns of these names, or return None if the file is empty."""
    of_folders = [column.name for column in _folder_columns(path, names)]
    wanted = [name for name in names if not matching(name, of_folders)]
    table = typed_table(database, path, reader, settings, wanted)
    if table is None:
        blocks = text_blocks(reader, settings.text.encoding, settings.text.encoding_errors)
        table = delimited_table(database, reader.name, blocks, settings, with_names(wanted))
    return with_folder_columns(table, path, names)


def open_tables(
    database: Database, sources: Sequence[Any], settings: Settings, names: list[str]
) -> Iterator[tuple[Table, list[Column]]]:
    """Open each path or data frame in turn, and find these columns. Spark writes empty files, which are left out."""
    if not isinstance(sources[0], str | os.PathLike):
        frame = frame_table(database, sources[0], settings, names)
        yield frame, [column.inside() for column in frame.typed(frame.find(names))]
        return
    is_empty = True
    for path in sources:
        with Reader(path) as reader:
            if table := file_table(database, path, reader, settings, names):
                is_empty = False
                columns = table.find(names)
                if table.has_header is None:
                    raise header_doubt(table)
                yield table, [column.inside() for column in table.typed(columns)]
    if is_empty:
        raise Error(f"{name_of(sources)} is empty: it has no rows")


def header_doubt(table: Table) -> Error:
    return table.doubt(
        "its first row could be a header, or data", f"give {flag('header', True)} or {flag('no_header', True)}"
    )


def has_column(path: PathLike, settings: Settings, name: str) -> bool:
    """Return whether a file is Parquet or JSON, or text whose header has this name. A pipe cannot be tried."""
    if not os.path.isfile(path):
        return False
    with Reader(path) as reader:
        if is_parquet(reader.peek(4096)) or is_json(start_of(reader, settings.text)):
            return True
        sample = reader.read(_SAMPLE_CHARACTERS).decode(settings.text.encoding, "replace")
    expected = with_names([name])
    with suppress(UsageError):  # two delimiters fit
        layout = find_layout(reader.name, sample, False, TableSettings(), expected)
        if layout and layout.has_header and expected.is_header(layout.rows[0]):
            return not layout.misfits or layout.dialect.delimiter != SPACE
    return False
