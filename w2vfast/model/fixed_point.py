"""The learning rate in fixed point, where most changes are far smaller than the step from one integer to the next."""

from typing import Any

from w2vfast.arrays import Array
from w2vfast.compiler.jit import inline
from w2vfast.compiler.numbers import is_fixed_point
from w2vfast.compiler.rng import random_bits, uniform_float
from w2vfast.compiler.target import FIXED_POINT_INSTRUCTIONS
from w2vfast.settings.hyperparameters import MAX_INT16_RATE, Hyperparameters, fits_int16

#: Below this first rate, a whole run moves a rare word by only a few integers.
_LEAST_RATE = 1e-3
_MAX_SHIFT = 12


def default_precision(hyper: Hyperparameters) -> str:
    """Return int16 wherever it is as good as float32, and faster."""
    is_as_good = fits_int16(hyper) and hyper.cbow_mean and hyper.learning_rate >= _LEAST_RATE
    return "int16" if is_as_good and FIXED_POINT_INSTRUCTIONS else "float32"


@inline
def shift_for(rate: float, layout: Array) -> int:
    """Return how often the rate can be doubled. For floats that is of no use."""
    shift = 0
    while is_fixed_point(layout) and shift < _MAX_SHIFT and rate * (2 << shift) <= MAX_INT16_RATE:
        shift += 1
    return shift


@inline
def scaled_rate(rate: float, shift: int, bits: Any) -> float:
    """Return rate · 2^shift. Where even that is too small to work with, some steps take a larger one, and most none."""
    scaled = rate * (1 << shift)
    least = MAX_INT16_RATE / 2
    if shift == _MAX_SHIFT and scaled < least:
        return least if least * uniform_float(random_bits(bits, 0)) < scaled else 0.0
    return scaled
