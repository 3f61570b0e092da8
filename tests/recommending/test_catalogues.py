"""A catalogue that changes: trends, updates, new items, indexes, rules for requests, and their evaluation."""

import faiss
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

import w2vfast
from tests.support import FIXTURES, planted_lines, read_records, train
from w2vfast import Recommender
from w2vfast.recommending.attributes import _ridge

COLUMNS = {"column": "item", "group_by": "user", "order_by": "time"}
EVENTS = "--column item --group-by user --order-by time"
SHELVES = ["garden", "kitchen", "music", "sport", "toys"]
#: Item n is on shelf n % 5, and comes out on day n // 5.
CATALOGUE = pd.DataFrame(
    {"item": [f"i{n}" for n in range(500)], "title": [f"{SHELVES[n % 5]} thing {n}" for n in range(500)]}
)


def news(days=80, seed=1):
    """Each user keeps to one shelf, and mostly takes what came out in the last days."""
    rng = np.random.default_rng(seed)
    times = np.sort(rng.uniform(0, days, 150 * days))
    users = rng.integers(600, size=len(times))
    released = np.maximum(0, times - rng.exponential(3, len(times))).astype(int)
    return pd.DataFrame({"user": users, "time": times, "item": [f"i{n}" for n in 5 * released + users % 5]})


LOG = news()
PAST, LATER = LOG[LOG.time < 78], LOG[LOG.time >= 78]
HISTORIES = PAST.groupby("user")["item"].agg(list)
FUTURES = [list(LATER.item[LATER.user == user]) for user in HISTORIES.index]


@pytest.fixture(scope="module")
def plain():
    return train(PAST, **COLUMNS)


@pytest.fixture(scope="module")
def described():
    return train(PAST, **COLUMNS, items=CATALOGUE[:450])


def numbers(model, rows):
    return np.array([int(word[1:]) for word in model.words])[rows]


def test_the_recent_counts_are_those_of_the_log(plain):
    span = PAST.time.max() - PAST.time.min()
    for column, share in enumerate([5, 20, 80, 320]):
        expected = (0.5 ** ((PAST.time.max() - PAST.time) / span * share)).groupby(PAST.item).sum()[plain.words]
        np.testing.assert_allclose(plain.fitted["recent_counts_per_word"][:, column], expected, rtol=0.02, atol=1e-3)


def test_lists_follow_the_trend_also_without_a_history(plain):
    assert numbers(plain, Recommender(plain).recommend([[]])[0]).min() >= 5 * 73
    result = Recommender(plain).evaluate(
        [*HISTORIES, []], later=[*FUTURES, [PAST.item[PAST.time > 77].mode()[0]]], allow_seen=False
    )
    assert result["ndcg"] > result["baselines"]["trending"]["ndcg"] > 3 * result["baselines"]["popularity"]["ndcg"]
    assert (result["new_users"]["sessions"], result["new_users"]["recall"]) == (1, 1)
    assert 0 < result["coverage"] < 0.5


@pytest.mark.parametrize("users", [[1, 1], [1, 2]])
def test_an_update_with_two_events_changes_little(users, caplog):
    caplog.set_level("INFO", "w2vfast")
    old = train(PAST, **COLUMNS, checkpoint="run")
    new = train(pd.DataFrame({"user": users, "time": 78, "item": ["i381", "i386"]}), update="run")
    before, after = (Recommender(model).recommend(HISTORIES)[0] for model in (old, new))
    assert (before[:, :, None] == after[:, None]).any(axis=2).mean() > 0.95
    assert "and 0 new ones" in caplog.text


def test_an_update_counts_the_time_that_has_passed():
    old = train(LOG[LOG.time < 77], **COLUMNS, checkpoint="run")
    new = train(PAST[PAST.time >= 77], update="run")
    anew = train(PAST, **COLUMNS)
    ours, expected = (model.fitted["recent_counts_per_word"][model.index("i380")] for model in (new, anew))
    np.testing.assert_allclose(ours, expected, rtol=0.05)
    paused = train(PAST[-2:].assign(time=154), update="run")
    assert paused.counts[0] == pytest.approx(old.counts[0] / 2, abs=2)
    with pytest.raises(w2vfast.Error, match="same unit"):
        train(PAST[-2:].assign(time=1e9), update="run")


