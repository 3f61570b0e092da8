import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from threadpoolctl import threadpool_info

import w2vfast
from tests.support import (
    COMMAND,
    FLAGS,
    PYTHON,
    lines_of,
    planted_lines,
    purity,
    read_records,
    run,
    train,
    write_lines,
)
from w2vfast import Recommender
from w2vfast.formats.model import OutputSide

EV = "--column item --group-by user --order-by time"


@pytest.fixture(scope="module")
def items():
    return train(planted_lines(600, 5, size=8), preset="sessions")


def probabilities(items, history, allow_seen):
    """By the equations, one item at a time."""
    known = [items.index(item) for item in history if item in items]
    if not known:
        return items.counts / items.counts.sum()
    mix = items.fitted["mix"]
    ages = np.arange(len(known))[::-1]
    means = [np.average(items.matrix[known], axis=0, weights=decay**ages) for decay in (0.3, 0.8, 1)]
    scores = items.output_side.matrix @ (mix[:3] @ means) + items.output_side.offsets
    for row in set(known):
        own = ages[np.equal(known, row)]
        change = mix[5:9] @ [1, np.log1p(len(own)), np.sum(0.7**own) ** 0.5, np.sum(0.99**own) ** 0.5]
        scores[row] += max(change, 0) if allow_seen else change
    return softmax(scores)


@pytest.mark.parametrize("allow_seen", [None, False, True])
def test_lists_follow_the_equations(items, allow_seen, monkeypatch):
    monkeypatch.setattr("w2vfast.vectors.ranking.QUERIES_PER_TILE", 4)
    monkeypatch.setattr("w2vfast.vectors.ranking._SCORES_PER_TILE", 28)
    histories = [[], ["nothing"], ["a1", "nothing", "b2"], *planted_lines(99, 30, size=9)]
    rows, scores = Recommender(items).recommend(iter(histories), 5, allow_seen=allow_seen)
    for history, found, values in zip(histories, rows, scores, strict=True):
        expected = probabilities(items, history, allow_seen)
        if allow_seen is False:
            expected[[items.index(item) for item in history if item in items]] = 0
        np.testing.assert_allclose(values, np.sort(expected)[::-1][:5], rtol=1e-3)
        np.testing.assert_allclose(values, expected[found], rtol=1e-3)


@pytest.mark.parametrize("allow_seen", [None, False])
def test_an_index_gives_the_same_lists(items, allow_seen):
    recommender = Recommender(items)
    histories = [[], *planted_lines(20, 6, size=9)]
    scores = recommender.query_vectors(histories) @ recommender.item_vectors().T
    for own, history in zip(scores, histories, strict=True):
        rows, changes = recommender.seen_scores(history, allow_seen=allow_seen)
        own[rows] += changes
    rows, _ = recommender.recommend(histories, 3, allow_seen=allow_seen)
    np.testing.assert_allclose(np.take_along_axis(scores, rows, 1), -np.sort(-scores)[:, :3], atol=1e-4)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (30, 0), (1, -200), (1, 200)])
def test_many_histories_and_items_with_odds_beyond_float32(scale, shift):
    rng = np.random.default_rng(1)
    items = w2vfast.Vectors(list(map(str, range(2000))), rng.standard_normal((2000, 8)))
    items.counts = np.ones(2000, int)
    outputs = scale * rng.standard_normal((2000, 8), np.float32)
    items.output_side = OutputSide(outputs, shift + rng.standard_normal(2000, np.float32), 0.3)
    limits = threadpool_info()
    rows, scores = Recommender(items).recommend([[word] for word in items.words[:700]], 5, allow_seen=True)
    few = Recommender(items).recommend([[word] for word in items.words[:3]], 5, allow_seen=True)
    np.testing.assert_allclose(few[1], scores[:3], rtol=1e-3, atol=1e-30)
    expected = softmax(items.matrix[:700].astype(float) @ outputs.T + items.output_side.offsets, axis=1)
    np.testing.assert_allclose(scores, -np.sort(-expected)[:, :5], rtol=1e-3, atol=1e-30)
    np.testing.assert_allclose(scores, np.take_along_axis(expected, rows, 1), rtol=1e-3, atol=1e-30)
    assert threadpool_info() == limits


