"""The two passes over a corpus that take gensim's time: counting the words, and an epoch of training."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from queue import Queue
from typing import Any

import numpy as np

from w2vfast.corpus.token_ids import word_of
from w2vfast.gensim.engine import threads_of, trainer_of
from w2vfast.gensim.segments import Segment, Sentences, StoredSegments, by_first_appearance, read_segments
from w2vfast.system.threads import ThreadPool

#: Users' logging settings name this one.
log = logging.getLogger("gensim.models.word2vec")
#: `compute_loss` measures about so many positions of a segment, and scales the sum.
_MEASURED_TOKENS = 20_000


def count_words(
    model: Any, sentences: Sentences, progress_per: int, store: bool
) -> tuple[int, int, StoredSegments | None]:
    """Sets the model's `raw_vocab`. Returns the numbers of tokens and sentences, and the corpus if it was stored."""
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


def read_ahead(segments: Iterator[Segment]) -> Iterator[Segment]:
    """Python reads the next segment while the kernels train on this one."""
    with ThreadPool(1) as reader:
        coming = reader.submit(next, segments, None)
        while (segment := coming.result()) is not None:
            coming = reader.submit(next, segments, None)
            yield segment


def train_epoch(
    model: Any,
    segments: Iterable[Segment],
    seed: int,
    epoch: int,
    total_examples: int | None,
    total_words: int | None,
    report_delay: float,
    from_file: bool,
) -> tuple[int, int, int]:
    """Returns the numbers of tokens trained on, of all tokens, and of segments."""
    started = time.monotonic() - 1e-5
    reported = 0.0
    examples = tokens = kept = jobs = 0
    loss = 0.0

    def rate() -> float:
        done = examples / total_examples if total_examples and not from_file else tokens / (total_words or 1)
        return float(model._get_next_alpha(done, epoch))

    with trainer_of(model, seed, total_words or model.corpus_total_words) as trainer:
        for ids, sentences in segments:
            first_rate = rate()
            examples = examples + sentences
            tokens = tokens + len(ids)
            jobs = jobs + 1
            measured = min(1, _MEASURED_TOKENS / max(1, len(ids))) if model.compute_loss else 0
            ids.flags.writeable = False  # as a mapped corpus is, so that the same compiled kernel serves
            for tally in trainer.rounds(trainer.schedule.part(ids, jobs, (first_rate, rate()), measured)):
                kept += int(tally.kept)
                if measured:
                    loss += tally.loss / measured
            if (seconds := time.monotonic() - started) >= reported + report_delay:
                model._log_progress(None, Queue(), epoch, examples, total_examples, tokens, total_words, kept, seconds)
                reported = seconds
    if not jobs and not model.train_count:
        log.warning("train() called with an empty iterator; a corpus must give its sentences on every pass")
    seconds = time.monotonic() - started
    model._log_epoch_end(epoch, examples, total_examples, tokens, total_words, kept, seconds, from_file)
    model.running_training_loss += loss
    model.total_train_time += seconds
    return kept, tokens, jobs
