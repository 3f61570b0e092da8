"""Negative sampling, and noise-contrastive estimation."""

import math
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.gemm import FULL_TILE_WIDTH
from w2vfast.compiler.intrinsics import address_of, from_place, get, lowest_bit, put
from w2vfast.compiler.jit import inline, inline_methods
from w2vfast.compiler.lists import GROUP, copy_entries, matches_any, matches_one
from w2vfast.compiler.products import RowQueue
from w2vfast.compiler.rng import random_bits
from w2vfast.compiler.rows import Rows, address_list, round_up
from w2vfast.compiler.scores import cells, fill, fill_cells, put_cell, set_cells
from w2vfast.compiler.simd import SCORE_LANES
from w2vfast.model.chunks import CHUNK_TOKENS
from w2vfast.model.logistic import Logistic, new_logistic
from w2vfast.model.noise import NoiseStream, new_noise_stream
from w2vfast.model.protocols import (
    BLOCK_POSITIONS,
    MAX_HIDDEN,
    MAX_TARGETS,
    SLACK,
    Batch,
    Block,
    MatrixView,
    ObjectiveSpec,
    Predictions,
    Step,
    windows_at_once,
)
from w2vfast.model.sampling import alias_table, draw, log_noise_probabilities, log_target_probabilities
from w2vfast.settings.hyperparameters import Hyperparameters

