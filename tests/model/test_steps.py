"""One window through the compiled model and objective, against the equations."""

import platform
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.model import reference
from tests.support import MAIN_MODES, MODES, hyperparameters, shell
from w2vfast.compiler.jit import kernel
from w2vfast.compiler.target import LANES
from w2vfast.model.architectures import new_model
from w2vfast.model.objectives import objective_spec
from w2vfast.model.protocols import Window
from w2vfast.model.sgd import new_worker
from w2vfast.model.weights import new_weights
from w2vfast.parallel.hogwild import Hogwild
from w2vfast.system.threads import ThreadPool

COUNTS = np.array([900, 300, 140, 60, 33, 17, 9, 8, 4, 3, 2, 1, 1])
WORDS = [3, 3, 0, 11, 3, 7, 5, 0]  # with repeated rows, side by side and apart


@kernel
def train_window(worker, window):
    worker.objective.prepare(window.words, window.centre, window.centre + 1, window.key)
    return worker.model.train(worker.objective, window)[0]


class Bench:
    """A worker over random weights."""

    def __init__(self, model, objective, counts=COUNTS, dim=7, **more):
        more |= {"sample": 0, "window": 8, "learning_rate": 1e-3}  # at a high rate, a window takes several steps
        self.hyper, self.counts = hyperparameters(model=model, objective=objective, dim=dim, **more), counts
        with ThreadPool(1) as pool:
            self.weights = new_weights(len(counts), self.hyper, pool)
            inputs, outputs = (Hogwild(pool, dim).views(matrix, 1)[0] for matrix in self.weights.matrices.values())
        built = objective_spec(objective, counts, self.hyper).build(outputs)
        self.worker = new_worker(new_model(inputs, np.zeros(0, bool), self.hyper), built)
        self.inputs, self.outputs = self.weights.values("input"), self.weights.values(objective)
        self.inputs[:], self.outputs[:] = np.random.default_rng(1).normal(0, dim**-0.25, (2, len(counts), dim))

    def step(self, words, centre, key=0, rate=0.5):
        """Returns the example, its loss, and the changes per unit of rate. The weights are put back."""
        before, objective, target = self.before(), self.worker.objective, words[centre]
        window = Window(np.array(words, np.uint32), 0, centre, len(words), rate, True, np.uint64(key))
        loss = train_window(self.worker, window)
        changes = [(now - old) / rate for now, old in zip((self.inputs, self.outputs), before, strict=True)]
        self.inputs[:], self.outputs[:] = before
        noise, path = objective.drawn[centre].tolist() if hasattr(objective, "drawn") else [], []
        if hasattr(objective, "paths"):
            starts, steps = objective.paths
            path = [divmod(int(step), 2) for step in steps[starts[target] : starts[target + 1]]]
        context = words[:centre] + words[centre + 1 :]
        mode = self.hyper.model, *self.hyper.objectives
        return reference.Example(*mode, self.counts, context, target, noise, path), loss, changes

    def before(self):
        return self.inputs.astype(float), self.outputs.astype(float)

    def check(self, words, centre, key=0):
        example, loss, changes = self.step(words, centre, key)
        assert loss == pytest.approx(reference.loss(example, *self.before()), rel=1e-4, abs=1e-5)
        np.testing.assert_allclose(changes, reference.changes(example, *self.before()), rtol=1e-4, atol=1e-4)
        return example


@pytest.mark.parametrize("dim", [1, 7, 100, 300])
@pytest.mark.parametrize(("model", "objective"), MAIN_MODES)
def test_step_matches_numpy(model, objective, dim):
    bench = Bench(model, objective, dim=dim)
    examples = [bench.check(WORDS[:size], centre, size) for size in range(2, 9) for centre in range(size)]
    if objective == "ns":
        assert any(example.target in example.noise for example in examples)
        assert any(len(set(example.noise)) < 5 for example in examples)
    assert not any(matrix["values"][:, dim:].any() for matrix in bench.weights.matrices.values())


