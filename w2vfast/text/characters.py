"""What `--tokenize words` takes for a word: letters, marks and digits, with inner apostrophes and underscores."""

import re
import sys
import unicodedata
from functools import cache

import numpy as np

from w2vfast.arrays import Array

OTHER, IN_WORD, JOINER = range(3)
_JOINERS = "'’_"
#: The rest of Unicode is unassigned or for private use.
_ASSIGNED = range(0x34000), range(0xE0000, 0xE1000)


@cache
def character_kinds() -> Array:
    """By code point."""
    kinds = np.zeros(sys.maxunicode + 1, np.uint8)
    for codes in _ASSIGNED:
        kinds[codes.start : codes.stop] = [kind[0] in "LMN" for kind in map(unicodedata.category, map(chr, codes))]
    kinds[list(map(ord, _JOINERS))] = JOINER
    return kinds


@cache
def _word() -> re.Pattern[str]:
    edges = np.flatnonzero(np.diff(character_kinds() == IN_WORD)).reshape(-1, 2)
    run = "[" + "".join(f"{chr(before + 1)}-{chr(last)}" for before, last in edges) + "]+"
    return re.compile(f"{run}(?:[{_JOINERS}]{run})*")


def find_words(text: str) -> list[str]:
    return _word().findall(text)
