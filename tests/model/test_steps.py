"""The trainer at a tiny rate, against the equations."""

import platform
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.model import reference
from tests.support import MAIN_MODES, MODES, PYTHON, hyperparameters, one_thread_trainer, run
from w2vfast.compiler.target import LANES
from w2vfast.model.weights import new_weights
from w2vfast.system.threads import ThreadPool

COUNTS = np.array([900, 300, 140, 60, 33, 17, 9, 8, 4, 3, 2, 1, 1])
#: Short and long, with repeated words side by side and apart.
LINES = [[3, 3, 0, 11, 3, 7, 5, 0, 2, 9, 1, 0, 4, 6, 8, 1, 10, 12, 2], [4], [1, 2], [0, 5, 0], [6], [7, 2, 8, 0, 1]]
#: Nothing is left to chance: every noise word is the commonest.
CERTAIN = {"fixed_window": True, "noise_exponent": 100}


class Bench:
    """Random weights, which are put back after each epoch."""

    def __init__(self, model, objective, counts=COUNTS, dim=16, rate=2e-5, scales=(), one=1, **more):
        self.one = one
        settings = {"model": model, "objective": objective.removesuffix("+hs"), "also_hs": "+hs" in objective}
        hyper = hyperparameters(**settings, dim=dim, learning_rate=rate, min_learning_rate=rate)
        self.hyper, self.counts, self.scales = replace(hyper, **more), counts, np.array(scales, np.float32)
        rng = np.random.default_rng(1)
        shape = len(counts), dim
        self.weights = {name: np.float32(rng.normal(0, dim**-0.25, shape)) for name in ("input", *hyper.objectives)}
        if one > 1:
            self.weights = {name: np.rint(one * matrix) / one for name, matrix in self.weights.items()}

    def measured(self, lines, epochs=1):
        """The mean loss, and the mean changes per unit of rate."""
        hyper, loss, sums = replace(self.hyper, epochs=epochs), 0, dict.fromkeys(self.weights, 0.0)
        with ThreadPool(1) as pool, one_thread_trainer(lines, self.counts, hyper) as trainer:
            trainer.start(live := new_weights(len(self.counts), hyper, pool, one=self.one), self.scales)
            trainer._other_tasks = 2**40  # the range is not checked
            for _ in range(epochs):
                for name, matrix in self.weights.items():
                    live.assign(name, matrix)
                loss += sum(tally.loss for tally in trainer.rounds(trainer._epoch))
                sums = {name: sums[name] + (live.values(name)[:] - self.weights[name]).astype(float) for name in sums}
                trainer.end_epoch({})
        assert not any(matrix["values"][:, hyper.dim :].any() for matrix in live.matrices.values())
        return loss / epochs, {name: change / epochs / hyper.learning_rate for name, change in sums.items()}

    def expected(self, lines, weights=None):
        weights = weights or {name: matrix.astype(float) for name, matrix in self.weights.items()}
        return reference.loss_and_changes(lines, self.counts, self.hyper, weights)

    def check(self, lines=LINES, epochs=1, tolerance=0.01):
        (loss, changes), (expected_loss, expected) = self.measured(lines, epochs), self.expected(lines)
        assert loss == pytest.approx(expected_loss, rel=tolerance)
        expected["input"] *= self.scales[:, None] if len(self.scales) else 1
        for name in changes:
            assert np.linalg.norm(changes[name] - expected[name]) < tolerance * np.linalg.norm(expected[name]), name
        return changes


@pytest.mark.parametrize("dim", [16, 100])
@pytest.mark.parametrize(("model", "objective"), MAIN_MODES)
def test_step_matches_numpy(model, objective, dim):
    for window in 1, 2, 5, 9:
        Bench(model, objective, dim=dim, window=window, **CERTAIN).check()


@pytest.mark.parametrize("share", [0, 0.8, 1])
@pytest.mark.parametrize("objective", ["ns", "hs", "softmax"])
def test_later_words_count_by_their_share(objective, share):
    for window in 2, 9:
        Bench("skipgram", objective, window=window, forward_share=share, **CERTAIN).check()