def run_again(selection, **environment):
    tests = f"{__file__}::test_step_matches_numpy -k '{selection}'"
    ended = shell(f"cd {Path(__file__).parents[2]} && {sys.executable} -m pytest -q {tests}", **environment)
    return ended.status == 0 or pytest.fail(ended.out[-3000:])


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
@pytest.mark.parametrize("lanes", sorted({4, 8, 16} - {LANES}))
def test_other_lane_counts(lanes, model):
    assert run_again(model, W2VFAST_LANES=str(lanes))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 CPU")
def test_cpu_without_avx():
    assert run_again("100", NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES="")


@pytest.mark.parametrize(("model", "objective"), MODES)
def test_step_follows_finite_differences_of_the_loss(model, objective):
    bench = Bench(model, objective)
    example, loss, changes = bench.step(WORDS, 2)
    weights, slopes = np.array(bench.before()), np.zeros_like(changes)
    for place in np.ndindex(weights.shape):
        nudge = np.zeros_like(weights)
        nudge[place] = 1e-5
        slopes[place] = (reference.loss(example, *weights + nudge) - reference.loss(example, *weights - nudge)) / 2e-5
    if model == "cbow":
        slopes[0] *= len(example.context)  # each context word gets the mean's whole gradient
    assert loss == pytest.approx(reference.loss(example, *weights), rel=1e-4)
    np.testing.assert_allclose(changes, -slopes, atol=2e-4)


@pytest.mark.parametrize("negative", [1, 6, 7, 8, 25, 100])
@pytest.mark.parametrize("objective", ["ns", "nce"])
def test_any_number_of_negatives(objective, negative):
    assert len(Bench("skipgram", objective, negative=negative).check(WORDS, 2).noise) == negative


@pytest.mark.parametrize("score", [-7, -200])
def test_a_badly_scored_pair_is_still_updated(score):
    bench = Bench("skipgram", "ns")
    bench.inputs[1], bench.outputs[12] = np.eye(7)[0], score * np.eye(7)[0]
    bench.check([1, 12], 1)
    assert bench.step([1, 12], 1)[2][1][12, 0] == pytest.approx(1, abs=0.01)


def test_softmax_is_stable_at_large_scores_and_over_several_blocks():
    bench = Bench("skipgram", "softmax", np.arange(61, 0, -1))
    bench.inputs *= 8
    bench.outputs *= 8
    assert np.abs(bench.inputs @ bench.outputs.T).max() > 100
    bench.check([3, 60, 41], 1)


def test_paths_longer_than_64():
    counts = [1, 1]
    while len(counts) < 80:
        counts.insert(0, counts[0] + counts[1])
    assert len(Bench("skipgram", "hs", np.array(counts)).check([0, 79, 5], 1).path) == 79


def test_nce_gradient_approaches_softmax_as_k_grows():
    def mean_gradient(bench):
        return np.mean([bench.step([2, 1], 1, key)[2][0][2] for key in range(400)], axis=0)

    exact, distances = Bench("skipgram", "softmax"), []
    exact.inputs[2, 0] = 1
    exact.outputs[:, 0] -= np.log(np.exp(exact.outputs @ exact.inputs[2]).sum())  # normalised scores
    for k in 1, 10, 100, 1000:
        bench = Bench("skipgram", "nce", negative=k)
        bench.inputs[:], bench.outputs[:] = exact.inputs, exact.outputs
        bench.outputs[:, 0] -= np.log(COUNTS / COUNTS.sum())  # nce adds log p(w) to the score by itself
        # Column 0 now differs between the two, so it is left out.
        distances.append(np.linalg.norm((mean_gradient(bench) - mean_gradient(exact))[1:]))
    assert distances == sorted(distances, reverse=True)
    assert distances[-1] < 0.1 * distances[0]


def test_exclude_window_never_draws_a_word_of_the_window():
    bench = Bench("skipgram", "ns", exclude_window=True)
    assert not {word for key in range(50) for word in bench.check([0, 5, 2], 1, key).noise} & {0, 5, 2}


def test_independent_negatives_differ_between_pairs():
    def rows_changed(**settings):
        changes = Bench("skipgram", "ns", np.ones(500, int), **settings).step(WORDS, 2)[2]
        return changes[1].any(axis=1).sum()

    assert rows_changed() <= 1 + 5
    assert 30 < rows_changed(independent_negatives=True) <= 1 + 7 * 5
