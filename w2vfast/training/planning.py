"""A job's second step: the rows of the matrices, the files, the checks for room, and a trainer that is ready to run."""

import os
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from w2vfast.arrays import Array
from w2vfast.corpus.encoded import Corpus
from w2vfast.formats.model import FITTED, NGRAMS, OUTPUT_VECTORS, TOKENIZER, TrainedModel
from w2vfast.settings.commands import TRAIN
from w2vfast.settings.hyperparameters import Hyperparameters
from w2vfast.system.cluster import SingleProcess
from w2vfast.system.progress import logger, silenced
from w2vfast.text.tokenizer import Tokenizer
from w2vfast.training import preflight, ranks
from w2vfast.training.checkpoint import Checkpoint
from w2vfast.training.context import Context
from w2vfast.training.first_weights import first_weights, row_layout
from w2vfast.training.loop import Plan, train
from w2vfast.training.metrics import Metrics
from w2vfast.training.reading import Inputs, Run
from w2vfast.training.recipe import Fitting, Recipe
from w2vfast.training.rows import RowLayout
from w2vfast.training.saved_run import SavedRun
from w2vfast.training.schedule import TrainState
from w2vfast.training.trainer import Trainer

log = logger(__name__)


def _model_parts(run: Run) -> list[str]:
    """Return what the model will have besides its words and their vectors."""
    parts = {
        NGRAMS: run.hyper.subwords,
        OUTPUT_VECTORS: run.settings.outputs.keep_output,
        FITTED: run.recipe.adds_arrays(run.settings),
        TOKENIZER: run.corpus.tokenizer != Tokenizer(),
    }
    return [name for name, is_there in parts.items() if is_there]


def _trainer(run: Run, rows: RowLayout, state: TrainState | None, context: Context) -> Trainer:
    """Build a trainer, and refuse a run that would not fit in memory."""
    corpus = run.corpus
    strategy = ranks.sharing_for(
        run.settings.job, run.hyper, len(corpus.ids), context.cluster, state, context.job.cores
    )
    sharing = context.stack.enter_context(strategy)
    trainer = Trainer(corpus.ids, corpus.vocabulary.counts, run.hyper, sharing, state, ngrams=rows.ngrams)
    preflight.check_peak_memory(run.settings, run.hyper, corpus, rows, trainer.extra_rows())
    return trainer


def _started(trainer: Trainer, inputs: Inputs, rows: RowLayout, context: Context) -> Plan:
    """Give the trainer its first weights, or those of an earlier start."""
    run = inputs.run
    saved = context.checkpoint.saved
    one = context.cluster.gather(saved.state.one if saved and saved.state else None)[0]
    weights, scales, blend = first_weights(
        run.settings.start, run.hyper, run.corpus, rows, inputs.start, inputs.pool, one
    )
    for name, matrix in weights.matrices.items():
        if saved:
            weights.assign(name, saved.arrays[name])
        context.cluster.broadcast(matrix)
    is_long = trainer.is_long(run.hyper.epochs * run.corpus.tokens, run.settings.job.threads)
    if not is_long:
        inputs.wait_for_compiler()
    trainer.start(weights, scales, is_long)
    return Plan(run, rows, trainer, blend, inputs.valid)


def _trained_aside(
    inputs: Inputs, rows: RowLayout, context: Context, corpus: Corpus, hyper: Hyperparameters
) -> TrainedModel:
    """Train for a recipe's own use: on this rank alone, with no checkpoint and no messages."""
    inputs.wait_for_compiler()
    run = replace(inputs.run, corpus=corpus, hyper=hyper, recipe=Recipe())
    with ExitStack() as stack, silenced():
        job = replace(context.job, on_epoch=None)
        alone = replace(
            context, job=job, cluster=SingleProcess(), checkpoint=Checkpoint(), metrics=Metrics(None), stack=stack
        )
        trainer = _trainer(run, rows, None, alone)
        planned = _started(trainer, replace(inputs, run=run, valid=None), replace(rows, order=None), alone)
        return planned.model(train(planned, alone).take)


def _fitted(inputs: Inputs, rows: RowLayout, context: Context) -> dict[str, Array]:
    """Fit the recipe's arrays on rank 0, unless an earlier start has."""
    run = inputs.run
    saved = context.checkpoint.saved
    fitted = {}
    if saved and saved.fitted:  # copies, since Windows cannot remove a checkpoint that is mapped
        fitted = {name: saved.arrays[name].copy() for name in saved.fitted}
    if context.cluster.rank == 0:
        start = inputs.start.model if inputs.start else None
        train_aside = partial(_trained_aside, inputs, rows, context)
        fitted = run.recipe.fit(Fitting(run.settings, run.hyper, run.corpus, rows, start, fitted, train_aside))
    return context.cluster.gather(fitted)[0]


def plan(inputs: Inputs, context: Context) -> Plan:
    run = inputs.run
    checkpoint = context.checkpoint
    with context.metrics.phase("prepare"):
        state = context.cluster.gather(checkpoint.saved and checkpoint.saved.state)[0] or None
        old_counts = run.recipe.old_counts(inputs.start.model, run.corpus) if inputs.start else None
        is_update = run.settings.start.update is not None
        rows = row_layout(run.corpus, run.hyper, inputs.start, old_counts, is_update, is_resumed=state is not None)
        ranks.require_same_input(context.cluster, run.corpus, inputs.valid, rows.words)

        files = context.outputs.vector_files(run.settings.outputs, rows.words, _model_parts(run))
        trainer = _trainer(run, rows, state, context)
        output_bytes = preflight.check_files(run.settings.outputs, run.hyper, rows, files, _model_parts(run))
        preflight.warn_of_costs(run.corpus, run.hyper)

        rows = replace(rows, fitted=_fitted(inputs, rows, context))
        planned = replace(_started(trainer, inputs, rows, context), files=files)
        written = [os.path.realpath(path) for path in context.outputs.files]
        record = SavedRun({}, run.derived, {}, written, fitted=list(rows.fitted), arrays=rows.arrays())
        weight_bytes = 4 * run.hyper.dim * (len(rows.words) * (1 + len(run.hyper.objectives)) + rows.ngram_rows)
        holds_corpus = context.source.text is not None
        checkpoint.begin(inputs.fingerprint, record, holds_corpus, weight_bytes, output_bytes[checkpoint.device()])

        if run.settings.vocabulary.save_vocab and not context.job.write:
            run.corpus.vocabulary.save(run.settings.vocabulary.save_vocab)
        if state:
            done = trainer.tokens_done / run.hyper.epochs / run.corpus.tokens
            log.info("resuming from %s at %.0f%%", checkpoint.directory, 100 * done)
        values = run.values()
        recorded = {name: values[name] for name in (*TRAIN, *context.job.options)}
        context.metrics.start(recorded, run.corpus, len(rows.words), trainer.state.epochs)
    return planned
