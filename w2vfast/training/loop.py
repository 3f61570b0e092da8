"""The rounds of a run, and what happens between them: progress, validation, checkpoints and signals."""

from collections.abc import Callable
from typing import Any

from w2vfast.corpus.encoded import Corpus
from w2vfast.errors import Error
from w2vfast.progress import bar
from w2vfast.signals import held
from w2vfast.training.checkpoint import Checkpoint
from w2vfast.training.trainer import Trainer


def run_epochs(
    trainer: Trainer,
    words: list[str],
    valid: Corpus | None,
    checkpoint: Checkpoint | None,
    on_epoch: Callable[[dict[str, Any]], None],
) -> None:
    def save() -> None:
        if checkpoint:
            with held():
                checkpoint.save(trainer.position, trainer.weights, words)

    total = trainer.settings.epochs * trainer.corpus.tokens
    try:
        with bar("training", total, " words", trainer.tokens_done) as advance:
            while not trainer.is_finished:
                while not trainer.epoch_is_trained:
                    before = trainer.tokens_done
                    with held() as signals:
                        trainer.train_round()
                        if signals or (checkpoint and checkpoint.is_due(trainer.settings.checkpoint_every)):
                            save()
                    advance(trainer.tokens_done - before, trainer.status())
                on_epoch(trainer.end_epoch({"valid_loss": trainer.held_out_loss(valid)} if valid else {}))
        trainer.check_result()
    except Error:
        raise  # the weights have diverged, or saving is what failed
    except BaseException:
        save()
        raise
    save()
