"""A job's third step: the rounds, and between them progress, validation, checkpoints and signals."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from w2vfast.arrays import Array, Matrix
from w2vfast.corpus.encoded import Corpus
from w2vfast.errors import StopTraining, TrainingFailed
from w2vfast.formats.model import OutputSide, TrainedModel
from w2vfast.model.objectives import score_offsets
from w2vfast.model.weights import INPUT, Weights
from w2vfast.settings.option import Inherited
from w2vfast.settings.settings import OPTIONS, recorded_among
from w2vfast.system.progress import bar
from w2vfast.system.signals import defer_signals
from w2vfast.training.blending import NO_BLEND, Blend
from w2vfast.training.checkpoint import Checkpoint
from w2vfast.training.context import Context
from w2vfast.training.outputs import VectorFile
from w2vfast.training.reading import Run
from w2vfast.training.rows import RowLayout
from w2vfast.training.trainer import Trainer


@dataclass(frozen=True)
class Plan:
    """A run that is ready to be trained."""

    run: Run
    rows: RowLayout
    trainer: Trainer
    blend: Blend
    valid: Corpus | None
    files: Sequence[VectorFile] = ()

    def model(self, matrix: Callable[[str], Matrix]) -> TrainedModel:
        """Return the model of these matrices, with the vectors that --export names."""
        run = self.run
        asked = run.settings.outputs
        vectors = matrix(run.hyper.objective if asked.export == "output" else INPUT)
        if asked.export == "average":
            vectors = np.add(vectors, matrix(run.hyper.objective))
            vectors /= 2
        model = self.rows.model(vectors, self.rows.subwords(matrix))
        model.settings = {
            name: value
            for name, value in recorded_among(run.values()).items()
            if OPTIONS[name].inherited is Inherited.ALWAYS and name not in run.derived
        }
        if asked.keep_output and model.counts is not None:
            offsets = score_offsets(run.hyper, np.maximum(model.counts, 1)).astype(np.float32)
            output_vectors = np.asarray(self.rows.in_order(matrix(run.hyper.objective)))
            model.output_side = OutputSide(output_vectors, offsets, asked.history_decay)
        return run.recipe.finish(model, run.settings)


def train(plan: Plan, context: Context) -> Weights:
    trainer = plan.trainer

    def report(record: dict[str, Any]) -> None:
        """Report an epoch. `on_epoch` runs on rank 0, and if it stops the training, all ranks stop."""
        context.metrics.epoch(record)
        stops = False
        if context.job.on_epoch and context.cluster.rank == 0:
            try:
                context.job.on_epoch(dict(record), plan.model(lambda name: np.array(trainer.weights.values(name))))
            except StopTraining:
                stops = True
        if any(context.cluster.gather(stops)):
            raise StopTraining

    with context.metrics.phase("train"):
        valid = plan.valid.ids if plan.valid else None
        run_epochs(trainer, plan.run.corpus.tokens, valid, context.checkpoint, report, plan.blend)
    return trainer.weights


def run_epochs(
    trainer: Trainer,
    tokens: int,
    valid: Array | None,
    checkpoint: Checkpoint,
    on_epoch: Callable[[dict[str, Any]], None],
    blend: Blend = NO_BLEND,
) -> None:
    def save() -> None:
        with defer_signals():
            checkpoint.save(trainer.state, trainer.weights.all_values())

    def apply_blend() -> None:
        if blend.starts:
            trainer.to_floats()  # a share of a change may be far less than an integer step
            blend.apply(trainer.weights)

    total = trainer.hyper.epochs * tokens
    try:
        with bar("training", total, " words", trainer.tokens_done) as advance, suppress(StopTraining):
            while not trainer.is_finished:
                while not trainer.epoch_is_trained:
                    before = trainer.tokens_done
                    with defer_signals() as signals:
                        trainer.train_round()
                        if signals or checkpoint.is_due():
                            save()
                    advance(trainer.tokens_done - before, trainer.status())
                losses = {} if valid is None else {"valid_loss": trainer.held_out_loss(valid)}
                with defer_signals():  # a checkpoint is blended if, and only if, it is finished
                    record = trainer.end_epoch(losses)
                    if trainer.is_finished:
                        apply_blend()
                on_epoch(record)
        trainer.check_result(needs_pairs=not blend.starts)  # an update may only count its events
    except TrainingFailed:
        checkpoint.training_has_failed()
        raise
    except BaseException:
        save()
        raise
    with defer_signals():
        checkpoint.training_has_ended(trainer.state, trainer.weights.all_values())
    if not trainer.is_finished:  # it was stopped early, and its output is to be blended all the same
        apply_blend()
