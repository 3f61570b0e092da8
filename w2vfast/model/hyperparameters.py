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
    subwords: bool = False
    cbow_mean: bool = True  # or else the sum of the context's vectors
    sample: float
    epochs: int
    learning_rate: float  # at the start; it falls in one straight line over all epochs
    min_learning_rate: float
    seed: int

    @classmethod
    def of(cls, settings: object) -> Self:
        """From the attributes of the same names."""
        return cls(
            **{entry.name: getattr(settings, entry.name) for entry in fields(cls) if hasattr(settings, entry.name)}
        )

    @property
    def in_blocks(self) -> bool:
        """Whether a step takes several targets. A tree, or noise that depends on the window, allows only one."""
        return not ("hs" in self.objectives or self.independent_negatives or self.exclude_window)
