"""The numbers and choices that define what is learnt. docs/objectives.md explains each."""

from dataclasses import dataclass, fields
from typing import Self


@dataclass(frozen=True, kw_only=True)
class Hyperparameters:
    model: str
    objectives: tuple[str, ...]  # their losses are summed
    dim: int
    window: int
    fixed_window: bool
    negative: int
    noise_exponent: float
    independent_negatives: bool = False
    exclude_window: bool = False
    sample: float
    epochs: int
    learning_rate: float  # at the start; it falls in one straight line over all epochs
    min_learning_rate: float
    seed: int

    @classmethod
    def of(cls, settings: object) -> Self:
        """From the attributes of the same names."""
        return cls(**{entry.name: getattr(settings, entry.name) for entry in fields(cls)})