@pytest.mark.parametrize("objective", ["ns", "nce", "softmax"])
def test_scores_are_the_probabilities_of_the_data(objective):
    chances = np.array([10, 5, 2] + [1] * 83) / 100
    lines = [["x", item] for item in np.random.default_rng(1).choice(len(chances), 40_000, p=chances)]
    vectors = train(lines, keep_output=True, objective=objective, learning_rate=0.01)
    rows, scores = Recommender(vectors).recommend([["x"]], 3)
    assert [vectors.words[row] for row in rows[0]] == ["0", "1", "2"]
    assert scores[0] == pytest.approx(chances[:3], rel=0.2)


def test_candidates_and_short_lists(items):
    rows, scores = Recommender(items).recommend([["a1"]], 3, allow_seen=False, candidates={"a1", "a2", "b1", "nothing"})
    assert (rows.tolist(), scores[0, 2]) == ([[items.index("a2"), items.index("b1"), -1]], 0)
    assert Recommender(items).recommend([], 99)[0].shape == (0, 40)


def test_the_output_side_survives_files_padding_and_rotation(items):
    items.save("items.npz")
    expected = Recommender(items).recommend([["a1"]])[1]
    for other in w2vfast.load("items.npz", mmap=True), items.prepend("<pad>"), items.aligned_to(train(planted_lines())):
        np.testing.assert_allclose(Recommender(other).recommend([["a1"]])[1], expected, rtol=1e-3)


def test_the_figures_of_next_items(items):
    rows, _ = Recommender(items).recommend([["a1"]], 4, allow_seen=False)
    first, _, third, fourth = (items.words[row] for row in rows[0])
    sessions = [["a1", last] for last in (first, third, fourth, "nothing", "a1")] + [["a1"]]
    result = Recommender(items).evaluate(sessions, top=3, allow_seen=False)
    assert result.items() >= {"sessions": 4, "unknown": 1, "seen": 1, "hit_rate": 0.5, "ndcg": 1.5 / 4}.items()
    result = Recommender(items).evaluate(
        [["b1", items.words[0]], ["a1", items.similar("a1")[0][0]]], top=1, allow_seen=False
    )
    assert result["baselines"]["popularity"]["hit_rate"] >= 0.5
    assert result["baselines"]["cosine"]["hit_rate"] >= 0.5


def test_bad_input_names_the_remedy(items):
    recommender = Recommender(items)
    for message, call in {
        "preset='sessions' or keep_output": lambda: Recommender(train(planted_lines(50))),
        "a history is a list": lambda: recommender.recommend(["a1", "a2"]),
        "a list of histories": lambda: recommender.recommend("a1"),
        "none of the candidates": lambda: recommender.recommend([["a1"]], candidates=["x"]),
        "share no id with the model": lambda: recommender.recommend([["u", "v", "w"], ["x", "y"]]),
        "spell the items as the training data": lambda: recommender.evaluate([["x", "y"]]),
    }.items():
        with pytest.raises(w2vfast.Error, match=message):
            call()


def test_the_commands_take_a_corpus_in_any_form_and_need_no_numba(items, cli):
    items.save("items.npz")
    Path("recent.csv").write_text("user,time,item\nann b,2,b1\n-7,1,zz\nann b,1,a1\n")
    Path("recent.txt").write_text("zz\na1 b1\n\n")
    rows, scores = Recommender(items).recommend([["zz"], ["a1", "b1"]], 2)
    script = "import sys; from w2vfast.cli.commands import run; run(sys.argv[1:]); print('numba' in sys.modules)"
    ended = run(f'{PYTHON} -c "{script}" recommend items.npz recent.csv {EV} --top 2 -o lists.parquet')
    table = pd.read_parquet("lists.parquet")
    assert (ended.out, list(table["group"]), list(table["rank"])) == ("False\n", ["-7"] * 2 + ["ann b"] * 2, [1, 2] * 2)
    assert list(table["item"]) == [items.words[row] for row in rows.ravel()]
    assert cli("recommend items.npz recent.txt --top 2 -o lists.tsv").status == 0
    lines = pd.read_csv("lists.tsv", sep="\t")
    assert (list(lines["line"]), list(lines["item"][:4])) == ([1, 1, 2, 2, 3, 3], list(table["item"]))
    np.testing.assert_allclose(lines["score"][:4], scores.ravel(), rtol=1e-5)
    write_lines("test.txt", sessions := planted_lines(50, 3, size=8))
    assert cli("encode test.txt -o ids --min-count 1").status == 0
    expected = f"{Recommender(items).evaluate(sessions)['hit_rate']:.2%}"
    assert [expected in cli(f"evaluate items.npz --next {name}").out for name in ("test.txt", "ids")] == [True] * 2


