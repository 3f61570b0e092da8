"""`tune`: what is searched, on which data, and by which score."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

from w2vfast.api import RECIPES
from w2vfast.arrays import digest
from w2vfast.corpus.choosing import choose_words
from w2vfast.corpus.reading import chosen_in_reading, report_choices
from w2vfast.errors import UsageError, flag, missing_extra
from w2vfast.recommending.baskets import hold_out_baskets
from w2vfast.settings.commands import TUNE
from w2vfast.settings.paths import check_paths
from w2vfast.settings.resolving import checked_values, given_values
from w2vfast.settings.settings import OPTIONS, Values
from w2vfast.system.files import PathLike, refuse_other_format
from w2vfast.system.progress import progress_shown
from w2vfast.system.threads import ThreadPool
from w2vfast.training.recipe import Recipe, requested_settings
from w2vfast.tuning.records import trials_path
from w2vfast.tuning.trials import Runner, encoded_copy, scorer_of_next_items, scorer_of_test_sets
from w2vfast.vectors.testsets import read_test_set

_MOST_SESSIONS = 20_000


def tune(
    corpus: Any,
    *,
    time: float | None = None,
    trials: int | None = None,
    test_sets: PathLike | Iterable[PathLike] = (),
    allow_seen: bool | None = None,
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
        output: Write the settings to this TOML file, and the trials beside it, so that a stopped search resumes.
        progress: Show progress on stderr.
        settings: Options of `train` that say how to read the corpus, or that the search must keep as they are.
    """
    paths = [test_sets] if isinstance(test_sets, str | os.PathLike) else list(test_sets)
    with progress_shown(progress):
        return run_tuning(corpus, given_values(settings, TUNE), time, trials, paths, allow_seen, output)


def run_tuning(
    corpus: Any,
    given: Values,
    time: float | None,
    trials: int | None,
    test_sets: Sequence[PathLike],
    allow_seen: bool | None,
    output: PathLike | None,
) -> dict[str, Any]:
    if not find_spec("optuna"):
        raise missing_extra("tune", "tune")
    from w2vfast.tuning import spaces
    from w2vfast.tuning.search import budget_of, run_search

    budget = budget_of(time, trials)
    source = RECIPES.get(str(given.get("preset")), Recipe()).source(corpus, ())
    check_paths(given, [*source.paths, *test_sets], [path for path in (output, trials_path(output)) if path])
    given = checked_values(given)
    settings = requested_settings(given, RECIPES, implied=source.implied)
    if not test_sets and not settings.outputs.keep_output:
        raise UsageError(
            f"tune needs {flag('test_set')} for text, or {flag('preset', 'sessions')} with an objective other than hs"
        )
    if output:
        refuse_other_format(output, [".toml"])
        if not isinstance(given.get("phrases", ""), str | os.PathLike):
            raise UsageError(f"to write the settings to a file, give {flag('phrases')} as a path")
    tests = [read_test_set(path) for path in test_sets]
    with ThreadPool(settings.job.threads) as pool:
        text = choose_words(source.read(settings, pool, fingerprinted=False), settings, pool)
    report_choices(chosen_in_reading(text, settings))
    facts = {name: value for name, value in given.items() if name not in ("threads", "temp_dir", "phrases")}
    seen = {None: False, True: True, False: "excluded"}[allow_seen]  # stored searches have False for the default
    search = repr([digest(text.ids, text.vocabulary.word_bytes), sorted(facts.items()), tests, seen])
    if tests:
        scorer = scorer_of_test_sets(tests)
    else:
        held_out = hold_out_baskets(text, _MOST_SESSIONS, settings.hyper.seed, settings.job.temp_dir)
        text = held_out.corpus
        scorer = scorer_of_next_items(held_out, allow_seen)
    values = settings.values() | vars(RECIPES[settings.job.preset].hyperparameters(settings.hyper, text, True))
    space = spaces.FOR_TEXT if tests else spaces.FOR_SESSIONS
    space = space.only([name for name in space.ranges if name not in given and _has_effect(values, name)])
    defaults = {name: values[name] for name in space.ranges}
    with encoded_copy(text, settings.job.temp_dir) as directory:
        runner = Runner(directory, given, scorer)
        return run_search(runner, space, defaults, budget, output, hashlib.sha256(search.encode()).hexdigest())


def _has_effect(values: Values, name: str) -> bool:
    if name == "objective" and values["exclude_window"]:
        return False
    return all(need.is_met(SimpleNamespace(**values)) for need in OPTIONS[name].needs)
