"""The column of --order-by, as something that sorts as times and numbers do."""

import re
from collections.abc import Callable

from w2vfast.corpus.tables.database import Database, failure, literal, literals
from w2vfast.corpus.tables.relation import MISSING_SIGNS, Relation
from w2vfast.errors import Error, flag
from w2vfast.system.progress import logger
from w2vfast.text.tokens import NUMBER

log = logger(__name__)
#: From a cell to its time, or to NULL if it has another form. Both are SQL.
Parser = Callable[[str], str]

_REMEDY = f"give the form with {flag('time_format')}, such as '%d/%m/%Y %H:%M'"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_CLOCK = r"[ T]+\d\d?:\d\d(:\d\d([.,]\d+)?)?"
#: Other abbreviations, such as BST or IST, mean different zones to different people.
_NAMED_ZONE = r"UTC|GMT|CET|EET|WET|MET|EST|MST|HST|[A-Za-z]+/[A-Za-z_/+0-9-]+"
_ZONE = rf"(Z| ?[-+]\d\d(:?\d\d)?| ({_NAMED_ZONE}))"
_ABBREVIATION = re.compile(r".*\d( [A-Z]{3,5})")
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %H:%M:%S,%f", " %I:%M %p", " %I:%M:%S %p", " %I:%M:%S.%f %p"]
#: The other ways to write a date. A column must keep to one. Two digits fit %Y too, so %y comes first.
_WAYS = {
    "day first": ["%d/%m/%y", "%d/%m/%Y", "%d-%m-%y", "%d-%m-%Y", "%d.%m.%y", "%d.%m.%Y"],
    "month first": ["%m/%d/%y", "%m/%d/%Y", "%m-%d-%y", "%m-%d-%Y"],
    "year first": ["%y-%m-%d", "%y/%m/%d", "%y.%m.%d"],
    "with the month's name": ["%d %b %Y", "%d %B %Y", "%d-%b-%y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"],
    "times of day": [""],
}


def _number(sample: list[str]) -> Parser:
    is_long = any(2**53 < abs(float(cell)) < 1e28 for cell in sample)  # such as nanoseconds
    return lambda cell: f"try_cast({cell} AS {'DECIMAL(38, 9)' if is_long else 'DOUBLE'})"


def _by_formats(formats: list[str]) -> Parser:
    return lambda cell: f"try_strptime({cell}, [{literals(formats)}])::TIMESTAMP"


def _with_whole_years(formats: list[str]) -> Parser:
    """The first format is tried on its own, which is fast. It must not take the year 24 for a year of four digits."""

    def parse(cell: str) -> str:
        first = _by_formats(formats[:1])(cell)
        return f"CASE WHEN {first} >= '1000-01-01' THEN {first} ELSE {_by_formats(formats[1:])(cell)} END"

    return parse


def _by_given_format(time_format: str) -> Parser:
    parse = _by_formats([time_format])
    if "%z" in time_format:  # DuckDB does not take Z for an offset
        return lambda cell: parse(f"regexp_replace({cell}, 'Z$', '+00:00')")
    if "%Z" in time_format:
        return lambda cell: f"CASE WHEN regexp_matches({cell}, '\\b({_NAMED_ZONE})\\b') THEN {parse(cell)} END"
    return parse


def _year_first(cell: str) -> str:
    """DuckDB's cast ignores what it does not know, such as PM. So it gets only the forms that it reads whole."""
    dashed = rf"regexp_replace({cell}, '^(\d+)[/.](\d+)[/.]', '\1-\2-')"
    tidied = rf"regexp_replace(replace({dashed}, ',', '.'), ' ([-+]\d)', '\1')"
    with_half_days = _by_formats([f"%Y-%m-%d{clock}" for clock in _CLOCKS if "%p" in clock])
    return rf"""CASE
        WHEN regexp_full_match({cell}, '\d+-\d+-\d+([ T][\d:.]+Z?)?') THEN try_cast({cell} AS TIMESTAMP)
        WHEN regexp_full_match({cell}, '{_YEAR_FIRST}({_CLOCK})?') THEN try_cast({tidied} AS TIMESTAMP)
        WHEN regexp_full_match({cell}, '{_YEAR_FIRST}{_CLOCK}{_ZONE}') THEN try_cast({tidied} AS TIMESTAMPTZ)::TIMESTAMP
        ELSE {with_half_days(dashed)} END"""


def _fits(database: Database, parsers: list[Parser], cells: list[str]) -> list[bool]:
    """Whether each parser reads all the cells."""
    checks = ", ".join(f"bool_and({parse('cell')} IS NOT NULL)" for parse in parsers)
    return list(database.rows(f"SELECT {checks} FROM (SELECT unnest([{literals(cells)}]) AS cell)")[0])


