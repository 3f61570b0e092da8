"""From UTF-8 text to word numbers, through a hash table that many threads read while one adds to it."""

from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.hashtable import KEY, VALUE, first_slot, free_slot, probe
from w2vfast.compiler.intrinsics import address_of, fetch_add, load_eight_bytes, prefetch
from w2vfast.compiler.jit import inline, kernel
from w2vfast.compiler.rng import random_bits
from w2vfast.corpus.escapes import MAX_TOKEN_BYTES, SPACES
from w2vfast.token_ids import UNKNOWN, starts_line, token_id, word_of

#: Texts and word bytes end in this much padding, so that they can be read eight bytes at a time.
PADDING = 8
#: Tokens whose table slots are prefetched together.
STRIP = 256
LINE_FEED = 10

_SPACES = [space.encode() for space in SPACES]
_WIDE_SPACES = np.array([int.from_bytes(space, "little") for space in _SPACES if len(space) > 1], np.uint64)
_SPACE = 1
_MAY_START_SPACE = 2
_BYTE_KINDS = np.zeros(256, np.uint8)
for _space in _SPACES:
    _BYTE_KINDS[_space[0]] = _SPACE if len(_space) == 1 else _MAY_START_SPACE


class WordTable(NamedTuple):
    """Words are numbered as they first appear. Whoever holds a smaller `size` does not see the later ones."""

    slots: Array  # from a word's key to its number + 1
    word_bytes: Array  # the words, each followed by a line feed
    starts: Array  # of each word in the word_bytes, and of the next to come
    size: int


@inline
def _key(address: int, length: int) -> Any:
    """Return a word's key.

    A short word is its own key. A longer one has a hash with a zero first byte, which no text has.
    """
    if length <= 8:
        spare = np.uint64(64 - 8 * length)
        return np.int64(load_eight_bytes(address) << spare >> spare)
    mixed = random_bits(load_eight_bytes(address + length - 8), length)
    for at in range(0, length - 8, 8):
        mixed = random_bits(mixed ^ load_eight_bytes(address + at), 0)
    return np.int64(mixed) << 8 | 256


@inline
def _spelt_as(table: WordTable, word: int, address: int, length: int) -> bool:
    if table.starts[word + 1] - table.starts[word] != length + 1:
        return False
    spelling = address_of(table.word_bytes, table.starts[word])
    same = load_eight_bytes(spelling + length - 8) == load_eight_bytes(address + length - 8)
    for at in range(0, length - 8, 8):
        same &= load_eight_bytes(spelling + at) == load_eight_bytes(address + at)
    return same


@inline
def _find(table: WordTable, size: int, key: int, address: int, length: int) -> Any:
    slot = first_slot(table.slots, key)
    while True:
        slot = np.int64(probe(table.slots, key, slot))
        word = table.slots[slot, VALUE] - 1
        if word < 0 or word >= size:
            return UNKNOWN
        # Another thread may have filled the slot since the probe, and long words may share a key.
        if table.slots[slot, KEY] == key and (length <= 8 or _spelt_as(table, word, address, length)):
            return word
        slot += 1


@inline
def _wide_space_length(address: int) -> int:
    three = load_eight_bytes(address) & np.uint64(0xFFFFFF)
    two = load_eight_bytes(address) & np.uint64(0xFFFF)
    length = 0
    for space in _WIDE_SPACES:
        length |= 3 * (space == three) | 2 * (space == two)
    return length


@inline
def _find_edges(text: Array, position: Any, line: int, edges: Array, lines: Array) -> tuple[int, Any, int]:
    """Note where the next tokens start and stop, and on which line. There is no branch on where a token ends."""
    one = np.uint64(1)
    was_space = np.uint64(1)
    found = space_until = np.uint64(0)
    while position < np.uint64(len(text) - PADDING + 1) and found < np.uint64(2 * STRIP):
        kind = _BYTE_KINDS[text[position]]
        if kind == _MAY_START_SPACE:
            space_until = position + np.uint64(_wide_space_length(address_of(text, position)))
        is_space = np.uint64((kind == _SPACE) | (position < space_until))
        edges[found] = position
        lines[found] = line
        found += is_space ^ was_space
        line += text[position] == LINE_FEED
        was_space = is_space
        position = position + one
    return np.int64(found) // 2, max(position, space_until), line  # type: ignore[return-value]


