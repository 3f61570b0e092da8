import gzip
import json
import lzma
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import w2vfast
from tests.support import FLAGS, lines_of, train

EVENTS = {"column": "item", "group_by": "user", "order_by": "time"}
ROWS = [("u1", 10, "red shoe"), ("u2", 5, "7"), ("u1", 9, "007"), ("u2", 40, 'a,"b";\nc'), ("u1", 100, "é\t\u3000")]
SESSIONS = [["007", "red shoe", "é\t\u3000"], ["7", 'a,"b";\nc']]


def frame(rows=ROWS):
    return pd.DataFrame(rows, columns=["user", "time", "item"])


def write(name, table):
    text = table.to_csv(index=False, sep=";" if "semi" in name else "\t" if "tsv" in name else ",")
    if "json" in name:
        text = table.to_json(orient="records", lines="jsonl" in name)
    if "parquet" in name:
        return duckdb.from_df(table).write_parquet(name) or name
    data = text.encode("utf-16" if "16" in name else "utf-8-sig" if "bom" in name else "utf-8")
    Path(name).write_bytes({".gz": gzip.compress, ".xz": lzma.compress}.get(Path(name).suffix, bytes)(data))
    return name


FORMS = "a.csv semi.csv bom.csv 16.csv a.tsv a.csv.gz a.csv.xz a.jsonl bom.jsonl a.json a.parquet it's[1].csv"


@pytest.mark.parametrize("name", [*FORMS.split(), None])
def test_every_form_of_table_gives_the_same(name):
    encoding = {"encoding": "utf-16"} if name == "16.csv" else {}
    table = write(name, frame()) if name else frame()
    assert lines_of(table, **EVENTS, **encoding) == SESSIONS
    assert lines_of(table, column="item", **encoding) == [item.split() for *_, item in ROWS]


def test_cells_under_a_padded_header_lose_their_padding():
    Path("a.csv").write_text('user, time, item\nu, 2, red shoe\nu, 1, 007\nu, 3, "a, b"\n')
    assert lines_of("a.csv", **EVENTS) == [["007", "red shoe", "a, b"]]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(-5, 12), st.text("x1 \t\n\"',;\x85", max_size=3))))
def test_sessions_are_those_of_a_stable_sort(rows):
    rows = [*rows, ("d", 1, "p"), ("d", 1, "q")]
    kept = sorted((row for row in rows if row[2].strip(" ")), key=lambda row: row[:2])
    expected = [items for user in "abcd" if (items := [item.strip(" ") for who, _, item in kept if who == user])]
    assert lines_of(write("a.csv", frame(rows)), **EVENTS, preset="text") == expected


def test_many_events_in_several_files(caplog):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {name: rng.integers(top, size=300_000) for name, top in zip(frame(), (900, 50, 99), strict=True)}
    )
    expected = (
        table.astype({"user": str, "item": str}).sort_values("time", kind="stable").groupby("user")["item"].agg(list)
    )
    files = [write("a.csv", table[:200_000]), write("b.parquet", table[200_000:])]
    assert lines_of(files, **EVENTS, preset="text", threads=2) == expected.tolist()
    assert not caplog.text


@pytest.mark.parametrize(
    "times",
    [
        ["9", "10", "1e2"],
        ["-1.5", "-1.25", "0"],
        ["1700000000000000001", "1700000000000000002", "1700000000000000003"],
        ["2024-9-30", "2024-10-01 09:00", "2024-10-01T10:00:00.5"],
        ["2024-01-01T12:00:00+05:00", "2024-01-01T08:00:00Z", "2024-01-01 04:00:00-05:00"],
        ["31/01/2024 9:05", "31/01/2024 10:00", "01/02/2024"],
        ["12/31/23 11:00 AM", "12/31/23 1:00 PM", "1/2/24"],
        ["30 Mar 2024", "2 Apr 2024", "1 Jan 2025"],
    ],
)
def test_times_sort_as_times(times):
    rows = [("u", time, item) for time, item in zip(times, "abc", strict=True)]
    assert lines_of(write("a.csv", frame(rows[::-1])), **EVENTS) == [["a", "b", "c"]]


@pytest.mark.parametrize(
    ("times", "message"), [(["01/02/2024", "03/01/2024"], "day first or month first"), (["1", "soon"], "'soon'")]
)
def test_times_are_not_guessed(times, message):
    with pytest.raises(w2vfast.Error, match=message):
        lines_of(frame([("u", time, "a") for time in times]), **EVENTS)


def test_empty_cells_are_skipped_and_counted(caplog):
    Path("a.csv").write_text(
        "user,time,item\r\nu,1,a\r\n,2,b\r\nu,,c\r\nu,3,\r\n\r\nu,4,NA\r\nu,5,null\r\n", "utf-8", newline=""
    )
    assert lines_of("a.csv", **EVENTS, missing="") == [["a", "NA", "null"]]
    assert "skipped 3 rows" in caplog.text
    assert lines_of(frame([("u", 1, 7), ("u", 2, None), ("u", 3, 8)]), **EVENTS) == [["7", "8"]]


def test_a_column_may_hold_lists(caplog):
    caplog.set_level("INFO", "w2vfast")
    documents = [["New York", "is"], None, [], ["007", "big"]]
    Path("a.jsonl").write_text("".join(json.dumps({"a/b": tokens}) + "\n" for tokens in documents), "utf-8", newline="")
    for table in "a.jsonl", pd.DataFrame({"a/b": documents}), write("a.parquet", pd.DataFrame({"a/b": documents})):
        assert lines_of(table, column="a/b", lowercase=True) == [["new york", "is"], ["007", "big"]]
    assert caplog.text.count("4 rows, of which 2 are empty") == 3


def test_quotation_marks_in_a_plain_tsv_are_text():
    Path("a.tsv").write_text('id\ttext\n1\t"Go" she said\n2\t"No\n')
    assert lines_of("a.tsv", column="text") == [['"Go"', "she", "said"], ['"No']]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_what_is_wrong_with_a_table_is_named(cli, name):
    write(name, frame(ROWS * 3))
    assert cli(f"train {name} --column text").failed_with("'text'", "'item'", "'user'", status=2)
    ended = cli(f"train {name} {FLAGS}")
    assert ended.failed_with("--column", status=2)
    ended = cli(f"train {name} {FLAGS} --column item --group-by user -o out.bin")
    assert (ended.failed_with("binary format cannot hold"), "epoch" in ended.err) == (True, False)
    Path(name).write_bytes(Path(name).read_bytes()[:-7] + b'\xff"')
    assert cli(f"train {name} --column item").failed_with(name)


def test_items_with_spaces_survive_every_store(cli):
    write("a.csv", frame([("u", time, item) for time, item in enumerate(["red shoe", "007", "7"] * 3)]))
    assert cli("encode a.csv --column item --group-by user -o ids --min-count 1 --save-vocab vocab").status == 0
    train("ids", checkpoint="run", read_vocab="vocab", output="out.vec")
    assert w2vfast.load("out.vec").words == ["red shoe", "007", "7"]
    assert train([["new one", "red shoe"]], update="run").words == ["red shoe", "007", "7", "new one"]
