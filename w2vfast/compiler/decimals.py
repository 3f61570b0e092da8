"""Rows of float32 as lines of short decimals that read back exactly. It releases the GIL, so threads can share it."""

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import choose, get, put
from w2vfast.compiler.jit import inline, kernel

#: The longest number, with its space, is like " -0.0000123456789".
_MOST_BYTES = 17
_LOWEST_POWER = -46
_POWERS = 10.0 ** np.arange(_LOWEST_POWER, 60)
#: For each binary exponent: the gap between its floats, and the decimal exponent of the least of them.
_GAPS = 2.0 ** (np.arange(256).clip(min=1) - 150)
_EXPONENTS = np.floor(np.log10(_GAPS * 2**23)).astype(np.int64)
_SPACE, _MINUS, _POINT, _ZERO, _E, _LINE_FEED = b" -.0e\n"


@inline
def _shortest(bits: int) -> tuple[int, int]:
    """Return nine digits, of which up to three are rounded away, and the decimal exponent of the first.

    The float is not 0.
    """
    binary = bits >> 23 & 255
    fraction = bits & 0x7FFFFF
    size = (fraction + (binary > 0) * 2**23) * get(_GAPS, binary)
    exponent = get(_EXPONENTS, binary)
    exponent += size >= get(_POWERS, exponent + 1 - _LOWEST_POWER)
    while size < get(_POWERS, exponent - _LOWEST_POWER):  # only for denormal numbers
        exponent -= 1
    scale = get(_POWERS, 8 - exponent - _LOWEST_POWER)
    scaled = size * scale
    # Just under half of the gap, so that a parser which rounds to float64 first finds the same float32.
    allowed = get(_GAPS, binary) * scale * (0.499999 if fraction else 0.249999)
    digits = int(scaled + 0.5)
    for step in 10, 100, 1000:
        rounded = int(scaled / step + 0.5) * step
        digits = choose(abs(rounded - scaled) < allowed, rounded, digits)
    return (digits // 10, exponent + 1) if digits == 10**9 else (digits, exponent)


@inline
def _write_digits(text: Array, at: int, digits: int, whole: int, places: int) -> int:
    """Write `whole` digits, a point and `places` more. Returns the end, less the zeros there beyond the first place."""
    rest = np.uint32(digits)
    end = at + whole + 1 + places
    for place in range(end - 1, at, -1):
        put(text, place - (place <= at + whole), _ZERO + rest % np.uint32(10))
        rest = np.uint32(rest // np.uint32(10))
    put(text, at + whole, _POINT)
    while get(text, end - 1) == _ZERO and end > at + whole + 2:
        end -= 1
    return end


@inline
def _write_number(text: Array, at: int, bits: int) -> int:
    put(text, at, _SPACE)
    put(text, at + 1, _MINUS)
    at += 1 + (bits >> 31)
    digits, exponent = _shortest(bits) if bits & 0x7FFFFFFF else (0, 0)
    shown = exponent if -6 < exponent < 8 else 0
    at = _write_digits(text, at, digits, max(1, shown + 1), 8 - shown)
    if shown == exponent:
        return at
    put(text, at, _E)
    put(text, at + 1, _MINUS)
    at += 1 + (exponent < 0)
    put(text, at, _ZERO + abs(exponent) // 10)
    put(text, at + 1, _ZERO + abs(exponent) % 10)
    return at + 2


@kernel
def _write_lines(text: Array, labels: Array, ends: Array, matrix: Array) -> int:
    at = 0
    for row in range(len(matrix)):
        for place in range(ends[row], ends[row + 1]):
            put(text, at, get(labels, place))
            at += 1
        for column in range(matrix.shape[1]):
            at = _write_number(text, at, np.int64(matrix[row, column]))  # type: ignore[arg-type]
        put(text, at, _LINE_FEED)
        at += 1
    return at


def labelled_lines(labels: list[bytes], matrix: Array) -> memoryview:
    """Return a line for each row: its label, and a space before each of its numbers."""
    ends = np.cumsum([0, *map(len, labels)], dtype=np.int64)
    text = np.empty(ends[-1] + len(matrix) + _MOST_BYTES * matrix.size, np.uint8)
    bits = np.array(matrix, np.float32, order="C").view(np.uint32)
    return text[: _write_lines(text, np.frombuffer(b"".join(labels), np.uint8), ends, bits)].data