@kernel
def scan(text: Array, table: WordTable, ids: Array, misses: Array, scratch: Array) -> tuple[int, int, int, int, bool]:
    """Fill ids, and fill misses with (token, start, length) of the tokens that the table lacks.

    Returns the number of tokens, misses and line ends, the last token's line, and whether a long token ended the scan.
    """
    edges = scratch[0]
    lines = scratch[1]
    keys = scratch[2]
    position = np.uint64(0)
    line = 0
    last_line = 0
    tokens = 0
    missed = 0
    while position < np.uint64(len(text) - PADDING):
        found, position, line = _find_edges(text, position, line, edges, lines)
        for i in range(found):
            keys[i] = _key(address_of(text, edges[2 * i]), edges[2 * i + 1] - edges[2 * i])
            prefetch(address_of(table.slots, first_slot(table.slots, keys[i])))
        for i in range(found):
            start = edges[2 * i]
            length = edges[2 * i + 1] - edges[2 * i]
            word = _find(table, table.size, keys[i], address_of(text, start), length)
            if word == UNKNOWN:
                if length > MAX_TOKEN_BYTES:
                    return tokens, missed, lines[2 * i], last_line, True
                misses[missed, 0] = tokens
                misses[missed, 1] = start
                misses[missed, 2] = length
                missed += 1
            ids[tokens] = token_id(word, lines[2 * i] != last_line)
            tokens = tokens + 1
            last_line = lines[2 * i]
    return tokens, missed, line, last_line, False


@kernel
def insert(text: Array, table: WordTable, ids: Array, misses: Array) -> int:
    """Add the words that a scan missed, correct its ids, and return the table's new size."""
    size = table.size
    for miss in range(len(misses)):
        token = misses[miss, 0]
        start = misses[miss, 1]
        length = misses[miss, 2]
        key = _key(address_of(text, start), length)
        word = _find(table, size, key, address_of(text, start), length)
        if word == UNKNOWN:
            word = size
            size += 1
            spelling = table.starts[word]
            slot = free_slot(table.slots, key)
            for at in range(length):
                table.word_bytes[spelling + at] = text[start + at]
            table.word_bytes[spelling + length] = LINE_FEED
            table.starts[size] = spelling + length + 1
            table.slots[slot, KEY] = key
            table.slots[slot, VALUE] = size
        ids[token] = token_id(word, starts_line(ids[token]))
    return size


@kernel
def count(ids: Array, counts: Array, own: Array) -> None:
    """Add to counts that all threads share. The first words are the common ones, and are summed in `own` first."""
    for token in ids:
        word = word_of(token)
        if word < len(own):
            own[np.uint64(word)] += 1
        else:
            fetch_add(address_of(counts, word), 1)
    for word in range(len(own)):
        fetch_add(address_of(counts, word), own[word])


@kernel
def renumber(ids: Array, new_numbers: Array, result: Array) -> None:
    """Renumber the ids. The last of the new numbers stands for all further words."""
    for token in range(len(ids)):
        word = new_numbers[np.uint64(min(word_of(ids[token]), len(new_numbers) - 1))]
        result[token] = token_id(word, starts_line(ids[token]))


@kernel
def spell(word_bytes: Array, starts: Array, words: Array, result: Array) -> None:
    """Write out these words, each followed by its line feed."""
    written = 0
    for word in words:
        for at in range(starts[word], starts[word + 1]):
            result[np.uint64(written)] = word_bytes[np.uint64(at)]
            written += 1
