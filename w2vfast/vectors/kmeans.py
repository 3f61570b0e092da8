"""Word classes, as `-classes` of word2vec.c finds them."""

import numpy as np

from w2vfast.arrays import Array, batches, unit

_ITERATIONS = 10


def word_classes(matrix: Array, count: int) -> Array:
    """Cluster by k-means with centres of unit length, starting from class = row modulo the count."""
    classes = np.arange(len(matrix)) % count
    for _ in range(_ITERATIONS):
        sums = np.zeros((min(count, len(matrix)), matrix.shape[1]), np.float32)
        np.add.at(sums, classes, matrix)
        in_use = np.flatnonzero(sums.any(axis=1))
        centres = unit(sums[in_use])
        classes = np.concatenate([in_use[(matrix[rows] @ centres.T).argmax(axis=1)] for rows in batches(matrix)])
    return classes
