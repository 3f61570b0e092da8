"""The trainer without a job around it, to time its rounds or look at its weights."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from w2vfast.corpus.encoded import Corpus
from w2vfast.model.weights import FIRST_ONE, new_weights
from w2vfast.parallel.sharing import Sharing
from w2vfast.settings.settings import Settings
from w2vfast.system.cluster import SingleProcess
from w2vfast.system.threads import ThreadPool
from w2vfast.training.defaults import resolved
from w2vfast.training.ranks import sharing_for
from w2vfast.training.trainer import Trainer


def trainer_on(corpus: Corpus, settings: Settings, sharing: Sharing) -> Trainer:
    hyper = resolved(settings.hyper, corpus)
    trainer = Trainer(corpus.ids, corpus.vocabulary.counts, hyper, sharing)
    with ThreadPool(1) as pool:
        one = FIRST_ONE if hyper.precision == "int16" else 1
        trainer.start(new_weights(len(corpus.vocabulary), hyper, pool, one=one), is_long=True)
    return trainer


@contextmanager
def started_trainer(corpus: Corpus, settings: Settings) -> Iterator[Trainer]:
    with sharing_for(settings.job, resolved(settings.hyper, corpus), len(corpus.ids), SingleProcess()) as sharing:
        yield trainer_on(corpus, settings, sharing)


def words_per_second(trainer: Trainer, seconds: float) -> float:
    """Train for about so long."""
    started = time.perf_counter()
    before = trainer.tokens_done
    while time.perf_counter() - started < seconds:
        trainer.train_round()
        if trainer.epoch_is_trained:
            trainer.end_epoch({})
    return (trainer.tokens_done - before) / (time.perf_counter() - started)
