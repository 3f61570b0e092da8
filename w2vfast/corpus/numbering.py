"""From Python objects to their numbers, faster than a dict that is asked for each.

Keys that are plain words are joined into a text for the tokenizer, so the dict sees each distinct one only once.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import count

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.decoding import Block
from w2vfast.corpus.escapes import MAX_TOKEN_BYTES, SPACES, from_lines
from w2vfast.corpus.token_ids import word_of
from w2vfast.corpus.word_table import Table
from w2vfast.system.threads import ThreadPool

_KEYS_AT_ONCE = 1 << 15
#: Beyond this the table starts anew, so that its memory is bounded.
_MOST_WORDS = 1 << 22
#: More would wait for the one that joins the keys.
_MOST_THREADS = 2
_WIDE_SPACES = [space for space in SPACES if not space.isascii()]


def _as_text(keys: Sequence[Hashable]) -> bytes:
    """Empty, unless the tokenizer would give just these keys back. A subclass of str may have its own equality."""
    if set(map(type, keys)) != {str}:
        return b""
    text = " ".join(keys) + " "  # type: ignore[arg-type]
    if any(space in text for space in _WIDE_SPACES):
        return b""
    try:
        data = text.encode()
    except UnicodeEncodeError:
        return b""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) <= ord(" "))
    lengths = np.diff(ends, prepend=-1) - 1
    if len(ends) != len(keys) or lengths.min() == 0 or lengths.max() > MAX_TOKEN_BYTES:
        return b""
    return data


class Numbering:
    def __init__(self, look_up: Callable[[Iterable[Hashable]], Iterable[int]], threads: int) -> None:
        """`look_up` meets the keys in the order of their first appearance, and must always give one the same number."""
        self._look_up = look_up
        self._threads = min(threads, _MOST_THREADS)
        self._forget()

    def _forget(self) -> None:
        self._table = Table()
        self._numbers = array("I")  # of the table's words

    def numbers(self, keys: Sequence[Hashable]) -> Array:
        if len(self._numbers) > _MOST_WORDS:
            self._forget()
        firsts = range(0, len(keys), _KEYS_AT_ONCE)
        blocks = (Block(_as_text(keys[first : first + _KEYS_AT_ONCE]), "") for first in firsts)
        result = np.empty(len(keys), np.uint32)
        with ThreadPool(self._threads) as pool:
            for first, ids in zip(firsts, self._table.add(blocks, pool), strict=True):
                part = slice(first, first + _KEYS_AT_ONCE)
                if len(ids):
                    self._look_up_new_words()
                    result[part] = np.frombuffer(self._numbers, np.uint32)[word_of(ids)]
                else:
                    result[part] = np.fromiter(self._look_up(keys[part]), np.uint32)
        return result

    def _look_up_new_words(self) -> None:
        words = self._table.words
        spelt = words.word_bytes[words.starts[len(self._numbers)] : words.starts[words.size]]
        self._numbers.extend(self._look_up(from_lines(spelt.tobytes())))


def by_first_appearance(threads: int) -> tuple[Numbering, Iterable[Hashable]]:
    """Also returns a live view of the keys, in the order of their numbers."""
    numbers: dict[Hashable, int] = defaultdict(count().__next__)
    return Numbering(lambda keys: map(numbers.__getitem__, keys), threads), numbers.keys()