@pytest.mark.parametrize("dim", [16, 100])
@pytest.mark.parametrize(("model", "objective"), MAIN_MODES)
def test_step_matches_numpy_in_16_bits(model, objective, dim):
    for window in 2, 9:
        bench = Bench(model, objective, dim=dim, rate=1e-4, one=4096, window=window, **CERTAIN)
        bench.check(epochs=4000, tolerance=0.05)  # the noise of rounding is up to 4%


@pytest.mark.parametrize(("rate", "epochs"), [(2e-5, 3000), (1e-6, 20_000)])
@pytest.mark.parametrize("model", ["skipgram", "cbow"])
def test_changes_far_below_one_integer_have_no_bias(model, rate, epochs):
    bench = Bench(model, "hs", rate=rate, one=2048, fixed_window=True)
    found, expected = bench.measured(LINES, epochs)[1], bench.expected(LINES)[1]
    for name, change in expected.items():
        assert np.sum(found[name] * change) / np.sum(change**2) == pytest.approx(1, abs=0.04)
        assert abs(np.mean(found[name] - change)) < 0.1 * change.std()  # rounding down would give 20


def run_again(selection, **environment):
    tests = f"{__file__} tests/compiler/test_gemm.py -k '(test_step_matches_numpy and ({selection})) or gemm'"
    ended = run(f"{PYTHON} -m pytest -q {tests}", cwd=Path(__file__).parents[2], **environment)
    return ended.status == 0 or pytest.fail(ended.out[-3000:])


@pytest.mark.parametrize("lanes", sorted({4, 8, 16} - {LANES}))
def test_other_lane_counts(lanes):
    assert run_again("skipgram-ns-100 or cbow-hs-100", W2VFAST_LANES=str(lanes))


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names an x86 CPU")
def test_cpu_without_avx():
    assert run_again("skipgram-ns-100", NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES="")


@pytest.mark.parametrize(("window", "negative"), [(1, 1), (5, 5), (12, 3), (3, 40)])
@pytest.mark.parametrize(("model", "objective"), [*MODES, ("skipgram", "ns+hs"), ("cbow", "ns+hs")])
def test_the_expected_gradient_is_that_of_single_pairs(model, objective, window, negative, monkeypatch):
    monkeypatch.setattr("w2vfast.model.noise.CACHED_WORDS", 1 if window > 3 else 100)  # with and without reuse
    epochs = 4000 if model == "cbow" and objective not in ("hs", "softmax") else 1000  # it has few draws in each
    Bench(model, objective, window=window, negative=negative).check(epochs=epochs, tolerance=0.025)


@pytest.mark.parametrize("option", ["independent_negatives", "exclude_window"])
@pytest.mark.parametrize("model", ["skipgram", "cbow"])
def test_per_pair_options_in_expectation(model, option):
    Bench(model, "ns", np.arange(40, 20, -1), window=2, **{option: True}).check(epochs=3000, tolerance=0.03)


@pytest.mark.parametrize(("model", "objective"), [*MAIN_MODES, ("cbow", "softmax")])
def test_scaled_gradients_and_summed_contexts(model, objective):
    changes = Bench(model, objective, scales=np.arange(13) % 3 / 2, cbow_mean=False, **CERTAIN).check()
    assert not changes["input"][::3].any()


@pytest.mark.parametrize(("model", "objective"), MODES)
def test_step_follows_finite_differences_of_the_loss(model, objective):
    bench, lines = Bench(model, objective, window=2, fixed_window=True), [[3, 0, 3], [11, 7, 5]]
    changes, rng = bench.measured(lines, epochs=1000 if objective in ("ns", "nce") else 1)[1], np.random.default_rng(1)
    for name, change in changes.items():
        for direction in change / np.linalg.norm(change) + rng.normal(0, 0.05, (3, *change.shape)):
            moved = ({**bench.weights, name: bench.weights[name] + step * direction} for step in (1e-3, -1e-3))
            up, down = (bench.expected(lines, weights)[0] for weights in moved)
            whole = 2 if (model, name) == ("cbow", "input") else 1  # each of two words gets the mean's whole gradient
            assert np.sum(change * direction) == pytest.approx(whole * (down - up) / 2e-3, rel=0.03)


