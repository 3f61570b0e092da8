"""The recipes in docs/, run as they are written."""

import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import w2vfast
from tests.support import planted_lines, purity, run_example, write_lines

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    assert all(block.count("\n") <= 15 for block in found)
    return found


def run_shell(page):
    (script,) = blocks(page, "sh")
    run_example(script)


def run_python(page):
    """The names that each block defines."""
    scopes = []
    for block in blocks(page, "python"):
        exec(block, scope := {})
        scopes.append(scope)
    return scopes


def test_documents_to_features():
    lines = planted_lines(1000)
    texts = [", ".join(line).title() + "." for line in lines]
    articles = pd.DataFrame({"label": [line[0][0] for line in lines] + ["a"], "text": [*texts, ""]})
    articles.to_csv("articles.csv", index=False)
    run_shell("documents.md")
    direct, in_pipeline = run_python("documents.md")
    from_file = np.stack(pd.read_parquet("features.parquet")["vector"])
    assert from_file.any(axis=1).tolist() == direct["features"].any(axis=1).tolist() == [True] * 1000 + [False]
    assert in_pipeline["classifier"].score(articles["text"], articles["label"]) > 0.99


def write_events(path, groups, month):
    sessions = planted_lines(5000, groups=groups, size=30)
    rows = [
        (user, f"2025-{month}-{day + 1}", f"{item} 007")
        for user, items in enumerate(sessions)
        for day, item in enumerate(items)
    ]
    pd.DataFrame(rows, columns=["user", "time", "item"]).sample(frac=1, random_state=1).to_csv(path, index=False)


def test_events_to_recommendations():
    write_events("week1.csv", "abcde", 1)
    write_events("week2.csv", "efg", 2)
    run_shell("recommenders.md")
    scope, from_index = run_python("recommenders.md")
    assert from_index["best"] == from_index["recommender"].recommend([from_index["history"]])[0][0].tolist()
    groups = pd.read_csv("week1.csv", dtype=str).groupby("user")["item"].first().str[0]
    lists = pd.read_parquet("lists.parquet").query("rank <= 10")
    assert (len(lists), list(lists["item"].str[0])) == (5000 * 10, list(groups[lists["group"]]))
    assert (len(scope["items"]), purity(scope["items"]), list(map(len, scope["lists"]))) == (210, 1, [5, 5])


def test_an_edge_list_to_node_classes():
    graph = nx.planted_partition_graph(5, 30, 0.4, 0.005, seed=1)
    nx.write_edgelist(graph, "edges.txt")
    pd.DataFrame({"node": range(0, 150, 5), "class": np.arange(0, 150, 5) // 30}).to_csv("classes.csv")
    run_shell("graphs.md")
    (scope,) = run_python("graphs.md")
    groups = np.array(scope["nodes"].words, int) // 30
    assert np.mean(scope["classes"].astype(int) == groups) > 0.97
    assert Path("graph.png").read_bytes().startswith(b"\x89PNG")


def test_link_prediction():
    edges = np.random.default_rng(1).permutation(nx.planted_partition_graph(5, 30, 0.4, 0.005, seed=1).edges)
    np.savetxt("edges.txt", edges[50:], "%d")
    np.savetxt("later-edges.txt", edges[:50], "%d")
    run_shell("links.md")
    (scope,) = run_python("links.md")
    groups = np.array(scope["nodes"].words, int) // 30
    assert np.mean(groups[scope["rows"]] == groups[:, None]) > 0.97
    assert len(pd.read_csv("links.csv")) == 1500


@pytest.mark.parametrize(("sign", "epochs"), [(1, range(1, 20)), (-1, [20])])
def test_serving_and_sweeps(sign, epochs, caplog):
    caplog.set_level("INFO", "w2vfast")
    w2vfast.Vectors(["the", "king", "queen"], np.eye(3)).save("model.npz")
    write_lines("corpus.txt", planted_lines())
    write_lines("held-out.txt", planted_lines(seed=2))
    Path("base.toml").write_text(blocks("serving.md", "toml")[0], "utf-8", newline="")
    Path("ws353.txt").write_text(f"a1 a2 {sign}\na1 b2 0\nc1 c2 {sign}\nc1 d2 0\n", "utf-8", newline="")
    serving, sweep = run_python("serving.md")
    assert (serving["batch"].tolist(), serving["maybe"], serving["ids"]) == ([[0, 1, 0], [0, 0, 1]], None, [2, 3, 1])
    assert (len(sweep["models"]), caplog.text.count("valid_loss") // 2 in epochs) == (2, True)