#: A block's noise words, as a share of the negatives that one of its hidden vectors is due. Each counts the more.
_NOISE_SHARE = 0.55
#: Noise words in one step, at most. More gradients from the same weights can overshoot.
_NOISE_PER_STEP = 28
_MAX_REDRAWS = 64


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
    sharers: int  # the windows of CBOW that share their noise words
    rows: Rows  # the output row of the word at each position
    uses: int  # of such a row, on average

    def update_block(self, block: Block, step: Step) -> float:
        """List the targets, with label 1 and the block's weights, and then the noise words."""
        logistic = self.logistic
        self.list_targets(0, block.first, block.targets, MAX_TARGETS)
        fill(logistic.labels, 0, MAX_TARGETS, 1)
        for i in range(block.hidden.size):
            for j in range(0, MAX_TARGETS, SCORE_LANES):
                set_cells(logistic.weights, i, j, cells(block.weights, i, j))
        draws = self.noise_words_for(block)
        share = self.negative / draws
        targets = block.size
        loss = 0.0
        for done in range(0, draws, _NOISE_PER_STEP):
            count = min(_NOISE_PER_STEP, draws - done)
            first = self.noise.take(count, self.outputs, step.upcoming)
            self.list_noise(targets, first, _NOISE_PER_STEP)
            for i in range(block.hidden.size):
                fill_cells(logistic.weights, i, targets, _NOISE_PER_STEP, share * get(block.pairs, i))
            doubtful = self.doubtful(first, count, block.targets, block.size)
            while doubtful:
                j = lowest_bit(doubtful)
                doubtful &= doubtful - 1
                word = self.redrawn(targets + j, first + j, block.context, block.targets[0])
                self.skip_for_own_target(block, word, targets + j, share)
            loss += logistic.learn(block, targets + count, step)
            targets = 0  # they take part only once
        return loss

    def update_windows(self, predictions: Predictions, step: Step) -> float:
        """List each window's target, and then its noise words."""
        logistic = self.logistic
        targets = 1
        first = 0
        loss = 0.0
        for done in range(0, self.negative, GROUP):
            count = min(GROUP, self.negative - done)
            fill_cells(logistic.weights, 0, 0, BLOCK_POSITIONS * (targets + count), 1)
            for i in range(predictions.size):
                place = i * (targets + count)
                target = from_place(predictions.words, predictions.centre(i))
                put(logistic.starts, i + 1, place + targets + count)
                put(logistic.labels, place, 1)
                self.list_targets(place, predictions.centre(i), target, 1)
                if i == 0 or self.sharers == 1:
                    first = self.noise.take(count, self.outputs, step.upcoming)
                self.list_noise(place + targets, first, count)
                doubtful = self.doubtful(first, count, target, 1)
                while doubtful:
                    j = lowest_bit(doubtful)
                    doubtful &= doubtful - 1
                    window = predictions.words[get(predictions.windows, i).first :][: predictions.context(i).size + 1]
                    if self.redrawn(place + targets + j, first + j, window, target[0]) == target[0]:
                        put_cell(logistic.weights, 0, place + targets + j, 0)
            loss += logistic.learn_windows(predictions, step)
            targets = 0
        return loss

    def list_targets(self, place: int, position: int, words: Array, count: int) -> None:
        copy_entries(self.logistic.outputs.addresses, place, self.rows.addresses, position, count)
        if len(self.nce_offsets):
            for j in range(count):
                put(self.logistic.offsets, place + j, get(self.nce_offsets, get(words, j)))

    def list_noise(self, place: int, first: int, count: int) -> None:
        """List the stream's words from `first` on as the outputs from `place` on, with label 0."""
        copy_entries(self.logistic.outputs.addresses, place, self.noise.addresses, first, count)
        fill(self.logistic.labels, place, count, 0)
        if len(self.nce_offsets):
            copy_entries(self.logistic.offsets, place, self.noise.offsets, first, count)

    def doubtful(self, first: int, count: int, targets: Array, size: int) -> int:
        """Return a bit for each of these noise words that may have to be skipped or drawn again."""
        found = -1 if self.exclude_window else 0
        if not len(self.nce_offsets):
            for at in range(0, count, GROUP):
                words = address_of(self.noise.words, first + at)
                wanted = address_of(targets, 0)
                found |= (matches_one(words, wanted) if size == 1 else matches_any(words, wanted)) << at
        return found & (1 << count) - 1

    def noise_words_for(self, block: Block) -> int:
        """Return M, which is at least k. A block with several targets has as many more as fill its last tile."""
        if block.size == 1:
            return self.negative
        most_predictions = 0.0
        for i in range(block.hidden.size):
            most_predictions = max(most_predictions, get(block.pairs, i))
        draws = max(self.negative, int(_NOISE_SHARE * self.negative * most_predictions))
        return round_up(block.size + draws, FULL_TILE_WIDTH) - block.size

    def skip_for_own_target(self, block: Block, word: int, column: int, share: float) -> None:
        """Make a noise word count only in the predictions of other words."""
        for j in range(block.size):
            if get(block.targets, j) == word:
                for i in range(block.hidden.size):
                    self.logistic.weights[i, column] = max(
                        0, self.logistic.weights[i, column] - share * block.weights[i, j]
                    )

    def redrawn(self, place: int, drawn: int, window: Array, target: int) -> int:
        """Return the noise word that is listed at a place, once it lies outside any excluded window.

        If none can be drawn there, it is the target, which is skipped.
        """
        word = get(self.noise.words, drawn)
        if not self.exclude_window:
            return word
        key = random_bits(self.noise.state[0].key, -1 - self.noise.state[0].taken * 256 - place)
        for attempt in range(_MAX_REDRAWS):
            if not _is_among(window, word):
                put(self.logistic.outputs.addresses, place, self.outputs.row(word))
                return word
            word = draw(self.noise.table, random_bits(key, attempt))
        return int(target)

    def begin(self, key: np.uint64) -> None:
        self.noise.restart(key)

    def prepare(self, batch: Batch) -> None:
        words = from_place(batch.words, batch.low)
        self.outputs.list_rows(words, batch.high - batch.low, self.uses, from_place(self.rows.addresses, batch.low))

    def prefetch(self, batch: Batch, position: int, count: int, upcoming: RowQueue) -> None:
        upcoming.extend(self.rows.addresses, position, count)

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

    is_shared = not (hyper.independent_negatives or hyper.exclude_window)
    sharers = windows_at_once(hyper) if hyper.model == "cbow" and is_shared else 1
    is_in_blocks = hyper.model == "skipgram" and hyper.in_blocks
    uses = round(1 + 2 * min(hyper.window, CHUNK_TOKENS) * 0.75 / BLOCK_POSITIONS) if is_in_blocks else 1

    def build(outputs: MatrixView, one: float) -> NegativeSampling:
        kind = outputs.shared.dtype
        # With subwords, reused draws cost 7 points in analogies.
        noise = new_noise_stream(table, offsets, outputs, is_shared and not hyper.subwords, sharers)
        rows = address_list(CHUNK_TOKENS + SLACK, kind)
        logistic = new_logistic(kind, one)
        return NegativeSampling(outputs, logistic, noise, k, offsets, hyper.exclude_window, sharers, rows, uses)

    return ObjectiveSpec(1 + k, _draws_per_token(hyper), loss, build, lambda p: p + k * np.exp(log_q))


def _draws_per_token(hyper: Hyperparameters) -> int:
    """Return the most noise words that one token can take."""
    k = hyper.negative
    pairs = 1 if hyper.model == "cbow" else 2 * hyper.window
    if hyper.model == "cbow" or not hyper.in_blocks:
        return pairs * k if hyper.independent_negatives else (1 + pairs // MAX_HIDDEN) * (k + FULL_TILE_WIDTH)
    steps = math.ceil((BLOCK_POSITIONS + pairs) / MAX_TARGETS)
    return math.ceil((steps * (k + FULL_TILE_WIDTH) + _NOISE_SHARE * k * pairs) / (BLOCK_POSITIONS - 1))
