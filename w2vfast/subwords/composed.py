"""Subwords, as a view of the input matrix: a word's vector is the mean of its own row and its n-grams' rows.

fastText reads and writes those 25 rows or so at every pair. Here a word is composed once for a batch. The model trains
that copy, and its whole change is then added to each of the rows, which is fastText's gradient.
"""

from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.gemm import set_mean
from w2vfast.compiler.intrinsics import address_of, get, prefetch
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.rows import Rows, add_row, address_list, aligned_zeros, copy_row, prefetch_row, subtract_row
from w2vfast.model.chunks import CHUNK_TOKENS
from w2vfast.model.protocols import MAX_TARGETS, MatrixView, list_one_by_one
from w2vfast.model.sgd import BATCH_SIZE
from w2vfast.parallel.merge import merge_row
from w2vfast.parallel.merge_schedule import MergeSchedule
from w2vfast.parallel.sharing import Usage
from w2vfast.settings.hyperparameters import Hyperparameters
from w2vfast.text.ngrams import NgramLists

#: The first words keep their copies for several batches, and at most for a task.
_COMMON_WORDS = 1024
#: The words in `held`, and the batches of this task.
_COUNTS = np.dtype([("held", np.int64), ("batches", np.int64)])


@inline_methods
class ComposedMatrix(NamedTuple):
    shared: Array
    own: MatrixView  # the words' own rows
    ngrams: MatrixView
    lists: NgramLists
    places: Array  # per word: that of its copy, or 0. Common word w has place w + 1, and the others follow
    held: Array  # those other words that have a copy
    copies: Array  # copies[0] is spare
    bases: Array  # each copy as it was composed
    uses: Array  # of each copy
    sources: Rows  # room for the addresses of one word's rows
    schedule: MergeSchedule
    counts: Array
    rate: float  # what one lookup adds to the cumulative rate, on average over the run

    def compose(self, word: int, result: int) -> Any:
        """Compose a word's vector, and return the number of its rows, whose addresses are then in `sources`."""
        first = self.lists.starts[word]
        ngrams = self.lists.starts[word + 1] - first
        for at in range(ngrams):
            self.sources.addresses[at] = self.ngrams.row(get(self.lists.rows, first + at))
        self.sources.addresses[ngrams] = self.own.row(word)
        set_mean(result, ngrams + 1, self.sources.head(ngrams + 1))
        return ngrams + 1

    def row(self, index: int) -> int:
        word = np.int64(index)
        if not self.places[word]:
            place = word + 1
            if word >= _COMMON_WORDS:
                counts = self.counts[0]
                self.held[counts.held] = word
                counts.held += 1
                place = _COMMON_WORDS + counts.held
            self.compose(index, address_of(self.copies, place))
            copy_row(address_of(self.bases, place), address_of(self.copies, place), self.shared)
            self.places[word] = place
            self.uses[place] = 0
        self.uses[self.places[word]] += 1
        return address_of(self.copies, self.places[word])

    def write_back(self, word: int) -> None:
        """Pass a word's change on to its rows.

        Other words and threads may have moved the same rows meanwhile. What they have corrected is left out.
        """
        place = self.places[word]
        now = address_of(self.copies, 0)
        size = self.compose(word, now)
        change = address_of(self.copies, place)
        merge_row(change, now, address_of(self.bases, place), self.rate * self.uses[place], self.shared)
        subtract_row(change, now, self.shared)
        for at in range(size):
            add_row(self.sources.addresses[at], change, self.shared)
        self.own.add_uses(word, self.uses[place])
        for at in range(self.lists.starts[word], self.lists.starts[word + 1]):
            self.ngrams.add_uses(get(self.lists.rows, at), self.uses[place])
        self.places[word] = 0

    def write_back_first(self, words: int) -> None:
        """Write back the first `words` common words. All others are written back too."""
        others = self.counts[0].held
        common = min(words, _COMMON_WORDS, len(self.places))
        for at in range(others + common):  # in one loop, so that write_back is compiled once
            word = self.held[others - 1 - at] if at < others else at - others  # the latest are still in the cache
            if self.places[word]:
                self.write_back(word)
        self.counts[0].held = 0

    def list_rows(self, indices: Array, count: int, uses: int, addresses: Array) -> None:
        list_one_by_one(self, indices, count, uses, addresses)

    def prefetch_lookup(self, index: int) -> None:
        prefetch(address_of(self.places, index))
        prefetch(address_of(self.lists.rows, self.lists.starts[index]))
        prefetch(address_of(self.lists.rows, self.lists.starts[index + 1] - 1))

    def prefetch_address(self, index: int) -> int:
        if not self.places[index]:
            for at in range(self.lists.starts[index], self.lists.starts[index + 1]):
                prefetch_row(self.ngrams.prefetch_address(get(self.lists.rows, at)), self.shared)
        return self.own.prefetch_address(index)

    def add_uses(self, index: int, uses: int) -> None:
        self.uses[self.places[index]] += uses

    def merge(self, cumulative_rate: float, everything: bool) -> None:
        if not everything:  # around a round there are no copies
            self.counts[0].batches += 1
            self.write_back_first(self.schedule.rows_due(self.counts[0].batches))
        self.own.merge(cumulative_rate, everything)
        self.ngrams.merge(cumulative_rate, everything)

    def end_task(self) -> None:
        self.write_back_first(_COMMON_WORDS)
        self.counts[0].batches = 0


def composed_matrix(
    own: MatrixView,
    ngrams: MatrixView,
    lists: NgramLists,
    hyper: Hyperparameters,
    usage: Usage,
    schedule: MergeSchedule,
) -> ComposedMatrix:
    """Return a view whose rows are composed of n-grams. The usage and the schedule are those of the words."""
    others = min(len(own.shared), CHUNK_TOKENS + MAX_TARGETS, BATCH_SIZE + 2 * hyper.window + MAX_TARGETS)
    copies = 1 + _COMMON_WORDS + others
    return ComposedMatrix(
        own.shared,
        own,
        ngrams,
        lists,
        places=aligned_zeros(len(own.shared), np.int32),
        held=aligned_zeros(others, np.int64),
        copies=aligned_zeros(copies, own.shared.dtype),
        bases=aligned_zeros(copies, own.shared.dtype),
        uses=aligned_zeros(copies, np.int64),
        sources=address_list(1 + int(lists.sizes.max()), own.shared.dtype),
        schedule=MergeSchedule(np.append(schedule.rows[:-1], _COMMON_WORDS)),
        counts=aligned_zeros(1, _COUNTS),
        rate=usage.updates_per_lookup * (hyper.learning_rate + hyper.min_learning_rate) / 2,
    )
