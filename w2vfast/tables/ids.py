"""What counts as one id, and what as no value. Users, items and nodes all follow these rules."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from w2vfast.errors import Error, flag
from w2vfast.settings.option import as_list
from w2vfast.settings.reading import TableSettings
from w2vfast.system.progress import logger
from w2vfast.tables.database import literals
from w2vfast.tables.loading import Loaded
from w2vfast.tables.table import ROUNDED

log = logger(__name__)
#: What programs write for "no value".
_SIGNS = ["NULL", "(null)", "\\N", "NaN", "NaT", "<NA>", "N/A", "n/a", "#N/A", "undefined"]
#: These can be names too: NA is Namibia, and nan a language.
_DOUBTFUL_SIGNS = ["NA", "null", "None", "nan"]
ALL_SIGNS = _SIGNS + _DOUBTFUL_SIGNS
_FLOAT = r"-?\d+\.\d+|-?\d(\.\d+)?[eE]\+\d+|-?\d\.\d+[eE]\d\d"
#: A spreadsheet, or printf's %g, has cut these short.
_SHORTENED = r"-?\d\.\d+E\+\d+|-?\d\.\d{5}e\+(0[6-9]|[1-9]\d)"


def missing_signs(settings: TableSettings, more: Iterable[str] = ()) -> list[str]:
    """Return the cells that mean no value. An empty one among those that are given says that there are no others."""
    given = as_list(settings.missing)
    return given if "" in given else ["", *given, *_SIGNS, *more]


def without_signs(cell: str, signs: list[str]) -> str:
    return f"CASE WHEN {cell} NOT IN ({literals(signs)}) THEN {cell} END" if signs else cell


def plain_id(cell: str) -> str:
    """Return a whole number that is spelt as a float as an integer, and any other id as it is."""
    is_whole = re.fullmatch(_FLOAT, cell) and float(cell).is_integer() and abs(float(cell)) < 2**53
    return str(int(float(cell))) if is_whole else cell


def id_rules_of(words: list[str]) -> dict[str, bool]:
    """Return the setting by which tables keep ids such as 7.0, if a model has any."""
    has_floats = any(plain_id(word) != word for word in words if "." in word or "+" in word)
    return {"exact_ids": True} if has_floats else {}


def _signs_among(table: Loaded, name: str, distinct: str, settings: TableSettings) -> list[str]:
    """Return the signs for no value among these cells. Among numbers, a doubtful sign is no name."""
    signs = missing_signs(settings)
    doubtful = [sign for sign in missing_signs(settings, _DOUBTFUL_SIGNS) if sign not in signs]
    found = dict(table.database.rows(f"SELECT cell, rows FROM {distinct} WHERE cell IN ({literals(signs + doubtful)})"))
    for sign in filter(found.__contains__, doubtful):
        is_name = f"cell NOT IN ({literals(found)}) AND try_cast(cell AS DOUBLE) IS NULL"
        if table.database.value(f"SELECT cell FROM {distinct} WHERE {is_name}"):
            given = as_list(settings.missing)
            raise table.first.doubt(
                f"{name} is {sign!r} in {found[sign]:,} rows",
                f"if that means no value, give {flag('missing', [*given, sign])}, and if it is a name, "
                f"{flag('missing', [*given, ''])}",
            )
    return list(found)


def _as_integer(cell: str) -> str:
    is_whole = f"regexp_full_match({cell}, '{_FLOAT}') AND try_cast({cell} AS DOUBLE) % 1 = 0"
    return f"CASE WHEN {is_whole} THEN ({cell})::DOUBLE::BIGINT::VARCHAR ELSE {cell} END"


def _has_whole_floats(table: Loaded, name: str, distinct: str, settings: TableSettings) -> bool:
    """Return whether any id is like 7.0. Ask before merging it with 7 where other ids have fractions."""
    floats = (
        f"FROM {distinct} WHERE (contains(cell, '.') OR contains(cell, '+')) AND regexp_full_match(cell, '{_FLOAT}')"
    )
    is_rounded = f"abs(cell::DOUBLE) >= {2**53} OR regexp_full_match(cell, '{_SHORTENED}')"
    is_whole = "cell::DOUBLE % 1 = 0"
    ((rounded, has_whole, has_fractions),) = table.database.rows(
        f"SELECT any_value(cell) FILTER ({is_rounded}), bool_or({is_whole}), bool_or(NOT {is_whole}) FROM ({floats})"
    )
    if rounded:
        raise Error(f"{table.first.name}: {name} holds floats such as {rounded}{ROUNDED}")
    if has_whole and has_fractions and settings.exact_ids is None:
        twins = (
            f"SELECT [min(cell), max(cell)] FROM {distinct} GROUP BY {_as_integer('cell')} HAVING min(cell) < max(cell)"
        )
        if pair := table.database.value(twins):
            remedy = f"if those are two ids, give {flag('exact_ids', True)}, and else {flag('exact_ids', False)}"
            raise table.first.doubt(f"{name} has both {pair[0]} and {pair[1]}", remedy)
    return bool(has_whole)


class Ids(NamedTuple):
    """The ids of some columns. They are worked out once for each distinct cell."""

    cells: str  # a table of each `id`, in as many rows as it has spellings, with the `place` where each first stands
    signs: list[str]  # for no value, as far as the columns have them
    has_padding: bool
    has_whole_floats: bool

    def of(self, cell: str) -> str:
        """Return SQL for a cell's id, which is NULL for no value."""
        cell = without_signs(f"trim({cell}, ' ')" if self.has_padding else cell, self.signs)
        return _as_integer(cell) if self.has_whole_floats else cell


def ids_in(table: Loaded, columns: list[int], settings: TableSettings) -> Ids:
    """Find the ids that these columns share. pandas writes 7.0 if an id is missing, and R 1e+05: both are whole."""
    name = " or ".join(repr(table.names[at]) for at in columns)
    cells = (f"SELECT s{at} AS cell, {len(columns)} * rowid + {at} AS place FROM {table.rows}" for at in columns)
    distinct = table.database.stored(
        f"SELECT cell, count(*) AS rows, min(place) AS place FROM ({' UNION ALL '.join(cells)}) GROUP BY cell"
    )
    has_padding = bool(table.database.value(f"SELECT true FROM {distinct} WHERE cell ^@ ' ' OR suffix(cell, ' ')"))
    if has_padding:
        distinct = (
            f"(SELECT trim(cell, ' ') AS cell, sum(rows) AS rows, min(place) AS place FROM {distinct} GROUP BY 1)"
        )
    signs = _signs_among(table, name, distinct, settings)
    ids = Ids("", signs, has_padding, not settings.exact_ids and _has_whole_floats(table, name, distinct, settings))
    return ids._replace(cells=f"(SELECT {ids.of('cell')} AS id, place FROM {distinct} WHERE id IS NOT NULL)")


def report_skipped(name: str, rows: int, signs: Iterable[str] = ()) -> None:
    if rows:
        examples = "".join(f", such as {sign!r}" for sign in sorted(filter(None, signs))[:1])
        log.warning("%s: skipped %s rows with a cell that has no value%s", name, f"{rows:,}", examples)