@pytest.mark.parametrize("negative", [1, 6, 7, 8, 25, 100])
@pytest.mark.parametrize("model", ["skipgram", "cbow"])
def test_any_number_of_negatives(model, negative):
    Bench(model, "ns", negative=negative, rate=4e-4 / (4 + negative), window=2, **CERTAIN).check(tolerance=0.02)


@pytest.mark.parametrize("score", [-7, -200])
def test_a_badly_scored_pair_is_still_updated(score):
    bench = Bench("skipgram", "ns", rate=0.01, **CERTAIN)
    bench.weights["input"][1], bench.weights["ns"][12] = np.eye(16)[0], score * np.eye(16)[0]
    assert bench.measured([[1, 12]])[1]["ns"][12, 0] == pytest.approx(1, abs=0.01)


def test_softmax_is_stable_at_large_scores_and_over_several_blocks():
    bench = Bench("skipgram", "softmax", np.arange(61, 0, -1), rate=1e-3, fixed_window=True)
    bench.weights = {name: 8 * matrix for name, matrix in bench.weights.items()}
    assert np.abs(bench.weights["input"] @ bench.weights["softmax"].T).max() > 100
    bench.check([[3, 60, 41]])


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
def test_paths_longer_than_64(model):
    counts = [1, 1]
    while len(counts) < 80:
        counts.insert(0, counts[0] + counts[1])
    assert Bench(model, "hs", np.array(counts), fixed_window=True).check([[0, 79, 5]])["hs"][:79].any(axis=1).all()


def test_nce_gradient_approaches_softmax_as_k_grows():
    def mean_gradient(bench):
        return bench.measured([[2, 1]], epochs=400)[1]["input"][2, 1:]  # column 0 differs between the two

    exact, distances = Bench("skipgram", "softmax", rate=1e-4), []
    inputs, outputs = exact.weights.values()
    inputs[2, 0] = 1
    outputs[:, 0] -= np.log(np.exp(outputs @ inputs[2]).sum())  # normalised scores
    for k in 1, 10, 100, 1000:
        bench = Bench("skipgram", "nce", rate=1e-4, negative=k)
        bench.weights = {"input": inputs, "nce": outputs.copy()}
        bench.weights["nce"][:, 0] -= np.log(COUNTS / COUNTS.sum())  # nce adds log p(w) to the score by itself
        distances.append(np.linalg.norm(mean_gradient(bench) - mean_gradient(exact)))
    assert distances == sorted(distances, reverse=True)
    assert distances[-1] < 0.1 * distances[0]


def test_exclude_window_never_draws_a_word_of_the_window():
    bench = Bench("skipgram", "ns", exclude_window=True, fixed_window=True)
    found, expected = bench.measured([[0, 5, 2]], epochs=50)[1]["ns"], bench.expected([[0, 5, 2]])[1]["ns"]
    np.testing.assert_allclose(found[[0, 5, 2]], expected[[0, 5, 2]], atol=0.02)


def test_a_pair_that_counts_double_still_draws_k_noise_words():
    settings = {"independent_negatives": True, "negative": 50, "forward_share": 1, "window": 1}
    changes = Bench("skipgram", "ns", np.ones(50_000, int), **settings).measured([[0, 1]])[1]
    assert np.count_nonzero(changes["ns"].any(axis=1)) == 1 + 50


def test_independent_negatives_differ_between_pairs():
    def noise_rows(**settings):
        changes = Bench("skipgram", "ns", np.ones(5000, int), fixed_window=True, **settings).measured([range(4)])[1]
        return changes["ns"][4:].any(axis=1).sum()

    assert noise_rows() <= 3 * 5
    assert 55 < noise_rows(independent_negatives=True) <= 12 * 5


@pytest.mark.parametrize(
    ("objective", "settings", "is_random"),
    [
        ("hs", {"fixed_window": True}, False),
        ("hs", {"fixed_window": True, "sample": 0.01}, True),
        ("hs", {}, True),
        ("ns", {"fixed_window": True}, True),
    ],
)
def test_each_epoch_subsamples_and_draws_radii_and_noise_anew(objective, settings, is_random):
    bench = Bench("skipgram", objective, **settings)
    first, both = (bench.measured(LINES, epochs)[1]["input"] for epochs in (1, 2))
    assert (np.linalg.norm(both - first) > 0.01 * np.linalg.norm(first)) == is_random