def test_a_stored_model_can_be_updated():
    old = w2vfast.load(FIXTURES / "recommender-0.4.0.npz")
    new = w2vfast.train([old.words[:3]], init_from=old, threads=1)
    assert Recommender(new).recommend([old.words[:1]], 2)[1].all()


def test_the_regression_is_that_of_scikit_learn():
    rng = np.random.default_rng(1)
    features = sparse.csr_array(np.float32(rng.random((200, 10)) < 0.3))
    weights, vectors = rng.random(200, np.float32), rng.standard_normal((200, 3), np.float32)
    found = _ridge(features, weights, vectors)
    expected = Ridge(fit_intercept=False).fit(features.toarray(), vectors - found[-1], weights).coef_.T
    np.testing.assert_allclose(found[:-1], expected, atol=1e-4)


def test_new_items_are_listed_by_their_attributes(described):
    served = Recommender(described).with_items(CATALOGUE)
    assert (len(described), len(served.items)) == (450, 500)
    for candidates in CATALOGUE.item[400:450], CATALOGUE.item[450:]:
        rows, _ = served.recommend(HISTORIES, 5, candidates=candidates)
        assert np.mean(numbers(served.items, rows) % 5 == HISTORIES.index.to_numpy()[:, None] % 5) > 0.95
    assert served.evaluate(HISTORIES, later=FUTURES, top=25)["new_items"]["recall"] > 0.9


def test_attributes_that_say_nothing_do_no_harm(plain):
    shuffled = CATALOGUE.assign(title=np.random.default_rng(1).permutation(CATALOGUE.title))
    useless = train(PAST, **COLUMNS, items=shuffled)
    ours, theirs = (Recommender(model).evaluate(HISTORIES, later=FUTURES)["ndcg"] for model in (useless, plain))
    assert ours > 0.95 * theirs


@pytest.mark.parametrize("name", ["m.npz", "m.parquet"])
def test_attributes_survive_files_padding_and_rotation(described, plain, name):
    described.save(name)
    expected = Recommender(described).with_items(CATALOGUE).recommend([["i1", "i6"]], candidates=["i496", "i497"])[1]
    for other in w2vfast.load(name, mmap=name == "m.npz"), described.prepend("<pad>"), described.aligned_to(plain):
        found = Recommender(other).with_items(CATALOGUE).recommend([["i1", "i6"]], candidates=["i496", "i497"])[1]
        np.testing.assert_allclose(found, expected, rtol=1e-2)


def test_the_commands_take_items_and_an_update_keeps_them(cli):
    PAST.to_csv("past.csv", index=False)
    LATER.to_csv("later.csv", index=False)
    CATALOGUE[:450].assign(price=9.5).to_csv("items.csv", index=False)
    CATALOGUE[450:].to_json("new.jsonl", orient="records", lines=True)
    pd.Series(CATALOGUE.item[:495]).to_csv("old.txt", index=False, header=False)
    assert (
        cli(f"train past.csv {EVENTS} --items items.csv --attribute title --dim 16 --checkpoint run -o m.npz").status
        == 0
    )
    listed = cli(f"recommend m.npz past.csv {EVENTS} --items new.jsonl --exclude old.txt --top 1").out.splitlines()
    assert {line.split("\t")[2] for line in listed[1:]} == set(CATALOGUE.item[495:])
    assert (
        "among items that training never saw" in cli(f"evaluate m.npz --history past.csv --next later.csv {EVENTS}").out
    )
    assert cli("train later.csv --update run --items new.jsonl -o n.npz").status == 0
    assert set(w2vfast.load("n.npz")) == set(CATALOGUE.item)


