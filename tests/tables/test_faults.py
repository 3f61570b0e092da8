"""Ordinary files are read whole, and bad ones are refused with their name, their line and a remedy."""

import csv
import gzip
import os
import signal
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import w2vfast
from tests.support import IS_WINDOWS, lines_of, needs, needs_posix_signals, train
from w2vfast.corpus.text_columns import texts_in
from w2vfast.settings.resolving import resolve
from w2vfast.settings.running import JobSettings
from w2vfast.tables.database import opened_database

EVENTS = {"column": "item", "group_by": "user", "order_by": "time"}
EV = "--column item --group-by user --order-by time"
CLEAN = "user,time,item\nu,2,b\nv,1,c\nu,1,a\nv,2,d\n"
SESSIONS = [["a", "b"], ["c", "d"]]
needs_any_name = needs("links, and any byte in a name", not IS_WINDOWS)


def saved(content, name="a.csv"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def texts_of(*sources, **options):
    return list(texts_in(sources, resolve({"column": "text", **options})))


@pytest.fixture
def model():
    train(saved(CLEAN, "clean.csv"), **EVENTS, output="m.npz")


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('"Survey\nQ1 2025",\nid,text\n1,a\n2,b\n3,c\n', ["a", "b", "c"]),
        ('# filter: {"a": 1}\nid,text\n1,a\n', ["a"]),
        ('"Top" items\nid,text\n1,a\n', ["a"]),
        ('"size" (cm),text\n1,a\n', ["a"]),
        ('"long\nname",text\n1,a\n', ["a"]),
        ("id,text\r\n1,a\r\n2,", ["a", ""]),
        ('id,text\n1,"Hi Ann,\nthanks a lot,\nBob"\n', ["Hi Ann,\nthanks a lot,\nBob"]),
        ('text,id\n"Hi Ann,\nthanks a lot,\nBob",1\n', ["Hi Ann,\nthanks a lot,\nBob"]),
        ('id,text\n1,"[1, 2, ...]"\n', ["[1, 2, ...]"]),
        ("id,text\n1," + "x" * 135_000 + "\n", ["x" * 135_000]),
        ("id,text\n1,[" + " " * 100_000 + "x\n", ["[" + " " * 100_000 + "x"]),
        ('id,text\n1,"a\rb"\r\n2,"c\r\nd"\r3,e\n', ["a\rb", "c\r\nd", "e"]),
        ("text\na, b\n\nc\n", ["a, b", "", "c"]),
    ],
    ids=range(13),
)
def test_each_record_is_a_document(content, texts):
    assert texts_of(saved(content)) == texts
    assert texts_of(saved("id,text\n0,first\n", "b.csv"), "a.csv") == ["first", *texts]


def test_a_long_delimiter():
    assert texts_of(saved('id<SEP>text\n1<SEP>"a<SEP>b"\n'), delimiter="<SEP>") == ["a<SEP>b"]
    assert lines_of(saved(CLEAN.replace(",", "<SEP>")), **EVENTS, delimiter="<SEP>") == SESSIONS


@pytest.mark.parametrize("command", ["train a.csv --column item", f"train a.csv {EV}", "graph a.csv --no-weighted"])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("u,3," + "x" * 40_000_000, "over 16 MB"),
        ('u,3,"' + "x\n" * 10_000_000 + '"', "line 6: a cell has over 16 MB"),
        ("#tbt good times, really,3,y", "line 6 has 4 cells"),
        ('u,3,"a\nb"\nu,4,a,b', "line 8 has 4 cells"),
    ],
    ids=range(4),
)
def test_a_bad_row_is_refused(cli, command, row, cause):
    saved(f"{CLEAN}{row}\nu,9,z\n")
    assert cli(command).failed_with("a.csv", cause)


def test_quoting_that_changes_after_the_first_rows_is_asked_about(cli):
    rows = "id\ttext\n" + "1\tplain words\n" * 200_000
    for last, option, text in ('"Go" on', {"quotes": False}, '"Go" on'), ('"a \\"b\\""', {"escape": "\\"}, 'a "b"'):
        saved(f"{rows}2\t{last}\n", "a.tsv")
        assert cli("train a.tsv --column text").failed_with("line 200002", "--no-quotes", "--escape '\\'")
        assert texts_of("a.tsv", **option)[-1] == text


def test_a_bad_time_is_placed_in_its_file(cli):
    files = [saved("user,time,item\n" + "u,2025-01-01,b\n" * 3000), saved('user,time,item\n\n"u\nv",soon,a\n', "b.csv")]
    assert cli(f"train {' '.join(files)} {EV}").failed_with("b.csv, line 3", "'soon'", "--time-format")