def _ways_of(database: Database, cell: str) -> dict[str, Parser]:
    """Those that read this cell. Each tries the cell's own format first, since a format that fails is slow."""
    ways = {}
    for way, dates in _WAYS.items():
        formats = [form for date in dates for clock in _CLOCKS if (form := (date + clock).strip())]
        tries = ", ".join(f"try_strptime({literal(cell)}, {literal(form)}) IS NOT NULL" for form in formats)
        fits = database.rows(f"SELECT {tries}")[0]
        if any(fits):
            own = formats[fits.index(True)]
            ways[way] = _with_whole_years([own, *formats])
    return ways


def _other_form(database: Database, name: str, sample: list[str], all_cells: str) -> Parser:
    """The form is judged on all files together, and on as many cells as it takes."""
    ways = _ways_of(database, sample[0])
    while ways:
        fits = _fits(database, list(ways.values()), sample)
        ways = {way: parse for (way, parse), holds in zip(ways.items(), fits, strict=True) if holds}
        if len(ways) < 2:
            break
        fails_one = " OR ".join(f"{parse('cell')} IS NULL" for parse in ways.values())
        telling = database.rows(f"SELECT cell FROM ({all_cells}) WHERE {fails_one} LIMIT 1")
        if not telling:
            break
        sample = [telling[0][0]]
    odd = next((cell for cell in sample if not (NUMBER.fullmatch(cell) or re.match(_YEAR_FIRST, cell))), sample[0])
    subject = f"the cells of {name!r}, such as {odd[:40]!r},"
    if len(ways) == 2 and "year first" in ways and "-" not in sample[0]:  # that is rare with slashes or dots
        del ways["year first"]
        log.warning("%s are read %s, but could be year first; if they are, %s", subject, next(iter(ways)), _REMEDY)
    if len(ways) == 1:
        return next(iter(ways.values()))
    cause = f"could be {' or '.join(ways)}" if ways else "are not all times of one known form, or all numbers"
    raise Error(f"{subject} {cause}; {_REMEDY}")


def _parser(database: Database, name: str, sample: list[str], all_cells: str) -> Parser:
    if all(map(NUMBER.fullmatch, sample)):
        return _number(sample)
    zones = {found[1] if (found := _ABBREVIATION.fullmatch(cell)) else "" for cell in sample}
    zone = zones.pop()
    if zone and not zones and not re.fullmatch(_NAMED_ZONE, zone.strip()):  # whichever it means, the order is the same

        def without_zone(cell: str) -> str:
            return f"nullif(regexp_extract({cell}, '^(.*){zone}$', 1), '')"

        cut_cells = f"SELECT {without_zone('cell')} AS cell FROM ({all_cells})"
        parse = _parser(database, name, [cell.removesuffix(zone) for cell in sample], cut_cells)
        return lambda cell: parse(without_zone(cell))
    if all(re.match(_YEAR_FIRST, cell) for cell in sample):
        return _year_first
    return _other_form(database, name, sample, all_cells)


def _cell(relation: Relation, name: str) -> str:
    """No time is spelt as a sign for "no value"."""
    text = f"trim({relation.text(name)})"
    return f"CASE WHEN {text} NOT IN ('', {literals(MISSING_SIGNS)}) THEN {text} END"


def _needs_parsing(relation: Relation, name: str, time_format: str | None) -> bool:
    column = relation.column(name)
    return column.is_text or (bool(time_format) and not column.kind.startswith(("DATE", "TIME")))


def _typed_key(relation: Relation, name: str) -> str:
    column = relation.column(name)
    has_value = f"{relation.text(name)} IS NOT NULL"
    if relation.missing or column.kind in ("FLOAT", "DOUBLE"):
        return f"CASE WHEN {has_value} THEN {column.value} END"
    return column.value


def sort_keys(relations: list[Relation], name: str, time_format: str | None) -> list[str]:
    """For each relation: SQL that is NULL for an empty cell. A cell of another form than the first ones is an error."""
    spelt = [relation for relation in relations if _needs_parsing(relation, name, time_format)]
    sample = list(dict.fromkeys(cell for relation in spelt for cell in relation.sample(_cell(relation, name))))
    if time_format:
        parse = _by_given_format(time_format)
        cause = f"which does not fit {flag('time_format')}"
    else:
        all_cells = " UNION ALL ".join(f"({relation.filled(_cell(relation, name))})" for relation in spelt)
        parse = _parser(relations[0].database, name, sample, all_cells)
        cause = f"which has an unclear zone or another form than the cells before; {_REMEDY}"
    keys = []
    for relation in relations:
        if not _needs_parsing(relation, name, time_format):
            keys.append(_typed_key(relation, name))
        elif not sample:
            keys.append("NULL")
        else:
            cell = _cell(relation, name)
            refusal = failure(f"{name!r} has the cell '", cell, f"', {cause}")
            keys.append(f"CASE WHEN {cell} IS NOT NULL THEN coalesce({parse(cell)}, {refusal}) END")
    return keys