def test_a_wrong_table_of_items_is_named(plain, described):
    for message, call in {
        "several rows, such as 'i0'": lambda: train(PAST, **COLUMNS, items=pd.concat([CATALOGUE, CATALOGUE[:1]])),
        "none of the log's ids: it has 'xi0'": lambda: train(
            PAST, **COLUMNS, items=CATALOGUE.assign(item="x" + CATALOGUE.item)
        ),
        "needs preset='sessions'": lambda: train(planted_lines(50), items=CATALOGUE),
        "knows no attributes": lambda: Recommender(plain).with_items(CATALOGUE),
        "none of the model's attributes": lambda: Recommender(described).with_items(
            CATALOGUE.rename(columns={"title": "x"})
        ),
    }.items():
        with pytest.raises(w2vfast.Error, match=message):
            call()


def test_a_log_without_times_takes_attributes():
    items = pd.DataFrame(
        {"item": [f"{group}{n}" for group in "abcde" for n in range(7)], "group": np.repeat(list("abcde"), 7)}
    )
    recommender = Recommender(train(planted_lines(), preset="sessions", items=items))
    rows, _ = recommender.recommend([["b1", "b2"]], 1, candidates=[f"{group}6" for group in "abcde"])
    assert recommender.items.words[rows[0, 0]] == "b6"


@pytest.mark.parametrize("metric", [faiss.METRIC_INNER_PRODUCT, faiss.METRIC_L2])
def test_an_approximate_index_finds_the_lists(described, metric):
    recommender = Recommender(described)
    histories = [[], *HISTORIES[:99]]
    index = faiss.index_factory(recommender.item_vectors().shape[1], "HNSW32", metric)
    index.hnsw.efSearch = 64
    index.add(recommender.item_vectors())
    found = index.search(recommender.query_vectors(histories), 40)[1]
    exact = recommender.recommend(histories, 5, allow_seen=False)[0]
    assert (exact[:, :, None] == found[:, None]).any(axis=2).mean() > 0.97


def test_each_history_may_have_its_own_rules(plain, monkeypatch):
    monkeypatch.setattr("w2vfast.vectors.ranking.QUERIES_PER_TILE", 2)
    monkeypatch.setattr("w2vfast.vectors.ranking._SCORES_PER_TILE", 100)
    recommender = Recommender(plain)
    histories = list(HISTORIES[:5])
    candidates = [plain.words[at::7] for at in range(4)] + [[]]
    exclude = [set(plain.words[::2]), ["nothing"], [], plain.words[3:200], ()]
    rows, scores = recommender.recommend(histories, 4, candidates=candidates, exclude=exclude)
    assert rows[4].tolist() == [-1] * 4
    for at in range(4):
        alone = recommender.recommend([histories[at]], 4, candidates=candidates[at], exclude=exclude[at])
        assert {plain.words[row] for row in rows[at]} <= set(candidates[at]) - set(exclude[at])
        np.testing.assert_allclose(scores[at], alone[1][0], rtol=1e-4)
    with pytest.raises(w2vfast.Error, match="as many lists"):
        recommender.recommend(histories, candidates=candidates[:2])
    with pytest.raises(w2vfast.Error, match="without weights"):
        recommender.recommend([[("i1", 5.0)]])


def test_one_rule_for_repeats(plain):
    recommender = Recommender(plain)
    best = plain.words[recommender.recommend([["i381"]], 1, allow_seen=False)[0][0, 0]]
    result = recommender.evaluate([["i381"]] * 2, 1, later=[["i381", best], ["i381"]], allow_seen=False)
    assert (result["sessions"], result["recall"], result["repeats"]["sessions"]) == (1, 1, 2)
    assert result["baselines"]["own_items"] == result["baselines"]["popularity"]


def test_lists_of_ids_do_not_get_the_defaults_of_a_small_text():
    train(np.random.default_rng(1).integers(1000, size=(500, 6)).tolist(), metrics="m")
    assert read_records("m")[0].items() >= {"epochs": 5, "weight_decay": 0}.items()