def test_names_that_differ_in_case_are_two_columns():
    table = pa.table({"Text": ["x y"], "text": ["a b"]})
    pyarrow.parquet.write_table(table, "a.parquet")
    assert texts_of("a.parquet") == texts_of(table) == ["a b"]


def test_durations_and_nanoseconds_in_every_form():
    events = pd.DataFrame({"user": "u", "item": list("cba")})
    durations = events.assign(time=pd.to_timedelta([100, 10, 0], unit="m"))
    durations.to_parquet("a.parquet")
    for form in durations, "a.parquet":
        assert lines_of(form, **EVENTS, session_gap="30m") == [["a", "b"], ["c"]]
    zoned = events.assign(time=pd.to_datetime([10**18 + 3, 10**18 + 2, 10**18 + 1], utc=True).tz_convert("Asia/Tokyo"))
    zoned.to_parquet("a.parquet")
    for form in zoned, pa.table(zoned), "a.parquet", saved(zoned.to_csv()):
        assert lines_of(form, **EVENTS, preset="text") == [["a", "b", "c"]]


def test_typed_times_beside_spelt_ones():
    pd.DataFrame({"user": ["u"], "time": pd.to_datetime(["2025-01-20"]), "item": "b"}).to_parquet("b.parquet")
    files = ["b.parquet", saved("user,time,item\nu,31/01/2025,c\nu,02/01/2025,a\n")]
    assert lines_of(files, **EVENTS) == lines_of(files[::-1], **EVENTS) == [["a", "b", "c"]]


@needs_any_name
@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize("name", ["link/../ev", "b\\*", "caf\udce9"])
def test_any_path_means_its_file(name, suffix):
    table = pd.read_csv(saved(CLEAN))
    os.makedirs("real/inner")
    os.mkdir("temp\udce9")
    os.symlink("real/inner", "link")
    for path, rows in (f"ev.{suffix}", table[:2]), (f"{name}.{suffix}", table):
        forms = {
            "csv": rows.to_csv(),
            "parquet": rows.to_parquet(),
            "jsonl": rows.to_json(orient="records", lines=True),
        }
        saved(forms[suffix], path)
    assert lines_of(path, **EVENTS, temp_dir="temp\udce9") == SESSIONS


def test_an_id_means_the_same_in_every_file(cli):
    def listed(history):
        saved(f"user,time,item\nu,1,{history}\n", "h.csv")
        ended = cli(f"recommend m.npz h.csv {EV} --exclude-seen --candidates {saved('428.0' + chr(10) + '401.9', 'c')}")
        return [line.split("\t")[2] for line in ended.out.splitlines()[1:]]

    saved("user,time,item\nu,1,428.0\nu,2,401.9\n")
    for options, spelt in ({}, "428"), ({"exact_ids": True}, "428.0"):
        assert spelt in train("a.csv", **EVENTS, **options, output="m.npz").words
        assert (listed("428.0"), listed("401.9")) == (["401.9"], [spelt])
    saved("user,time,item\nu,1,250.0\nu,2,250\nu,3,401.9\n")
    assert cli(f"train a.csv {EV}").failed_with("both 250 and 250.0", "--exact-ids", "--no-exact-ids", status=2)
    assert lines_of("a.csv", **EVENTS, exact_ids=True) == [["250.0", "250", "401.9"]]
    assert lines_of("a.csv", **EVENTS, exact_ids=False) == [["250", "250", "401.9"]]


@pytest.mark.parametrize(
    "line",
    [
        "2025-01-01 12:00:0{0},100 INFO job done",
        "int x = {0} ;",
        "dogs|NOUN run{0}|VERB",
        "u{0} 10 u2 11",
        "\tA b , c{0}",
    ],
)
def test_plain_text_is_text(cli, line):
    lines = [line.format(number) for number in range(9)]
    saved("\n".join(lines), "texts/a.txt")
    saved("more words\n", "texts/b.txt")
    assert lines_of("texts")[:9] == list(map(str.split, lines))
    assert len(lines_of("texts", tokenize="words")) == 10
    train("texts", checkpoint="run", output="m.npz")
    assert cli("train texts --update run -o n.npz").status == cli("embed m.npz texts -o f.npy").status == 0


