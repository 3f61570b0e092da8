"""Tables as people and programs really save them."""

import csv
import json
import sys
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import w2vfast
from tests.support import COMMAND, lines_of, run, shell, train
from w2vfast.corpus.lines import labelled_lines
from w2vfast.settings.resolving import resolve

EVENTS = {"column": "item", "group_by": "user", "order_by": "time"}
EV = "--column item --group-by user --order-by time"
CLEAN = "user,time,item\nu,2,b\nv,1,c\nu,1,a\nv,2,d\n"
SESSIONS = [["a", "b"], ["c", "d"]]


def saved(content, name="a.csv"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def frame(rows):
    return pd.DataFrame(rows, columns=["user", "time", "item"])


def with_times(times, name="a.csv"):
    """The items are 0, 1, 2 and so on, and the rows are in the opposite order."""
    frame([("u", time, item) for item, time in enumerate(times)][::-1]).to_csv(name, index=False)
    return name


def _with_csv_module(table, name, **dialect):
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows([list(table), *table.astype(object).fillna("").values])


WRITERS = {
    "pandas.csv": lambda table, name: table.to_csv(name),
    "floats.csv": lambda table, name: table.astype({"user": float}).to_csv(name, index=False),
    "excel.csv": lambda table, name: table.to_csv(
        name, sep=";", encoding="utf-8-sig", lineterminator="\r\n", date_format="%d.%m.%Y %H:%M"
    ),
    "us.tsv.gz": lambda table, name: table.to_csv(name, sep="\t", date_format="%m/%d/%Y %I:%M %p"),
    "iso.jsonl": lambda table, name: table.to_json(name, orient="records", lines=True, date_format="iso"),
    "floats.json": lambda table, name: table.astype({"user": float}).to_json(name, orient="records", date_format="iso"),
    "pandas.parquet": lambda table, name: table.astype({"item": "category"}).to_parquet(name),
    "arrow.csv": lambda table, name: pa.csv.write_csv(pa.Table.from_pandas(table), name),
    "binary.parquet": lambda table, name: pa.parquet.write_table(
        pa.Table.from_pandas(table).set_column(2, "item", pa.array(table["item"], pa.binary())), name
    ),
    "module.csv": _with_csv_module,
    "quoted.csv": lambda table, name: _with_csv_module(table, name, quoting=csv.QUOTE_ALL, delimiter="|"),
}
ITEMS = st.sampled_from(["007", "7", "red shoe", "café", "a,b", 'say "hi"', "x;y|z", "#1", "中文"])


@settings(max_examples=8)
@given(st.lists(st.tuples(st.none() | st.integers(1, 3), st.integers(0, 600_000), ITEMS), max_size=25))
def test_one_set_of_events_gives_one_corpus_however_it_is_written(events):
    events = [*events, (4, 20_000, "p"), (4, 20_001, "q")]
    rows = [(user, datetime(2024, 1, 1) + timedelta(minutes=minutes), item) for user, minutes, item in events]
    table = frame(rows).astype({"user": "Int64"})
    in_order = sorted(rows, key=lambda row: row[1])
    expected = [items for user in range(5) if (items := [item for who, _, item in in_order if who == user])]
    for name, write in WRITERS.items():
        write(table, name)
        assert lines_of(name, **EVENTS) == expected, name
    for other in (
        table,
        table.astype(object),
        table.convert_dtypes(dtype_backend="pyarrow"),
        pa.Table.from_pandas(table),
    ):
        assert lines_of(other, **EVENTS) == expected


def test_ids_that_pandas_made_floats_are_the_same_ids(caplog):
    old = train(saved("user,time,item\n1,1,7\n1,2,8\n"), checkpoint="run", **EVENTS)
    frame([(1, 1, 7), (1, 2, None), (1, 3, 8)]).to_csv("b.csv")
    assert train("b.csv", update="run").words == old.words == ["7", "8"]
    assert "new tokens" not in caplog.text
    assert lines_of(saved("user,time,item\n1,1,1.0\n1,2,1.5\n"), **EVENTS) == [["1", "1.5"]]
    with pytest.raises(w2vfast.Error, match="of the new tokens are words of run"):
        train("a.csv", update="run")


@pytest.mark.parametrize("form", ["frame", "csv", "json", "float32", "spreadsheet"])
def test_floats_that_cannot_be_exact_ids_are_refused(form):
    table = frame([("u", 1, 2.0**60), ("u", 2, 2.0**60 + 1)])
    tables = {
        "frame": table,
        "csv": saved(table.to_csv()),
        "json": saved(table.to_json(orient="records"), "a.json"),
        "float32": table.assign(item=np.float32(2**25)),
        "spreadsheet": saved("user,time,item\nu,1,4.00638E+12\n", "b.csv"),
    }
    with pytest.raises(w2vfast.Error, match="too long to be exact"):
        lines_of(tables[form], **EVENTS)


def test_long_integers_in_json_are_exact():
    ids = [10**21 + 1, 10**21 + 2]
    assert lines_of(saved(json.dumps({"t": ids}), "a.jsonl"), column="t") == [list(map(str, ids))]
    rows = "".join(json.dumps({"user": 1, "time": 1, "item": item}) + "\n" for item in ids)
    assert lines_of(saved(rows, "b.jsonl"), **EVENTS) == [list(map(str, ids))]


def test_a_frames_objects_are_not_judged_by_a_sample():
    items = pd.Series([*range(12_345), "007", *range(7655)], dtype=object)
    (line,) = lines_of(pd.DataFrame({"user": 1, "item": items}), column="item", group_by="user")
    assert line == list(map(str, items))


def test_frames_with_unusual_columns():
    table = pd.DataFrame({"t": [np.array(["a b", "c"]), np.array([7.0, np.nan, 8.0]), ("x", b"y"), pd.NA]})
    table["month"] = pd.period_range("2025-01", periods=4, freq="M")[::-1]
    assert lines_of(table, column="t") == [["a b", "c"], ["7", "8"], ["x", "y"]]
    table = table.assign(user=1, item=list("abcd"))
    assert lines_of(table, **EVENTS | {"order_by": "month"}) == [list("dcba")]
    assert lines_of(pd.DataFrame(["a b"]), column="0") == [["a", "b"]]


def test_token_lists_that_were_saved_as_text():
    documents = pd.DataFrame({"t": [["red shoe", "it's"], None, [1, 2]]})
    for table in saved(documents.to_csv()), documents.fillna(""):
        assert lines_of(table, column="t") == [["red shoe", "it's"], ["1", "2"]]
    assert lines_of(saved("t\n[sic] it is [1]\n"), column="t") == [["[sic]", "it", "is", "[1]"]]
    arrays = [np.array(["red", "shoe"]), np.array([1, 20]), ("x", "y"), list(np.array(["p", "q"]))]
    assert lines_of(saved(pd.DataFrame({"t": arrays}).to_csv()), column="t") == [
        ["red", "shoe"],
        ["1", "20"],
        ["x", "y"],
        ["p", "q"],
    ]
    with pytest.raises(w2vfast.Error, match="cut this array short"):
        lines_of(saved(pd.DataFrame({"t": [np.arange(9999)]}).to_csv()), column="t")


def test_two_stray_quotation_marks_swallow_no_rows(cli):
    rows = "\n".join(["id\ttext", '1\t"Hello', *["2\ta b"] * 998, '1000\tscreen 15"'])
    for name in saved(rows, "a.txt"), saved(rows.replace("\t", ",")):
        assert cli(f"train {name} --column text").failed_with("line 2", "1,000 rows", "--no-quotes", status=2)
        assert [len(lines_of(name, column="text", quotes=quotes)) for quotes in (False, True)] == [1000, 1]


def test_signs_for_no_value(cli):
    saved(CLEAN + "NA,1,x\nNA,2,y\nNULL,1,z\nu,NA,late\n")
    assert cli(f"train a.csv {EV}").failed_with("'user' is 'NA' in 2 rows", "--missing NA", "--missing ''", status=2)
    assert lines_of("a.csv", **EVENTS, missing="") == [["x", "y"], ["z"], *SESSIONS]
    ended = cli(
        "encode a.csv --column item --group-by user --order-by time --missing NA --missing NULL --min-count 1 -o ids"
    )
    assert (lines_of("ids"), "skipped 4 rows" in ended.err, "--missing" in ended.err) == (SESSIONS, True, False)
    assert lines_of(frame([(-1, 1, "x"), (1, 1, "a"), (1, 2, "b")]), **EVENTS, missing="-1") == SESSIONS[:1]


@pytest.mark.parametrize(
    "times",
    [
        ["2025-01-01 09:00:00 +0100", "2025-01-01 08:30:00 +0000", "2025-01-01 04:00:00 -05:00"],
        ["2025-01-01 12:30 AM", "2025-01-01 11:00 AM", "2025-01-01 01:00 PM"],
        ["2024.12.31", "2025.01.01", "2025/1/2 9:00"],
        ["2025-01-01 09:00:00,3", "2025-01-01 09:00:00,310", "2025-01-01 09:00:01"],
        ["9:00:00,300", "09:00:00,400", "10:00"],
        ["2025-06-01 09:00:00 BST", "2025-06-01 10:00:00 BST"],
        ["2025-06-01 09:00:00 Europe/London", "2025-06-01 08:30:00 UTC"],
        ["99-12-31", "00-01-01"],
        ["31012025", "01022025"],
        ["12312024", "1012025"],
        ["2025-01-01T10:00Z", "2025-01-01T12:00+01:00"],
        ["2025-01-01 14:00 CET", "2025-01-01 13:30 UTC"],
        ["2025-10-26 02:30 CEST", "2025-10-26 02:10 CET"],
        ["2025-07-01 13:00 CET", "2025-07-01 14:00 CET"],
        ["2025-01-01 09:00:00.000000001", "2025-01-01 09:00:00.00000001", "2025-01-01 09:00:00.000001"],
        ["2025-01-01T09:00:00.123456781+01:00", "2025-01-01T08:00:00.123456782Z"],
        ["31/12/23", "01/01/2024", "02/01/24"],
    ],
)
def test_more_forms_of_time(times):
    assert lines_of(with_times(times), **EVENTS) == [list(map(str, range(len(times))))]


@pytest.mark.parametrize(
    ("times", "time_format"),
    [
        (["24-12-25", "25-12-26"], "%y-%m-%d"),
        (["24/12/31", "25/01/01"], "%y/%m/%d"),
        (["25/01/24", "01/02/24"], "%d/%m/%y"),
        (["2012025", "1022025"], "%d%m%Y"),
        (["2025-07-01 12:30 UTC", "2025-07-01 14:00 CET"], "%Y-%m-%d %H:%M %Z"),
        (["02/01/2025", "01/02/2025"], "%d/%m/%Y"),
        (["31/Dec/2024:23:00:00 +0000", "01/Jan/2025:03:00:00 +0100"], "%d/%b/%Y:%H:%M:%S %z"),
        (["2025-06-01 09:00 GMT", "2025-06-01 10:30 BST"], None),
    ],
)
def test_times_that_need_a_format(cli, times, time_format):
    line = f"encode {with_times(times)} --column item --group-by user --order-by time -o ids"
    assert cli(line).failed_with("--time-format")
    if time_format:
        assert lines_of("a.csv", **EVENTS, time_format=time_format) == [["0", "1"]]
    assert cli(f"{line} --time-format %H").failed_with("does not fit --time-format")
    assert cli(f"{line} --time-format %Q").failed_with("--time-format '%Q' cannot be used")


def test_the_form_of_dates_is_judged_on_all_files_and_all_rows():
    files = [saved("user,time,item\nu,01/02/2025,b\n"), saved("user,time,item\nu,31/01/2025,a\n", "b.csv")]
    assert lines_of(files, **EVENTS) == [["a", "b"]]
    saved("user,time,item\n" + "u,01/02/2025,b\n" * 3000 + "u,31/01/2025,a\n")
    assert lines_of("a.csv", **EVENTS) == [["a"] + ["b"] * 3000]
    with pytest.raises(w2vfast.Error, match=r"'soon'.*time_format"):
        lines_of(saved("user,time,item\n" + "u,2025-01-01,b\n" * 3000 + "u,soon,a\n"), **EVENTS)


def test_a_folder_as_spark_leaves_it():
    for name in "part-0.csv", "_temporary/0/part-0.csv", ".part-0.csv.crc", "_metadata", "_committed_1":
        saved(CLEAN, f"t/{name}")
    for name in "_SUCCESS", "part-1.csv":
        saved("", f"t/{name}")
    pa.parquet.write_table(pa.table({name: pa.array([], pa.string()) for name in frame([])}), "t/part-2.parquet")
    assert lines_of("t", **EVENTS) == lines_of(sorted(Path("t").glob("[!.]*")), **EVENTS) == SESSIONS
    saved("{}", "t/_delta_log/0.json")
    with pytest.raises(w2vfast.Error, match="Delta table"):
        lines_of("t", **EVENTS)


def test_a_folders_name_gives_a_column_only_if_the_file_lacks_it():
    table = pd.read_csv(saved(CLEAN))
    Path("user=alice").mkdir()
    table.to_parquet("user=alice/a.parquet")
    table.to_parquet("parts", partition_cols=["user"])
    assert lines_of("user=alice", **EVENTS) == lines_of("parts", **EVENTS) == SESSIONS


def test_a_table_without_a_header(cli):
    saved("u,2,b\nv,1,c\nu,1,a\nv,2,d\n")
    assert lines_of("a.csv", no_header=True, column="3", group_by="1", order_by="2") == SESSIONS
    assert lines_of("a.csv", column=3, group_by=1, order_by=2) == SESSIONS
    saved("u,b\nv,c\nw,d\nw,e\n")
    assert cli("encode a.csv --column 2 --group-by 1 -o ids").failed_with(
        "--header or --no-header", "['u', 'b']", status=2
    )
    assert lines_of("a.csv", column="2", group_by="1", header=True) == [["c"], ["d", "e"]]


@pytest.mark.parametrize(
    "content",
    [
        "Events of March\n\n" + CLEAN,
        'Report "7,,\n,,\n' + CLEAN,
        "# made by a, b, c, d\n# user list\n" + CLEAN,
        "# " + CLEAN,
        "sep=;\r\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("c\n", "c\n   \n") + " ",
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("item", "Item").replace("user", "USER"),
    ],
)
def test_ordinary_files_are_read(content, caplog):
    assert (lines_of(saved(content), **EVENTS), caplog.text) == (SESSIONS, "")


def test_a_cell_with_the_columns_name_is_no_header():
    with pytest.raises(w2vfast.Error, match="no column 'text'"):
        lines_of(saved("id,body\n1,text\n2,a b\n"), column="text")
    assert lines_of(saved("Item,item\nx y,a b\n"), column="item") == [["a", "b"]]


def test_json_as_python_writes_it(cli):
    saved('{"t": NaN}\n{"t": "a \\ud83d \\\\ud83d \\ud83d\\ude00"}\n', "a.jsonl")
    assert lines_of("a.jsonl", column="t", encoding_errors="replace") == [["a", "\ufffd", "\\ud83d", "😀"]]
    assert cli("train a.jsonl --column t").failed_with("a.jsonl", "--encoding-errors replace")
    rows = [{"user": "u", "time": 1, "item": item} for item in ("a", float("nan"), "b")]
    assert lines_of(saved(json.dumps(rows), "b.json"), **EVENTS) == [["a", "b"]]


def test_what_cannot_be_read_gets_our_message(cli):
    saved((CLEAN + "u,3,café\n").encode("cp1252"))
    assert cli("train a.csv --column item").failed_with("a.csv, line 6", "--encoding")
    with zipfile.ZipFile("a.xlsx", "w") as workbook:
        workbook.writestr("sheet", CLEAN)
    assert cli("train a.xlsx --column item").failed_with("Excel", "as CSV")
    assert cli(f"train {saved(CLEAN + 'u,3,a,b')} --column item").failed_with("line 6 has 4 cells")


@pytest.mark.skipif(sys.platform == "win32", reason="needs ulimit")
def test_a_full_temporary_directory():
    saved(CLEAN + "u,3,item\n" * 9000)
    ended = shell(f"ulimit -f 8; {COMMAND} train a.csv --column item --group-by user")
    assert ended.failed_with("temporary directory is full", "--temp-dir")


@pytest.mark.parametrize("sign", ["NULL", "\\N", "NaN"])
def test_these_signs_are_no_user_and_no_item(sign):
    assert lines_of(saved(CLEAN + f"{sign},1,x\n{sign},2,y\nu,3,{sign}\n"), **EVENTS) == SESSIONS


def test_one_id_however_it_is_written():
    files = [
        saved("user,time,item\n Anna ,1,7\nAnna,2,100000\n"),
        saved("user,time,item\nAnna,3,7.0\nAnna,4,1e+05\n", "b.csv"),
    ]
    assert lines_of(files, **EVENTS) == [["7", "100000"] * 2]
    assert lines_of(saved("user,time,item\n1,1,7\n1,2,NA\n1,3,8\n"), **EVENTS) == [["7", "8"]]


def test_a_key_of_date_and_clock():
    saved(
        "user,date,clock,item\nu,2025-01-02,09:00,c\nu,2025-01-01,23:50,b\nu,2025-01-01,9:00,a\nu,2025-01-02,00:10,x\n"
    )
    settings = EVENTS | {"order_by": ["date", "clock"]}
    assert lines_of("a.csv", **settings) == [["a", "b", "x", "c"]]
    assert lines_of("a.csv", **settings, session_gap="30m") == [["a"], ["b", "x"], ["c"]]


@pytest.mark.parametrize("unit", [1, 1000, 10**9])
def test_a_gap_has_a_unit(cli, unit):
    with_times([unit * (1_700_000_000 + seconds) for seconds in (0, 1000, 9000, 9100)])
    for gap in "30m", "0.5h", "1800s", 1800 * unit, timedelta(minutes=30):
        assert lines_of("a.csv", **EVENTS, session_gap=gap) == [["0", "1"], ["2", "3"]]
    ended = cli(f"encode a.csv {EV} --session-gap 1800 -o ids")
    assert ended.status == 0 if unit == 1 else ended.failed_with("--session-gap 1800s", status=2)
    assert cli(f"encode a.csv {EV} --session-gap soon -o ids").failed_with("30m", status=2)
    assert cli(f"encode {with_times([1, 2])} {EV} --session-gap 2h -o ids").failed_with("unit of 'time'", status=2)


def test_a_user_gets_one_list_whatever_the_gap(cli):
    train(saved(CLEAN), **EVENTS, output="m.npz")
    assert cli(f"recommend m.npz a.csv {EV} --session-gap 0.5").out == cli(f"recommend m.npz a.csv {EV}").out != ""


def test_a_frame_in_reverse_or_with_an_index():
    table = pd.read_csv(saved(CLEAN))
    assert lines_of(table[::-1], **EVENTS) == lines_of(table.set_index("user"), **EVENTS) == SESSIONS


def test_movielens_a_log_with_spaces_spark_and_comments():
    numbered = {"column": "2", "group_by": "1", "order_by": "4"}
    ratings = "1::10::5::978300760\n1::20::3::978300700\n"
    assert lines_of(saved(ratings, "ratings.dat"), **numbered) == [["20", "10"]]
    assert lines_of(saved("# by a, b\n#ratings\n" + ratings.replace("::", ",")), **numbered, no_header=True) == [
        ["20", "10"]
    ]
    assert lines_of(saved(CLEAN.replace(",", "  "), "log.txt"), **EVENTS) == SESSIONS
    assert lines_of(saved(CLEAN.replace(",", "~")), **EVENTS, delimiter="~") == SESSIONS
    late = "w,1,x\n" * 2000 + 'u,3,"15\\" screen, new"\n'
    assert lines_of(saved(CLEAN + late), **EVENTS)[0] == ["a", "b", '15" screen, new']


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "u,3", "line 6"),
        (CLEAN + 'u,3,"x', "line 6"),
        ("", "empty"),
        ("user,time,item\n", "empty"),
        ("<!DOCTYPE html>\n<p>", "no table"),
    ],
)
def test_a_file_that_is_cut_empty_or_no_table_is_named(cli, content, cause):
    assert cli(f"train {saved(content)} {EV}").failed_with("a.csv", cause)


def test_one_line_says_what_was_read(cli):
    assert (
        "a.csv: 4 rows, 2 values of 'user' and 4 of 'item', in order of 'time'"
        in cli(f"encode {saved(CLEAN)} {EV} -o ids").err
    )


def test_plain_text_never_loads_duckdb(corpus):
    assert "duckdb" not in run(f"{COMMAND} train corpus.txt --dim 16", PYTHONPROFILEIMPORTTIME="1").err


def test_events_with_one_time_keep_the_order_of_several_large_files():
    numbers = np.arange(600_000)  # DuckDB's threads share a table in groups of 122,880 rows
    events = pd.DataFrame({"user": numbers % 2, "item": numbers % 1009, "time": 1})
    events[:300_000].to_csv("a.csv", index=False)
    events[300_000:].to_parquet("b.parquet")
    settings = resolve(EVENTS | {"preset": "text", "threads": 4})
    found = dict(labelled_lines(["a.csv", "b.parquet"], settings))
    assert found == {str(user): list(map(str, items)) for user, items in events.groupby("user")["item"]}