def test_the_preset_lies_under_a_config_file_and_lasts_through_an_update(cli, corpus, caplog):
    Path("c.toml").write_text("epochs = 2\n")
    assert cli(f"train corpus.txt {FLAGS} --preset sessions --config c.toml --checkpoint run --metrics m").status == 0
    assert read_records("m")[0].items() >= {"epochs": 2, "window": 10}.items()
    write_lines("more.txt", [*planted_lines(), ["lonely"], ["a1"]])
    assert "1 of the 31 tokens, such as 'lonely'" in cli("train more.txt --update run").err
    assert Recommender(w2vfast.load("more.npz")).recommend([["a1"]])[0].shape == (1, 10)
    assert "leaves out the output vectors" in cli("train more.txt --update run -o more.bin").err


@pytest.mark.parametrize("times", [[0, 60, 121, 130], pd.to_datetime([0, 60, 121, 130], unit="s")])
def test_a_pause_starts_a_new_session(times):
    table = pd.DataFrame({"user": 1, "time": times, "item": list("abcd")})
    table.to_csv("a.csv")
    for form in table, "a.csv":
        assert lines_of(form, column="item", group_by="user", order_by="time", session_gap=60) == [
            ["a", "b"],
            ["c", "d"],
        ]


@pytest.mark.parametrize("more", [{}, {"subwords": True, "min_n": 2, "buckets": 5000}])
def test_an_update_moves_old_rows_by_their_share_of_new_evidence_and_learns_new_words(more):
    old = train(planted_lines(3000), checkpoint="run", **more)
    lines = [
        [word.replace("a", "b") if word < "a3" else word.replace("e5", "enew") for word in line]
        for line in planted_lines(300, seed=2)
    ]
    updated, unblended = train(lines, update="run", checkpoint="new"), train(lines, init_from="run", **more)
    share = 1 - old.counts[old.index("a4")] / updated.counts[updated.index("a4")]
    moves = [np.linalg.norm(vectors["a4"] - old["a4"]) for vectors in (updated, unblended)]
    assert moves[0] == pytest.approx(share * moves[1], rel=0.3 if more else 0.02)  # n-grams have their own shares
    assert purity(updated, ["enew", "a0", "a4"]) == 1
    assert np.array_equal(train(lines, update="run", checkpoint="new").matrix, updated.matrix)


def test_unknown_candidates_and_histories_are_counted(items, caplog):
    Recommender(items).recommend([["a1"], *[["nothing"]] * 108], candidates=["a2", "x", "y", "z"])
    assert "3 of the 4 candidates" in caplog.text
    assert "108 of the 109 histories" in caplog.text


def test_items_stay_text_in_every_kind_of_output(cli):
    names = ["=1+1", "\x1b[31mred", "-7", "a,b", "@x"]
    train([["seen", *names]] * 20, preset="sessions", output="m.npz")
    write_lines("h", [["seen"]])
    for name in "l.csv", "l.tsv", "l.parquet":
        assert cli(f"recommend m.npz h -o {name}").status == 0
    assert set(pd.read_csv("l.csv")["item"]) == {"'=1+1", "\x1b[31mred", "-7", "a,b", "'@x"}
    assert set(pd.read_csv("l.tsv", sep="\t")["item"]) == set(pd.read_parquet("l.parquet")["item"]) == set(names)
    assert "\x1b[31mred" in cli("similar m.npz seen").out
    if not hasattr(os, "openpty"):
        pytest.skip("this platform has no pseudo-terminals")
    for line in "recommend m.npz h", "similar m.npz seen", "similar m.npz --all", "similar m.npz 31mred":
        screen, terminal = os.openpty()
        subprocess.run(f"{COMMAND} {line}", shell=True, stdout=terminal, stderr=terminal)
        shown = os.read(screen, 1 << 16)
        assert b"\\x1b[31mred" in shown
        assert b"\x1b[31m" not in shown