@pytest.mark.parametrize("name", ["baskets.txt", "baskets.csv"])
@pytest.mark.parametrize("gap", [",", ", ", ";", "\t"])
def test_baskets(cli, name, gap):
    baskets = [["whole milk", "soda"], ["soda", "beer", "whole milk"], ["SKU-1", "beer"]]
    saved("".join(gap.join(basket) + "\n" for basket in baskets), name)
    assert cli(f"train {name} --preset sessions").failed_with("each line is a session", "--delimiter", status=2)
    options = {"preset": "sessions", "delimiter": gap.strip(" ")}
    assert lines_of(name, **options) == baskets
    old = train(name, **options, checkpoint="run", output="m.npz", valid=name)
    assert train(name, update="run").words == old.words
    assert len(cli(["recommend", "m.npz", name, "--delimiter", gap.strip(" "), "--top", "1"]).out.splitlines()) == 4


def test_a_column_that_is_not_used_cannot_fail():
    table = pd.read_csv(saved(CLEAN)).assign(half=np.float16(1), things=[{1}, object(), 2, None])
    assert lines_of(table, **EVENTS) == SESSIONS
    assert lines_of(pa.table(table.drop(columns="things")), **EVENTS) == SESSIONS
    assert len(w2vfast.train_graph(table, source="user", target="item", dim=16, threads=1)) == 6


def test_half_of_a_surrogate_pair_in_a_frame():
    table = pd.DataFrame({"text": pd.Series(["a b", "c \ud83d"], dtype=object)})
    with pytest.raises(w2vfast.Error, match=r"row 2.*encoding_errors='replace'"):
        texts_of(table)
    assert texts_of(table, encoding_errors="replace") == ["a b", "c \ufffd"]


@pytest.mark.parametrize(
    ("command", "content"),
    [
        ("train in", "a b\n"),
        ("train in --column t", "id,t\n1,a b\n"),
        ("train in --column t", '{"t": "a b"}\n'),
        (f"train in {EV}", CLEAN),
        ("graph in", "a b\nb c\n"),
        ("evaluate m.npz in", "a b 1\nb c 2\n"),
        ("similar in a", "2 2\na 1 0\nb 0 1\n"),
        ("train ids --read-vocab in", "a 1\nb 1\n"),
    ],
)
@pytest.mark.usefixtures("model")
def test_utf16_is_named_and_then_read(cli, command, content):
    cli(f"encode {saved('a b', 'text')} -o ids")
    saved(content.encode("utf-16"), "in")
    assert cli(command).failed_with("--encoding utf-16")
    assert cli(f"{command} --encoding utf-16" + " --dim 16" * command.startswith(("train", "graph"))).status == 0


@pytest.mark.parametrize(
    "command",
    [
        "embed m.npz in.gz -o f.npy",
        "recommend m.npz in.gz",
        f"recommend m.npz clean.csv {EV} --candidates in.gz",
        "graph in.gz",
        "similar in.gz a",
        "evaluate m.npz in.gz",
        "train in.gz --column text",
        "train clean.csv --column item --read-vocab in.gz",
    ],
)
@pytest.mark.usefixtures("model")
def test_an_endless_line_is_refused_before_it_is_all_read(cli, command):
    saved(gzip.compress(b"a" * 10**6) * 150 + b"damaged", "in.gz")
    assert cli(command).failed_with("in.gz has a line of over")


def test_json_that_is_nested_too_deeply(cli):
    saved('{"t": ' + "[" * 50_000 + "]" * 50_000 + "}\n", "a.jsonl")
    assert cli("train a.jsonl --column t").failed_with("a.jsonl, row 1", "nested too deeply")


def test_many_columns_and_many_files():
    unused = "," * 9997
    assert lines_of(saved(CLEAN.replace("\n", unused + "\n")), **EVENTS) == SESSIONS
    for day in range(150):
        saved(f"time,item\n{day},i{day}\n", f"log/user=u{day % 2}/{day:03}.csv")
    assert lines_of("log", **EVENTS) == [[f"i{day}" for day in range(user, 150, 2)] for user in (0, 1)]


def test_the_guard_against_formulas_keeps_ids_apart(cli):
    train(saved("user,time,item\n@alice,1,a\n@alice,2,b\n'@alice,1,b\n'@alice,2,c\n"), **EVENTS, output="m.npz")
    assert "apostrophe" in cli(f"recommend m.npz a.csv {EV} -o lists.csv").err
    with open("lists.csv", newline="") as file:
        assert {row["group"] for row in csv.DictReader(file)} == {"'@alice", "''@alice"}


@needs_posix_signals
@pytest.mark.parametrize("delay", [0.01, 0.3])
def test_a_signal_ends_a_query_before_the_database_is_closed(delay):
    with pytest.raises(KeyboardInterrupt), opened_database("a", JobSettings(threads=2, temp_dir="."), 0) as database:
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
        database.value("SELECT sum(hash(n)) FROM range(1_000_000_000_000) AS numbers(n)")
    assert not os.listdir()
