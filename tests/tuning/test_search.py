import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

import w2vfast
from tests.support import FIXTURES, lines_of, planted_lines, write_lines
from w2vfast.api import read_corpus
from w2vfast.recommending.baskets import hold_out_baskets
from w2vfast.tuning.records import Trial, read_trials
from w2vfast.tuning.trials import encoded_copy

LINES = planted_lines(300, 4, "abcdefghijklmnopqrst")
TUNE = "tune sessions.txt --preset sessions --dim 16 --threads 1 -o best.toml"


def trials():
    return json.loads(Path("best.toml.trials").read_text("utf-8"))["trials"]


def test_the_defaults_come_first_the_best_is_written_and_a_search_goes_on(cli):
    write_lines("sessions.txt", LINES)
    assert cli(f"{TUNE} --trials 3").status == 0
    first = trials()
    assert first[0]["settings"].items() >= {"window": 10, "history_decay": 0.3, "objective": "nce"}.items()
    ended = cli(f"{TUNE} --trials 9")
    best = max(trials(), key=lambda trial: trial["score"] or 0)
    assert (trials()[:3], len(trials()), best["score"] > first[0]["score"]) == (first, 9, True)
    assert f"scores {best['score']:.4f}, and the defaults {first[0]['score']:.4f}" in ended.err
    assert tomllib.loads(Path("best.toml").read_text("utf-8")) == {"preset": "sessions", "dim": 16, **best["settings"]}
    ended = cli("train sessions.txt --config best.toml")
    assert (ended.status, "warning" in ended.err, Path("sessions.npz").exists()) == (0, False, True)
    assert cli(f"{TUNE} --window 3").failed_with("other settings")


def test_the_first_changes_build_on_the_best_and_find_that_order_counts():
    starts = np.random.default_rng(1).integers(400, size=3000)
    paths = [[(start + 3 * step) % 400 for step in range(4)] for start in starts]
    settings = {"window": 8, "dim": 16, "threads": 1, "allow_seen": True}
    assert w2vfast.tune(paths, preset="sessions", trials=3, output="best.toml", **settings)["forward_share"] == 0.9
    first, second, third = (trial["settings"] for trial in trials())
    assert (second, third) == (first | {"forward_share": 0.9}, second | {"negative": 60})


def test_text_is_scored_by_test_sets_and_read_once():
    Path("pairs").write_text("a1 a2 9\na1 b2 0\nc1 c2 9\nc1 d2 0\n")
    best = w2vfast.tune(iter(planted_lines(200)), test_sets="pairs", trials=3, dim=16, window=2, threads=1)
    assert (best["window"], best["dim"], "epochs" in best) == (2, 16, True)
    with pytest.raises(w2vfast.Error, match="needs test_set for text"):
        w2vfast.tune(LINES)


def test_the_budget_of_time_is_kept(monkeypatch):
    clock = iter(range(10**6))
    for module in "search", "trials":
        monkeypatch.setattr(f"w2vfast.tuning.{module}.monotonic", lambda: next(clock))  # an epoch takes a second
    w2vfast.tune(LINES, preset="sessions", dim=16, threads=1, time=200, output="best.toml")
    assert 200 <= sum(trial["seconds"] for trial in trials()) < 206


def test_training_never_sees_the_items_that_are_held_out():
    lines = [[f"first{n}", "middle", f"last{n}"] for n in range(40)] + [["alone"]]
    whole = read_corpus(lines, {"min_count": 1})
    corpus, histories, baskets = hold_out_baskets(whole, 100, 1, None)
    names = np.array(whole.vocabulary.words())
    sessions = [names[np.append(*parts)].tolist() for parts in zip(histories, baskets, strict=True)]
    with encoded_copy(corpus, None) as directory:
        words = w2vfast.train(directory, dim=16, min_count=1, sample=0).words
    assert (len(sessions), all(session in lines for session in sessions)) == (20, True)
    assert set(words) == {word for line in lines_of(lines) for word in line} - {session[-1] for session in sessions}


def test_version_1_of_the_trials_opens():
    assert read_trials(FIXTURES / "trials-v1.json", "0" * 64) == [
        Trial({"window": 10}, 0.25, 1.5),
        Trial({"window": 3}, None, 0.5),
    ]
