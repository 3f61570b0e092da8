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


@contextmanager
def started_trainer(corpus: Corpus, settings: Settings) -> Iterator[Trainer]:
    hyper, counts = Hyperparameters.of(with_learning_rate(settings, corpus.occurrences)), corpus.vocabulary.counts
    with Threads(settings.threads) as threads, ThreadPool(1) as pool:
        sharing: Sharing = Hogwild(threads, len(corpus.ids), hyper)
        if settings.deterministic:
            sharing = Deterministic(threads, len(corpus.ids))
        trainer = Trainer(corpus.ids, counts, hyper, sharing)
        trainer.start(new_weights(len(counts), hyper, pool))
        yield trainer


def words_per_second(trainer: Trainer, seconds: float) -> float:
    """Train for about so long."""
    started, before = time.perf_counter(), trainer.tokens_done
    while time.perf_counter() - started < seconds:
        trainer.train_round()
        if trainer.epoch_is_trained:
            trainer.end_epoch({})
    return (trainer.tokens_done - before) / (time.perf_counter() - started)
