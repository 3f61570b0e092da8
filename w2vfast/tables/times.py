"""The column of --order-by, as something that sorts as times and numbers do."""

import re
from collections.abc import Callable

from w2vfast.errors import Error, UsageError, flag
from w2vfast.settings.reading import TableSettings, gap_in_seconds
from w2vfast.tables.database import Database, failure, literal, literals
from w2vfast.tables.ids import ALL_SIGNS, missing_signs, without_signs
from w2vfast.tables.table import Column, Table
from w2vfast.text.tokens import NUMBER

#: From a cell to its time, or to NULL if it has another form. Both are SQL.
Parser = Callable[[str], str]

_REMEDY = f"give the form with {flag('time_format')}, such as '%d/%m/%Y %H:%M'"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_CLOCK = r"[ T]+\d\d?:\d\d(:\d\d([.,]\d+)?)?"
#: Other abbreviations, such as BST or IST, mean different zones to different people.
_NAMED_ZONE = r"UTC|GMT|CET|EET|WET|MET|EST|MST|HST|[A-Za-z]+/[A-Za-z_/+0-9-]+"
_ZONE = rf"(Z| ?[-+]\d\d(:?\d\d)?| ({_NAMED_ZONE}))"
#: In summer, people mean by these either their own offset, or the local time.
_OFFSETS = {"CET": "+01:00", "MET": "+01:00", "EET": "+02:00", "WET": "+00:00"}
_SUMMER_OFFSETS = {"CEST": "+02:00", "EEST": "+03:00", "WEST": "+01:00"}
#: Dates as plain numbers. With the day or the month first, a leading zero may be lost.
_DIGITS = {"%Y%m%d%H%M%S": 14, "%Y%m%d": 8, "%d%m%Y": 8, "%m%d%Y": 8}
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
    """Return a parser that tries the first format alone, which is fast, and never reads 24 as the year 0024."""

    def parse(cell: str) -> str:
        first = _by_formats(formats[:1])(cell)
        return f"CASE WHEN {first} >= '1000-01-01' THEN {first} ELSE {_by_formats(formats[1:])(cell)} END"

    return parse


def _with_offsets(cell: str) -> str:
    for zone, offset in (_OFFSETS | _SUMMER_OFFSETS).items():
        cell = f"replace({cell}, '{zone}', '{offset}')"
    return cell


def _by_given_format(time_format: str) -> Parser:
    parse = _by_formats([time_format])
    if time_format in _DIGITS:
        return lambda cell: parse(f"lpad({cell}, greatest({_DIGITS[time_format]}, strlen({cell}))::INT, '0')")
    if "%z" in time_format:  # DuckDB does not take Z for an offset
        return lambda cell: parse(f"regexp_replace({cell}, 'Z$', '+00:00')")
    if "%Z" in time_format:
        by_offset = _by_formats([time_format.replace("%Z", "%z")])
        is_named = f"'\\b({_NAMED_ZONE})\\b'"
        by_name = "if(regexp_matches({}, {}), {}, NULL)".format
        return lambda cell: f"coalesce({by_offset(_with_offsets(cell))}, {by_name(cell, is_named, parse(cell))})"
    return parse


def _year_first(cell: str) -> str:
    """Return SQL that casts only the forms which DuckDB reads whole.

    Its cast ignores what it does not know, such as PM.
    """
    dashed = rf"regexp_replace({cell}, '^(\d+)[/.](\d+)[/.]', '\1-\2-')"
    dashed = rf"regexp_replace({dashed}, '([ T]\d+:\d+)(Z|[-+ ][^AP].*)$', '\1:00\2')"  # a zone needs seconds
    tidied = rf"regexp_replace(replace({dashed}, ',', '.'), ' ([-+]\d)', '\1')"
    zoned = f"try_cast({tidied} AS TIMESTAMPTZ)::TIMESTAMP"
    fixed = f"try_cast(regexp_replace({_with_offsets(tidied)}, ' \\+', '+') AS TIMESTAMPTZ)::TIMESTAMP"
    with_half_days = _by_formats([f"%Y-%m-%d{clock}" for clock in _CLOCKS if "%p" in clock])
    plain = r"\d+-\d+-\d+([ T][\d:.]+|[ T]\d+:\d+:[\d.]+Z)?"
    return f"""CASE
        WHEN regexp_full_match({cell}, '{plain}') THEN try_cast({cell} AS TIMESTAMP)
        WHEN regexp_full_match({cell}, '{_YEAR_FIRST}({_CLOCK})?') THEN try_cast({tidied} AS TIMESTAMP)
        WHEN regexp_matches({cell}, ' ({"|".join(_SUMMER_OFFSETS)})$') THEN {fixed}
        WHEN regexp_matches({cell}, ' ({"|".join(_OFFSETS)})$') THEN if({zoned} = {fixed}, {fixed}, NULL)
        WHEN regexp_full_match({cell}, '{_YEAR_FIRST}{_CLOCK}{_ZONE}') THEN {zoned}
        ELSE {with_half_days(dashed)} END"""


def _fits(database: Database, parsers: list[Parser], cells: list[str]) -> list[bool]:
    """Return whether each parser reads all the cells."""
    checks = ", ".join(f"bool_and({parse('cell')} IS NOT NULL)" for parse in parsers)
    return list(database.rows(f"SELECT {checks} FROM (SELECT unnest([{literals(cells)}]) AS cell)")[0])


def _ways_of(database: Database, cell: str) -> dict[str, Parser]:
    """Return the formats that read this cell. Each tries the cell's own first, since a failure is slow."""
    ways = {}
    for way, dates in _WAYS.items():
        formats = [form for date in dates for clock in _CLOCKS if (form := (date + clock).strip())]
        tries = ", ".join(f"try_strptime({literal(cell)}, {literal(form)}) IS NOT NULL" for form in formats)
        fits = database.rows(f"SELECT {tries}")[0]
        if any(fits):
            own = formats[fits.index(True)]
            ways[way] = _with_whole_years([own, *formats])
    return ways


