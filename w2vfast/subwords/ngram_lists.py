"""The n-grams that a job trains: a row for each bucket in use, and each word's list of those rows."""

import numpy as np

from w2vfast.arrays import Array
from w2vfast.vectors.ngrams import Hashing, NgramLists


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
