"""The word vectors and the n-grams of an npz file, in fewer bits."""

from typing import cast

import numpy as np

from w2vfast.arrays import Array, Matrix, ScaledMatrix, batches
from w2vfast.errors import UsageError, flag

#: The arrays that may be small, and the names of their scales in int8.
SCALES = {"vectors": "vector_scales", "ngram_table": "ngram_scales"}


def as_float16(matrix: Matrix) -> Array:
    small = np.empty(matrix.shape, np.float16)
    for rows in batches(matrix):
        if np.abs(matrix[rows]).max() > np.finfo(np.float16).max:
            raise UsageError(f"these vectors are too large for {flag('dtype', 'float16')}; use int8")
        small[rows] = matrix[rows]
    return small


def _as_int8(matrix: Matrix) -> tuple[Array, Array]:
    """Scale each row so that its largest number is 127, and round."""
    numbers = np.empty(matrix.shape, np.int8)
    scales = np.empty((len(matrix), 1), np.float32)
    for rows in batches(matrix):
        scales[rows] = np.abs(matrix[rows]).max(axis=1, keepdims=True) / 127
        numbers[rows] = np.rint(matrix[rows] / np.where(scales[rows] > 0, scales[rows], 1)).clip(-127, 127)
    return numbers, scales


def quantized(arrays: dict[str, Array], dtype: str) -> dict[str, Array]:
    arrays = dict(arrays)
    for name in filter(arrays.__contains__, SCALES):
        if dtype == "float16":
            arrays[name] = as_float16(arrays[name])
        elif dtype == "int8":
            arrays[name], arrays[SCALES[name]] = _as_int8(arrays[name])
    if dtype != "float32" and "ngram_buckets" in arrays:
        arrays["ngram_buckets"] = arrays["ngram_buckets"].astype(np.int32)
    return arrays


def restored(arrays: dict[str, Array], is_mapped: bool) -> dict[str, Array]:
    """Return the arrays as floats. A mapped one is expanded only row by row, as it is read."""
    arrays = dict(arrays)
    for name in filter(arrays.__contains__, SCALES):
        scales = arrays.pop(SCALES[name], np.float32(1))
        if np.ndim(scales) and scales.shape != (len(arrays[name]), 1):
            raise ValueError(f"its {SCALES[name]} do not fit")
        if np.ndim(scales) or arrays[name].dtype == np.float16:
            matrix = ScaledMatrix(arrays[name], scales)
            arrays[name] = cast(Array, matrix) if is_mapped else np.asarray(matrix)
    return arrays
