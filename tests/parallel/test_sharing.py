"""Several threads, with enough words to reach shared rows and every tier of merging."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support import MAIN_MODES, planted_lines, purity, same, train
from w2vfast.compiler.jit import kernel, specialised
from w2vfast.compiler.rows import aligned_zeros, row_type
from w2vfast.parallel.hogwild import Hogwild
from w2vfast.parallel.merge_schedule import merge_schedule
from w2vfast.parallel.private import BLOCK_ROWS
from w2vfast.parallel.sharing import Usage
from w2vfast.system.cores import Threads

GROUP = 8
WORDS = 12_288


@pytest.fixture(scope="module")
def lines():
    """A line's words are all of one group, and some groups are much commoner than others."""
    rng, weights = np.random.default_rng(1), np.arange(1, WORDS // GROUP + 1) ** -0.5
    groups = rng.choice(len(weights), (60_000, 1), p=weights / weights.sum())
    return GROUP * groups + rng.integers(GROUP, size=(len(groups), 12))


def purity_by_rank(vectors):
    """In each sixth of the vocabulary, the share of words whose nearest neighbour is of their group."""
    found = [int(vectors.similar(word, 1)[0][0]) // GROUP == int(word) // GROUP for word in vectors.words[:12_000:20]]
    return np.mean(np.reshape(found, (6, -1)), axis=1)


@pytest.mark.parametrize(("threads", "deterministic"), [(2, False), (8, False), (2, True), (8, True)])
@pytest.mark.parametrize(("model", "objective"), MAIN_MODES)
def test_common_and_rare_rows_learn_as_on_one_thread(lines, model, objective, threads, deterministic):
    settings = {"model": model, "objective": objective, "learning_rate": 0.05, "epochs": 4}
    one, many = train(lines, **settings), train(lines, threads=threads, deterministic=deterministic, **settings)
    assert len(many) > 12_000
    assert purity_by_rank(one).mean() > 0.8
    assert (purity_by_rank(many) > purity_by_rank(one) - 0.12).all()
    lengths = [np.linalg.norm(vectors.matrix[:12_000], axis=1).reshape(6, -1).mean(axis=1) for vectors in (one, many)]
    np.testing.assert_allclose(*lengths, rtol=0.15)
    if deterministic:
        assert same(train(lines, threads=threads, deterministic=True, **settings), many)


def _purity(deterministic):
    return purity(train(planted_lines(5000), threads=3, deterministic=deterministic))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_forked_pools_and_calls_from_several_threads():
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(_purity, [False, True] * 2)) == [1] * 4
    with multiprocessing.get_context("fork").Pool(2) as processes:
        assert processes.map(_purity, [False, True]) == [1, 1]


@kernel
def _count_up(view, column, times):
    for _ in range(times):
        view.private[0].values[column] += 1
        view.merge(0.0, True)


def test_merges_at_the_same_moment_lose_nothing():
    matrix = aligned_zeros(1, row_type(16))
    with Threads(2) as pool:
        views = Hogwild(pool, 10**6, 10**6, 16).views(matrix, Usage(np.ones(1), 1, 1))
        count_up = specialised(_count_up, views[0], 0, 0)
        pool.together(lambda own: count_up(views[own], own, 200_000))
    assert matrix["values"][0, :2].tolist() == [200_000] * 2


def test_a_thread_does_not_wait_for_a_busy_block_and_comes_back_to_it():
    matrix = aligned_zeros(200, row_type(16))
    with Threads(5) as threads:
        view, *_ = Hogwild(threads, 10**6, 10**7, 16).views(matrix, Usage(np.ones(200), 1, 1))
    assert view.schedule.rows[:2].tolist() == [0, 200]
    view.private["values"][:] = 1
    view.locks.held[0, 0] = 1
    for _ in range(2):
        _merge_after_batch(view)
    assert matrix["values"][:, 0].tolist() == [0] * BLOCK_ROWS + [1] * (200 - BLOCK_ROWS)
    view.locks.held[0, 0] = 0
    _merge_after_batch(view)
    assert (matrix["values"] == 1).all()


@kernel
def _merge_after_batch(view):
    view.merge(0.0, False)


def test_a_worker_keeps_its_thread():
    with Threads(8) as threads:
        rounds = {tuple(threads.together(lambda _: threading.get_ident())) for _ in range(20)}
    assert [len(set(idents)) for idents in rounds] == [8]


def test_a_row_is_merged_as_often_as_its_share_of_the_uses_asks():
    schedule = merge_schedule(np.array([32, 16, 8, 4, 2, 1, 1]), 1 / 4, 7)
    assert [schedule.rows_due(step) for step in range(1, 9)] == [2, 3, 2, 4, 2, 3, 2, 4]
    assert schedule.steps_unmerged(7, 1, 6).tolist() == [1, 1, 3, 7, 7]
