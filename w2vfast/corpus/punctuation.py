"""`--tokenize words` in bulk: all that is no part of a word becomes spaces, and the usual tokenizer does the rest."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, load_eight_bytes
from w2vfast.compiler.jit import inline, kernel
from w2vfast.corpus.decoding import Block
from w2vfast.system.threads import ThreadPool
from w2vfast.text.characters import IN_WORD, JOINER, character_kinds

_SPACE = ord(" ")
#: What an ASCII character becomes, and 0 for a byte that needs a closer look.
_ASCII = bytes(code if chr(code).isalnum() or code == 10 else 0 if chr(code) in "'_" else _SPACE for code in range(128))
_PLAIN = np.frombuffer(_ASCII + bytes(128), np.uint8)


@inline
def _character(text: Array, at: Any) -> tuple[Any, Any]:
    """Its code point, and its length in UTF-8."""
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
def _blank(text: Array, kinds: Array, result: Array) -> None:
    at = np.uint64(0)
    size = np.uint64(len(result))
    while at < size:
        result[at] = plain = _PLAIN[text[at]]
        if plain:
            at += np.uint64(1)
            continue
        code, length = _character(text, at)
        stop = at + np.uint64(length)
        kept = kinds[code] == IN_WORD
        if kinds[code] == JOINER and at and result[at - np.uint64(1)] > _SPACE:
            kept = kinds[_character(text, stop)[0]] == IN_WORD
        for byte in range(at, stop):
            result[byte] = text[byte] if kept else _SPACE
        at = stop


def only_words(blocks: Iterable[Block], pool: ThreadPool) -> Iterator[Block]:
    kinds = character_kinds()

    def blanked(block: Block) -> Block:
        result = np.empty(len(block.text), np.uint8)
        _blank(np.frombuffer(block.text + bytes(8), np.uint8), kinds, result)
        return block._replace(text=result.tobytes())

    return pool.stream(blanked, blocks)
