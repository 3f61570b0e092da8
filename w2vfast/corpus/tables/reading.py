"""A table's rows as blocks of text: a document in each row, or an event. DuckDB reads and sorts them."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from w2vfast.corpus.decoding import BLOCK_BYTES, Block, to_block
from w2vfast.corpus.escapes import SIGNS
from w2vfast.corpus.sentences import line_blocks, line_of
from w2vfast.corpus.tables.relations import Relation, literal, open_relation
from w2vfast.corpus.tables.times import sort_key
from w2vfast.errors import Error, UsageError, missing_extra
from w2vfast.settings.declarations import TextSettings
from w2vfast.settings.option import as_list
from w2vfast.system.files import PathLike, explained
from w2vfast.system.inputs import UTF8, Reader
from w2vfast.system.progress import logger
from w2vfast.system.resources import usable_memory
from w2vfast.system.threads import in_background

log = logger(__name__)
_SORT_BYTES = 1.2e9
_ROWS_AT_ONCE = 2048
#: DuckDB writes an item a line, after a tab if it starts a group. A row with an empty cell is a vertical tab.
_TO_LINES = bytes.maketrans(b"\t\n\v", b"\n  ")


def is_parquet(path: PathLike) -> bool:
    if not os.path.isfile(path):
        return False
    with explained(f"read {path}"), open(path, "rb") as file:
        return file.read(5) == b"PAR1\x15"


def starts_with_column(path: PathLike, column: str) -> bool:
    """Whether the file is Parquet, or its first line has this name as a cell or as a key. A pipe cannot be tried."""
    if not os.path.isfile(path):
        return False
    if is_parquet(path):
        return True
    with Reader(path) as reader:
        first_line = reader.read(1 << 16).decode(UTF8, "replace").lstrip().partition("\n")[0]
    name = re.escape(column)
    return bool(re.search(rf'(^|[,;|\t]) *"?{name}"? *($|[,;|\t\r])|"{name}" *:', first_line))


@contextmanager
def _database(name: str, settings: TextSettings) -> Iterator[tuple[Any, Path]]:
    try:
        import duckdb
    except ImportError:
        raise missing_extra("tables", "--column") from None
    with explained("make a temporary directory (see --temp-dir)"):
        directory = tempfile.TemporaryDirectory(prefix="w2vfast-", dir=settings.temp_dir)
    memory = min(_SORT_BYTES * max(1, settings.threads / 8), usable_memory() / 2)
    config: dict[str, Any] = {
        "threads": settings.threads,
        "memory_limit": f"{memory:.0f}B",
        "temp_directory": directory.name,
        "autoinstall_known_extensions": False,
    }
    with directory, duckdb.connect(config=config) as database:
        try:
            database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'; SET max_expression_depth = 100000")
            yield database, Path(directory.name)
        except duckdb.Error as error:
            lines = [line for line in str(error).splitlines()[:3] if not line.startswith(("Original", "LINE"))]
            if "state machine reached an invalid state" in str(error):
                lines = ["it mixes kinds of line end (LF, CRLF), or has a stray quotation mark; save it again as CSV"]
            raise Error(f"cannot read {name}: {' '.join(lines).strip()[:400]}") from None
        finally:
            database.interrupt()


def _report_skipped(name: str, rows: int) -> None:
    if rows:
        log.warning("%s: skipped %s rows with an empty cell", name, f"{rows:,}")


def _documents(database: Any, relation: Relation, settings: TextSettings) -> Iterator[str]:
    cell, is_json = relation.document(str(settings.column))
    result = database.execute(f"SELECT {cell} FROM {relation.rows}")
    number = 0
    skipped = 0
    while rows := result.fetchmany(_ROWS_AT_ONCE):
        for (value,) in rows:
            number = number + 1
            value = orjson.loads(value) if is_json and value else value
            if isinstance(value, dict):
                raise Error(f"{relation.name}, row {number}: {settings.column!r} holds an object, not a text or a list")
            if isinstance(value, list):
                line = line_of([token for token in value if token is not None and str(token).strip()], number, settings)
            else:
                line = ("" if value is None else str(value)).replace("\n", " ") + "\n"
                if "\0" in line:
                    raise Error(f"{relation.name}, row {number}: the text holds a NUL byte")
            skipped += line.isspace()
            yield line
    _report_skipped(relation.name, skipped)


def _escaped(item: str) -> str:
    """As in escapes.py. Most names hold no white space but plain spaces."""
    rare = [space for space in SIGNS if space != " "]
    plain = fully = f"replace({item}, ' ', chr(0) || {literal(SIGNS[' '])})"
    for space in rare:
        fully = f"replace({fully}, chr({ord(space)}), chr(0) || {literal(SIGNS[space])})"
    pattern = "[\\x00" + "".join(f"\\x{{{ord(space):x}}}" for space in rare) + "]"
    checked = f"CASE WHEN contains({item}, chr(0)) THEN error('an item holds a NUL byte') ELSE {fully} END"
    return f"CASE WHEN regexp_matches({item}, '{pattern}') THEN {checked} ELSE {plain} END"


def _key(relation: Relation, names: list[str]) -> str:
    """One text that tells the groups apart, or NULL if a cell is empty."""
    cells = [relation.text(name) for name in names]
    if len(cells) == 1:
        return cells[0]
    is_whole = " AND ".join(f"trim({cell}) != ''" for cell in cells)
    return f"CASE WHEN {is_whole} THEN to_json([{', '.join(cells)}])::VARCHAR END"


def _events_query(database: Any, relations: list[Relation], settings: TextSettings) -> str:
    """Rows of equal time keep the order of the input."""
    parts = []
    for relation in relations:
        group = _key(relation, as_list(settings.group_by))
        item = relation.text(str(settings.column))
        time = sort_key(database, relation, settings.order_by) if settings.order_by else "0"
        parts.append(f"SELECT {group} AS key, {time} AS time, {item} AS item FROM {relation.rows}")
    is_whole = "trim(key) != '' AND time IS NOT NULL AND trim(item) != ''"
    rows = f"SELECT CASE WHEN {is_whole} THEN key END AS key, time, item FROM ({' UNION ALL '.join(parts)})"
    numbered = f"SELECT *, row_number() OVER () AS number FROM ({rows})"
    start = "CASE WHEN key = lag(key) OVER () THEN '' ELSE chr(9) END"
    line = f"CASE WHEN key IS NULL THEN chr(11) ELSE {start} || {_escaped('item')} END"
    return f"SELECT {line} FROM (SELECT key, item FROM ({numbered}) ORDER BY key, time, number)"


def _events(path: Path, name: str, settings: TextSettings) -> Iterator[Block]:
    skipped = 0
    is_first = True
    with open(path, "rb") as file:
        while data := file.read(BLOCK_BYTES) + file.readline():
            skipped += data.count(b"\v")
            text = data.translate(_TO_LINES).decode()
            if is_first:
                text = text.removeprefix("\n")
            yield to_block(text, name, False, settings, escaped=True)
            is_first = False
    yield Block(b"\n", name)
    _report_skipped(name, skipped)


def table_blocks(tables: list[Any], settings: TextSettings) -> Iterator[Block]:
    """Each table is a path, or a data frame."""
    if settings.order_by and not settings.group_by:
        raise UsageError("--order-by needs --group-by")
    is_frame = not isinstance(tables[0], str | os.PathLike)
    name = "the data frame" if is_frame else str(tables[0]) if len(tables) == 1 else "the tables"
    tables = tables if is_frame else [path for path in tables if Path(path).name != "_SUCCESS"]  # Spark's marker
    with _database(name, settings) as (database, directory):
        relations = [
            open_relation(database, table, not is_frame and is_parquet(table), directory / f"{number}", settings)
            for number, table in enumerate(tables)
        ]
        if not settings.group_by:
            for relation in relations:
                yield from line_blocks(_documents(database, relation, settings), relation.name, settings)
            return
        query = _events_query(database, relations, settings)
        path = directory / "events"
        options = "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', NEW_LINE '\\n'"
        in_background(database.execute, f"COPY ({query}) TO {literal(str(path))} ({options})")
        yield from _events(path, name, settings)
