"""The settings that are searched, and the range of each. All defaults lie within."""

from typing import Any

from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

FOR_SESSIONS: dict[str, Any] = {
    "objective": CategoricalDistribution(["ns", "nce"]),
    "window": IntDistribution(1, 30, log=True),
    "epochs": IntDistribution(3, 100, log=True),
    "negative": IntDistribution(3, 100, log=True),
    "noise_exponent": FloatDistribution(-0.5, 1.0),
    "sample": CategoricalDistribution([0.0, 1e-3, 1e-4]),
    "learning_rate": FloatDistribution(0.001, 0.1, log=True),
    "history_decay": FloatDistribution(0.0, 0.9),
}
FOR_TEXT: dict[str, Any] = {
    "window": IntDistribution(2, 15, log=True),
    "epochs": IntDistribution(3, 25, log=True),
    "negative": IntDistribution(3, 25, log=True),
    "noise_exponent": FloatDistribution(0.4, 1.0),
    "sample": FloatDistribution(2e-5, 1e-3, log=True),
    "learning_rate": FloatDistribution(0.01, 0.1, log=True),
}


def holds(distribution: Any, value: Any) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices
    return bool(distribution.low <= value <= distribution.high)
