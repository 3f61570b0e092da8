"""An open table: its columns, and its rows as something that DuckDB can select from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from w2vfast.errors import UsageError, flag
from w2vfast.tables.database import Database, failure, literal

JSON = "JSON"
#: The names of the column in which a data frame saves its row labels.
_INDEX_NAMES = "", "Unnamed: 0", "__index_level_0__"
ROUNDED = ", which are too long to be exact, so ids have run together; save that column as text or as integers"


def matching(name: str, names: list[str]) -> list[int]:
    """Return the places of a name: as it is spelt, or else in any case."""
    exact = [at for at, other in enumerate(names) if other == name]
    return exact or [at for at, other in enumerate(names) if other.strip().casefold() == name.strip().casefold()]


def json_pointer(keys: Sequence[str]) -> str:
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys))


class Column(NamedTuple):
    name: str
    value: str  # in SQL, in which the table's own columns are c0, c1 and so on
    kind: str = "VARCHAR"  # DuckDB's type
    place: int | None = None  # the number of the column that the value reads
    constant: str | None = None  # its value in all rows, if only a folder's name has it
    fields: tuple[str, ...] = ()  # the keys that lead to its values, within the objects that `value` gives

    def inside(self) -> "Column":
        """Return the column of the values themselves."""
        if not self.fields:
            return self
        objects = f"{self.value}::JSON" if self.kind in (JSON, "VARCHAR") else f"to_json({self.value})"
        return self._replace(value=f"({objects} -> {json_pointer(self.fields)})", kind=JSON, fields=())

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

    def as_text(self) -> "Column":
        return self._replace(value=self.text(), kind="VARCHAR")

    def trimmed(self) -> "Column":
        """Return the column as text without spaces around it. Few cells have any, and `trim` is slow."""
        text = self.text()
        value = f"CASE WHEN {text} ^@ ' ' OR suffix({text}, ' ') THEN trim({text}, ' ') ELSE {text} END"
        return self._replace(value=value, kind="VARCHAR")


def numbered_columns(names: Sequence[str], kinds: Sequence[str]) -> list[Column]:
    return [Column(name, f"c{at}", kind, at) for at, (name, kind) in enumerate(zip(names, kinds, strict=True))]


class Part(NamedTuple):
    """Some rows of a table. DuckDB reads parts with the same scan in one query."""

    scan: str  # SQL, with FILES in the place of a list of files
    file: str = ""  # in SQL
    lines: Sequence[int] = ()  # on which the rows start, in a table of text
    staged: Path | None = None  # to be removed once it is read

    def rows(self, files: Sequence[str] = ()) -> str:
        return self.scan.replace("FILES", f"[{', '.join(files or [self.file])}]")


@dataclass(frozen=True)
class Table:
    database: Database
    name: str  # for messages
    columns: list[Column]
    whole: Part = Part("")
    has_header: bool | None = True  # None if its first rows do not tell. Then the first is among the rows
    first_rows: list[list[str]] = field(default_factory=list)  # of a table of text, from any header on

    def typed(self, columns: list[Column]) -> list[Column]:
        """Return the columns that are to be read, with their types."""
        return columns

    def parts(self, columns: list[Column]) -> Iterator[Part]:
        """Yield the rows, with at least these columns."""
        yield self.whole

    def cells(self, column: Column) -> Iterator[tuple[str, int, Any]]:
        """Yield each cell of a column of text or JSON, after its place: a line or a row, and its number."""
        for part in self.parts([column]):
            for row, cell in enumerate(self.database.column(f"SELECT {column.value} FROM {part.rows()}"), 1):
                yield "row", row, cell

    def doubt(self, cause: str, remedy: str) -> UsageError:
        """Return the error for a table that can be read in two ways."""
        rows = self.first_rows[:3] or [[column.name for column in self.columns]]
        shown = ", ".join(str([cell[:30] for cell in row[:12]]) for row in rows)
        return UsageError(f"{self.name}: {cause}; {remedy}.\nIt starts with {shown}")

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
            column = column or self._field(name)
            if column is None:
                shown = self.first_rows[0] if self.first_rows else [column.name for column in self.columns]
                cells = ", ".join(repr(cell[:60]) for cell in shown[:50]) or "none"
                hint = f". Columns may be numbers from 1, and {flag('delimiter')} says what lies between them"
                raise UsageError(
                    f"{self.name} has no column {name!r}; its columns are {cells}{hint * bool(self.first_rows)}"
                )
            found.append(column)
        return found

    def _field(self, name: str) -> Column | None:
        """Return a field inside a column of objects, such as data.text."""
        outer, *inner = name.split(".")
        places = matching(outer, [column.name for column in self.columns])
        if not inner or len(places) != 1:
            return None
        return self.columns[places[0]]._replace(name=name, fields=tuple(inner))

    @staticmethod
    def _numbered(name: str, columns: list[Column]) -> Column | None:
        return columns[int(name) - 1] if name.isdecimal() and 0 < int(name) <= len(columns) else None
