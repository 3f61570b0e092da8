"""The search itself: Optuna proposes settings, and each is trained and scored."""

import hashlib
import logging
import math
import os
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from w2vfast.corpus.encoded import Corpus, corpus_store, save_corpus
from w2vfast.corpus.reading import read_corpus
from w2vfast.corpus.sources import Source
from w2vfast.errors import Error, TrainingFailed, UsageError, missing_extra
from w2vfast.settings.declarations import TUNE_OPTIONS, Settings
from w2vfast.settings.layers import resolved, user_layers
from w2vfast.settings.option import Option, checked, options_in
from w2vfast.system.files import PathLike, explained
from w2vfast.system.outputs import check_outputs
from w2vfast.system.progress import bar, logger, messages_shown
from w2vfast.training.checkpoint import digest
from w2vfast.training.job import Job
from w2vfast.training.learning_rate import default_rate
from w2vfast.tuning.records import Trial, read_trials, trials_path, write_config, write_trials
from w2vfast.tuning.split import hold_out_last_items
from w2vfast.vectors.evaluate import score
from w2vfast.vectors.recommender import Recommender, next_item_figures
from w2vfast.vectors.testsets import read_test_set
from w2vfast.vectors.vectors import Vectors

log = logger(__name__)
_DEFAULT_SECONDS = 300
#: A trial may take this share of the time, or this many times as long as the defaults if that is more.
_LONGEST_SHARE = 1 / 15
_LONGEST_TIMES = 3
_RANDOM_TRIALS = 6
_TOP = 10
Scorer = Callable[[Vectors], float]


class _TooSlow(Exception):
    pass


class _Budget(NamedTuple):
    seconds: float
    trials: float

    def share_spent(self, trials: list[Trial]) -> float:
        return max(sum(trial.seconds for trial in trials) / self.seconds, len(trials) / self.trials)

    def seconds_for_next(self, trials: list[Trial]) -> float:
        """The defaults always finish."""
        if not trials:
            return math.inf
        left = self.seconds - sum(trial.seconds for trial in trials)
        return min(left, max(_LONGEST_SHARE * self.seconds, _LONGEST_TIMES * trials[0].seconds))