def _most_compact(database: Database, ways: dict[str, Parser], all_cells: str) -> dict[str, Parser]:
    """Keep the readings that span the least time.

    With the day taken for the year, some days would spread over decades.
    """
    spans = ", ".join(f"epoch(max({parse('cell')})) - epoch(min({parse('cell')}))" for parse in ways.values())
    (found,) = database.rows(f"SELECT {spans} FROM (SELECT DISTINCT cell FROM ({all_cells}))")
    return {way: ways[way] for way, span in zip(ways, found, strict=True) if span <= 3 * min(found)}


def _other_form(database: Database, name: str, sample: list[str], all_cells: str) -> Parser:
    """Find the dates' form, from all files together, and from as many cells as it takes."""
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
    if len(ways) == 2 and "year first" in ways:
        ways = _most_compact(database, ways, all_cells)
    if len(ways) == 1:
        return next(iter(ways.values()))
    cause = f"could be {' or '.join(ways)}" if ways else "are not all times of one known form, or all numbers"
    raise Error(f"{subject} {cause}; {_REMEDY}")


def _date_in_digits(database: Database, name: str, sample: list[str], all_cells: str) -> Parser | None:
    def parser(form: str) -> Parser:
        def parse(cell: str) -> str:
            date = _by_formats([form])(f"lpad({cell}, {_DIGITS[form]}, '0')")
            return f"if(year({date}) BETWEEN 1900 AND 2099 AND strlen({cell}) <= {_DIGITS[form]}, {date}, NULL)"

        return parse

    if not sample or not all(len(cell) in (7, 8, 14) for cell in sample):
        return None
    forms = [form for form in _DIGITS if not database.value(f"{all_cells} WHERE {parser(form)('cell')} IS NULL")]
    if len(forms) > 1 and not forms[0].startswith("%Y"):
        raise Error(f"the cells of {name!r}, such as {sample[0]!r}, could be day first or month first; {_REMEDY}")
    return parser(forms[0]) if forms else None


def _parser(database: Database, name: str, sample: list[str], all_cells: str) -> Parser:
    if all(map(NUMBER.fullmatch, sample)):
        return _date_in_digits(database, name, sample, all_cells) or _number(sample)
    zones = {found[1] if (found := _ABBREVIATION.fullmatch(cell)) else "" for cell in sample}
    zone = zones.pop()
    if zone and not zones and zone != " UTC" and not database.value(f"{all_cells} WHERE NOT suffix(cell, '{zone}')"):
        # whichever it means, the order is the same

        def without_zone(cell: str) -> str:
            return f"nullif(regexp_extract({cell}, '^(.*){zone}$', 1), '')"

        cut_cells = f"SELECT cell FROM (SELECT {without_zone('cell')} AS cell FROM ({all_cells}))"
        parse = _parser(database, name, [cell.removesuffix(zone) for cell in sample], cut_cells)
        return lambda cell: parse(without_zone(cell))
    if all(re.match(_YEAR_FIRST, cell) for cell in sample):
        return _year_first
    return _other_form(database, name, sample, all_cells)


def to_load(column: Column) -> Column:
    """Keep typed times and fractions as they are, and load all else as text."""
    return column if column.kind.startswith(("DATE", "TIME", "INTERVAL", "FLOAT", "DOUBLE")) else column.trimmed()


def sort_keys(tables: list[Table], at: int, settings: TableSettings) -> list[str]:
    """Return SQL for that column of each loaded table, which is NULL for no value.

    A cell of another form is an error.
    """
    name = tables[0].columns[at].name
    cell = without_signs(f"s{at}", [*missing_signs(settings), *ALL_SIGNS])  # no time is spelt like any of them
    spelt = [table for table in tables if table.columns[at].kind == "VARCHAR"]
    sample = list(dict.fromkeys(found for table in spelt for found in table.sample(cell)))
    if settings.time_format and at == 0:
        parse = _by_given_format(settings.time_format)
        cause = f"which does not fit {flag('time_format')}"
    else:
        all_cells = f"SELECT cell FROM ({' UNION ALL '.join(f'({table.filled(cell)})' for table in spelt)})"
        parse = _parser(tables[0].database, name, sample, all_cells)
        cause = f"which has an unclear zone or another form than the cells before; {_REMEDY}"
    refusal = failure(f"{name!r} has the cell '", f"s{at}", f"', {cause}")
    parsed = f"coalesce({parse(f's{at}')}, {refusal})" if sample else "NULL"
    typed = f"if(s{at}::VARCHAR IN ({literals([*missing_signs(settings), 'nan'])}), NULL, s{at})"
    return [f"if({cell} IS NULL, NULL, {parsed})" if table in spelt else typed for table in tables]


def gap_in_units(gap: float | str, typical: float | None, name: str) -> float:
    """Return the gap in the unit of a column of numbers, of which one is given. None stands for times, in seconds."""
    units = [unit for unit in (1, 1e3, 1e6, 1e9) if typical is None or 1e8 <= typical / unit < 1e11]  # since 1970
    if isinstance(gap, str):
        if not units:
            raise UsageError(
                f"the unit of {name!r} is not known; give {flag('session_gap')} as a bare number, in that unit"
            )
        return gap_in_seconds(gap) * units[0]
    if units and units[0] > 1 and 0 < gap / units[0] < 60:
        raise UsageError(
            f"{name!r} counts parts of a second, so {flag('session_gap', gap)} is unclear; "
            f"give its unit, as in {flag('session_gap', f'{gap:g}s')}"
        )
    return gap
