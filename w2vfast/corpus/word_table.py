"""Numbers every distinct token, in one pass on all threads.

Threads scan blocks against the words known so far. Their results are inserted in the order of the text, so the
numbering does not depend on the threads.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.hashtable import empty_slots, with_room
from w2vfast.corpus import scanning
from w2vfast.corpus.decoding import TextBlock
from w2vfast.corpus.escapes import MAX_TOKEN_BYTES
from w2vfast.errors import Error
from w2vfast.system.threads import ThreadPool
from w2vfast.token_ids import UNKNOWN, token_id, word_of


class _Scan(NamedTuple):
    block: TextBlock
    text: Array
    ids: Array
    misses: Array
    line_ends: int
    last_line: int  # the last token's
    too_long: bool


def token_too_long(place: str) -> Error:
    return Error(
        f"{place}: a token is longer than the limit of {MAX_TOKEN_BYTES:,} bytes; "
        "tokens must be separated by white space"
    )


def _at_least(array: Array, length: int) -> Array:
    """Return the array or a longer copy. Scans in progress keep the old one. Memory is taken only as it is filled."""
    if length <= len(array):
        return array
    longer = np.zeros(2 * length, array.dtype)
    longer[: len(array)] = array
    return longer


class Numbering:
    def __init__(self) -> None:
        self.words = scanning.WordTable(empty_slots(), np.zeros(0, np.uint8), np.zeros(1, np.int64), 0)
        self.line_ends = 0

    @property
    def word_bytes(self) -> int:
        return int(self.words.starts[self.words.size])

    def _scan(self, block: TextBlock) -> _Scan:
        text = np.frombuffer(block.text + b" " * scanning.PADDING, np.uint8)
        ids = np.empty(len(text) // 2, np.uint32)
        misses = np.empty((len(text) // 2, 3), np.int32)
        scratch = np.empty((3, 2 * scanning.STRIP), np.int64)
        tokens, missed, line_ends, last_line, too_long = scanning.scan(text, self.words, ids, misses, scratch)
        return _Scan(block, text, ids[:tokens], misses[:missed], line_ends, last_line, too_long)

    def _insert(self, scan: _Scan) -> None:
        slots, word_bytes, starts, size = self.words
        most = size + len(scan.misses)
        if most >= UNKNOWN:
            raise Error(f"{scan.block.source} has more distinct tokens than the limit of {UNKNOWN:,}")
        word_bytes = _at_least(word_bytes, starts[size] + len(scan.text))
        roomy = scanning.WordTable(with_room(slots, most), word_bytes, _at_least(starts, most + 1), size)
        self.words = roomy._replace(size=scanning.insert(scan.text, roomy, scan.ids, scan.misses))

    def add(self, blocks: Iterable[TextBlock], pool: ThreadPool) -> Iterator[Array]:
        """Add the blocks' words, and yield their tokens' ids."""
        line = 1
        at_line_start = True
        for scan in pool.stream(self._scan, blocks):
            line = (1 if scan.block.first else line) + scan.line_ends
            if scan.too_long:
                raise token_too_long(f"{scan.block.source}, line {line}")
            if scan.block.fault:
                raise Error(f"{scan.block.source}, line {line}: {scan.block.fault}")
            self._insert(scan)
            self.line_ends += scan.line_ends
            if at_line_start and len(scan.ids):
                scan.ids[0] |= token_id(0, True)
            at_line_start = scan.line_ends > scan.last_line or (at_line_start and not len(scan.ids))
            yield scan.ids

    def find(self, blocks: Iterable[TextBlock], pool: ThreadPool) -> Array:
        """Return the word of each token, or UNKNOWN."""
        return np.concatenate([word_of(scan.ids).astype(np.uint32) for scan in pool.stream(self._scan, blocks)])
