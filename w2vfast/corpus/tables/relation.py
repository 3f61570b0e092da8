"""A file or a data frame as something to select from, and its columns as SQL."""

import re
from typing import NamedTuple

from w2vfast.corpus.tables.database import SAMPLE_ROWS, Database, literals
from w2vfast.errors import Error, UsageError, flag
from w2vfast.settings.option import as_list
from w2vfast.settings.settings import Settings
from w2vfast.system.progress import logger

log = logger(__name__)
JSON = "JSON"
#: What programs write for "no value".
MISSING_SIGNS = [
    *("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT"),
    *("NULL", "null", "(null)", "\\N", "None", "undefined"),
]
#: From here on, a float stands for several whole numbers.
_EXACT_BELOW = {"FLOAT": 2**24, "DOUBLE": 2**53}
_WHOLE_FLOAT = r"-?\d+\.0+"
_FLOAT = rf"{_WHOLE_FLOAT}|-?\d(\.\d+)?[eE]\+\d+|-?\d\.\d+[eE]\d\d"


def wanted_columns(settings: Settings) -> list[str]:
    return [*as_list(settings.table.column), *as_list(settings.table.group_by), *as_list(settings.table.order_by)]


def matching(name: str, names: list[str]) -> list[int]:
    """The places of a name: as it is spelt, or else in any case."""
    exact = [at for at, other in enumerate(names) if other == name]
    return exact or [at for at, other in enumerate(names) if other.strip().casefold() == name.casefold()]


def report_skipped(name: str, rows: int) -> None:
    if rows:
        log.warning("%s: skipped %s rows with an empty cell", name, f"{rows:,}")


class Column(NamedTuple):
    name: str
    value: str  # in SQL
    kind: str  # DuckDB's type

    @property
    def is_list(self) -> bool:
        return self.kind.endswith("]")

    @property
    def is_text(self) -> bool:
        return self.kind in ("VARCHAR", "BLOB", JSON) or self.kind.startswith("ENUM")


def _decoded(value: str) -> str:
    """Bytes that are not UTF-8, such as a hash, keep their escapes."""
    return f"coalesce(try(decode({value})), {value}::VARCHAR)"


def typed_columns(database: Database, rows: str) -> list[Column]:
    columns = []
    for name, kind, *_ in database.rows(f"DESCRIBE SELECT * FROM {rows}"):
        identifier = '"' + name.replace('"', '""') + '"'
        columns.append(Column(name, identifier, kind))
    return columns


class Relation(NamedTuple):
    database: Database
    name: str  # for messages
    rows: str  # in SQL
    columns: list[Column]
    missing: list[str]  # cells that mean no value

    def column(self, name: str) -> Column:
        found = matching(name, [column.name for column in self.columns])
        if len(found) > 1:
            raise UsageError(f"{self.name} has {len(found)} columns named {name!r}; rename one")
        if not found:
            names = ", ".join(repr(column.name[:60]) for column in self.columns[:50]) or "none"
            hint = ""
            if name.isdecimal() and names.split(",")[0] != "'1'":
                hint = f". If its first row is data, give {flag('no_header')}"
            raise UsageError(f"{self.name} has no column {name!r}; its columns are {names}{hint}")
        return self.columns[found[0]]

    def text(self, name: str) -> str:
        """NULL where there is no value."""
        column = self.column(name)
        if column.is_list or column.kind.startswith(("STRUCT", "MAP")):
            raise UsageError(f"{self.name}: {name!r} must hold one value in each row, not {column.kind}")
        if column.kind in _EXACT_BELOW:
            text = f"nullif(regexp_replace({column.value}::VARCHAR, '\\.0$', ''), 'nan')"
        elif column.kind == JSON:
            text = f"(nullif({column.value}::VARCHAR, 'NaN')::JSON ->> '$')"
        elif column.kind == "BLOB":
            text = _decoded(column.value)
        else:
            text = f"{column.value}::VARCHAR"
        if self.missing:
            return f"CASE WHEN trim({text}) NOT IN ({literals(self.missing)}) THEN {text} END"
        return text

    def filled(self, text: str) -> str:
        """A query for the values of that expression that are not empty, as `cell`."""
        return f"SELECT cell FROM (SELECT {text} AS cell FROM {self.rows}) WHERE trim(cell) != ''"

    def sample(self, text: str) -> list[str]:
        return [cell for (cell,) in self.database.rows(f"{self.filled(text)} LIMIT {SAMPLE_ROWS}")]

    def ids(self, name: str) -> str:
        """As `text`. One missing id makes pandas hold a column of ids as floats, and 7.0 is then the id 7."""
        text = self.text(name)
        kind = self.column(name).kind
        if kind not in _EXACT_BELOW and not any(re.fullmatch(_FLOAT, cell) for cell in self.sample(text)):
            return text
        is_float = "true" if kind in _EXACT_BELOW else f"regexp_full_match(cell, '{_FLOAT}')"
        is_rounded = f"{is_float} AND abs(try_cast(cell AS DOUBLE)) >= {_EXACT_BELOW.get(kind, 2**53)}"
        is_rounded += r" OR regexp_full_match(cell, '\d\.\d+E\+\d+')"  # as spreadsheets shorten them
        ((rounded, cells, floats, integers),) = self.database.rows(
            f"SELECT any_value(cell) FILTER ({is_rounded}), count(*), "
            f"count(*) FILTER (regexp_full_match(cell, '{_WHOLE_FLOAT}')), "
            f"count(*) FILTER (regexp_full_match(cell, '-?\\d+')) "
            f"FROM ({self.filled(text)}) WHERE cell NOT IN ({literals(MISSING_SIGNS)})"
        )
        if rounded:
            raise Error(
                f"{self.name}: {name!r} holds floats such as {rounded}, which are too long to be exact, so ids have "
                "run together; load and save that column as text or as integers"
            )
        if floats == cells:
            return f"regexp_replace({text}, '\\.0+$', '')"
        if floats and integers:
            log.warning("%s: %r has cells like 7 and cells like 7.0, and those stay different ids", self.name, name)
        return text

    def document(self, name: str) -> tuple[str, bool]:
        """A text or a list, and whether it comes as JSON."""
        column = self.column(name)
        if column.kind == "BLOB[]":
            return f"to_json(list_transform({column.value}, lambda token: {_decoded('token')}))", True
        if column.kind == JSON:
            return column.value, True
        if column.is_list:
            return f"to_json({column.value})", True
        return self.text(name), False
