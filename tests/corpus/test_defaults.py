"""The input decides the defaults, and input that could mean two things is refused."""

import os
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import w2vfast
from tests.support import FLAGS, lines_of, planted_lines, purity, read_records, same, train, write_lines

RAW = "She liked the views, and the views liked her. “Why not?” said Mr. Lee; nobody knew.\n"
SMALL = {"dim": 16, "threads": 1}


def saved(text, name="corpus.txt"):
    Path(name).write_text(text, "utf-8", newline="")
    return name


@pytest.mark.parametrize(
    "text",
    [RAW, "Она любила виды, и виды любили её. Почему?\n", "यह एक वाक्य। यह दूसरा वाक्य है।\n", "12, 7, 9\n7, 9, 3, 12\n"],
)
def test_raw_text_is_split_into_words_in_every_form(text):
    expected = lines_of(saved(text * 9), tokenize="words")
    column = pd.Series(text.splitlines() * 9)
    assert expected != lines_of("corpus.txt", tokenize="space")
    assert lines_of("corpus.txt") == lines_of(column) == lines_of(pa.chunked_array([column])) == expected
    assert lines_of(column.to_frame("text"), column="text") == expected
    assert w2vfast.learn_phrases("corpus.txt").tokenize == "words"


@pytest.mark.parametrize(
    "text",
    [
        "she liked the views , and Mr. Lee did n't . why ?\n",
        "anti-war u.s. c++ new_york e.g. 3.5 <unk>\n",
        "sku-1 B00/7.x Apple_Inc. user:17 http://a.b/c?d=e. a@b.c\n",
        "我们 学习 中文 ， 中文 很 有趣 。\n",
        "苹果手机壳透明硅胶保护套 华为笔记本电脑支架铝合金 小米充电宝大容量快充版\n",
    ],
)
def test_tokens_and_ids_stay_as_they_are(text):
    assert lines_of(saved(text * 9)) == [text.split()] * 9


def test_lists_of_tokens_are_never_split():
    assert lines_of([RAW.split()] * 9) == lines_of(pd.Series([RAW.split()] * 9)) == [RAW.split()] * 9


def test_one_line_says_what_was_chosen_and_the_model_keeps_it(cli):
    ended = cli(f"train {saved(RAW * 3)} --dim 16")
    (line,) = [line for line in ended.err.splitlines() if "chosen" in line]
    assert "--tokenize words, --min-count 3, --sample 0.0," in line
    assert "warning" not in ended.err
    assert "views," not in w2vfast.load("corpus.vec")
    assert w2vfast.load("corpus.npz").embed(["(views)"]).any()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("events.csv", "user,item,time\n1,a,5\n"),
        ("u.data", "".join(f"{n % 9}\t{n}\t{n % 5}\t{881250949 + n}\n" for n in range(30))),
        ("ratings.dat", "".join(f"{n}::{n}::5::978300760\n" for n in range(30))),
        ("labelled.txt", "".join(f"spam\twin {n} dollars now\n" for n in range(30))),
        ("log", "".join(f'{{"text": "a b {n}"}}\n' for n in range(30))),
        ("pairs.tsv", "user\titem\n" + "".join(f"{n}\t{n + 1}\n" for n in range(30))),
    ],
    ids=lambda value: value[:12],
)
def test_a_table_without_its_column_is_refused(cli, name, text):
    first_line = text.splitlines()[0]
    assert cli(f"train {saved(text, name)} --preset sessions").failed_with(repr(first_line), "--column", status=2)


def test_lines_of_one_length_are_no_table(cli):
    walks = np.random.default_rng(1).integers(1000, size=(500, 4))
    np.savetxt("walks.tsv", walks, "%d", "\t")
    np.savetxt("walks.txt", walks, "%d")
    assert cli("train walks.tsv").failed_with("--column", "--delimiter ' '", status=2)
    assert lines_of("walks.tsv", delimiter=" ") == lines_of("walks.tsv", tokenize="space") == lines_of(walks)
    assert lines_of("walks.txt") == lines_of(walks)


def test_group_by_implies_sessions_also_through_encode(cli):
    rows = [(user, time, item) for user, line in enumerate(planted_lines(200)) for time, item in enumerate(line)]
    pd.DataFrame([*rows, (0, 99, "rare")], columns=["user", "time", "item"]).to_csv("events.csv", index=False)
    events = "--column item --group-by user --order-by time"
    assert "--preset sessions" in cli(f"train events.csv {events} --dim 16").err
    assert cli(f"encode events.csv {events} -o ids").status == cli("train ids --dim 16").status == 0
    for name in "events.npz", "ids.npz":
        assert cli(f"recommend {name} events.csv {events}").status == 0
        assert "rare" in w2vfast.load(name)
    assert w2vfast.train("events.csv", column="item", group_by="user", preset="text", **SMALL).output_side is None


def test_sparks_leftovers_are_no_text():
    os.makedirs("texts/_temporary")
    for name, text in {"part-0": "a b", "_temporary/part-0": "c d", "_committed_12": "e f", "_notes": "g h"}.items():
        saved(text, f"texts/{name}")
    assert lines_of("texts") == [["g", "h"], ["a", "b"]]


