"""A table with an event in each row. DuckDB sorts them, and each group's items become a line."""

from collections.abc import Iterator
from pathlib import Path

from w2vfast.corpus.decoding import BLOCK_BYTES, Block, to_block
from w2vfast.corpus.escapes import SIGNS
from w2vfast.corpus.tables.database import Database, failure, literal, literals
from w2vfast.corpus.tables.relation import MISSING_SIGNS, Relation, report_skipped, typed_columns
from w2vfast.corpus.tables.times import sort_keys
from w2vfast.errors import flag
from w2vfast.settings.option import as_list
from w2vfast.settings.settings import Settings
from w2vfast.system.progress import logger
from w2vfast.system.threads import in_background

log = logger(__name__)
#: DuckDB writes an item a line, after these marks. A row with an empty cell has only its mark.
_STARTS_GROUP = b"\t"
_IS_EMPTY = b"\v"
_MAY_BE_MISSING = b"\f"
_TO_LINES = bytes.maketrans(_STARTS_GROUP + b"\n" + _IS_EMPTY, b"\n  ")


def _escaped(item: str) -> str:
    """As in escapes.py. Most names hold no white space but plain spaces."""
    rare = [space for space in SIGNS if space != " "]
    plain = fully = f"replace({item}, ' ', chr(0) || {literal(SIGNS[' '])})"
    for space in rare:
        fully = f"replace({fully}, chr({ord(space)}), chr(0) || {literal(SIGNS[space])})"
    pattern = "[\\x00" + "".join(f"\\x{{{ord(space):x}}}" for space in rare) + "]"
    checked = f"CASE WHEN contains({item}, chr(0)) THEN {failure('an item holds a NUL byte')} ELSE {fully} END"
    return f"CASE WHEN regexp_matches({item}, '{pattern}') THEN {checked} ELSE {plain} END"


def _key(cells: list[str]) -> str:
    """One text that tells the groups apart, or NULL if a cell is empty."""
    if len(cells) == 1:
        return cells[0]
    is_whole = " AND ".join(f"trim({cell}) != ''" for cell in cells)
    return f"CASE WHEN {is_whole} THEN to_json([{', '.join(cells)}])::VARCHAR END"


def _may_be_missing(cell: str) -> str:
    return f"{cell} IN ({literals(MISSING_SIGNS)})"


def _all_events(relations: list[Relation], settings: Settings) -> str:
    times = ["0"] * len(relations)
    if settings.table.order_by:
        times = sort_keys(relations, settings.table.order_by, settings.table.time_format)
    parts = []
    for relation, time in zip(relations, times, strict=True):
        group = [relation.ids(name) for name in as_list(settings.table.group_by)]
        item = relation.ids(str(settings.table.column))
        is_doubtful = " OR ".join(map(_may_be_missing, [*group, item]))
        cells = f"{_key(group)} AS key, {time} AS time, {item} AS item, {is_doubtful} AS is_doubtful"
        parts.append(f"SELECT {cells} FROM {relation.rows}")
    return " UNION ALL ".join(parts)


def _seconds_since_last(database: Database, events: str) -> str:
    kind = next(column.kind for column in typed_columns(database, f"({events})") if column.name == "time")
    seconds = "epoch(time)" if kind.startswith(("DATE", "TIME", "INTERVAL")) else "time::DOUBLE"
    return f"{seconds} - lag({seconds}) OVER ()"


def _marked_items(database: Database, events: str, session_gap: float | None, labelled: bool) -> str:
    """Rows of equal time keep the order of the input."""
    is_whole = "trim(key) != '' AND time IS NOT NULL AND trim(item) != ''"
    rows = f"SELECT CASE WHEN {is_whole} THEN key END AS key, time, item, is_doubtful FROM ({events})"
    numbered = f"SELECT *, row_number() OVER () AS number FROM ({rows})"
    ordered = f"SELECT key, time, item, is_doubtful FROM ({numbered}) ORDER BY key, time, number"
    goes_on = "key = lag(key) OVER ()"
    if session_gap is not None:
        goes_on += f" AND {_seconds_since_last(database, events)} <= {session_gap}"
    label = f"{_escaped('key')} || ' '" if labelled else "''"
    start = f"CASE WHEN {goes_on} THEN '' ELSE chr({ord(_STARTS_GROUP)}) || {label} END"
    doubt = f"CASE WHEN is_doubtful THEN chr({ord(_MAY_BE_MISSING)}) ELSE '' END"
    line = f"CASE WHEN key IS NULL THEN chr({ord(_IS_EMPTY)}) ELSE {start} || {doubt} || {_escaped('item')} END"
    return f"SELECT {line} FROM ({ordered})"


def _warn_of_missing(relations: list[Relation], settings: Settings) -> None:
    """NA may be Namibia, so only the user can say."""
    for name in [*as_list(settings.table.group_by), str(settings.table.column)]:
        cells = " UNION ALL ".join(f"({relation.filled(relation.text(name))})" for relation in relations)
        query = f"SELECT cell, count(*) FROM ({cells}) WHERE {_may_be_missing('cell')} GROUP BY 1 ORDER BY 2 DESC, 1"
        for cell, count in relations[0].database.rows(query):
            log.warning(
                f"%r is %r in %s rows, and is taken as one id; if it means no value, name it with {flag('missing')}",
                name,
                cell,
                f"{count:,}",
            )


def _write_marked_items(relations: list[Relation], settings: Settings, labelled: bool) -> Path:
    database = relations[0].database
    path = database.temporary_file()
    query = _marked_items(database, _all_events(relations, settings), settings.table.session_gap, labelled)
    options = "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', NEW_LINE '\\n'"
    database.connection.execute(f"COPY ({query}) TO {literal(str(path))} ({options})")
    return path


def event_blocks(relations: list[Relation], name: str, settings: Settings, labelled: bool) -> Iterator[Block]:
    """A labelled line starts with its group."""
    skipped = 0
    has_doubts = False
    with open(in_background(_write_marked_items, relations, settings, labelled), "rb") as file:
        is_first = True
        while data := file.read(BLOCK_BYTES) + file.readline():
            skipped += data.count(_IS_EMPTY)
            has_doubts |= _MAY_BE_MISSING in data
            text = data.translate(_TO_LINES, _MAY_BE_MISSING).decode()
            if is_first:
                text = text.removeprefix("\n")
                is_first = False
            yield to_block(text, name, False, settings.text, escaped=True)
    yield Block(b"\n", name)
    report_skipped(name, skipped)
    if has_doubts:
        _warn_of_missing(relations, settings)
