"""A table with a document in each row: a text, or a list of tokens."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from w2vfast.errors import Error
from w2vfast.settings.settings import Settings
from w2vfast.system.progress import logger
from w2vfast.tables.database import opened_database
from w2vfast.tables.ids import missing_signs
from w2vfast.tables.opening import name_of, open_tables
from w2vfast.tables.table import JSON, Column, Table
from w2vfast.text.tokens import is_missing, spelling

log = logger(__name__)
_ROWS_AT_ONCE = 2048
_MEMORY_BYTES = 1e9
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d+(?:\.0?)?|None|nan|\.\.\.""")
_WRAPPED = rf"(?:np\.\w+\()?(?:{_ITEM.pattern})\)?"
#: As `to_csv` writes a list, a tuple or a NumPy array.
_SPELT_LIST = re.compile(
    rf"\[\s*(?:{_WRAPPED}(?:(?:,\s*|\s+){_WRAPPED})*+)?\s*\]|\((?:{_WRAPPED},\s*)+(?:{_ITEM.pattern})?\)"
)


def _as_list(text: str) -> Any:
    """Return the list that the text spells, or else the text."""
    if not text.startswith(("[", "(")) or not _SPELT_LIST.fullmatch(text) or text == "[...]":
        return text
    with suppress(ValueError):
        return json.loads(text)
    items = _ITEM.findall(re.sub(r"np\.\w+\(", "", text))
    with suppress(ValueError, SyntaxError):
        return [ast.literal_eval(item) for item in items if item != "nan"]
    return text


def _as_json(column: Column) -> Column:
    if column.kind == "BLOB[]":
        decoded = Column("", "token", "BLOB").text()
        return Column(column.name, f"to_json(list_transform({column.value}, lambda token: {decoded}))", JSON)
    if column.kind == JSON or column.is_list:
        return Column(column.name, f"to_json({column.value})" if column.is_list else column.value, JSON)
    return Column(column.name, column.text())


def _document(value: Any, table: Table, row: int, signs: set[str]) -> str | list[Any]:
    if isinstance(value, str):
        value = _as_list(value)
    if isinstance(value, dict):
        raise table.fault(row, f"{table.columns[0].name!r} holds an object, not a text or a list")
    if isinstance(value, list):
        if ... in value:
            raise table.fault(row, "NumPy has cut this array short; save the column as lists, or as Parquet")
        return [spelling(token) for token in value if not is_missing(token) and str(token).strip()]
    text = "" if is_missing(value) else str(spelling(value))
    return "" if text.strip() in signs else text


def documents_in(sources: Sequence[Any], settings: Settings) -> Iterator[str | list[Any]]:
    """Yield a document for each row. One without a value is empty."""
    name = str(settings.table.column)
    signs = set(missing_signs(settings.table))
    rows = 0
    empty = 0
    with opened_database(name_of(sources), settings.job, _MEMORY_BYTES) as database:
        for opened in open_tables(database, sources, settings, [name]):
            table = opened.loaded([_as_json(*opened.find([name]))], keeps=False)
            is_json = table.columns[0].kind == JSON
            result = database.connection.execute(f"SELECT s0 FROM {table.rows}")
            first_row = rows
            while batch := result.fetchmany(_ROWS_AT_ONCE):
                for (value,) in batch:
                    document = _document(
                        json.loads(value) if is_json and value else value, table, rows - first_row, signs
                    )
                    rows += 1
                    empty += not document
                    yield document
    if rows == empty:
        raise Error(f"{name_of(sources)} is empty: no row has a value for {name!r}")
    log.info("read %r of %s: %s rows, of which %s are empty", name, name_of(sources), f"{rows:,}", f"{empty:,}")
