"""The column of --order-by, as something that sorts as times and numbers do."""

import re
from typing import Any

from w2vfast.corpus.tables.relations import Relation, literal
from w2vfast.errors import Error

_SAMPLE_ROWS = 1000
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_YEAR_FIRST = re.compile(r"\d{4}[-/]\d\d?[-/]\d")
_CLOCKS = "", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"
#: The other ways to write a date. A column must keep to one.
_DATES = {
    "day first": ["%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y", "%d.%m.%y", "%d.%m.%Y"],
    "month first": ["%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y"],
    "with the month's name": ["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"],
}


def _parsed(text: str, dates: list[str]) -> str:
    return f"try_strptime({text}, [{', '.join(literal(date + clock) for date in dates for clock in _CLOCKS)}])"


def sort_key(database: Any, relation: Relation, name: str) -> str:
    """In SQL, and NULL for an empty cell. A later cell of another kind than the first ones is an error."""
    column = relation.column(name)
    if column.kind not in ("VARCHAR", "JSON") and not column.kind.startswith("ENUM"):
        return f"nullif({column.value}, 'nan')" if column.kind in ("FLOAT", "DOUBLE") else column.value
    text = f"nullif(trim({relation.text(name)}), '')"
    filled = f"(SELECT {text} AS cell FROM {relation.rows} WHERE cell IS NOT NULL)"
    sample = [cell for (cell,) in database.execute(f"FROM {filled} LIMIT {_SAMPLE_ROWS}").fetchall()]
    if all(map(_NUMBER.fullmatch, sample)):
        is_long = any(2**53 < abs(float(cell)) < 1e28 for cell in sample)  # such as nanoseconds
        return f"{text}::{'DECIMAL(38, 9)' if is_long else 'DOUBLE'}"
    if all(map(_YEAR_FIRST.match, sample)):
        has_zone = f"length({text}) > 11 AND regexp_matches({text}[12:], '[-+A-Za-z]')"  # those are slow to parse
        return f"CASE WHEN {has_zone} THEN {text}::TIMESTAMPTZ::TIMESTAMP ELSE {text}::TIMESTAMP END"
    checks = ", ".join(f"bool_and({_parsed('cell', dates)} IS NOT NULL)" for dates in _DATES.values())
    fits = database.execute(f"SELECT {checks} FROM (SELECT DISTINCT cell FROM {filled})").fetchone()
    ways = [way for way, holds in zip(_DATES, fits, strict=True) if holds]
    if len(ways) == 1:
        return _parsed(text, _DATES[ways[0]])
    odd = next((cell for cell in sample if not (_NUMBER.fullmatch(cell) or _YEAR_FIRST.match(cell))), sample[0])
    cause = f"could be {' or '.join(ways)}" if ways else "are not all times of one form, or all numbers"
    raise Error(
        f"{relation.name}: the cells of {name!r}, such as {odd[:40]!r}, {cause}; write them as 2025-12-31 23:59"
    )
