"""From the names of nodes to their numbers.

A dict of a million names misses the cache at each look-up. The tokenizer prefetches, and works on several threads. So
plain names go through it as a text, and the dict sees each of those only once.
"""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.decoding import Block
from w2vfast.corpus.escapes import MAX_TOKEN_BYTES, SPACES, from_lines
from w2vfast.corpus.token_ids import word_of
from w2vfast.corpus.word_table import Table
from w2vfast.system.threads import ThreadPool

_NAMES_AT_ONCE = 1 << 15
#: More would wait for the one that joins the names.
_MOST_THREADS = 2
_WIDE_SPACES = [space for space in SPACES if not space.isascii()]


def _as_text(names: Sequence[str]) -> bytes:
    """Empty, unless the tokenizer would give just these names back."""
    text = " ".join(names) + " "
    if any(space in text for space in _WIDE_SPACES):
        return b""
    try:
        data = text.encode()
    except UnicodeEncodeError:
        return b""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) <= ord(" "))
    lengths = np.diff(ends, prepend=-1) - 1
    if len(ends) != len(names) or lengths.min() == 0 or lengths.max() > MAX_TOKEN_BYTES:
        return b""
    return data


class Numbering:
    """Numbers names as they first appear."""

    def __init__(self, threads: int) -> None:
        self._threads = min(threads, _MOST_THREADS)
        self._by_name: dict[str, int] = defaultdict(count().__next__)
        self._table = Table()
        self._by_word = array("i")  # the number of each word of the table

    def names(self) -> list[str]:
        return list(self._by_name)

    def numbers(self, names: Sequence[str]) -> Array:
        parts = [slice(first, first + _NAMES_AT_ONCE) for first in range(0, len(names), _NAMES_AT_ONCE)]
        blocks = (Block(_as_text(names[part]), "") for part in parts)
        numbers = np.empty(len(names), np.int32)
        with ThreadPool(self._threads) as pool:
            for part, ids in zip(parts, self._table.add(blocks, pool), strict=True):
                if len(ids):
                    self._number_new_words()
                    numbers[part] = np.frombuffer(self._by_word, np.int32)[word_of(ids)]
                else:
                    numbers[part] = [self._by_name[name] for name in names[part]]
        return numbers

    def _number_new_words(self) -> None:
        words = self._table.words
        spelt = words.word_bytes[words.starts[len(self._by_word)] : words.starts[words.size]]
        self._by_word.extend([self._by_name[name] for name in from_lines(spelt.tobytes())])