def tune(
    corpus: Any,
    *,
    time: float | None = None,
    trials: int | None = None,
    test_sets: PathLike | Iterable[PathLike] = (),
    allow_seen: bool = False,
    output: PathLike | None = None,
    progress: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Search for the settings that score best, and return them as keywords for `train`.

    Args:
        corpus: As for `train`. It is read once.
        time: Seconds for all trials together. The default is 300, unless `trials` is given.
        trials: Their number. The first has the default settings.
        test_sets: Score by the mean of these analogy or similarity sets. Without any, next items are scored.
        allow_seen: As for `Recommender.evaluate`.
        output: Write the settings to this TOML file, and the trials beside it, so that a stopped search goes on.
        progress: Show progress on stderr.
        settings: Options of `train` that say how to read the corpus, or that the search must keep as they are.
    """
    if not find_spec("optuna"):
        raise missing_extra("tune", "tune")
    from w2vfast.tuning import spaces

    budget = _budget(time, trials)
    given, _ = resolved(user_layers(settings, TUNE_OPTIONS))
    paths = [test_sets] if isinstance(test_sets, str | os.PathLike) else list(test_sets)
    with messages_shown() if progress else nullcontext():
        chosen = Settings.from_keywords(given).consistent()
        given = {name: getattr(chosen, name) for name in given}
        if not paths and not chosen.keep_output:
            raise UsageError("tune needs --test-set for text, or --preset sessions with an objective other than hs")
        if output and not isinstance(given.get("phrases", ""), str | os.PathLike):
            raise UsageError("to write the settings to a file, give --phrases as a path")
        source = Source(corpus)
        check_outputs([output, trials_path(output)], [*source.paths, *paths])
        tests = [read_test_set(path) for path in paths]
        text = read_corpus(source, chosen)
        facts = {name: value for name, value in given.items() if name not in ("threads", "temp_dir", "phrases")}
        search = repr([digest(text.ids, text.vocabulary.word_bytes), sorted(facts.items()), tests, allow_seen])
        if tests:
            scorer = _test_set_scorer(tests)
        else:
            text, sessions = hold_out_last_items(text, chosen.seed, chosen.temp_dir)
            scorer = _next_item_scorer(sessions, allow_seen)
        space = spaces.FOR_TEXT if tests else spaces.FOR_SESSIONS
        space = {name: space[name] for name in space if name not in given and _has_effect(chosen, name)}
        defaults = {name: getattr(chosen, name) or 0.0 for name in space}
        if "learning_rate" in space:
            defaults["learning_rate"] = default_rate(chosen, text.occurrences)
        with _encoded(text, chosen) as directory:
            runner = _Runner(directory, given, scorer)
            return _search(runner, space, defaults, budget, output, hashlib.sha256(search.encode()).hexdigest())


def _budget(seconds: float | None, trials: int | None) -> _Budget:
    if seconds is None and trials is None:
        seconds = _DEFAULT_SECONDS
    return _Budget(
        math.inf if seconds is None else checked("time", seconds, Option(None, "", float, "", low=0.001)),
        math.inf if trials is None else checked("trials", trials, Option(None, "", int, "", low=1)),
    )


def _has_effect(settings: Settings, name: str) -> bool:
    if name == "objective" and settings.exclude_window:
        return False
    return all(need.is_met(settings) for need in options_in(settings)[name].needs)


def _test_set_scorer(tests: list[Any]) -> Scorer:
    def scorer(vectors: Vectors) -> float:
        scores = [score(vectors, test)["score"] for test in tests]
        if None in scores:
            raise Error("a --test-set has too few items whose words are all in the corpus; check its case and language")
        return float(np.mean(scores))

    return scorer


def _next_item_scorer(sessions: list[list[str]], allow_seen: bool) -> Scorer:
    """The mean of the hit rate and the NDCG varies less than either."""

    def scorer(vectors: Vectors) -> float:
        figures = next_item_figures(Recommender(vectors), sessions, _TOP, allow_seen, {})
        return (figures["hit_rate"] + figures["ndcg"]) / 2

    return scorer


@contextmanager
def _encoded(corpus: Corpus, settings: Settings) -> Iterator[str]:
    with explained("make a temporary directory (see --temp-dir)"):
        directory = tempfile.TemporaryDirectory(prefix="w2vfast-", dir=settings.temp_dir)
    with directory:
        save_corpus(corpus, corpus_store(directory.name))
        yield directory.name


@contextmanager
def _silenced(name: str) -> Iterator[None]:
    quiet = logging.getLogger(name)
    level = quiet.level
    quiet.setLevel(logging.ERROR)
    try:
        yield
    finally:
        quiet.setLevel(level)


class _Runner(NamedTuple):
    corpus: str  # encoded
    given: dict[str, Any]
    scorer: Scorer

    def run(self, searched: dict[str, Any], seconds: float) -> Trial:
        """It is given up as soon as it is clear that it would take longer."""
        settings = Settings.from_keywords(self.given | searched | {"read_vocab": None})
        started = monotonic()

        def watch(record: dict[str, Any], _: Vectors) -> None:
            if monotonic() - started + record["seconds"] * (settings.epochs - record["epoch"]) > seconds:
                raise _TooSlow

        try:
            with _silenced("w2vfast"):
                vectors, _ = Job(Source(self.corpus), settings).run(watch)
        except (_TooSlow, TrainingFailed):
            return Trial(searched, None, monotonic() - started)
        return Trial(searched, self.scorer(vectors), monotonic() - started)


def _proposal(space: dict[str, Any], trials: list[Trial]) -> dict[str, Any]:
    """A trial without a score counts as the worst so far, so that the search turns away from it."""
    import optuna

    from w2vfast.tuning.spaces import holds

    worst = min((trial.score for trial in trials if trial.score is not None), default=0)
    with _silenced("optuna"), warnings.catch_warnings(action="ignore"):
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


def _spelt(score: float | None) -> str:
    return "none" if score is None else f"{score:.4f}"


def _search(
    runner: _Runner,
    space: dict[str, Any],
    defaults: dict[str, Any],
    budget: _Budget,
    output: PathLike | None,
    search: str,
) -> dict[str, Any]:
    path = trials_path(output)
    trials = read_trials(path, search) if path else []
    if trials:
        log.info("going on after the %d trials in %s", len(trials), path)

    def result() -> tuple[dict[str, Any], str]:
        best = _best(trials)
        summary = (
            f"the best of {len(trials)} trials scores {_spelt(best.score)}, and the defaults {_spelt(trials[0].score)}"
        )
        kept = {name: value for name, value in runner.given.items() if name not in ("threads", "temp_dir")}
        return kept | best.settings, summary

    done = min(100, int(100 * budget.share_spent(trials)))
    with bar("tuning", 100, "%", done) as advance:
        while budget.share_spent(trials) < 1 and (space or not trials):
            started = monotonic()
            trial = runner.run(_proposal(space, trials) if trials else defaults, budget.seconds_for_next(trials))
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
        raise TrainingFailed("every trial diverged; give a lower --learning-rate, or more --trials")
    best, summary = result()
    if output:
        write_config(output, best, summary)
    log.info("%s", summary)
    return best
