"""`tune`: what is searched, on which data, and by which score."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import nullcontext
from importlib.util import find_spec
from typing import Any

from w2vfast.corpus.reading import read_corpus
from w2vfast.corpus.sources import Source
from w2vfast.errors import UsageError, missing_extra
from w2vfast.settings.declarations import TUNE_OPTIONS, Settings
from w2vfast.settings.layers import resolved, user_layers
from w2vfast.settings.option import options_in
from w2vfast.system.files import PathLike
from w2vfast.system.outputs import check_outputs
from w2vfast.system.progress import messages_shown
from w2vfast.training.checkpoint import digest
from w2vfast.training.learning_rate import default_rate
from w2vfast.tuning.records import trials_path
from w2vfast.tuning.split import hold_out_last_items
from w2vfast.tuning.trials import Runner, encoded_copy, scorer_of_next_items, scorer_of_test_sets
from w2vfast.vectors.testsets import read_test_set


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
    from w2vfast.tuning.search import budget_of, run_search

    budget = budget_of(time, trials)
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
            scorer = scorer_of_test_sets(tests)
        else:
            text, sessions = hold_out_last_items(text, chosen.seed, chosen.temp_dir)
            scorer = scorer_of_next_items(sessions, allow_seen)
        space = spaces.FOR_TEXT if tests else spaces.FOR_SESSIONS
        space = space.only([name for name in space.ranges if name not in given and _has_effect(chosen, name)])
        defaults = {name: getattr(chosen, name) or 0.0 for name in space.ranges}
        if "learning_rate" in defaults:
            defaults["learning_rate"] = default_rate(chosen, text.occurrences)
        with encoded_copy(text, chosen) as directory:
            runner = Runner(directory, given, scorer)
            return run_search(runner, space, defaults, budget, output, hashlib.sha256(search.encode()).hexdigest())


def _has_effect(settings: Settings, name: str) -> bool:
    if name == "objective" and settings.exclude_window:
        return False
    return all(need.is_met(settings) for need in options_in(settings)[name].needs)
