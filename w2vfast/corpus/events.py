"""A table with an event in each row. DuckDB sorts them, and each group's items become a line."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.escapes import MAX_TOKEN_BYTES, to_bytes
from w2vfast.errors import Error, flag
from w2vfast.settings.option import as_list
from w2vfast.settings.settings import Settings
from w2vfast.system.progress import logger
from w2vfast.tables.database import Database, opened_database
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
_ORDER_OF_TIES = "(md5_number(key || item) >> 64)::UBIGINT"
_ROWS_AT_ONCE = 1 << 20
#: An event's flags have 16 bits. With this one, it is its group's first. With --session-gap, a group has several lines.
STARTS_GROUP = 1
#: It has the time of the one before.
IS_TIED = 2
#: The other bits number its period: the log's time is cut into this many of equal length.
PERIODS = 1 << 14
PERIOD_SHIFT = 2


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


def _is_same_line(events: Events, settings: Settings) -> str:
    is_same = "key = lag(key) OVER ()"
    if settings.table.session_gap is None:
        return is_same
    typical = events.database.value(f"SELECT max(time0)::DOUBLE FROM {events.rows}") if events.has_numbers else None
    gap = gap_in_units(settings.table.session_gap, typical, as_list(settings.table.order_by)[0])
    return f"{is_same} AND ({events.clock}) - lag({events.clock}) OVER () <= {gap}"


def _time_span(events: Events) -> tuple[float, float] | None:
    finite = f"(SELECT {events.clock} AS clock FROM {events.rows}) WHERE isfinite(clock)"
    ((first, last),) = events.database.rows(f"SELECT min(clock), max(clock) FROM {finite}")
    return None if first is None or not events.times else (float(first), float(last))


def _period(events: Events, span: tuple[float, float] | None) -> str:
    if not span or span[0] == span[1]:
        return "0"
    period = f"(({events.clock}) - ({span[0]!r})) / {span[1] - span[0]!r} * {PERIODS - 1}"
    return f"greatest(0, least({period}, {PERIODS - 1}))::INTEGER"


class SortedEvents(NamedTuple):
    """Events in order of group and time. A row has the item's `number`, `starts_line`, `flags` and `key`."""

    database: Database
    rows: str
    size: int
    items: list[str]
    time_span: tuple[float, float] | None

    def batches(self, columns: str) -> Iterator[dict[str, Array]]:
        for first in range(0, self.size, _ROWS_AT_ONCE):
            among = f"rowid >= {first} AND rowid < {first + _ROWS_AT_ONCE}"
            yield self.database.arrays(f"SELECT {columns} FROM {self.rows} WHERE {among}")


def _checked_item(item: str, events: Events, settings: Settings) -> str:
    if "\0" in item:
        raise Error(f"cannot read {events.name}: an item holds a NUL byte")
    if len(item) > MAX_TOKEN_BYTES // 4 and len(to_bytes(item)) > MAX_TOKEN_BYTES:
        raise Error(
            f"{events.name}: with {flag('group_by')}, each cell of {settings.table.column!r} is one token, and one has "
            f"over {MAX_TOKEN_BYTES:,} bytes; for texts, leave out {flag('group_by')}"
        )
    return item


def sorted_events(events: Events, settings: Settings, with_times: bool = False) -> SortedEvents:
    """Sort the events. A hash orders ids that have one time, so that neither the file nor their names do.

    With times, each row also has those as `time0`, `time1` and so on.
    """
    database = events.database
    span = _time_span(events)
    numbers = database.stored(f"SELECT DISTINCT id AS item FROM {events.items}")
    order = ", ".join(["key", *events.times])
    ties = _ORDER_OF_TIES if events.times and settings.text.ids else "place"
    # What is computed before the sort runs on all threads, and what follows it on one.
    numbered = f"{events.rows} JOIN (SELECT item, rowid::UINTEGER AS number FROM {numbers}) USING (item)"
    ordered = f"SELECT {order}, number, {_period(events, span)} AS period FROM {numbered} ORDER BY {order}, {ties}"
    is_tied = " AND ".join(f"{time} = lag({time}) OVER ()" for time in events.times) or "false"
    flags = f"if(key = lag(key) OVER (), if({is_tied}, {IS_TIED}, 0), {STARTS_GROUP}) + (period << {PERIOD_SHIFT})"
    columns = [
        "number",
        f"if({_is_same_line(events, settings)}, false, true) AS starts_line",
        f"({flags})::USMALLINT AS flags",
        "if(starts_line, key, NULL) AS key",
    ]
    if with_times:
        columns += [f"{'epoch' * (time in events.dates)}({time})::DOUBLE AS {time}" for time in events.times]
    rows = database.stored(f"SELECT {', '.join(columns)} FROM ({ordered})")
    database.rows(f"DROP TABLE {events.rows}")
    items = [_checked_item(item, events, settings) for item in database.column(f"SELECT item FROM {numbers}")]
    return SortedEvents(database, rows, database.value(f"SELECT count(*) FROM {rows}"), items, span)


class Line(NamedTuple):
    label: str  # its group, or its number from 1
    tokens: list[str]
    times: list[Any]  # of each token, as a list of numbers, if they were asked for


def event_lines(sources: Sequence[Any], settings: Settings, with_times: bool = False) -> Iterator[Line]:
    with opened_events(sources, settings) as opened:
        events = sorted_events(opened, settings, with_times)
        names = np.array(events.items, object)
        times = opened.times if with_times else []
        line = None
        for batch in events.batches(", ".join(["number", "starts_line", "key", *times])):
            items = names[batch["number"]].tolist()
            clocks = np.column_stack([batch[time] for time in times]).tolist() if times else []
            starts = np.flatnonzero(batch["starts_line"])
            edges = [*starts.tolist(), len(items)]
            if line:  # it began in the last batch
                line.tokens.extend(items[: edges[0]])
                line.times.extend(clocks[: edges[0]])
            for key, (first, stop) in zip(np.asarray(batch["key"])[starts], pairwise(edges), strict=True):
                if line:
                    yield line
                line = Line(key, items[first:stop], clocks[first:stop])
        if line:
            yield line