@pytest.mark.parametrize("padding", [-1, -100, 0])
def test_padding_is_left_out(padding):
    lines = [[1, 2, 3, 4], [4, 2], [3, 1], [2, 4, 1]]
    after = np.array([line + [padding] * (4 - len(line)) for line in lines])
    before = [[padding] * (4 - len(line)) + line for line in lines]
    np.savetxt("walks.txt", after, "%d")
    assert lines_of(after) == lines_of(before) == lines_of("walks.txt") == lines_of(lines)
    assert same(train(after, checkpoint="run"), train(after, checkpoint="run"))
    assert str(padding) in lines_of(after, tokenize="space")[1]


@pytest.mark.parametrize(
    "walks", [[[1, -2, 4, -1], [4, 1, 4, 1]], [[1, -1, 2, 3], [3, 2, 1, -1]], [[0, 1, 2, 1], [1, 2, 1, 0]]]
)
def test_ids_that_look_like_padding_stay(walks):
    assert lines_of(np.array(walks)) == [list(map(str, walk)) for walk in walks]


@pytest.mark.parametrize("kind", [int, bool, "weights"])
def test_an_adjacency_matrix_is_refused(kind):
    matrix = nx.to_numpy_array(nx.karate_club_graph(), dtype=int)
    with pytest.raises(w2vfast.Error, match=r"adjacency matrix.*train_graph"):
        train(matrix if kind == "weights" else (matrix > 0).astype(kind))


@pytest.mark.parametrize(
    "text",
    [
        "我们学习中文，中文很有趣。 他们也喜欢学习中文。\n",
        "私は毎日日本語を勉強しています\n",
        "ภาษาไทยเป็นภาษาที่ไม่มีช่องว่างระหว่างคำ\n",
    ],
)
def test_unsegmented_text_is_segmented_or_refused(cli, text):
    assert "--tokenize segment" in cli(f"train {saved(text * 20)} {FLAGS}").err
    assert cli("train corpus.txt --tokenize words").failed_with("unsegmented", "--tokenize segment")


def test_subsampling_and_the_minimum_count_suit_the_counts(caplog):
    def chosen(corpus):
        vectors = w2vfast.train(corpus, metrics="m", **SMALL)
        return vectors, read_records("m")[0]

    vectors, settings = chosen(planted_lines(300))
    assert (settings["sample"], settings["min_count"], purity(vectors)) == (0.01, 5, 1)
    assert len(chosen([["a", "b", f"x{n}", f"y{n}", f"z{n}"] for n in range(50)])[0]) == 152
    assert "99" in chosen(np.array([[1, 2, 3]] * 50 + [[1, 99, 2]]))[0]
    _, settings = chosen(planted_lines(3000, size=300))
    assert (settings["sample"], settings["min_count"]) == (1e-3, 5)
    assert not caplog.text


def test_a_word_that_is_never_in_a_pair_is_never_a_neighbour(cli):
    write_lines("corpus.txt", [*planted_lines(), ["lonely"], ["echo", "echo"]])
    assert "2 of the 32 tokens" in cli(f"train corpus.txt {FLAGS} --checkpoint run").err
    for vectors in w2vfast.load("corpus.vec"), train(planted_lines(), update="run"):
        assert not vectors[["lonely", "echo"]].any()
        assert len(vectors.similar("a1", 99)) == 29
        assert not np.isin(vectors.neighbours(99)[0], [vectors.index("lonely"), vectors.index("echo")]).any()
    assert "lonely" not in cli("similar corpus.vec --all --top 99").out
    assert cli("similar corpus.vec lonely").failed_with("never trained")
    joined = [[word.replace("a5", "lonely") for word in line] for line in planted_lines()]
    assert train(joined, init_from="run", freeze=True).similar("lonely")[0][0][0] == "a"


def test_short_walks_get_more_starts():
    graph = nx.planted_partition_graph(5, 30, 0.4, 0.005, seed=1)
    graph = nx.relabel_nodes(graph, {node: f"{'abcde'[node // 30]}{node}" for node in graph})
    assert purity(w2vfast.train_graph(graph, walk_length=2, **SMALL)) > 0.95
    w2vfast.train_graph(graph, metrics="m", **SMALL)
    assert read_records("m")[0]["epochs"] == 1


def test_outward_stars_are_trained_or_refused():
    def stars(leaves):
        return [(f"{hub}hub", f"{hub}{leaf}") for hub in "abcde" for leaf in range(leaves)]

    with pytest.raises(w2vfast.Error, match=r"no walk reaches.*directed=False, or more walks"):
        w2vfast.train_graph(stars(900), directed=True, **SMALL)
    leaves = [leaf for _, leaf in stars(20)]
    assert purity(w2vfast.train_graph(stars(20), directed=True, **SMALL), leaves) == 1


def test_walks_that_cannot_fit_are_refused_despite_a_dead_end(cli):
    saved("".join(f"{n} {(n + 1) % 99_999}\n" for n in range(99_999)) + "0 end\n")
    assert cli("graph corpus.txt --directed --walks 1000000").failed_with("the walks need")
