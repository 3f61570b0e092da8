import random
import time

import pytest

from tests.support import MODES, SMALL, planted_lines, purity, same, train
from w2vfast.config import Settings
from w2vfast.corpus.reading import read_corpus
from w2vfast.corpus.sources import Source
from w2vfast.threads import Team
from w2vfast.training.trainer import Trainer


def shuffled_each(team, function, items):
    def late(item):
        time.sleep(random.random() / 2000)
        return function(item)

    return list(team.map(late, items))


@pytest.mark.parametrize("threads", [2, 8])
@pytest.mark.parametrize(("model", "objective"), MODES)
def test_scheduling_changes_no_byte(monkeypatch, model, objective, threads):
    lines = planted_lines(4000, size=60)
    settings = {"model": model, "objective": objective, "threads": threads, "deterministic": True, "epochs": 2}
    first = train(lines, **settings)
    monkeypatch.setattr(Team, "each", shuffled_each)
    assert same(train(lines, **settings), first)
    assert purity(first) > 0.99


@pytest.mark.parametrize("more", [{"independent_negatives": True}, {"window": 300}, {"negative": 50}])
def test_replicas_have_room_for_every_row_they_touch(monkeypatch, more):
    train_round, fullness = Trainer.train_round, []

    def watched_round(trainer):
        train_round(trainer)
        views = [view for worker in trainer._workers for view in (worker.model.inputs, worker.objective.outputs)]
        fullness.extend(view.used[0] / len(view.copies) for view in views)

    monkeypatch.setattr(Trainer, "train_round", watched_round)
    train([range(60_000)], threads=2, deterministic=True, epochs=1, **more)
    assert 0.1 < max(fullness) < 1


def test_extra_memory_follows_the_round_not_the_threads():
    corpus = read_corpus(Source([range(500_000)] * 10), Settings(**SMALL))

    def extra_rows(threads):
        with Team(threads) as team:
            return Trainer(corpus, Settings(**SMALL | {"threads": threads}, deterministic=True), team).extra_rows()

    assert extra_rows(64) < 3 * extra_rows(4)
    assert extra_rows(64) < 64 * 2 * len(corpus.vocabulary) / 10
