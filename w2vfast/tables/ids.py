"""What counts as one id, and what as no value. Users, items and nodes all follow these rules."""

from w2vfast.errors import Error, flag
from w2vfast.settings.option import as_list
from w2vfast.settings.reading import TableSettings
from w2vfast.system.progress import logger
from w2vfast.tables.database import literals
from w2vfast.tables.table import ROUNDED, Table

log = logger(__name__)
#: What programs write for "no value".
_SIGNS = ["NULL", "(null)", "\\N", "nan", "NaN", "NaT", "<NA>", "N/A", "n/a", "#N/A", "undefined"]
#: These can be names too: NA is Namibia.
_DOUBTFUL_SIGNS = ["NA", "null", "None"]
ALL_SIGNS = _SIGNS + _DOUBTFUL_SIGNS
_FLOAT = r"-?\d+\.\d+|-?\d(\.\d+)?[eE]\+\d+|-?\d\.\d+[eE]\d\d"
#: A spreadsheet, or printf's %g, has cut these short.
_SHORTENED = r"-?\d\.\d+E\+\d+|-?\d\.\d{5}e\+(0[6-9]|[1-9]\d)"


def missing_signs(settings: TableSettings) -> list[str]:
    """Return the cells that mean no value. An empty one among those that are given says that there are no others."""
    given = as_list(settings.missing)
    return given if "" in given else ["", *given, *_SIGNS]


def without_signs(cell: str, signs: list[str]) -> str:
    return f"CASE WHEN {cell} NOT IN ({literals(signs)}) THEN {cell} END"


def _signs_among(table: Table, name: str, cells: str, settings: TableSettings) -> list[str]:
    """Return the signs for no value among these cells. Among numbers, a doubtful sign is no name."""
    signs = missing_signs(settings)
    doubtful = [] if "" in as_list(settings.missing) else [sign for sign in _DOUBTFUL_SIGNS if sign not in signs]
    found = dict(
        table.database.rows(
            f"SELECT cell, count(*) FROM ({cells}) WHERE cell IN ({literals(signs + doubtful)}) GROUP BY 1"
        )
    )
    for sign in filter(found.__contains__, doubtful):
        if table.database.value(f"{cells} WHERE cell NOT IN ({literals(found)}) AND try_cast(cell AS DOUBLE) IS NULL"):
            given = as_list(settings.missing)
            raise table.doubt(
                f"{name} is {sign!r} in {found[sign]:,} rows",
                f"if that means no value, give {flag('missing', [*given, sign])}, and if it is a name, "
                f"{flag('missing', [*given, ''])}",
            )
    return list(found)


def ids_in(tables: list[Table], places: list[int], settings: TableSettings) -> list[str]:
    """Return SQL for the ids in these columns of loaded tables, or NULL. The columns of all the tables share their ids.

    A missing id makes pandas write 7.0, and R writes 1e+05. Both are whole numbers, unless other ids have fractions.
    """
    first = tables[0]
    name = " or ".join(repr(first.columns[at].name) for at in places)
    parts = (f"SELECT s{at} AS cell FROM {table.rows}" for table in tables for at in places)
    cells = f"SELECT cell FROM ({' UNION ALL '.join(parts)})"
    signs = _signs_among(first, name, cells, settings)
    is_float = f"(contains(cell, '.') OR contains(cell, '+')) AND regexp_full_match(cell, '{_FLOAT}')"
    is_rounded = f"abs(cell::DOUBLE) >= {2**53} OR regexp_full_match(cell, '{_SHORTENED}')"
    ((rounded, are_whole),) = first.database.rows(
        f"SELECT any_value(cell) FILTER ({is_rounded}), bool_and(cell::DOUBLE % 1 = 0) FROM ({cells} WHERE {is_float})"
    )
    if rounded:
        raise Error(f"{first.name}: {name} holds floats such as {rounded}{ROUNDED}")
    ids = [without_signs(f"s{at}", signs) if signs else f"s{at}" for at in places]
    if are_whole:
        return [f"if(regexp_full_match({id}, '{_FLOAT}'), ({id})::DOUBLE::BIGINT::VARCHAR, {id})" for id in ids]
    return ids


def report_skipped(name: str, rows: int) -> None:
    if rows:
        log.warning("%s: skipped %s rows with a cell that has no value", name, f"{rows:,}")
