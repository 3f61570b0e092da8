"""The rows of any number of tables, stored as one table of DuckDB's that knows where each row came from."""

from collections.abc import Iterable
from concurrent.futures import Future
from typing import Any

from w2vfast.errors import Error
from w2vfast.system.threads import result_of
from w2vfast.tables.database import Database, literals
from w2vfast.tables.table import Column, Part, Table

_PARTS_IN_A_QUERY = 32


class Loaded:
    """Its columns are s0, s1 and so on, and hold text. Each other type has a column of its own, such as s0_DATE."""

    def __init__(self, database: Database, tables: Iterable[tuple[Table, list[Column]]]) -> None:
        self.database = database
        self.rows = ""  # the table's name
        self.kinds: dict[str, str] = {}
        self._parts: list[tuple[str, Part]] = []  # each with the name of its file
        self._insertion: tuple[Future[Any], list[Part]] | None = None
        waiting: list[tuple[Part, list[Column]]] = []
        for table, columns in tables:
            if not self._parts:
                self.first = table
                self.names = [column.name for column in columns]
            for part in table.parts(columns):
                if waiting and (len(waiting) == _PARTS_IN_A_QUERY or _query(*waiting[0]) != _query(part, columns)):
                    self._insert(waiting)
                    waiting = []
                waiting.append((part, columns))
                self._parts.append((table.name, part))
        if waiting:
            self._insert(waiting)
        self._finish_insertion()
        self.count: int = database.value(f"SELECT count(*) FROM {self.rows}") if self.rows else 0

    def _insert(self, parts: list[tuple[Part, list[Column]]]) -> None:
        """Begin to insert the parts, while the caller prepares the next ones."""
        self._finish_insertion()
        first, columns = parts[0]
        values = {}
        for at, column in enumerate(columns):
            name = f"s{at}" if column.kind == "VARCHAR" else f"s{at}_{column.kind.replace(' ', '_')}"
            values[name] = column.value
            if column.constant is not None:
                constants = literals(str(its_columns[at].constant).strip(" ") for _, its_columns in parts)
                values[name] = f"[{constants}][file_index::INT + 1]"
            if self.rows and name not in self.kinds:
                self.database.rows(f"ALTER TABLE {self.rows} ADD COLUMN {name} {column.kind}")
            self.kinds[name] = column.kind
        selected = ", ".join(f"({value})::{self.kinds[name]} AS {name}" for name, value in values.items())
        query = f"SELECT {selected} FROM {first.rows([part.file for part, _ in parts])}"
        self.rows = self.rows or self.database.stored(f"{query} LIMIT 0")
        self._insertion = self.database.start(f"INSERT INTO {self.rows} BY NAME {query}"), [part for part, _ in parts]

    def _finish_insertion(self) -> None:
        if self._insertion:
            call, parts = self._insertion
            result_of(call)
            for part in parts:
                if part.staged:
                    part.staged.unlink()
        self._insertion = None

    def fault(self, row: int, cause: str) -> Error:
        """Return the error for the row with that `rowid`."""
        for name, part in self._parts:
            count = len(part.lines) or self.database.value(f"SELECT count(*) FROM {part.rows()}")
            if row < count:
                place = f"line {part.lines[row]}" if part.lines else f"row {row + 1}"
                return Error(f"{name}, {place}: {cause}")
            row -= count
        raise IndexError(row)

    def drop(self) -> None:
        self.database.rows(f"DROP TABLE {self.rows}")


def _query(part: Part, columns: list[Column]) -> object:
    """Return what two parts must have in common to be read in one query."""
    return part.scan, [(column.value, column.kind) if column.constant is None else None for column in columns]
