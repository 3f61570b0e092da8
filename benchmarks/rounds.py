"""The trainer without a job around it, to time its rounds or look at its weights."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from w2vfast.config import Settings
from w2vfast.corpus.encoded import Corpus
from w2vfast.threads import Team
from w2vfast.training.trainer import Trainer
from w2vfast.training.weights import new_weights


@contextmanager
def started_trainer(corpus: Corpus, settings: Settings) -> Iterator[Trainer]:
    with Team(settings.threads) as team:
        trainer = Trainer(corpus, settings, team)
        trainer.start(new_weights(len(corpus.vocabulary), settings, team), np.zeros(0, np.bool_))
        yield trainer


def words_per_second(trainer: Trainer, seconds: float) -> float:
    """Train for about so long."""
    started, before = time.perf_counter(), trainer.tokens_done
    while time.perf_counter() - started < seconds:
        trainer.train_round()
        if trainer.epoch_is_trained:
            trainer.end_epoch({})
    return (trainer.tokens_done - before) / (time.perf_counter() - started)
