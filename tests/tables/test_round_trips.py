"""Tables that Python's `csv`, pandas and Arrow write come back cell for cell, also when they span many blocks."""

import csv

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import w2vfast
from w2vfast.settings.resolving import resolve
from w2vfast.tables.database import opened_database
from w2vfast.tables.loading import Loaded
from w2vfast.tables.opening import open_tables

NAMES = ["id", "text", "label"]
PIECES = st.sampled_from([*'ab ,;|\t"\\#\n\r', "\r\n", '""', "é", "中", "\ufeff", "\x1f", "\x85", "long cell " * 40])
CELLS = st.lists(PIECES, max_size=6).map("".join).map(lambda cell: cell.lstrip(" "))
PLAIN_CELLS = st.text("ab é", max_size=4).map(str.strip)
ROWS = st.lists(st.tuples(PLAIN_CELLS, PLAIN_CELLS) | st.tuples(CELLS, CELLS), min_size=1, max_size=30)
TITLES = ["", "Report of March\n", '"Survey\nQ1 2025",\n', '# filter: {"a": 1}\n\n', '"Top" items\n']


def with_csv(rows, file, delimiter, quotes_all):
    quoting = csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([NAMES, *rows])


def with_pandas(rows, file, delimiter, has_index):
    pd.DataFrame(rows, columns=NAMES).to_csv(file, sep=delimiter, index=has_index, lineterminator="\r\n")


def with_arrow(rows, file, delimiter, _):
    table = pa.table(list(zip(*rows, strict=True)), NAMES)
    file.flush()
    pyarrow.csv.write_csv(table, file.buffer, pyarrow.csv.WriteOptions(delimiter=delimiter))


FILES = st.tuples(
    ROWS,
    st.sampled_from([with_csv, with_pandas, with_arrow]),
    st.sampled_from(",;\t|"),
    st.booleans(),
    st.sampled_from(TITLES),
)


@pytest.fixture(autouse=True)
def small_buffers(monkeypatch):
    monkeypatch.setattr("w2vfast.system.inputs.BLOCK_CHARACTERS", 20)
    monkeypatch.setattr("w2vfast.tables.opening._SAMPLE_CHARACTERS", 100)
    monkeypatch.setattr("w2vfast.tables.delimited._BYTES_IN_A_PART", 50)
    monkeypatch.setattr("w2vfast.tables.loading._PARTS_IN_A_QUERY", 3)


def streamed_and_loaded(paths, **options):
    """The rows as documents get them, and as events and edges do."""
    resolved = resolve({"threads": 2, **options})
    with opened_database("", resolved.job, 0) as database:
        columns = [
            [
                cell
                for table, found in open_tables(database, paths, resolved, NAMES)
                for *_, cell in table.cells(found[at])
            ]
            for at in range(3)
        ]
        loaded = Loaded(database, open_tables(database, paths, resolved, NAMES))
        stored = database.rows(f"SELECT coalesce(COLUMNS(*), '') FROM {loaded.rows} ORDER BY rowid")
    return list(zip(*columns, strict=True)), stored


@settings(max_examples=200)
@given(st.lists(FILES, min_size=1, max_size=3))
def test_every_cell_comes_back(files):
    expected = []
    paths = [f"{number}.txt" for number in range(len(files))]
    for path, (pairs, write, delimiter, variant, title) in zip(paths, files, strict=True):
        rows = [(str(number), *pair) for number, pair in enumerate(pairs, len(expected))]
        expected += rows
        with open(path, "w", newline="", encoding="utf-8") as file:
            file.write(title)
            write(rows, file, delimiter, variant)
    try:
        found = streamed_and_loaded(paths)
    except w2vfast.Error as question:
        assert "quotation marks enclose what looks like" in str(question)
        found = streamed_and_loaded(paths, quotes=True)
    assert found == (expected, expected)


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from(['"', '""', "a", '"a"', "a,b,c\n", '"a","","c"\n', ",", ",", "\n", "\r", "\r\n"]), max_size=12
    )
)
def test_any_text_gives_the_rows_of_a_strict_reader_or_is_refused(pieces):
    with open("a.csv", "w", newline="") as file:
        file.write("id,text,label\n" + "1,2,3\n" * 20 + "".join(pieces))
    try:
        with open("a.csv", newline="") as file:
            rows = [row for row in csv.reader(file, strict=True) if len(row) > 2 or any(map(str.strip, row))][1:]
    except csv.Error:
        rows = [[]]
    if all(len(row) > 2 and not "".join(row[3:]).strip() for row in rows):
        expected = [tuple(row[:3]) for row in rows]
        assert streamed_and_loaded(["a.csv"], quotes=True) == (expected, expected)
        return
    resolved = resolve({})
    with pytest.raises(w2vfast.Error, match=r"a.csv, line \d+"), opened_database("", resolved.job, 0) as database:
        Loaded(database, open_tables(database, ["a.csv"], resolved, NAMES))
