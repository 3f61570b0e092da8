"""How often each item has occurred lately, at several time scales, and how that goes on through updates."""

from typing import NamedTuple, Self

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.events import PERIOD_SHIFT, PERIODS
from w2vfast.errors import Error, flag
from w2vfast.formats.model import TrainedModel
from w2vfast.recommending.score import HALF_LIVES
from w2vfast.token_ids import word_of

#: An update that comes so many times the whole log later has its times in another unit.
_LONGEST_PAUSE = 1e4


class Clock(NamedTuple):
    """The time that a model has seen. In a log without times, each event takes one unit."""

    duration: float  # from the first event of all to the last
    end: float  # the time of the last, or NaN
    first_duration: float  # of the first log. At updates, the counts halve in this time
    first_events: float

    @classmethod
    def of_log(cls, corpus: Corpus) -> Self:
        first, last = corpus.time_span or (0, 0)
        duration, end = (last - first, last) if last > first else (len(corpus.ids), np.nan)
        return cls(duration, end, duration, len(corpus.ids))

    @classmethod
    def of_model(cls, model: TrainedModel) -> Self:
        if "clock" in model.fitted:
            return cls(*model.fitted["clock"].tolist())
        events = 1.0 if model.counts is None else float(model.counts.sum())
        return cls(events, np.nan, events, events)

    def span_of(self, corpus: Corpus) -> tuple[float, float]:
        """Return when a later log starts and ends, counted from this clock's end."""
        if corpus.time_span is None or np.isnan(self.end):
            return 0.0, len(corpus.ids) * self.first_duration / self.first_events
        first, last = corpus.time_span
        if abs(last - self.end) > _LONGEST_PAUSE * self.duration:
            raise Error(
                f"the new events end at {last:g}, and those of the model at {self.end:g}; "
                f"give the times of {flag('order_by')} in the same unit"
            )
        return first - self.end, last - self.end


def periods_of(corpus: Corpus, part: slice) -> Array:
    """Return when the events happened, from 0 to PERIODS − 1. Without times, their order stands for that."""
    if corpus.event_flags is None:
        return np.arange(part.start, part.stop) * PERIODS // len(corpus.ids)
    return corpus.event_flags[part] >> PERIOD_SHIFT


def _decayed_counts(corpus: Corpus, ages: Array, half_lives: Array, rows: int) -> Array:
    """Count each item's events, given the age of each period."""
    weights = np.exp2(-ages.clip(min=0) / half_lives[:, None])
    counts = np.zeros((len(half_lives), rows + 1))
    for part in batches(corpus.ids):
        words = word_of(corpus.ids[part])
        words[words >= len(corpus.vocabulary)] = rows
        periods = periods_of(corpus, part)
        for counted, weight in zip(counts, weights, strict=True):
            np.add.at(counted, words, weight[periods])
    return counts[:, :rows].T.astype(np.float32)


def counts_kept(start: TrainedModel, corpus: Corpus) -> float:
    """Return the share of a model's counts that is left once the time of a new log has passed."""
    clock = Clock.of_model(start)
    return float(0.5 ** (max(0.0, clock.span_of(corpus)[1]) / clock.first_duration))


class Trends:
    """The recent counts of a run's rows: those of its corpus, and those of any model that it starts from."""

    def __init__(self, corpus: Corpus, words: list[str], start: TrainedModel | None) -> None:
        self._old = np.zeros((len(words), len(HALF_LIVES)), np.float32)
        self.clock = Clock.of_log(corpus)
        self._span = 0.0, self.clock.duration
        if start and start.counts is not None:
            before = Clock.of_model(start)
            self._span = before.span_of(corpus)
            elapsed = max(0.0, self._span[1])
            self.clock = before._replace(duration=before.duration + elapsed, end=before.end + elapsed)
            rows = dict(zip(words, range(len(words)), strict=True))
            steady = start.counts[:, None] * HALF_LIVES / np.log(2)  # for a model that has not kept them
            self._old[[rows[word] for word in start.words]] = start.fitted.get("recent_counts_per_word", steady)

    def recent_counts(self, corpus: Corpus, period: int = PERIODS - 1) -> Array:
        """Return a column for each half-life, as it was in this period. The corpus may lack some events."""
        times = np.linspace(*self._span, PERIODS)
        now = max(0.0, times[period])
        half_lives = HALF_LIVES * self.clock.duration
        old = self._old * np.exp2(-now / half_lives).astype(np.float32)
        return old + _decayed_counts(corpus, now - times, half_lives, len(old))
