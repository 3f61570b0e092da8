"""The textbook equations in plain NumPy, in float64, one pair at a time, with the expectation over all random draws."""

import numpy as np
from scipy.special import expit, log_expit, logsumexp, softmax

from w2vfast.model.huffman import huffman_paths


def predictions(lines, hyper):
    """Each one's chance, the words whose mean is its hidden vector, its target, and its window."""
    radii = [hyper.window] if hyper.fixed_window else range(1, hyper.window + 1)
    for line in map(list, lines):
        for centre, target in enumerate(line):
            for radius in radii:
                before, after = line[max(0, centre - radius) : centre], line[centre + 1 : centre + radius + 1]
                window = [target, *before, *after]
                if hyper.model == "cbow":
                    if before or after:
                        yield 1 / len(radii), before + after, target, window
                    continue
                for side, share in (before, hyper.forward_share), (after, 1 - hyper.forward_share):
                    for word in side:
                        yield 2 * share / len(radii), [word], target, window


def _decisions(objective, target, window, counts, hyper):
    """The rows, labels, offsets and expected number of the yes-or-no questions."""
    if objective == "hs":
        starts, steps = huffman_paths(counts)
        path = steps[starts[target] : starts[target + 1]]
        return path // 2, path % 2, 0, 1
    p, q = counts / counts.sum(), (counts / counts.max()) ** hyper.noise_exponent
    if hyper.exclude_window:
        q[window] = 0
    q /= q.sum()
    rows, labels = np.r_[target, np.arange(len(counts))], np.r_[1, np.zeros(len(counts))]
    times = np.r_[1, hyper.negative * q]
    if objective == "ns":
        return rows, labels, 0, np.where(labels + (rows != target), times, 0)
    return rows, labels, np.log(p / (hyper.negative * q))[rows], times


def loss_and_changes(lines, counts, hyper, weights):
    """The summed loss, and the change of each matrix per unit of learning rate."""
    loss, changes = 0, {name: np.zeros_like(matrix) for name, matrix in weights.items()}
    for chance, words, target, window in predictions(lines, hyper):
        hidden = weights["input"][words].sum(axis=0) / (len(words) if hyper.cbow_mean else 1)
        for objective in hyper.objectives:
            scores, errors = weights[objective] @ hidden, np.zeros(len(counts))
            if objective == "softmax":
                loss += chance * (logsumexp(scores) - scores[target])
                errors = (np.arange(len(counts)) == target) - softmax(scores)
            else:
                rows, labels, offsets, times = _decisions(objective, target, window, counts, hyper)
                loss -= chance * np.sum(times * log_expit((scores[rows] + offsets) * (2.0 * labels - 1)))
                np.add.at(errors, rows, times * (labels - expit(scores[rows] + offsets)))
            changes[objective] += chance * np.outer(errors, hidden)
            share = chance / (1 if hyper.cbow_mean else len(words))
            np.add.at(changes["input"], words, share * errors @ weights[objective])
    return loss, changes
