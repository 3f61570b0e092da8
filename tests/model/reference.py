"""The textbook equations in plain NumPy, in float64, one prediction at a time."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, logsumexp, softmax


class Example(NamedTuple):
    model: str
    objective: str
    counts: np.ndarray
    context: list
    target: int
    noise: list  # for ns and nce
    path: list  # (node, branch), for hs


def _inputs(example):
    """The words whose mean is the hidden vector, for each prediction."""
    return [example.context] if example.model == "cbow" else [[word] for word in example.context]


def _decisions(example):
    """The row, label and offset of each yes-or-no question."""
    if example.objective == "hs":
        return [(node, branch, 0) for node, branch in example.path]
    words = [(example.target, 1), *((word, 0) for word in example.noise)]
    if example.objective == "ns":
        return [(word, label, 0) for word, label in words if label or word != example.target]
    p, q = example.counts / example.counts.sum(), example.counts**0.75 / (example.counts**0.75).sum()
    return [(word, label, np.log(p[word] / (len(example.noise) * q[word]))) for word, label in words]


def loss(example, inputs, outputs):
    total = 0
    for words in _inputs(example):
        scores = outputs @ inputs[words].mean(axis=0)
        if example.objective == "softmax":
            total += logsumexp(scores) - scores[example.target]
        else:
            total -= sum(log_expit((scores[row] + b) * (1 if y else -1)) for row, y, b in _decisions(example))
    return total


def changes(example, inputs, outputs):
    """Of both matrices, per unit of learning rate."""
    of_inputs, of_outputs = np.zeros_like(inputs), np.zeros_like(outputs)
    for words in _inputs(example):
        hidden, errors = inputs[words].mean(axis=0), np.zeros(len(outputs))
        if example.objective == "softmax":
            errors = (np.arange(len(outputs)) == example.target) - softmax(outputs @ hidden)
        else:
            for row, label, offset in _decisions(example):
                errors[row] += label - expit(outputs[row] @ hidden + offset)
        of_outputs += np.outer(errors, hidden)
        for word in words:
            of_inputs[word] += errors @ outputs
    return of_inputs, of_outputs
