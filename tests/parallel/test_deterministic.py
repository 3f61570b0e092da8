import random
import time

import numpy as np
import pytest

from tests.support import MODES, hyperparameters, planted_lines, purity, same, train
from w2vfast.parallel.deterministic import Deterministic
from w2vfast.system.cores import Threads
from w2vfast.training.trainer import Trainer


def late_together(threads, function, together=Threads.together):
    def late(own):
        time.sleep(random.random() / 2000)
        return function(own)

    return together(threads, late)


@pytest.mark.parametrize("threads", [2, 8])
@pytest.mark.parametrize(("model", "objective"), MODES)
def test_scheduling_changes_no_byte(monkeypatch, model, objective, threads):
    lines = planted_lines(4000, size=60)
    settings = {"model": model, "objective": objective, "threads": threads, "deterministic": True, "epochs": 2}
    first = train(lines, **settings)
    monkeypatch.setattr(Threads, "together", late_together)
    assert same(train(lines, **settings), first)
    assert purity(first) > 0.99


@pytest.mark.parametrize("more", [{"independent_negatives": True}, {"window": 300}, {"negative": 50}])
def test_replicas_have_room_for_every_row_they_touch(monkeypatch, more):
    settings = {"threads": 2, "deterministic": True, "epochs": 1, **more}
    assert len(train([range(60_000)], **settings)) == 60_000
    most_copies = Deterministic._most_copies
    monkeypatch.setattr(Deterministic, "_most_copies", lambda *arguments: most_copies(*arguments) // 10)
    with pytest.raises(RuntimeError, match="more rows than it had room for"):
        train([range(60_000)], **settings)


def test_extra_memory_follows_the_round_not_the_threads():
    ids, counts = np.zeros(5_000_000, np.uint32), np.full(500_000, 10)

    def extra_rows(threads):
        return Trainer(ids, counts, hyperparameters(), Deterministic(Threads(threads), len(ids), 100)).extra_rows()

    assert extra_rows(64) < 3 * extra_rows(4)
    assert extra_rows(64) < 64 * 2 * len(counts) / 10


@pytest.mark.parametrize("window", [131, 263, 700])
def test_room_for_the_words_around_a_task(window):
    assert len(train([range(60_000)], window=window, fixed_window=True, deterministic=True, threads=3, epochs=1)) > 0
