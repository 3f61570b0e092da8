"""The column of --order-by, as something that sorts as times and numbers do."""

import re
from collections.abc import Callable

from w2vfast.errors import Error, UsageError, flag
from w2vfast.settings.reading import TableSettings, gap_in_seconds
from w2vfast.tables.database import SAMPLE_ROWS, Database, literal, literals
from w2vfast.tables.ids import ALL_SIGNS, missing_signs, without_signs
from w2vfast.tables.loading import Loaded
from w2vfast.tables.table import Column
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
#: DuckDB's parsers keep six digits of a second.
_NANOSECONDS = r"(:\d\d[.,]\d{6})(\d{1,3})"
_WITHOUT_ZONE = {"TIMESTAMP WITH TIME ZONE": "TIMESTAMP", "TIMESTAMPTZ_NS": "TIMESTAMP_NS"}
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
        WHEN {cell} LIKE '____-__-_____:__:__' THEN try_cast({cell} AS TIMESTAMP)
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


def _ways_of(database: Database, cell: str) -> dict[str, list[str]]:
    """Return the formats of each way that reads this cell. The cell's own comes first, since a failure is slow."""
    ways = {}
    for way, dates in _WAYS.items():
        formats = [form for date in dates for clock in _CLOCKS if (form := (date + clock).strip())]
        tries = ", ".join(f"try_strptime({literal(cell)}, {literal(form)}) IS NOT NULL" for form in formats)
        fits = database.rows(f"SELECT {tries}")[0]
        if any(fits):
            ways[way] = [formats[fits.index(True)], *formats]
    return ways


def _other_form(database: Database, name: str, sample: list[str], all_cells: str) -> Parser:
    """Find the dates' form, from all files together, and from as many cells as it takes."""
    ways = _ways_of(database, sample[0])
    while ways:
        fits = _fits(database, list(map(_with_whole_years, ways.values())), sample)
        ways = {way: formats for (way, formats), holds in zip(ways.items(), fits, strict=True) if holds}
        if len(ways) < 2:
            break
        fails_one = " OR ".join(f"{_with_whole_years(formats)('cell')} IS NULL" for formats in ways.values())
        telling = database.value(f"{all_cells} WHERE {fails_one}")
        if telling is None:
            break
        sample = [telling]
    if len(ways) == 1:
        return _with_whole_years(*ways.values())
    odd = next((cell for cell in sample if not (NUMBER.fullmatch(cell) or re.match(_YEAR_FIRST, cell))), sample[0])
    subject = f"the cells of {name}, such as {odd[:40]!r},"
    if not ways:
        raise Error(f"{subject} are not all times of one known form, or all numbers; {_REMEDY}")
    remedies = " or ".join(flag("time_format", formats[0]) for formats in ways.values())
    raise Error(f"{subject} could be {' or '.join(ways)}; give {remedies}")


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
        raise Error(f"the cells of {name}, such as {sample[0]!r}, could be day first or month first; {_REMEDY}")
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
    """Keep typed times and fractions as they are, though in UTC, and load all else as text."""
    if column.kind in _WITHOUT_ZONE:
        return column._replace(kind=_WITHOUT_ZONE[column.kind])
    return column if column.kind.startswith(("DATE", "TIME", "INTERVAL", "FLOAT", "DOUBLE")) else column.trimmed()


def _parsed(table: Loaded, at: int, cell: str, settings: TableSettings) -> str | None:
    """Return SQL that parses the cells of text, or None if there are none."""
    database = table.database
    filled = f"SELECT cell FROM (SELECT {cell} AS cell FROM {table.rows}) WHERE cell IS NOT NULL"
    is_long = f"strlen(s{at}) > 22 AND regexp_matches(s{at}, '{_NANOSECONDS}')"
    has_nanoseconds = database.value(f"SELECT true FROM {table.rows} WHERE {is_long}")

    def to_microseconds(cell: str) -> str:
        return rf"regexp_replace({cell}, '{_NANOSECONDS}', '\1')" if has_nanoseconds else cell

    all_cells = f"SELECT cell FROM (SELECT {to_microseconds('cell')} AS cell FROM ({filled}))"
    sample = list(dict.fromkeys(found for (found,) in database.rows(f"{all_cells} LIMIT {SAMPLE_ROWS}")))
    if not sample:
        return None
    if settings.time_format and at == 0:
        parse = _by_given_format(settings.time_format)
    else:
        parse = _parser(database, f"{table.names[at]!r} in {table.first.name}", sample, all_cells)
    parsed = parse(to_microseconds(f"s{at}"))
    if has_nanoseconds:
        parsed = (
            f"make_timestamp_ns(epoch_ns({parsed}) + rpad(regexp_extract(s{at}, '{_NANOSECONDS}', 2), 3, '0')::INT)"
        )
    return f"CASE WHEN {cell} IS NOT NULL THEN {parsed} END"


def _text_of(at: int, settings: TableSettings) -> str:
    return without_signs(f"s{at}", [*missing_signs(settings), *ALL_SIGNS])  # no time is spelt like any of them


def sort_key(table: Loaded, at: int, settings: TableSettings) -> str:
    """Return SQL for a column's times. It is NULL for no value, and for a cell that `refuse_bad_time` refuses."""
    signs = literals([*missing_signs(settings), "nan"])
    keys = [f"if({name}::VARCHAR IN ({signs}), NULL, {name})" for name in table.kinds if name.startswith(f"s{at}_")]
    if f"s{at}" in table.kinds and (parsed := _parsed(table, at, _text_of(at, settings), settings)):
        keys.append(parsed)
    return f"coalesce({', '.join(keys)}, NULL)" if keys else "NULL::DOUBLE"


def refuse_bad_time(table: Loaded, at: int, key: str, settings: TableSettings) -> None:
    if f"s{at}" not in table.kinds:
        return
    is_bad = f"{_text_of(at, settings)} IS NOT NULL AND {key} IS NULL"
    for row, cell in table.database.rows(f"SELECT rowid, s{at} FROM {table.rows} WHERE {is_bad} LIMIT 1"):
        cause = f"has an unclear zone or another form than the cells before; {_REMEDY}"
        if settings.time_format and at == 0:
            cause = f"does not fit {flag('time_format')}"
        raise table.fault(row, f"{table.names[at]!r} has the cell {cell[:40]!r}, which {cause}")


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
