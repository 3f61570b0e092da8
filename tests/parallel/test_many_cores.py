"""Simulated cores, on which each worker misses what all the others do meanwhile."""

import numpy as np
import pytest

from benchmarks.simulate import TIMINGS, SimulatedCores, simulate
from tests.support import MAIN_MODES, SMALL, planted_lines, purity, same, train
from w2vfast.model.sgd import BATCH_SIZE
from w2vfast.parallel.hogwild import Hogwild
from w2vfast.parallel.sharing import Usage

GROUPS = "abcdefghijklmnopqrst"


def simulated(lines, threads, timing="staggered", **settings):
    return simulate(lines, **SMALL | settings | {"threads": threads, "timing": timing})


@pytest.fixture(scope="module")
def walks():
    """Over 120 nodes in 20 groups. All rows are busy, so all are private."""
    return planted_lines(10_000, 30, GROUPS)


@pytest.mark.parametrize("timing", TIMINGS)
@pytest.mark.parametrize(("model", "objective"), MAIN_MODES)
def test_a_correction_that_all_threads_make_counts_once(walks, model, objective, timing):
    """With plain sums of the changes, this diverges."""
    settings = {"model": model, "objective": objective, "epochs": 3, "learning_rate": 0.05}
    one = train(walks, **settings)
    many = simulated(walks, 32, timing, **settings)
    assert purity(many) > 0.97 * purity(one) > 0.95
    assert np.linalg.norm(many.matrix) < 2 * np.linalg.norm(one.matrix)


def test_at_a_low_rate_the_threads_changes_add_up(walks):
    """With plain means of the changes, the rows move a small part of the way."""
    settings = {"epochs": 1, "learning_rate": 2e-5, "export": "output"}
    one = train(walks, **settings).matrix
    many = simulated(walks, 32, **settings).matrix
    assert np.linalg.norm(many - one) < 0.1 * np.linalg.norm(one)


def test_subwords_on_many_cores(walks):
    assert purity(simulated(walks, 32, epochs=2, subwords=True, min_n=2, buckets=5000)) == 1


def test_a_simulation_repeats_itself_and_one_core_is_one_thread():
    lines = planted_lines()
    assert same(simulated(lines, 8, "random"), simulated(lines, 8, "random"))
    assert same(simulated(lines, 1), train(lines))


def test_more_threads_keep_fewer_rows_and_a_small_corpus_has_tasks_for_all():
    usage = Usage(1 / np.arange(1, 100_000), 10_000, 1)
    sharings = {size: Hogwild(SimulatedCores(size, TIMINGS["aligned"], 1), 10**6, 10**8, 100) for size in (2, 16, 256)}
    private = [sharing.extra_rows(usage) // (2 * size) for size, sharing in sharings.items()]
    assert private[0] > 500 > private[1] > private[2] > 0
    assert sharings[256].longest_task * 256 * 4 < 10**6


def test_the_rate_falls_in_time_however_late_a_core_starts(walks, monkeypatch):
    rates = []
    run = SimulatedCores.run

    def watched_run(cores, advance):
        def watched(own, batches):
            has_more = advance(own, batches)
            task = workers[own].task[0]
            if has_more and batches and task["position"] - task["start"] <= BATCH_SIZE:  # it has just begun
                rates.append(task["first_rate"])
            return has_more

        run(cores, watched)

    workers = []
    start = Hogwild.start
    monkeypatch.setattr(SimulatedCores, "run", watched_run)
    monkeypatch.setattr(Hogwild, "start", lambda self, own, *more: (workers.extend(own), start(self, own, *more)))
    simulated(walks, 32, "random", epochs=2)
    assert len(rates) > 500
    assert rates == sorted(rates, reverse=True)


@pytest.mark.parametrize("threads", [2, 3, 32])
def test_wide_windows_on_a_small_graph_stay_stable(walks, threads):
    settings = {"dim": 100, "window": 10, "epochs": 3, "learning_rate": 0.05}
    assert purity(simulated(walks, threads, "aligned", **settings)) == 1
