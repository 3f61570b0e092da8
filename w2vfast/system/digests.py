"""A hash of arrays, which tells whether two runs have the same input."""

import hashlib

import numpy as np

from w2vfast.arrays import Array, batches


def digest(*arrays: Array) -> str:
    hashed = hashlib.sha256()
    for array in arrays:
        for rows in batches(array):
            hashed.update(np.ascontiguousarray(array[rows]).data)
    return hashed.hexdigest()
