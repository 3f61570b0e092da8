"""fastText's character n-grams: their hash, and words' vectors as means of their rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array, batches

_FNV_START = np.uint32(2166136261)
_FNV_PRIME = np.uint32(16777619)
_SENTENCE_END = b"</s>"  # fastText gives it no n-grams
_WORDS_AT_ONCE = 4096
#: The first n-grams of all words are added up side by side. A word with more is finished alone.
_NGRAMS_SIDE_BY_SIDE = 256
Words = Sequence[str] | Sequence[bytes]


class NgramLists(NamedTuple):
    """Word w's n-grams are rows[starts[w]:starts[w + 1]]."""

    starts: Array
    rows: Array

    @property
    def sizes(self) -> Array:
        return np.diff(self.starts)


class Hashing(NamedTuple):
    min_n: int
    max_n: int
    buckets: int

    def _of_batch(self, words: Words) -> tuple[Array, Array]:
        """Hash by FNV-1a over signed bytes.

        The n-grams at all characters of all words grow together, a character at a time.
        """
        encoded = (word if isinstance(word, bytes) else word.encode(errors="surrogatepass") for word in words)
        marked = [b"" if word == _SENTENCE_END else b"<%b>" % word for word in encoded]
        text = np.frombuffer(b"".join(marked) + b"<", np.int8)
        lengths = np.array(list(map(len, marked)), np.int64)
        continues = text & -0x40 == -0x80
        ends = np.cumsum(lengths)
        at = np.flatnonzero(~continues[:-1])
        word = np.searchsorted(ends, at, "right")
        hashes = np.full(len(at), _FNV_START)
        is_first = at == (ends - lengths)[word]
        owners = [word[:0]]
        found = [hashes[:0]]
        for n in range(1, min(self.max_n, lengths.max(initial=0)) + 1):
            growing = np.arange(len(at))
            while len(growing):
                hashes[growing] = (hashes[growing] ^ text[at[growing]].astype(np.uint32)) * _FNV_PRIME
                at[growing] += 1
                growing = growing[continues[at[growing]]]
            goes_on = at < ends[word]
            if n >= self.min_n:
                kept = goes_on & ~is_first if n == 1 else slice(None)  # "<" and ">" alone are no n-grams
                owners = [*owners, word[kept]]
                found = [*found, hashes[kept] % np.uint32(self.buckets)]
            at = at[goes_on]
            word = word[goes_on]
            hashes = hashes[goes_on]
        owner = np.concatenate(owners)
        return np.bincount(owner, minlength=len(words)), np.concatenate(found)[np.argsort(owner, kind="stable")]

    def buckets_of(self, words: Words) -> NgramLists:
        parts = [self._of_batch(words[at : at + _WORDS_AT_ONCE]) for at in range(0, len(words) or 1, _WORDS_AT_ONCE)]
        sizes, buckets = map(np.concatenate, zip(*parts, strict=True))
        return NgramLists(np.append(0, np.cumsum(sizes)), buckets)


@dataclass(frozen=True, eq=False)
class Subwords:
    """The rows of some buckets. Those of the others are zero."""

    hashing: Hashing
    used: Array  # the bucket of each row
    matrix: Array
    encoding: str = "utf-8"  # of the words whose bytes were hashed

    def _buckets_of(self, words: Words) -> NgramLists:
        if self.encoding != "utf-8":
            words = [word if isinstance(word, bytes) else word.encode(self.encoding, "replace") for word in words]
        return self.hashing.buckets_of(words)

    @cached_property
    def _sorted(self) -> tuple[Array, Array]:
        order = np.argsort(self.used)
        return np.append(self.used[order], self.hashing.buckets), np.append(order, -1)

    def rows_of(self, buckets: Array) -> Array:
        """Return each bucket's row, or -1 where it has none."""
        ordered, rows = self._sorted
        places = np.searchsorted(ordered, buckets)
        return np.where(ordered[places] == buckets, rows[places], -1)

    def _rows_or_zeros(self, rows: Array) -> Array:
        if not len(self.matrix):
            return np.zeros((len(rows), self.matrix.shape[1]), np.float32)
        found = self.matrix[rows]
        found[rows < 0] = 0
        return found

    def are_known(self, words: Words) -> Array:
        """Return whether each word has an n-gram with a row."""
        lists = self._buckets_of(words)
        known_before = np.append(0, np.cumsum(self.rows_of(lists.rows) >= 0))
        return np.diff(known_before[lists.starts]) > 0

    def _sums(self, words: Words) -> Iterator[tuple[slice, Array, Array]]:
        """Yield the sum and the number of each word's n-grams, in batches."""
        for part in batches(np.broadcast_to(0, (len(words), self.matrix.shape[1] // 4))):
            lists = self._buckets_of(words[part])
            longest_first = np.argsort(-lists.sizes, kind="stable")
            rows = self.rows_of(lists.rows)
            starts = lists.starts[longest_first]
            sizes = lists.sizes[longest_first]
            sums = np.zeros((len(sizes), self.matrix.shape[1]), np.float32)
            for nth in range(min(sizes[0], _NGRAMS_SIDE_BY_SIDE)):
                found = rows[starts[sizes > nth] + nth]
                sums[: len(found)] += self._rows_or_zeros(found)
            for word in np.flatnonzero(sizes > _NGRAMS_SIDE_BY_SIDE):
                end = starts[word] + sizes[word]
                for first in range(starts[word] + _NGRAMS_SIDE_BY_SIDE, end, _WORDS_AT_ONCE):
                    sums[word] += self._rows_or_zeros(rows[first : min(first + _WORDS_AT_ONCE, end)]).sum(axis=0)
            yield part, sums[np.argsort(longest_first)], lists.sizes[:, None].astype(np.float32)

    def of_unknown(self, words: Words) -> Array:
        """Return vectors for words that have no row of their own."""
        means = [sums / np.maximum(sizes, 1) for _, sums, sizes in self._sums(words)]
        return np.concatenate([self.matrix[:0], *means])

    def compose(self, words: Words, own: Array) -> None:
        """Turn the words' own rows into their vectors."""
        for part, sums, sizes in self._sums(words):
            own[part] = (own[part] + sums) / (sizes + 1)

    def decompose(self, words: Words, vectors: Array) -> None:
        """Turn vectors into the own rows that give them."""
        for part, sums, sizes in self._sums(words):
            vectors[part] = vectors[part] * (sizes + 1) - sums


def by_frequency(lists: NgramLists, counts: Array) -> tuple[NgramLists, Array]:
    """Give a row to each bucket in use, the busiest first. Returns lists of those rows, and each row's bucket."""
    used, rows = np.unique(lists.rows, return_inverse=True)
    uses = np.bincount(rows, np.repeat(counts, lists.sizes), len(used))
    order = np.argsort(-uses, kind="stable")
    return NgramLists(lists.starts, np.argsort(order).astype(np.uint32)[rows]), used[order]


def trained_ngrams(hashing: Hashing, words: list[str], counts: Array) -> tuple[NgramLists, Array]:
    """List the n-grams by frequency. Untrained words, past the counts, get no lists, and their buckets come last."""
    trained = len(counts)
    weights = np.pad(counts + 1, (0, len(words) - trained))
    lists, buckets = by_frequency(hashing.buckets_of(words), weights)
    return NgramLists(lists.starts[: trained + 1], lists.rows[: lists.starts[trained]]), buckets
