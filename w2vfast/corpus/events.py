"""A table with an event in each row. DuckDB sorts them, and each group's items become a line."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from w2vfast.corpus.decoding import BLOCK_BYTES, TextBlock, to_block
from w2vfast.corpus.escapes import SIGNS
from w2vfast.corpus.moments import IS_TIED, PERIOD_SHIFT, PERIODS, STARTS_GROUP
from w2vfast.errors import Error
from w2vfast.settings.option import as_list
from w2vfast.settings.settings import Settings
from w2vfast.system.progress import logger
from w2vfast.tables.database import Database, failure, literal, opened_database
from w2vfast.tables.ids import ids_in, report_skipped
from w2vfast.tables.loading import Loaded
from w2vfast.tables.opening import name_of, open_tables
from w2vfast.tables.table import Column
from w2vfast.tables.times import gap_in_units, refuse_bad_time, sort_key, to_load

log = logger(__name__)
_SORT_BYTES = 1e9
#: With less, the sort goes through the disk, and takes half as long again.
_BYTES_PER_EVENT = 100
#: DuckDB's own hash may change with its version, and `md5_number_lower` is slow.
_BASKET_ORDER = "(md5_number(key || item) >> 64)::UBIGINT"
_MOMENT_DIGITS = 5
_MOMENT_BASE = 10_000  # with it, every moment has that many digits
#: DuckDB writes an item a line. A tab comes before a group's first.
_TO_LINES = bytes.maketrans(b"\t\n", b"\n ")


class Events(NamedTuple):
    database: Database
    name: str
    rows: str  # a table with the `key` of each event's group, its `item`, its times and its `place` in the files
    times: list[str]  # the names of those columns
    clock: str  # SQL for an event's time as one number, which is in seconds unless the column has numbers
    has_numbers: bool
    dates: list[str]  # those of the times that are no numbers
    items: str  # a table with each item's `id`


@contextmanager
def opened_events(sources: Sequence[Any], settings: Settings) -> Iterator[Events]:
    """Load tables of events. Rows that lack a value are left out, and counted."""
    table_settings = settings.table
    orders = as_list(table_settings.order_by)
    groups = as_list(table_settings.group_by)
    names = [*orders, *groups, str(table_settings.column)]
    name = name_of(sources)
    no_rows = Error(f"{name} is empty: no row has a value in each of {', '.join(map(repr, names))}")

    def loaded(columns: list[Column]) -> list[Column]:
        return [*map(to_load, columns[: len(orders)]), *(column.as_text() for column in columns[len(orders) :])]

    with opened_database(name, settings.job, _SORT_BYTES) as database:
        opened = open_tables(database, sources, settings, names)
        table = Loaded(database, ((table, loaded(columns)) for table, columns in opened))
        if not table.count:
            raise no_rows
        database.allow_memory(_BYTES_PER_EVENT * table.count)
        ids = [ids_in(table, [at], table_settings) for at in range(len(orders), len(names))]
        *keys, item = (one.of(f"s{at}") for at, one in enumerate(ids, len(orders)))
        key = keys[0]
        if len(keys) > 1:
            are_filled = " AND ".join(f"{one} IS NOT NULL" for one in keys)
            key = f"if({are_filled}, to_json([{', '.join(keys)}])::VARCHAR, NULL)"
        sorting = {f"time{at}": sort_key(table, at, table_settings) for at in range(len(orders))}
        times = list(sorting)
        parsed = "".join(f", {value} AS {time}" for time, value in sorting.items())
        is_whole = " AND ".join(f"{column} IS NOT NULL" for column in ("key", "item", *times))
        everything = f"SELECT {key} AS key, {item} AS item{parsed}, rowid AS place FROM {table.rows}"
        stored = database.stored(f"SELECT * FROM ({everything}) WHERE {is_whole}")

        kept = database.value(f"SELECT count(*) FROM {stored}")
        if kept < table.count:
            for at, time in enumerate(times):
                refuse_bad_time(table, at, sorting[time], table_settings)
        if not kept:
            raise no_rows
        distinct = (database.value(f"SELECT count(DISTINCT id) FROM {one.cells}") for one in ids)
        values = (f"{count:,} of {column!r}" for count, column in zip(distinct, names[len(orders) :], strict=True))
        counts = f"{kept:,} rows, " + " and ".join(values).replace(" of ", " values of ", 1)
        log.info("read %s: %s%s", name, counts, f", in order of {' and '.join(map(repr, orders))}" * bool(orders))
        report_skipped(name, table.count - kept, (sign for one in ids for sign in one.signs))
        table.drop()

        kinds = database.kinds(stored)
        dates = [time for time in times if kinds[time].startswith(("DATE", "TIME", "INTERVAL"))]
        has_numbers = bool(times) and times[0] not in dates
        clock = "time0::DOUBLE" if has_numbers else " + ".join(f"epoch({time})" for time in dates) or "0"
        yield Events(database, name, stored, times, clock, has_numbers, dates, ids[-1].cells)


def _escaped(item: str, all_items: str = "", database: Database | None = None) -> str:
    """Return SQL that escapes an item as escapes.py does. Most names hold no white space but plain spaces."""
    rare = [space for space in SIGNS if space != " "]
    plain = fully = f"replace({item}, ' ', chr(0) || {literal(SIGNS[' '])})"
    for space in rare:
        fully = f"replace({fully}, chr({ord(space)}), chr(0) || {literal(SIGNS[space])})"
    pattern = "[\\x00" + "".join(f"\\x{{{ord(space):x}}}" for space in rare) + "]"
    if database and not database.value(f"SELECT id FROM {all_items} WHERE regexp_matches(id, '{pattern}')"):
        return plain
    checked = f"CASE WHEN contains({item}, chr(0)) THEN {failure('an item holds a NUL byte')} ELSE {fully} END"
    return f"CASE WHEN regexp_matches({item}, '{pattern}') THEN {checked} ELSE {plain} END"


def _is_same_line(events: Events, settings: Settings) -> str:
    is_same = "key = lag(key) OVER ()"
    if settings.table.session_gap is None:
        return is_same
    typical = events.database.value(f"SELECT max(time0)::DOUBLE FROM {events.rows}") if events.has_numbers else None
    gap = gap_in_units(settings.table.session_gap, typical, as_list(settings.table.order_by)[0])
    return f"{is_same} AND ({events.clock}) - lag({events.clock}) OVER () <= {gap}"


def _ordered(events: Events, settings: Settings, columns: str) -> str:
    """Return SQL for the events in order, with their keys, their times and these columns.

    For a recommender a hash orders each basket, so that neither the file nor the items' names do.
    """
    order = ", ".join(["key", *events.times])
    has_baskets = events.times and settings.job.preset == "sessions"
    ties = _BASKET_ORDER if has_baskets else "place"
    return f"(SELECT {order}, {columns} FROM {events.rows} ORDER BY {order}, {ties})"


def _period(events: Events) -> str:
    finite = f"(SELECT {events.clock} AS clock FROM {events.rows}) WHERE isfinite(clock)"
    ((first, last),) = events.database.rows(f"SELECT min(clock), max(clock) FROM {finite}")
    if first == last:
        return "0"
    period = f"(({events.clock}) - ({first!r})) / {last - first!r} * {PERIODS - 1}"
    return f"greatest(0, least({period}, {PERIODS - 1}))::INTEGER"


def _flags(events: Events) -> str:
    is_tied = " AND ".join(f"{time} = lag({time}) OVER ()" for time in events.times) or "false"
    return f"if(key = lag(key) OVER (), if({is_tied}, {IS_TIED}, 0), {STARTS_GROUP})"


def _split_moments(data: bytes) -> tuple[bytes, bytes]:
    """Split off the digits of the moment, in which each row ends."""
    text = np.frombuffer(data, np.uint8)
    digits = np.flatnonzero(text == ord("\n"))[:, None] - np.arange(1, _MOMENT_DIGITS + 1)
    numbers = (text[digits] - ord("0")) @ 10 ** np.arange(_MOMENT_DIGITS)
    return np.delete(text, digits).tobytes(), (numbers - _MOMENT_BASE).astype(np.uint16).tobytes()


def event_blocks(events: Events, settings: Settings, labelled: bool = False) -> Iterator[TextBlock]:
    """Yield the events as lines of text. A labelled line starts with its group."""
    label = f"{_escaped('key')} || ' '" if labelled else "''"
    # What is computed before the sort runs on all threads, and what follows it on one.
    ordered = _ordered(
        events, settings, f"{_escaped('item', events.items, events.database)} AS token, {_period(events)} AS period"
    )
    start = f"if({_is_same_line(events, settings)}, '', chr(9) || {label})"
    moment = f"{_MOMENT_BASE} + (period << {PERIOD_SHIFT}) + {_flags(events)}"
    rows = f"SELECT concat({start}, token, {moment}) FROM {ordered}"
    path = events.database.temporary_file()
    options = "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', NEW_LINE '\n', USE_TMP_FILE false"
    events.database.rows(f"COPY ({rows}) TO {literal(events.database.plain_path(path))} ({options})")
    events.database.rows(f"DROP TABLE {events.rows}")
    with open(path, "rb") as file:
        file.read(1)  # the tab before the first group
        while data := file.read(BLOCK_BYTES) + file.readline():
            text, moments = _split_moments(data)
            block = to_block(text.translate(_TO_LINES).decode(), events.name, False, settings.text, escaped=True)
            yield block._replace(moments=moments)
    yield TextBlock(b"\n", events.name)


def timed_lines(events: Events, settings: Settings) -> Iterator[tuple[str, list[str], list[Any]]]:
    """Return each line's group and items, and the items' times as lists of numbers."""
    numbers = ", ".join(f"epoch({time})" if time in events.dates else f"{time}::DOUBLE" for time in events.times)
    ordered = _ordered(events, settings, "item")
    query = f"SELECT key, {_is_same_line(events, settings)}, [{numbers}], item FROM {ordered}"
    lines: list[tuple[str, list[str], list[Any]]] = []
    for key, is_same_line, time, item in events.database.rows(query):
        if not is_same_line:
            lines.append((key, [], []))
        lines[-1][1].append(item)
        lines[-1][2].append(time)
    return iter(lines)
