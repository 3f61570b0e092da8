"""Negative sampling, and noise-contrastive estimation."""

import math
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.gemm import FULL_TILE_WIDTH
from w2vfast.compiler.intrinsics import get, put
from w2vfast.compiler.jit import inline, inline_methods
from w2vfast.compiler.products import RowQueue
from w2vfast.compiler.rows import aligned_zeros, round_up
from w2vfast.compiler.scores import PLACES_AT_ONCE, cells, fill, fill_cells, is_among_first, places_of, set_cells
from w2vfast.compiler.simd import SCORE_LANES, splat, total
from w2vfast.model.logistic import Logistic, new_logistic
from w2vfast.model.noise import NoiseStream, new_noise_stream
from w2vfast.model.protocols import (
    BLOCK_POSITIONS,
    MAX_HIDDEN,
    MAX_TARGETS,
    Batch,
    Block,
    MatrixView,
    ObjectiveSpec,
    Prediction,
)
from w2vfast.model.sampling import alias_table, log_noise_probabilities, log_target_probabilities
from w2vfast.settings.hyperparameters import Hyperparameters

#: A block's noise words, as a share of the negatives that one of its hidden vectors is due. Each counts the more.
_NOISE_SHARE = 0.55
#: Noise words in one step, at most. More gradients from the same weights can overshoot.
_NOISE_PER_STEP = 24
_MAX_REDRAWS = 64
_NO_WORD = 2**32 - 1


@inline
def _is_among(words: Array, word: int) -> bool:
    found = False
    for other in words:
        found |= other == word
    return found


@inline_methods
class NegativeSampling(NamedTuple):
    """Tell the target w from k words n drawn from a noise distribution q.

    ns:   loss = −log σ(h·u_w) − Σ log σ(−h·u_n), skipping any n that is w
    nce:  the same with log p(x) − log(k·q(x)) added to the score of each word x, and no draw skipped

    A block's predictions share M noise words, and each of those counts k / M times in every prediction. So the
    expected gradient is that of k draws for each.
    """

    outputs: MatrixView
    logistic: Logistic
    noise: NoiseStream
    negative: int  # k
    nce_offsets: Array  # per word; empty for ns
    exclude_window: bool
    predictions: Array  # room for the summed weights of each hidden vector
    sharers: int  # the predictions of CBOW that share their noise words
    noise_words: Array  # those words, from place 1 on

    def step(self, block: Block) -> float:
        self.set_targets(block)
        draws = self.noise_words_for(block)
        targets = block.size
        loss = 0.0
        for done in range(0, draws, _NOISE_PER_STEP):
            count = min(_NOISE_PER_STEP, draws - done)
            self.set_noise(block, targets, count, self.negative / draws)
            loss += self.logistic.learn(block, targets + count)
            targets = 0  # they take part only once
        return loss

    def predict(self, prediction: Prediction) -> float:
        """Learn one prediction. Output 0 is the target, and the k after it are noise."""
        self.set_output(0, prediction.target)
        if prediction.is_first or self.sharers == 1:
            self.draw_noise(prediction)
        loss = 0.0
        for first in range(0, 1 + self.negative, _NOISE_PER_STEP):
            skipped = 0
            if not len(self.nce_offsets):
                skipped = places_of(self.noise_words, first, prediction.target)
            size = min(_NOISE_PER_STEP, 1 + self.negative - first)
            loss += self.logistic.learn_one(prediction, first, size, int(first == 0), ~skipped)
        return loss

    def draw_noise(self, prediction: Prediction) -> None:
        for done in range(0, self.negative, _NOISE_PER_STEP):
            count = min(_NOISE_PER_STEP, self.negative - done)
            first = self.noise.take(count, self.outputs, prediction.upcoming)
            for j in range(count):
                word = self.noise_word(first + j, prediction.window, prediction.target, prediction.upcoming)
                put(self.noise_words, 1 + done + j, word)
                self.set_output(1 + done + j, word)
                self.outputs.add_uses(word, self.sharers - 1)

    def set_targets(self, block: Block) -> None:
        """List the targets as the first outputs, with label 1 and the block's weights."""
        for j in range(block.size):
            self.set_output(j, get(block.targets, j))
        fill(self.logistic.labels, 0, MAX_TARGETS, 1)
        for i in range(block.hidden.size):
            sums = splat(0)
            for j in range(0, MAX_TARGETS, SCORE_LANES):
                set_cells(self.logistic.weights, i, j, cells(block.weights, i, j))
                sums = sums + cells(block.weights, i, j)
            self.predictions[i] = total(sums)

    def set_noise(self, block: Block, start: int, count: int, share: float) -> None:
        """List `count` noise words from `start` on, with label 0. Each has that weight in each prediction."""
        first = self.noise.take(count, self.outputs, block.upcoming)
        fill(self.logistic.labels, start, count, 0)
        for i in range(block.hidden.size):
            fill_cells(self.logistic.weights, i, start, count, share * self.predictions[i])
        for j in range(count):
            word = self.noise_word(first + j, block.context, block.targets[0], block.upcoming)
            self.set_output(start + j, word)
            if not len(self.nce_offsets) and is_among_first(block.targets, block.size, word):
                self.skip_for_own_target(block, word, start + j, share)

    def set_output(self, j: int, word: int) -> None:
        put(self.logistic.outputs.addresses, j, self.outputs.row(word))
        if len(self.nce_offsets):
            self.logistic.offsets[j] = self.nce_offsets[word]

    def noise_words_for(self, block: Block) -> int:
        """Return M, which is at least k. A block with several targets has as many more as fill its last tile."""
        if block.size == 1:
            return self.negative
        most_predictions = 0.0
        for i in range(block.hidden.size):
            most_predictions = max(most_predictions, self.predictions[i])
        draws = max(self.negative, int(_NOISE_SHARE * self.negative * most_predictions))
        return round_up(block.size + draws, FULL_TILE_WIDTH) - block.size

    def skip_for_own_target(self, block: Block, word: int, column: int, share: float) -> None:
        """Make a noise word count only in the predictions of other words."""
        for i in range(block.hidden.size):
            others = 0.0
            for j in range(block.size):
                if get(block.targets, j) != word:
                    others += block.weights[i, j]
            self.logistic.weights[i, column] = share * others

    def noise_word(self, place: int, window: Array, target: int, upcoming: RowQueue) -> int:
        """Return a drawn word. One that cannot be drawn outside an excluded window is the target, which is skipped."""
        word = self.noise.word_at(place)
        if not self.exclude_window:
            return word
        for _ in range(_MAX_REDRAWS):
            if not _is_among(window, word):
                return word
            word = self.noise.word_at(self.noise.take(1, self.outputs, upcoming))
        return int(target)

    def begin(self, key: np.uint64) -> None:
        self.noise.restart(key)

    def prepare(self, batch: Batch) -> None:
        for position in range(batch.first, batch.stop):
            self.outputs.prefetch_lookup(batch.words[position])

    def prefetch(self, word: int, upcoming: RowQueue) -> None:
        upcoming.push(self.outputs.prefetch_address(word))

    def merge(self, cumulative_rate: float, everything: bool) -> None:
        self.outputs.merge(cumulative_rate, everything)


