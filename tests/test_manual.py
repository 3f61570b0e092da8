"""The manual's examples run as they are written, and its links lead somewhere. test_recipes.py checks results too."""

import json
import re
import shutil
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import w2vfast
from tests.support import MPIEXEC, planted_lines, run_example, write_lines

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
RECIPES = {"documents.md", "recommenders.md", "graphs.md", "links.md", "serving.md"}
GROUPS = {
    "a": "king queen man woman prince the",
    "b": "paris france germany of secretary state",
    "c": "guitar atm card withdrawal my swallowed",
}


def examples(page):
    return re.findall(r"```(sh|python)\n(.*?)```", PAGES[page].read_text("utf-8"), re.DOTALL)


def write_inputs():
    """Every file that an example reads without writing it first."""
    lines = [[GROUPS[word[0]].split()[int(word[1])] for word in line] for line in planted_lines(200, groups="abc")]
    Path("texts").mkdir()
    for name in "corpus.txt", "new.txt", "part1.txt", "sessions.txt", "texts/a.txt":
        write_lines(name, lines)
    table = pd.DataFrame({"category": [line[0] in GROUPS["a"] for line in lines], "text": list(map(" ".join, lines))})
    for name in "train.csv", "test.csv", "articles.csv":
        table.to_csv(name, index=False)
    table.to_csv("table.tsv", sep="\t", index=False, header=False)
    table["text"].to_csv("part2.txt.gz", index=False, header=False)
    events = [(user, time, item) for user, line in enumerate(lines) for time, item in enumerate(line)]
    pd.DataFrame(events, columns=["user", "time", "item"]).to_csv("events.csv", index=False)
    Path("extracted/AA").mkdir(parents=True)
    articles = [{"id": "1", "url": "https://en.wikipedia.org/wiki?curid=1", "text": text} for text in table["text"]]
    Path("extracted/AA/wiki_00").write_text("".join(json.dumps(article) + "\n" for article in articles))
    Path("wiki_00").write_text("".join(f'<doc id="1" url="curid">\n{text}\n</doc>\n' for text in table["text"]))
    Path("book.txt").write_text("\n\n".join(text.replace(" ", "\n") for text in table["text"]))
    nx.write_edgelist(nx.karate_club_graph(), "edges.txt", data=False)
    Path("questions-words.txt").write_text(": family\nman king woman queen\n")
    Path("ws353.txt").write_text("king queen 9\nking paris 1\nparis france 8\n")
    shutil.copy("ws353.txt", "men.txt")
    w2vfast.train("corpus.txt", output="vectors.bin")


@pytest.mark.parametrize("page", sorted(name for name in PAGES.keys() - RECIPES if examples(name)))
def test_the_examples_run(page):
    if page == "clusters.md" and not MPIEXEC.exists():
        pytest.skip("this platform has no mpiexec beside Python")
    write_inputs()
    scope = {}
    for language, text in examples(page):
        if language == "sh":
            run_example(text.replace("--time 300", "--trials 2").replace("--trials 20", "--trials 2"))
        else:
            exec(text, scope)
    if page == "corpus.md":
        names = ["wiki.bin", "book.bin"] + ([] if sys.platform == "win32" else ["older.bin"])  # which needs a pipe
        assert {frozenset(w2vfast.load(name)) for name in names} == {frozenset(w2vfast.load("vectors.bin"))}
    if page == "tutorial.md":
        assert scope["accuracy"] > 0.95
    if page == "kernel.md":
        h, *outputs = np.random.default_rng(1).normal(size=(4, 5))
        arguments = np.array(outputs), np.array([1, 0, 0])
        pair, block = scope["step_pair"](h, *arguments, 0.1), scope["step_block"](h[None], *arguments, 1, 0.1)
        np.testing.assert_allclose(np.vstack(pair), np.vstack(block))


def anchors(path):
    titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")):
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@pytest.mark.parametrize(
    ("term", "page"),
    [
        ("incremental training", "updates.md"),
        ("resume", "batch-jobs.md"),
        ("memory", "batch-jobs.md"),
        ("out of vocabulary", "subwords.md"),
        ("sentence embeddings", "documents.md"),
        ("item2vec", "recommenders.md"),
        ("node2vec", "graphs.md"),
        ("link prediction", "links.md"),
        ("reproducible", "deterministic.md"),
    ],
)
def test_the_usual_term_is_in_the_title_of_its_page_alone(term, page):
    assert [name for name, path in PAGES.items() if term in path.read_text("utf-8").split("\n")[0].lower()] == [page]
