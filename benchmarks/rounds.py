"""The trainer without a job around it, to time its rounds or look at its weights."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from w2vfast.config import Settings
from w2vfast.corpus.encoded import Corpus
from w2vfast.model.hyperparameters import Hyperparameters
from w2vfast.model.weights import new_weights
from w2vfast.parallel.deterministic import Deterministic
from w2vfast.parallel.hogwild import Hogwild
from w2vfast.parallel.sharing import Sharing
from w2vfast.system.cores import Threads
from w2vfast.system.threads import ThreadPool
from w2vfast.training.learning_rate import with_learning_rate
from w2vfast.training.trainer import Trainer


def trainer_on(corpus: Corpus, settings: Settings, sharing: Sharing) -> Trainer:
    hyper = Hyperparameters.of(with_learning_rate(settings, corpus.occurrences))
    trainer = Trainer(corpus.ids, corpus.vocabulary.counts, hyper, sharing)
    with ThreadPool(1) as pool:
        trainer.start(new_weights(len(corpus.vocabulary), hyper, pool))
    return trainer


@contextmanager
def started_trainer(corpus: Corpus, settings: Settings) -> Iterator[Trainer]:
    tokens = len(corpus.ids)
    with Threads(settings.threads) as threads:
        sharing: Sharing = Hogwild(threads, tokens, tokens * settings.epochs, settings.dim)
        if settings.deterministic:
            sharing = Deterministic(threads, tokens)
        yield trainer_on(corpus, settings, sharing)


def words_per_second(trainer: Trainer, seconds: float) -> float:
    """Train for about so long."""
    started, before = time.perf_counter(), trainer.tokens_done
    while time.perf_counter() - started < seconds:
        trainer.train_round()
        if trainer.epoch_is_trained:
            trainer.end_epoch({})
    return (trainer.tokens_done - before) / (time.perf_counter() - started)
