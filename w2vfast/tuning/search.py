"""The search itself: Optuna proposes settings, and each is tried, until the budget is spent."""

import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any, NamedTuple

import optuna

from w2vfast.errors import TrainingFailed, flag
from w2vfast.settings.option import Option, checked
from w2vfast.system.files import PathLike
from w2vfast.system.progress import at_level, bar, logger
from w2vfast.system.shared_state import SharedChange
from w2vfast.tuning.records import Trial, read_trials, trials_path, write_config, write_trials
from w2vfast.tuning.spaces import Space, holds
from w2vfast.tuning.trials import Runner

log = logger(__name__)
_DEFAULT_SECONDS = 300
#: A trial may take this share of the time, or this many times as long as the defaults if that is more.
_LONGEST_SHARE = 1 / 15
_LONGEST_TIMES = 3
_RANDOM_TRIALS = 6


@contextmanager
def _without_optunas_messages() -> Iterator[None]:
    with at_level("optuna", logging.ERROR), warnings.catch_warnings():
        warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
        yield


_quiet_optuna = SharedChange(_without_optunas_messages)


class Budget(NamedTuple):
    seconds: float
    trials: float

    def share_spent(self, trials: list[Trial]) -> float:
        return max(sum(trial.seconds for trial in trials) / self.seconds, len(trials) / self.trials)

    def seconds_for_next(self, trials: list[Trial]) -> float:
        """Return the time that the next trial may take. The defaults always finish."""
        if not trials:
            return math.inf
        left = self.seconds - sum(trial.seconds for trial in trials)
        return min(left, max(_LONGEST_SHARE * self.seconds, _LONGEST_TIMES * trials[0].seconds))


def budget_of(seconds: float | None, trials: int | None) -> Budget:
    if seconds is None and trials is None:
        seconds = _DEFAULT_SECONDS
    return Budget(
        math.inf if seconds is None else checked("time", seconds, Option(None, "", float, "", low=0.001)),
        math.inf if trials is None else checked("trials", trials, Option(None, "", int, "", low=1)),
    )


def _proposal(space: dict[str, Any], trials: list[Trial]) -> dict[str, Any]:
    """Propose settings. A trial without a score counts as the worst so far, so that the search turns away from it."""
    worst = min((trial.score for trial in trials if trial.score is not None), default=0)
    with _quiet_optuna.held():
        sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=len(trials), multivariate=True)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for trial in trials:
            if all(holds(space[name], trial.settings.get(name, math.nan)) for name in space):
                known = {name: trial.settings[name] for name in space}
                value = worst if trial.score is None else trial.score
                study.add_trial(optuna.create_trial(params=known, distributions=space, value=value))
        proposed = study.ask(space).params
    return {name: float(f"{value:.2g}") if isinstance(value, float) else value for name, value in proposed.items()}


def _best(trials: list[Trial]) -> Trial:
    return max(trials, key=lambda trial: -math.inf if trial.score is None else trial.score)


def _next_settings(space: Space, defaults: dict[str, Any], trials: list[Trial]) -> dict[str, Any]:
    if not trials:
        return defaults
    if len(trials) <= len(space.first_changes):
        name, value = space.first_changes[len(trials) - 1]
        return defaults | _best(trials).settings | {name: value}
    return _proposal(space.ranges, trials)


def _spelt(score: float | None) -> str:
    return "none" if score is None else f"{score:.4f}"


def run_search(
    runner: Runner,
    space: Space,
    defaults: dict[str, Any],
    budget: Budget,
    output: PathLike | None,
    search: str,
) -> dict[str, Any]:
    path = trials_path(output)
    trials = read_trials(path, search) if path else []
    if trials:
        log.info("resuming after the %d trials in %s", len(trials), path)

    def result() -> tuple[dict[str, Any], str]:
        best = _best(trials)
        summary = (
            f"the best of {len(trials)} trials scores {_spelt(best.score)}, and the defaults {_spelt(trials[0].score)}"
        )
        kept = {name: value for name, value in runner.given.items() if name not in ("threads", "temp_dir")}
        return kept | best.settings, summary

    done = min(100, int(100 * budget.share_spent(trials)))
    with bar("tuning", 100, "%", done) as advance:
        while budget.share_spent(trials) < 1 and (space.ranges or not trials):
            started = monotonic()
            trial = runner.run(_next_settings(space, defaults, trials), budget.seconds_for_next(trials))
            trials.append(trial._replace(seconds=monotonic() - started))
            if path and output:
                write_trials(path, search, trials)
                write_config(output, *result())
            values = ", ".join(f"{name}={value}" for name, value in trial.settings.items())
            log.info("trial %d scores %s: %s", len(trials), _spelt(trial.score), values)
            step = min(100, int(100 * budget.share_spent(trials))) - done
            advance(step, f"best {_spelt(_best(trials).score)}")
            done += step
    if _best(trials).score is None:
        raise TrainingFailed(f"every trial diverged; give a lower {flag('learning_rate')}, or more {flag('trials')}")
    best, summary = result()
    if output:
        write_config(output, best, summary)
    log.info("%s", summary)
    return best
