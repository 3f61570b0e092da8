from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import w2vfast
from tests.support import planted_lines

TEXTS = ["A1, b2.", "", 'c3\r\nd4 "a1"', "", "unknown", ""]


@pytest.fixture
def model(cli):
    pd.DataFrame({"text": [" ".join(line) for line in planted_lines(300)]}).to_csv("train.csv")
    assert cli("train train.csv --column text --preset documents --dim 16 --threads 1 --epochs 1").status == 0
    return w2vfast.load("train.npz")


@pytest.mark.parametrize("columns", [["text"], ["id", "text"], ["nothing", "text"]])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_a_row_for_each_row(cli, model, columns, suffix):
    frame = pd.DataFrame({"id": range(6), "nothing": "", "text": TEXTS})[columns]
    frame.to_csv("new.csv", index=False)
    frame.to_parquet("new.parquet")
    frame.to_json("new.jsonl", orient="records", lines=True)
    ended = cli(f"embed train.npz new.{suffix} --column text -o out.npy")
    assert "3 of the documents are empty" in ended.err
    assert np.array_equal(np.load("out.npy"), model.embed(TEXTS))


def test_a_row_for_each_line(cli, model, monkeypatch):
    monkeypatch.setattr("w2vfast.documents.embedding._TOKENS_AT_ONCE", 3)
    Path("new.txt").write_text("\nA1, b2.\r\n  \nc3", "utf-8", newline="")
    assert cli("embed train.npz new.txt --pooling mean -o out.parquet").status == 0
    found = np.stack(pd.read_parquet("out.parquet")["vector"])
    assert np.array_equal(found, model.embed(["", "a1 b2", "", "c3"], pooling="mean"))


def test_groups_are_named(cli, model):
    Path("events.csv").write_text("user,item\nx,a1\ny,b2\nx,a2\n")
    assert cli("embed train.npz events.csv --column item --group-by user -o out.parquet").status == 0
    found = pd.read_parquet("out.parquet")
    assert list(found["group"]) == ["x", "y"]
    assert np.array_equal(np.stack(found["vector"]), model.embed(["a1 a2", "b2"]))


@pytest.mark.parametrize(
    ("rest", "part", "status"),
    [
        ("train.csv --column text -o out.csv", ".parquet or .npy", 2),
        ("train.csv -o out.npy", "--column", 2),
        ("empty.txt -o out.npy", "empty", 1),
        ("other.txt --pooling mean -o out.npy", "no token", 1),
    ],
)
def test_what_is_refused_leaves_no_file(cli, model, rest, part, status):
    Path("empty.txt").write_text("\n")
    Path("other.txt").write_text("ζζζ\n", "utf-8", newline="")
    assert cli(f"embed train.npz {rest}").failed_with(part, status=status)
    assert not list(Path().glob("*out*"))


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_kept_columns_stay_with_their_rows(cli, model, monkeypatch, suffix):
    monkeypatch.setattr("w2vfast.documents.embedding._TOKENS_AT_ONCE", 700)
    frame = pd.DataFrame({"n": range(6000), "text": TEXTS * 1000, "id": [f"00{n}" for n in range(6000)]})
    frame.to_csv("new.csv", index=False)
    frame.to_parquet("new.parquet")
    frame.to_json("new.jsonl", orient="records", lines=True)
    assert cli(f"embed train.npz new.{suffix} --column text --keep id --keep n -o out.parquet").status == 0
    found = pd.read_parquet("out.parquet")
    assert (list(found), list(found["id"])) == (["id", "n", "vector"], list(frame["id"]))
    assert list(found["n"]) == list(frame["n"] if suffix == "parquet" else frame["n"].astype(str))
    assert np.array_equal(np.stack(found["vector"]), model.embed(frame["text"]))
    assert cli(f"embed train.npz new.{suffix} --column text --keep id -o out.npy").failed_with(".parquet", status=2)


def test_files_are_named(cli, model):
    Path("one.txt").write_text("a1\nb2\n")
    Path("two.txt").write_text("")
    assert cli("embed train.npz two.txt one.txt --unit file -o out.parquet").status == 0
    found = pd.read_parquet("out.parquet")
    assert (list(found["file"]), np.stack(found["vector"]).any(axis=1).tolist()) == (
        ["two.txt", "one.txt"],
        [False, True],
    )
