"""The rounds of a run, and what happens between them: progress, validation, checkpoints and signals."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from w2vfast.arrays import Array
from w2vfast.errors import StopTraining, TrainingFailed
from w2vfast.system.progress import bar
from w2vfast.system.signals import defer_signals
from w2vfast.training.blending import NO_BLEND, Blend
from w2vfast.training.checkpoint import Checkpoint
from w2vfast.training.trainer import Trainer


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
        trainer.check_result()
    except TrainingFailed:
        checkpoint.mark_failed()
        raise
    except BaseException:
        save()
        raise
    with defer_signals():
        checkpoint.training_has_ended(trainer.state, trainer.weights.all_values())
    if not trainer.is_finished:  # it was stopped early, and its output is to be blended all the same
        apply_blend()
