"""How two changes to a row, made from the same start without sight of each other, become one."""

from w2vfast.arrays import Array
from w2vfast.kernels.jit import inline
from w2vfast.kernels.rows import row_bytes
from w2vfast.kernels.simd import VECTOR_BYTES, load, store, total, zeros


def caution_among(threads: int) -> float:
    """A correction that all threads make then counts twice, as in a plain sum of two, however many they are."""
    return 1 - 1 / max(1, threads - 1)


@inline
def merge_row(mine: int, theirs: int, base: int, caution: float, layout: Array) -> None:
    """With m = mine − base and o = theirs − base, set mine to base + m + (1 − caution·c)·o.

    The overlap is c = clamp(m·o / o·o, 0, 1). Unrelated changes add up, and a correction that both sides made is
    discounted: summed over many threads it would overshoot, and training would diverge.
    """
    overlap = length = zeros()
    for column in range(0, row_bytes(layout), VECTOR_BYTES):
        start = load(base + column)
        other = load(theirs + column) - start
        overlap = overlap + (load(mine + column) - start) * other
        length = length + other * other
    if total(length) == 0:
        return
    share = 1 - caution * min(1.0, max(0.0, total(overlap) / total(length)))
    for column in range(0, row_bytes(layout), VECTOR_BYTES):
        store(mine + column, load(mine + column) + share * (load(theirs + column) - load(base + column)))
