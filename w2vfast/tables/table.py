"""A table as something to select from, and its cells as SQL."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from w2vfast.errors import Error, UsageError, flag
from w2vfast.tables.database import SAMPLE_ROWS, Database, failure

JSON = "JSON"
#: The names of the column in which a data frame saves its row labels.
_INDEX_NAMES = "", "Unnamed: 0", "__index_level_0__"
ROUNDED = ", which are too long to be exact, so ids have run together; save that column as text or as integers"


def matching(name: str, names: list[str]) -> list[int]:
    """Return the places of a name: as it is spelt, or else in any case."""
    exact = [at for at, other in enumerate(names) if other == name]
    return exact or [at for at, other in enumerate(names) if other.strip().casefold() == name.strip().casefold()]


class Column(NamedTuple):
    name: str
    value: str  # in SQL
    kind: str = "VARCHAR"  # DuckDB's type

    @property
    def is_list(self) -> bool:
        return self.kind.endswith("]")

    def text(self) -> str:
        """Return its cells as text. Bytes that are not UTF-8, such as a hash, keep their escapes."""
        value = self.value
        if self.is_list or self.kind.startswith(("STRUCT", "MAP")):
            raise UsageError(f"the column {self.name!r} must hold one value in each row, not {self.kind}")
        if self.kind == "FLOAT":
            refusal = failure(f"{self.name!r} holds floats such as ", f"{value}::VARCHAR", ROUNDED)
            value = f"CASE WHEN abs({value}) BETWEEN {2**24} AND 1e38 THEN {refusal} ELSE {value} END"
        if self.kind in ("FLOAT", "DOUBLE"):
            return f"nullif(regexp_replace(({value})::VARCHAR, '\\.0$', ''), 'nan')"
        if self.kind == JSON:
            return f"(nullif({value}::VARCHAR, 'NaN')::JSON ->> '$')"
        return f"coalesce(try(decode({value})), {value}::VARCHAR)" if self.kind == "BLOB" else f"{value}::VARCHAR"

    def trimmed(self) -> "Column":
        """Return the column as text without spaces around it. Few cells have any, and `trim` is slow."""
        text = self.text()
        return Column(
            self.name, f"CASE WHEN {text} ^@ ' ' OR suffix({text}, ' ') THEN trim({text}, ' ') ELSE {text} END"
        )


def typed_columns(database: Database, rows: str) -> list[Column]:
    described = database.rows(f"DESCRIBE SELECT * FROM {rows}")
    return [Column(name, '"' + name.replace('"', '""') + '"', kind) for name, kind, *_ in described]


@dataclass(frozen=True)
class Table:
    database: Database
    name: str  # for messages
    rows: str  # in SQL
    columns: list[Column]
    has_header: bool | None = True  # None if its first rows do not tell. Then the first is among the rows
    first_rows: list[list[str]] = field(default_factory=list)  # of a text file, from any header on
    first_line: int | None = None  # of the rows, if each has a line
    stored: str = ""  # DuckDB's table, once it is loaded

    def doubt(self, cause: str, remedy: str) -> UsageError:
        """Return the error for a table that can be read in two ways."""
        rows = self.first_rows[:3] or [[column.name for column in self.columns]]
        shown = ", ".join(str([cell[:30] for cell in row[:12]]) for row in rows)
        return UsageError(f"{self.name}: {cause}; {remedy}.\nIt starts with {shown}")

    def fault(self, row: int, cause: str) -> Error:
        """Return the error for a row of a loaded table, counted from 0."""
        place = f"row {row + 1}" if self.first_line is None else f"line {row + self.first_line}"
        return Error(f"{self.name}, {place}: {cause}")

    @property
    def data_columns(self) -> list[Column]:
        return [column for column in self.columns if column.name not in _INDEX_NAMES]

    def find(self, names: list[str]) -> list[Column]:
        """Return columns by name, or by number from 1. If a number would mean an index, the index is not counted."""
        means_index = any(self._numbered(name, self.columns) not in (None, *self.data_columns) for name in names)
        found = []
        for name in names:
            named = [self.columns[at] for at in matching(name, [column.name for column in self.columns])]
            if len(named) > 1:
                raise UsageError(f"{self.name} has {len(named)} columns named {name!r}; rename one")
            column = named[0] if named else self._numbered(name, self.data_columns if means_index else self.columns)
            if column is None:
                shown = self.first_rows[0] if self.first_rows else [column.name for column in self.columns]
                cells = ", ".join(repr(cell[:60]) for cell in shown[:50]) or "none"
                hint = f". Columns may be numbers from 1, and {flag('delimiter')} says what lies between them"
                raise UsageError(
                    f"{self.name} has no column {name!r}; its columns are {cells}{hint * bool(self.first_rows)}"
                )
            found.append(column)
        return found

    @staticmethod
    def _numbered(name: str, columns: list[Column]) -> Column | None:
        return columns[int(name) - 1] if name.isdecimal() and 0 < int(name) <= len(columns) else None

    def loaded(self, columns: list[Column], keeps: bool = True) -> "Table":
        """Parse all of it, and store just these columns, with each row's number as `row`.

        Without `keeps`, nothing is stored, and the rows have no numbers: they are parsed as they are asked for.
        """
        return self._with(self.database.stored(f"SELECT {selected(columns)} FROM {self.rows}", keeps), columns, keeps)

    def _with(self, stored: str, columns: list[Column], keeps: bool, condition: str = "true") -> "Table":
        rows = f"(SELECT *{', rowid AS row' * keeps} FROM {stored} WHERE {condition})"
        kept = [column._replace(value=f"s{at}") for at, column in enumerate(columns)]
        return Table(self.database, self.name, rows, kept, self.has_header, self.first_rows, self.first_line, stored)

    def drop(self) -> None:
        """Free the memory of a loaded table."""
        self.database.rows(f"DROP TABLE {self.stored}")

    def without_first_row(self) -> "Table":
        first = self.database.value(f"SELECT min(row) FROM {self.rows}")
        return replace(self, rows=f"(SELECT * FROM {self.rows} WHERE row > {first})", has_header=True)

    def filled(self, text: str) -> str:
        """Return a query for the values of that expression that are not empty, as `cell`."""
        return f"SELECT cell FROM (SELECT {text} AS cell FROM {self.rows}) WHERE cell != ''"

    def sample(self, text: str) -> list[str]:
        return [cell for (cell,) in self.database.rows(f"{self.filled(text)} LIMIT {SAMPLE_ROWS}")]


def selected(columns: list[Column]) -> str:
    return ", ".join(f"{column.value} AS s{at}" for at, column in enumerate(columns))
