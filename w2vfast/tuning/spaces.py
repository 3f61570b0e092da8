"""The settings that are searched, and the range of each. All defaults lie within."""

from typing import Any, NamedTuple

from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution


class Space(NamedTuple):
    ranges: dict[str, Any]
    first_changes: list[tuple[str, Any]]  # each is tried in turn on the best settings so far, before the search

    def only(self, names: list[str]) -> "Space":
        changes = [(name, value) for name, value in self.first_changes if name in names]
        return Space({name: self.ranges[name] for name in names}, changes)


_SESSION_RANGES: dict[str, Any] = {
    "objective": CategoricalDistribution(["ns", "nce"]),
    "window": IntDistribution(1, 30, log=True),
    "forward_share": FloatDistribution(0.5, 1.0),
    "epochs": IntDistribution(3, 100, log=True),
    "negative": IntDistribution(3, 100, log=True),
    "noise_exponent": FloatDistribution(-0.5, 1.0),
    "sample": CategoricalDistribution([0.0, 1e-3, 1e-4]),
    "learning_rate": FloatDistribution(0.001, 0.1, log=True),
    "history_decay": FloatDistribution(0.0, 0.9),
}
_TEXT_RANGES: dict[str, Any] = {
    "window": IntDistribution(2, 15, log=True),
    "epochs": IntDistribution(3, 50, log=True),
    "negative": IntDistribution(3, 25, log=True),
    "noise_exponent": FloatDistribution(0.4, 1.0),
    "sample": FloatDistribution(2e-5, 1e-3, log=True),
    "learning_rate": FloatDistribution(0.01, 0.1, log=True),
}
#: Few trials fit into some minutes, and random settings are nearly always worse than the preset.
_SESSION_CHANGES: list[tuple[str, Any]] = [
    ("forward_share", 0.9),
    ("negative", 60),
    ("history_decay", 0.5),
    ("window", 4),
    ("epochs", 40),
    ("noise_exponent", 0.75),
    ("objective", "ns"),
]
FOR_SESSIONS = Space(_SESSION_RANGES, _SESSION_CHANGES)
FOR_TEXT = Space(_TEXT_RANGES, [])


def holds(distribution: Any, value: Any) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices
    return bool(distribution.low <= value <= distribution.high)
