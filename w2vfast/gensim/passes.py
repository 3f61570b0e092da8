"""The two passes over a corpus that take gensim's time: counting the words, and an epoch of training."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from queue import Queue
from typing import Any

import numpy as np

from w2vfast.gensim.choice import threads_of
from w2vfast.gensim.engine import Diverged, trainer_of
from w2vfast.gensim.segments import (
    Segment,
    Sentences,
    StoredSegments,
    by_first_appearance,
    by_vocabulary,
    read_segments,
)
from w2vfast.model.sgd import Tally
from w2vfast.system.threads import ThreadPool
from w2vfast.token_ids import word_of

#: Users' logging settings name this one.
log = logging.getLogger("gensim.models.word2vec")
#: The loss is measured at about this many positions of a segment: for `compute_loss`, and else to notice divergence.
_MEASURED_TOKENS = 20_000
_WATCHED_TOKENS = 2000


def count_words(
    model: Any, sentences: Sentences, progress_per: int, store: bool
) -> tuple[int, int, StoredSegments | None]:
    """Set the model's `raw_vocab`, and return the numbers of tokens and sentences, and the corpus if it was stored."""
    numbering, keys = by_first_appearance()
    stored = StoredSegments(keys) if store else None
    counts = np.zeros(0, np.int64)
    tokens = 0
    lines = 0
    words = 0
    for segment in read_segments(sentences, numbering, threads_of(model)):
        words = max(words, int(word_of(segment.ids.max())) + 1) if len(segment.ids) else words
        if words > len(counts):
            counts = np.pad(counts, (0, words))
        np.add.at(counts, word_of(segment.ids), 1)
        if stored:
            stored.add(segment)
        tokens = tokens + len(segment.ids)
        lines = lines + segment.sentences
        if lines % progress_per < segment.sentences:
            log.info("PROGRESS: at sentence #%i, processed %i words, keeping %i word types", lines, tokens, words)
    model.raw_vocab = defaultdict(int, zip(keys, counts[:words].tolist(), strict=True))
    return tokens, lines, stored


def _read_ahead(segments: Iterator[Segment]) -> Iterator[Segment]:
    """Read the next segment while the kernels train on this one."""
    with ThreadPool(1) as reader:
        coming = reader.submit(next, segments, None)
        while (segment := coming.result()) is not None:
            coming = reader.submit(next, segments, None)
            yield segment


def fresh_segments(model: Any, sentences: Sentences) -> Iterator[Segment]:
    return _read_ahead(read_segments(sentences, by_vocabulary(model.wv.key_to_index), threads_of(model)))


def stored_segments(model: Any, sentences: Sentences) -> StoredSegments:
    stored = StoredSegments()
    for segment in fresh_segments(model, sentences):
        stored.add(segment)
    return stored


@dataclass(frozen=True)
class EpochPlan:
    """What gensim tells an epoch."""

    number: int
    total_examples: int | None
    total_words: int | None
    report_delay: float
    from_file: bool
    tokens: float  # our estimate

    def share_done(self, examples: float, tokens: float) -> float:
        if self.total_examples and not self.from_file:
            return examples / self.total_examples
        return tokens / (self.total_words or 1)


def _falling_share(tokens: int, job_tokens: int) -> float:
    """Return the share of the way that a linear rate must fall to have gensim's mean.

    gensim holds its rate for a job's tokens.
    """
    if not tokens:
        return 0.0
    jobs, rest = divmod(tokens, job_tokens)
    return 1 - (jobs * job_tokens**2 + rest**2) / tokens**2


def train_epoch(model: Any, segments: Iterable[Segment], seed: int, plan: EpochPlan) -> tuple[int, int, int]:
    """Train an epoch, and return the numbers of tokens trained on, of all tokens, and of segments."""
    started = time.perf_counter() - 1e-5
    reported = 0.0
    examples = 0
    tokens = 0
    kept = 0
    jobs = 0
    loss = 0.0
    lowest_rate = model.min_alpha_yet_reached

    def rate(examples: float, tokens: float) -> float:
        return float(model._get_next_alpha(plan.share_done(examples, tokens), plan.number))

    with trainer_of(model, seed, plan.tokens) as trainer:
        for ids, sentences in segments:
            share = _falling_share(len(ids), max(1, model.batch_words))
            rates = rate(examples, tokens), rate(examples + share * sentences, tokens + share * len(ids))
            examples += sentences
            tokens += len(ids)
            jobs += 1
            measured = min(1, (_MEASURED_TOKENS if model.compute_loss else _WATCHED_TOKENS) / max(1, len(ids)))
            ids.flags.writeable = False  # as a mapped corpus is, so that the same compiled kernel serves
            tally = reduce(Tally.plus, trainer.rounds(trainer.schedule.part(ids, jobs, rates, measured)), Tally())
            if trainer.has_diverged(tally):
                raise Diverged
            kept += int(tally.kept)
            loss += tally.loss / measured
            seconds = time.perf_counter() - started
            if seconds >= reported + plan.report_delay:
                progress = examples, plan.total_examples, tokens, plan.total_words, kept, seconds
                model._log_progress(None, Queue(), plan.number, *progress)
                reported = seconds
    if not jobs and not model.train_count:
        log.warning("train() called with an empty iterator; a corpus must give its sentences on every pass")
    seconds = time.perf_counter() - started
    model._log_epoch_end(
        plan.number, examples, plan.total_examples, tokens, plan.total_words, kept, seconds, plan.from_file
    )
    if plan.from_file:  # there gensim does not note the rate, and so gives no warning at the next call
        model.min_alpha_yet_reached = lowest_rate
    if model.compute_loss:
        model.running_training_loss += loss
    model.total_train_time += seconds
    return kept, tokens, jobs
