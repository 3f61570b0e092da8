"""The score that is fitted on a log, and its evaluation."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

import w2vfast
from tests.support import FIXTURES, planted_lines, same, train
from w2vfast import Recommender
from w2vfast.formats.model import OutputSide
from w2vfast.recommending.baselines import own_item_lists, pair_counting, popular_lists, scored_lists
from w2vfast.recommending.fitting import Examples, fitted_weights
from w2vfast.recommending.measures import Lists, keys_of
from w2vfast.recommending.score import USUAL, Histories

COLUMNS = {"column": "item", "group_by": "user", "order_by": "time"}
EVENTS = "--column item --group-by user --order-by time"


def shop(repeats, users=400, days=6, seed=1):
    """A user buys 3 items a day from one of 5 shelves of 60: from 6 favourites, or never one twice."""
    rng = np.random.default_rng(seed)
    rows = []
    for user in range(users):
        shelf = rng.permutation(60) + 60 * (user % 5)
        for day in range(days):
            basket = rng.permutation(shelf[:6])[:3] if repeats else shelf[3 * day : 3 * day + 3]
            rows += [(f"u{user}", day, f"i{item}") for item in basket]
    return pd.DataFrame(rows, columns=["user", "time", "item"])


def lists_of(table):
    return list(table.groupby("user")["item"].agg(list))


@pytest.mark.parametrize("repeats", [False, True])
def test_the_log_decides_whether_seen_items_come_again(repeats):
    log = shop(repeats)
    items = train(log, **COLUMNS)
    histories = lists_of(log)
    for allow_seen, expected in (None, int(repeats)), (False, 0):
        rows, _ = Recommender(items).recommend(histories, 3, allow_seen=allow_seen)
        seen = [items.words[row] in history for found, history in zip(rows, histories, strict=True) for row in found]
        assert np.mean(seen) == pytest.approx(expected, abs=0.02)


def test_the_order_of_a_logs_rows_changes_nothing():
    log = shop(True, users=100)
    one, other = (train(table, **COLUMNS) for table in (log, log.sample(frac=1, random_state=1)))
    assert same(one, other)
    assert one.fitted["mix"].tolist() == other.fitted["mix"].tolist()


def test_a_tiny_log_gets_the_fixed_weights():
    assert train(shop(True, users=10), **COLUMNS).fitted["mix"].tolist() == USUAL.arrays()["mix"].tolist()


def test_the_fit_finds_the_least_loss():
    rng = np.random.default_rng(1)
    inputs, outputs = rng.standard_normal((2, 40, 4), np.float32)
    side = OutputSide(outputs, rng.standard_normal(40, np.float32), 0.3)
    of_items = np.pad(rng.standard_normal((40, 5)), ((0, 0), (0, 1)))
    histories = list(rng.integers(40, size=(200, 8)))
    baskets = [np.unique([history[-1], rng.integers(40)]) for history in histories]
    events = Histories(histories)
    owners, rows, terms = events.seen_terms()
    means = np.einsum("kuh,uhd->kud", events.mean_weights(0.3).reshape(3, 200, 8), inputs[np.array(histories)])
    prior = np.concatenate(USUAL[:3])

    def loss(weights):
        scores = np.tensordot(weights[:3], means, 1) @ outputs.T + side.offsets + of_items @ weights[3:9]
        scores[owners, rows] += terms @ weights[9:]
        logs = log_softmax(scores, axis=1)
        return 2.5 * np.sum((weights - prior) ** 2) - sum(logs[at, basket].mean() for at, basket in enumerate(baskets))

    found = np.concatenate(fitted_weights(Examples(inputs, side, of_items, events, baskets), USUAL, 5)[:3])
    assert loss(found) == pytest.approx(minimize(loss, prior).fun, abs=0.1)
    assert loss(found) < loss(prior) - 10


def test_the_baselines_list_what_their_names_say():
    counts = np.array([9, 1, 2, 3, 8])
    histories = [[3, 3, 2], [0, 4, 3, 2]]
    seen = keys_of(histories)
    popular = popular_lists(counts, 2, seen, 2)
    assert popular.tolist() == [[0, 4], [1, -1]]
    assert own_item_lists(Histories([[2, 3, 3], [1]]), np.array([[0, 4], [0, 4]])).tolist() == [[3, 2], [1, 0]]
    pairs = pair_counting([[2, 1], [2, 1], [0, 4]], histories, 5)
    assert scored_lists(pairs, np.arange(1), counts, Lists.of(seen, 2), 2).tolist() == [[1, 0]]


@pytest.fixture
def split():
    log = shop(True, users=100)
    log[log.time < 5].to_csv("past.csv", index=False)
    log[log.time == 5].to_csv("later.csv", index=False)
    log.sample(frac=1, random_state=1).to_csv("all.csv", index=False)
    train("past.csv", output="m.npz", **COLUMNS)
    return log


def test_evaluate_scores_the_lists_that_recommend_writes(cli, split):
    assert cli(f"recommend m.npz past.csv {EVENTS} --top 4 -o lists.csv").status == 0
    lists = pd.read_csv("lists.csv").merge(split[split.time == 5], left_on=["group", "item"], right_on=["user", "item"])
    ndcg = np.sum(1 / np.log2(lists["rank"] + 1)) / np.sum(1 / np.log2([2, 3, 4])) / 100
    for arguments in "--history past.csv --next later.csv", "--next all.csv":
        (result,) = json.loads(cli(f"evaluate m.npz {arguments} {EVENTS} --top 4 --json").out)
        assert result["ndcg"] == pytest.approx(ndcg)
        assert result["recall"] == pytest.approx(len(lists) / 300)
        assert result["hit_rate"] == pytest.approx(lists["user"].nunique() / 100)
    assert "own most frequent" in cli(f"evaluate m.npz --next all.csv {EVENTS}").out


def test_a_basket_that_is_split_between_the_logs_is_refused(cli, split):
    is_last = ~split.sort_values("time").duplicated("user", keep="last").sort_index()
    split[~is_last].to_csv("past.csv", index=False)
    split[is_last].to_csv("later.csv", index=False)
    ended = cli(f"evaluate m.npz --history past.csv --next later.csv {EVENTS}")
    assert ended.failed_with("overlaps the history")
    assert not ended.out


def test_logs_that_do_not_belong_together_are_refused(cli, split):
    split.assign(item="x" + split["item"]).to_csv("other.csv", index=False)
    split.assign(user="x" + split["user"]).to_csv("strangers.csv", index=False)
    assert cli(f"evaluate m.npz --history past.csv --next all.csv {EVENTS}").failed_with("overlaps the history")
    assert cli(f"evaluate m.npz --history past.csv --next strangers.csv {EVENTS}").failed_with("shares no user")
    ended = cli(f"recommend m.npz other.csv {EVENTS}")
    assert ended.failed_with("share no id with the model")
    assert not ended.out


def test_counts_halve_at_each_update():
    first = train(planted_lines(groups="ab"), preset="sessions", checkpoint="run")
    second = train(planted_lines(groups="bc"), update="run")
    assert second.counts[second.index("a1")] == pytest.approx(first.counts[first.index("a1")] / 2, abs=1)


@pytest.mark.parametrize("name", ["m.npz", "m.parquet"])
def test_the_fitted_score_is_stored(name):
    items = train(shop(True, users=100), output=name, **COLUMNS)
    ours, stored = (Recommender(one).recommend([["i1", "i2", "i1"]]) for one in (items, w2vfast.load(name)))
    np.testing.assert_array_equal(stored, ours)


@pytest.mark.parametrize("release", ["0.3.0", "0.4.0"])
def test_a_stored_model_gives_the_lists_that_it_gave(release):
    stored = json.loads((FIXTURES / f"recommender-{release}-lists.json").read_text("utf-8"))
    rows, scores = Recommender(w2vfast.load(FIXTURES / f"recommender-{release}.npz")).recommend(stored["histories"], 3)
    assert rows.tolist() == stored["rows"]
    np.testing.assert_allclose(scores, stored["scores"], rtol=1e-4)
