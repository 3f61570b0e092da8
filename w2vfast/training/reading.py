"""A job's first step: from its input to ids, and from what the user gave to settings in which every value is known."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from w2vfast.arrays import digest
from w2vfast.corpus.choosing import choose_words, refuse_lower_min_count
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.preparing import tokenizer_of
from w2vfast.corpus.reading import chosen_in_reading, read_held_out, report_choices
from w2vfast.settings.hyperparameters import Hyperparameters
from w2vfast.settings.settings import Settings, Values
from w2vfast.system.scratch import remove_dead_directories
from w2vfast.system.threads import ThreadPool
from w2vfast.text.tokenizer import tokenizer_array
from w2vfast.training.checkpoint import Fingerprint
from w2vfast.training.compiling import compiling_beside
from w2vfast.training.context import Context
from w2vfast.training.defaults import SAMPLES
from w2vfast.training.preflight import check_memory
from w2vfast.training.recipe import Recipe, requested_settings
from w2vfast.training.warm_start import StartingPoint, inherited_settings, read_starting_point, report_differences


@dataclass(frozen=True)
class Run:
    """What is trained, and how."""

    settings: Settings  # as they were asked for
    hyper: Hyperparameters
    corpus: Corpus
    recipe: Recipe
    derived: list[str]  # the names of the settings that the corpus decided

    def values(self) -> dict[str, Any]:
        """Return the value of every option."""
        min_count = self.settings.vocabulary.min_count
        decided = {
            "tokenize": self.corpus.tokenizer.tokenize,
            "min_count": self.corpus.min_count if min_count is None else min_count,
        }
        return self.settings.values() | vars(self.hyper) | decided


@dataclass(frozen=True)
class Inputs:
    run: Run
    fingerprint: Fingerprint
    valid: Corpus | None
    start: StartingPoint | None
    pool: ThreadPool
    wait_for_compiler: Callable[[], object]


def _resolved(settings: Settings, corpus: Corpus, recipe: Recipe, is_new: bool, earlier: Values) -> Run:
    """Let the corpus decide the settings that are still open, unless it has at an earlier start."""
    still_open = [name for name, value in vars(settings.hyper).items() if value is None]
    requested = replace(settings.hyper, **{name: earlier[name] for name in still_open if name in earlier})
    derived = [*earlier, *still_open, *["min_count"] * (settings.vocabulary.min_count is None)]
    hyper = recipe.hyperparameters(requested, corpus, is_new)
    return Run(settings, hyper, corpus, recipe, list(dict.fromkeys(derived)))


def _fingerprint(run: Run, start: StartingPoint | None, context: Context) -> Fingerprint:
    settings = run.settings
    threads = context.given.get("threads")
    has_phrases = settings.text.phrases and context.source.text
    others = {
        "init_from": start.digest() if start and (settings.job.checkpoint or context.outputs.main_file) else None,
        "update": settings.start.update is not None,
        "phrases": digest(tokenizer_array(tokenizer_of(settings.text))) if has_phrases else None,
        "threads": threads if settings.job.deterministic or threads == 1 else None,  # they then decide the bytes
    }
    return Fingerprint(run.values(), run.corpus, others)


def _read(context: Context, kept: Values, derived: Values) -> Inputs:
    job = context.job
    source = context.source
    start = read_starting_point(context.given, is_resumed=bool(kept))
    inherited = inherited_settings(start, context.given, source, job.options) if start else {}
    implied = {"threads": context.cluster.own_cpus(), **source.implied}
    settings = requested_settings(
        context.outputs.given, job.recipes, implied=implied, inherited=inherited, resumed=kept
    )

    remove_dead_directories(settings.job.temp_dir)
    pool = context.stack.enter_context(ThreadPool(settings.job.threads))
    wait_for_compiler = context.stack.enter_context(compiling_beside(settings))

    def encoded() -> Corpus:
        corpus = source.read(settings, pool, fingerprinted=bool(settings.job.checkpoint or settings.job.mpi))
        if not kept:
            refuse_lower_min_count(corpus, settings)
        return choose_words(corpus, settings, pool, start.vocabulary() if start else None)

    may_read_otherwise = bool(settings.table.column or (source.text and source.text.leftovers))
    corpus = context.checkpoint.corpus_to_resume(encoded, may_read_otherwise)
    check_memory(settings.hyper, settings.hyper.precision or "int16", len(corpus.vocabulary))
    run = _resolved(settings, corpus, job.recipes[settings.job.preset], not start, derived)
    valid = read_held_out(context.held_out, corpus, settings, pool) if context.held_out else None
    return Inputs(run, _fingerprint(run, start, context), valid, start, pool, wait_for_compiler)


def _afresh(inputs: Inputs, context: Context, kept: Values) -> Inputs:
    """Take back what was taken from a saved run that has turned out to be another."""
    paths = context.source.paths
    if kept and paths and all(map(os.path.isfile, paths)):
        return _read(context, {}, {})
    run = _resolved(inputs.run.settings, inputs.run.corpus, inputs.run.recipe, not inputs.start, {})
    return replace(inputs, run=run, fingerprint=inputs.fingerprint._replace(settings=run.values()))


def _report_choices(run: Run, given: Values) -> None:
    chosen = chosen_in_reading(run.corpus, run.settings)
    if run.settings.job.preset != "text" and "preset" not in given:
        chosen["preset"] = run.settings.job.preset
    usual = {"sample": SAMPLES[0], "epochs": run.recipe.usual_epochs, "weight_decay": 0}
    for name, value in vars(run.hyper).items():
        if getattr(run.settings.hyper, name) is None and name != "min_learning_rate" and value != usual.get(name):
            chosen[name] = value
    report_choices(chosen)


def read(context: Context) -> Inputs:
    """Read the input, and find out whether it continues the run in the checkpoint, which rank 0 alone has."""
    checkpoint = context.checkpoint
    with context.metrics.phase("read"):
        stored = checkpoint.kept_settings(context.given), checkpoint.derived_settings()
        kept, derived = context.cluster.gather(stored)[0]
        inputs = _read(context, kept, derived)
        is_resumed = context.cluster.gather(checkpoint.resumes(inputs.fingerprint))[0]
        if (kept or derived) and not is_resumed:
            inputs = _afresh(inputs, context, kept)
    _report_choices(inputs.run, context.given)
    if inputs.start:
        report_differences(inputs.start, inputs.run.values())
    return inputs
