"""For each objective: the tables that all threads share, what it costs, and how to make one thread's instance."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.config import Settings
from w2vfast.kernels.alias import alias_table
from w2vfast.kernels.huffman import huffman_paths
from w2vfast.kernels.logistic import new_logistic
from w2vfast.kernels.objectives import DRAWN_WINDOWS, PREFETCHED_NODES, Hierarchical, Sampled, Softmax
from w2vfast.kernels.rows import address_list, aligned_zeros, round_up
from w2vfast.kernels.simd import SCORE_LANES
from w2vfast.kernels.target import LANES
from w2vfast.kernels.windows import MAX_HIDDEN
from w2vfast.training.sampling import log_noise_probabilities, log_target_probabilities

#: The rate times the scores of one step, at most. In a small vocabulary they fall on the same few rows, and overshoot.
_MAX_STEP, _SAFE_HIDDEN = 10, 4


class Plan(NamedTuple):
    rows: int  # of the output matrix, that may be used
    rows_per_step: int  # at most
    untrained_loss: float  # when every score is zero
    build: Callable[[Any], Any]  # from a thread's view of the output matrix to its objective


def hidden_rows(settings: Settings) -> int:
    """The most hidden vectors in one step. They share its noise words."""
    if settings.model == "cbow" or settings.independent_negatives:
        return 1
    most = min(MAX_HIDDEN, 2 * settings.window)
    if settings.objective in ("ns", "nce"):
        return min(most, max(_SAFE_HIDDEN, int(_MAX_STEP / settings.learning_rate / (1 + settings.negative))))
    return most


def _sampled(counts: Array, settings: Settings) -> Plan:
    k, log_q = settings.negative, log_noise_probabilities(counts, settings.noise_exponent)
    noise, offsets, loss = alias_table(np.exp(log_q)), np.zeros(0, np.float32), (1 + k) * math.log(2)
    if settings.objective == "nce":
        # The model is P(w | h) = p(w) · exp(h·u_w). With u = 0 it starts out normalised, as NCE assumes.
        log_p = log_target_probabilities(counts, settings.sample)
        offsets = (log_p - log_q - math.log(k)).astype(np.float32)
        loss = (np.exp(log_p) * np.logaddexp(0, -offsets) + k * np.exp(log_q) * np.logaddexp(0, offsets)).sum()

    def build(outputs: Any) -> Sampled:
        logistic = new_logistic(hidden_rows(settings), 1 + k, 1 + k, settings.dim)
        logistic.labels[0] = 1
        drawn = aligned_zeros(DRAWN_WINDOWS * k, np.uint32).reshape(DRAWN_WINDOWS, k)
        return Sampled(
            outputs, logistic, noise, drawn, offsets, settings.independent_negatives, settings.exclude_window
        )

    return Plan(len(counts), 1 + k, loss, build)


def _hierarchical(counts: Array, settings: Settings) -> Plan:
    paths = huffman_paths(counts)
    depth = int(np.diff(paths.starts).max())

    def build(outputs: Any) -> Hierarchical:
        return Hierarchical(outputs, new_logistic(hidden_rows(settings), depth, PREFETCHED_NODES, settings.dim), paths)

    return Plan(len(counts) - 1, depth, depth * math.log(2), build)


def _softmax(counts: Array, settings: Settings) -> Plan:
    words, width = len(counts), round_up(len(counts) + SCORE_LANES, LANES)

    def build(outputs: Any) -> Softmax:
        errors = aligned_zeros(hidden_rows(settings) * width, np.float32).reshape(-1, width)
        return Softmax(outputs, address_list(width, settings.dim).head(words), errors)

    return Plan(words, words, math.log(words), build)


PLANNERS = {"ns": _sampled, "nce": _sampled, "hs": _hierarchical, "softmax": _softmax}
