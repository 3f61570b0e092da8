"""`--tokenize words` in bulk: all that is no part of a word becomes spaces, and the usual tokenizer does the rest."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, get, load_eight_bytes, put
from w2vfast.compiler.jit import inline, kernel
from w2vfast.corpus.decoding import TextBlock
from w2vfast.system.threads import ThreadPool
from w2vfast.text.characters import APOSTROPHE, INVISIBLE, JOINER, LETTER, MARK, ZERO_WIDTH_JOINER, character_kinds

_SPACE = ord(" ")
_APOSTROPHE = ord("'")


def _plain_bytes() -> Array:
    """Return what each byte becomes, or 0 if it needs a closer look."""
    plain = np.zeros(256, np.uint8)
    for code in range(128):
        if chr(code).isalnum() or chr(code) == "\n":
            plain[code] = code
        elif chr(code) not in "'`_":
            plain[code] = _SPACE
    return plain


_PLAIN = _plain_bytes()


@inline
def _character(text: Array, at: Any) -> tuple[Any, Any]:
    """Return a character's code point, and its length in UTF-8."""
    data = np.int64(load_eight_bytes(address_of(text, at)))
    first = data & 255
    second = data >> 8 & 63
    third = data >> 16 & 63
    fourth = data >> 24 & 63
    if first < 0x80:
        return first, 1
    if first < 0xE0:
        return (first & 31) << 6 | second, 2
    if first < 0xF0:
        return (first & 15) << 12 | second << 6 | third, 3
    return (first & 7) << 18 | second << 12 | third << 6 | fourth, 4


@kernel
def _blank(text: Array, size: int, kinds: Array, result: Array) -> int:
    """Blank out punctuation, and return the result's size.

    A joiner is written at once, and taken back if no letter or mark follows it.
    """
    at = 0
    written = 0
    joiner_bytes = 0
    while at < size:
        plain = _PLAIN[get(text, at)]
        if plain and not joiner_bytes:
            put(result, written, plain)
            at += 1
            written += 1
            continue
        code, length = _character(text, at)
        at += length
        kind = kinds[code]
        if kind == INVISIBLE or (kind == ZERO_WIDTH_JOINER and joiner_bytes):
            continue
        is_in_word = written > 0 and result[written - 1] > _SPACE
        is_letter = kind == LETTER or (kind == MARK and is_in_word)
        is_joiner = kind in (JOINER, APOSTROPHE, ZERO_WIDTH_JOINER) and is_in_word and not joiner_bytes
        if not is_letter and not is_joiner:
            written -= joiner_bytes
            result[written] = plain if plain else _SPACE
            length = 1
        elif kind == APOSTROPHE:
            result[written] = _APOSTROPHE
            length = 1
        else:
            for byte in range(length):
                result[written + byte] = text[at - length + byte]
        written += length
        joiner_bytes = length if is_joiner else 0
    return written - joiner_bytes


def only_words(blocks: Iterable[TextBlock], rule: int, pool: ThreadPool) -> Iterator[TextBlock]:
    kinds = character_kinds(rule)

    def blanked(block: TextBlock) -> TextBlock:
        result = np.empty(len(block.text), np.uint8)
        size = _blank(np.frombuffer(block.text + bytes(8), np.uint8), len(block.text), kinds, result)
        return block._replace(text=result[:size].tobytes())

    return pool.stream(blanked, blocks)
