"""A table with a document in each row: a text, or a list of tokens."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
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
_MEMORY_BYTES = 1e9
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d+(?:\.0?)?|None|nan|\.\.\.""")
_WRAPPED = rf"(?:np\.\w+\()?(?:{_ITEM.pattern})\)?"
#: As `to_csv` writes a list, a tuple or a NumPy array.
_SPELT_LIST = re.compile(
    rf"\[\s*+(?:{_WRAPPED}(?:(?:,\s*+|\s++){_WRAPPED})*+)?\s*+\]|\((?:{_WRAPPED},\s*+)+(?:{_ITEM.pattern})?\)"
)


def _as_list(text: str) -> Any:
    """Return the list that the text spells, or else the text."""
    if not text.startswith(("[", "(")) or not _SPELT_LIST.fullmatch(text):
        return text
    with suppress(ValueError):
        return json.loads(text)
    items = _ITEM.findall(re.sub(r"np\.\w+\(", "", text))
    if "..." in items and (len(items) != 7 or items[3] != "..."):  # NumPy keeps three items on each side
        return text
    with suppress(ValueError, SyntaxError):
        return [ast.literal_eval(item) for item in items if item != "nan"]
    return text


def _as_json(column: Column) -> Column:
    if column.kind == "BLOB[]":
        decoded = Column("", "token", "BLOB").text()
        return column._replace(value=f"to_json(list_transform({column.value}, lambda token: {decoded}))", kind=JSON)
    if column.is_list:
        return column._replace(value=f"to_json({column.value})", kind=JSON)
    return column if column.kind == JSON else column.as_text()


def _document(cell: str | None, column: Column, signs: set[str]) -> str | list[Any]:
    try:
        value = json.loads(cell) if column.kind == JSON and cell else cell
    except RecursionError:
        raise Error(f"{column.name!r} is nested too deeply for a text or a list") from None
    if isinstance(value, str):
        value = _as_list(value)
    if isinstance(value, dict):
        raise Error(f"{column.name!r} holds an object, not a text or a list")
    if isinstance(value, list):
        if ... in value:
            raise Error("NumPy has cut this array short; save the column as lists, or as Parquet")
        return [spelling(token) for token in value if not is_missing(token) and str(token).strip()]
    text = "" if is_missing(value) else str(spelling(value))
    return "" if text.strip() in signs else text


def _cells_beside(table: Table, text: Column, others: list[Column], kept: list[Any]) -> Iterator[tuple[str, int, Any]]:
    """Yield what `Table.cells` does. Just before, the other columns of those rows are added to the list."""
    values = [text.value, *(column.text() if column.kind == JSON else column.value for column in others)]
    selected = ", ".join(f"{value} AS v{at}" for at, value in enumerate(values))
    rows = count(1)
    for part in table.parts([text, *others]):
        for batch in table.database.arrow_batches(f"SELECT {selected} FROM {part.rows()}"):
            kept.append(batch.drop_columns("v0"))
            yield from (("row", next(rows), cell) for cell in batch.column(0).to_pylist())


def texts_in(
    sources: Sequence[Any], settings: Settings, keep: Sequence[str] = (), kept: list[Any] | None = None
) -> Iterator[str | list[Any]]:
    """Yield a document for each row. One without a value is empty. `kept` gets the columns that `keep` names."""
    name = str(settings.table.column)
    signs = set(missing_signs(settings.table, ["nan"]))
    rows = 0
    empty = 0
    with opened_database(name_of(sources), settings.job, _MEMORY_BYTES) as database:
        for table, (found, *others) in open_tables(database, sources, settings, [name, *keep]):
            column = _as_json(found)
            cells = _cells_beside(table, column, others, kept) if others and kept is not None else table.cells(column)
            for unit, number, cell in cells:
                try:
                    document = _document(cell, column, signs)
                except Error as error:
                    raise Error(f"{table.name}, {unit} {number}: {error.message}") from None
                rows += 1
                empty += not document
                yield document
    if rows == empty:
        raise Error(f"{name_of(sources)} is empty: no row has a value for {name!r}")
    log.info("read %r of %s: %s rows, of which %s are empty", name, name_of(sources), f"{rows:,}", f"{empty:,}")
