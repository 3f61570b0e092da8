"""One table, written in many ways, gives one result through every command that reads it."""

import csv
import gzip
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import w2vfast
from tests.support import lines_of, train

NAMES = ["007", "7", "red shoe", "café", "a,b", 'say "hi"', "x;y|z", "#1", "中文"]
RNG = np.random.default_rng(1)
EVENTS = pd.DataFrame(
    {"user": [f"u{n % 4}" for n in range(24)], "time": RNG.permutation(24), "item": RNG.choice(NAMES, 24)}
)
EDGES = pd.DataFrame({"source": NAMES, "target": np.roll(NAMES, 2), "weight": np.arange(1, 10) / 4})
PAIRS = pd.DataFrame({"word1": NAMES[:6], "word2": NAMES[3:], "score": [0.5, 2, 7.25, 1, 9, 3]})
spellings = st.fixed_dictionaries(
    {
        "form": st.sampled_from(["text"] * 6 + ["parquet", "jsonl", "frame"]),
        "delimiter": st.sampled_from([",", ";", "\t", "|", " "]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
        "header": st.booleans(),
        "title": st.sampled_from(["", "Export of March\n\n", "# made by a, b\n"]),
        "index": st.booleans(),
        "mark": st.sampled_from(["", "\ufeff"]),
        "ends": st.sampled_from(["\n", "\r\n", "\r", "mixed"]),
        "compression": st.sampled_from(["", ".gz", ".xz"]),
    }
)


def written(table, form, delimiter, quoting, header, title, index, mark, ends, compression):
    """The path or the frame, and the names of its columns."""
    if form == "frame":
        return table, list(table)
    if form == "parquet":
        data = table.to_parquet(index=index)
    elif form == "jsonl":
        data = (mark + table.to_json(orient="records", lines=True)).encode()
    else:
        has_index = index and header and (delimiter != " " or quoting != csv.QUOTE_MINIMAL)
        text = title + table.to_csv(sep=delimiter, quoting=quoting, header=header, index=has_index, lineterminator="\n")
        data = (mark + (text.replace("\n", "\r\n", 3) if ends == "mixed" else text.replace("\n", ends))).encode()
    path = Path(f"table{compression}")
    path.write_bytes({".gz": gzip.compress, ".xz": lzma.compress, "": bytes}[compression](data))
    return str(path), list(table) if header or form != "text" else ["1", "2", "3"]


def event_results(cli, source, names):
    user, time, item = names
    keywords = {"column": item, "group_by": user, "order_by": time}
    results = {
        "encode": lines_of(source, **keywords),
        "documents": lines_of(source, column=item),
        "train": train(source, epochs=1, **keywords).matrix.tolist(),
        "phrases": w2vfast.learn_phrases(source, min_count=1, threshold=0, **keywords),
    }
    if isinstance(source, str):
        flags = f"--column {item} --group-by {user} --order-by {time}"
        results["recommend"] = cli(f"recommend m.npz {source} {flags}").out
        results["evaluate"] = cli(f"evaluate m.npz --next {source} {flags}").out.replace(source, "")
    return results


@pytest.fixture
def clean_events(cli):
    train(EVENTS, column="item", group_by="user", order_by="time", output="m.npz")
    EVENTS.to_csv("clean.csv", index=False)
    results = event_results(cli, "clean.csv", list(EVENTS))
    assert results["encode"] == EVENTS.sort_values("time").groupby("user")["item"].agg(list).tolist()
    assert all(results.values())
    return results


@settings(max_examples=20)
@given(spellings)
def test_events(cli, clean_events, spelling):
    try:
        results = event_results(cli, *written(EVENTS, **spelling))
    except w2vfast.Error as error:  # between spaces, a title of three words could be the header
        assert spelling["delimiter"] == " "
        assert "its columns are 'Export', 'of', 'March'" in str(error)
        return
    assert results == {command: clean_events[command] for command in results}


@settings(max_examples=8)
@given(spellings)
def test_tuning(spelling):
    def scores(table, names):
        Path("best.toml.trials").unlink(missing_ok=True)
        keywords = dict(zip(("group_by", "order_by", "column"), names, strict=True))
        w2vfast.tune(table, trials=1, dim=16, threads=1, output="best.toml", **keywords)
        return Path("best.toml").read_text("utf-8").splitlines()[0]

    assert scores(*written(EVENTS, **spelling)) == scores(EVENTS, list(EVENTS))


@settings(max_examples=40)
@given(spellings)
def test_edges(spelling):
    def nodes(graph):
        vectors = w2vfast.train_graph(graph, weighted=True, bipartite=False, dim=16, threads=1, walks=2, epochs=1)
        return vectors.words, vectors.matrix.tolist()

    assert nodes(written(EDGES, **spelling)[0]) == nodes(list(EDGES.itertuples(index=False)))


@settings(max_examples=40)
@given(spellings.filter(lambda spelling: spelling["form"] != "frame"))
def test_test_sets(spelling):
    vectors = w2vfast.Vectors(NAMES, np.random.default_rng(1).normal(size=(9, 4)))
    cosines = [vectors.similarity(one, other) for one, other in zip(PAIRS["word1"], PAIRS["word2"], strict=True)]
    (result,) = w2vfast.evaluate(vectors, written(PAIRS, **spelling)[0])
    assert result["answered"] == result["total"] == 6
    assert result["score"] == pytest.approx(PAIRS["score"].corr(pd.Series(cosines), "spearman"))