def negative_sampling(counts: Array, hyper: Hyperparameters, nce: bool) -> ObjectiveSpec:
    k = hyper.negative
    log_q = log_noise_probabilities(counts, hyper.noise_exponent)
    table = alias_table(np.exp(log_q))
    offsets = np.zeros(0, np.float32)
    loss = (1 + k) * math.log(2)
    if nce:
        # The model is P(w | h) = p(w) · exp(h·u_w). With u = 0 it starts out normalised, as NCE assumes.
        log_p = log_target_probabilities(counts, hyper.sample)
        offsets = (log_p - log_q - math.log(k)).astype(np.float32)
        loss = (np.exp(log_p) * np.logaddexp(0, -offsets) + k * np.exp(log_q) * np.logaddexp(0, offsets)).sum()

    def build(outputs: MatrixView) -> NegativeSampling:
        # With subwords, reused draws cost 7 points in analogies.
        noise = new_noise_stream(table, not (hyper.independent_negatives or hyper.exclude_window or hyper.subwords))
        sums = aligned_zeros(MAX_HIDDEN, np.float32)
        logistic = new_logistic(hyper.dim, 1 + k)
        sharers = 1 if hyper.independent_negatives or hyper.exclude_window else BLOCK_POSITIONS
        words = aligned_zeros(1 + k + PLACES_AT_ONCE, np.uint32)
        words[0] = _NO_WORD
        return NegativeSampling(outputs, logistic, noise, k, offsets, hyper.exclude_window, sums, sharers, words)

    return ObjectiveSpec(1 + k, _draws_per_token(hyper), loss, build, lambda p: p + k * np.exp(log_q))


def _draws_per_token(hyper: Hyperparameters) -> int:
    """Return the most noise words that one token can take."""
    k = hyper.negative
    pairs = 1 if hyper.model == "cbow" else 2 * hyper.window
    if hyper.model == "cbow" or not hyper.in_blocks:
        return pairs * k if hyper.independent_negatives else (1 + pairs // MAX_HIDDEN) * (k + FULL_TILE_WIDTH)
    steps = math.ceil((BLOCK_POSITIONS + pairs) / MAX_TARGETS)
    return math.ceil((steps * (k + FULL_TILE_WIDTH) + _NOISE_SHARE * k * pairs) / (BLOCK_POSITIONS - 1))
