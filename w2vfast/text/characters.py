"""What `--tokenize words` takes for a word: letters, marks and digits, with inner apostrophes and underscores.

Version 2 of that rule also drops invisible characters, has one spelling of the apostrophe, keeps zero-width joiners
and non-joiners inside a word, and lets no mark start one.
"""

import re
import sys
import unicodedata
from functools import cache

import numpy as np

from w2vfast.arrays import Array

OTHER, LETTER, MARK, JOINER, APOSTROPHE, ZERO_WIDTH_JOINER, INVISIBLE = range(7)
_APOSTROPHES = "’‘ʼ＇′´`"
_ZERO_WIDTH_SPACE = 0x200B
_VARIATION_SELECTORS = slice(0xFE00, 0xFE10)
_NOTHING = "(?!)"
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
#: The rest of Unicode is unassigned or for private use.
_ASSIGNED = range(0x34000), range(0xE0000, 0xE1000)


@cache
def character_kinds(rule: int) -> Array:
    """Return the kind of each code point."""
    by_category = dict.fromkeys(["Lu", "Ll", "Lt", "Lm", "Lo", "Nd", "Nl", "No"], LETTER)
    by_category |= dict.fromkeys(["Mn", "Mc", "Me"], MARK if rule >= 2 else LETTER)
    by_category["Cf"] = INVISIBLE if rule >= 2 else OTHER
    kinds = np.zeros(sys.maxunicode + 1, np.uint8)
    for codes in _ASSIGNED:
        categories = map(unicodedata.category, map(chr, codes))
        kinds[codes.start : codes.stop] = [by_category.get(category, OTHER) for category in categories]
    kinds[list(map(ord, "'’_"))] = JOINER
    if rule >= 2:
        kinds[_VARIATION_SELECTORS] = INVISIBLE
        kinds[_ZERO_WIDTH_SPACE] = OTHER
        kinds[list(map(ord, "\u200c\u200d"))] = ZERO_WIDTH_JOINER
        kinds[list(map(ord, _APOSTROPHES))] = APOSTROPHE
    return kinds


def _any_of(kinds: Array, *wanted: int) -> str:
    edges = np.flatnonzero(np.diff(np.isin(kinds, wanted), append=False)).reshape(-1, 2)
    if not len(edges):
        return _NOTHING
    return "[" + "".join(f"{re.escape(chr(before + 1))}-{re.escape(chr(last))}" for before, last in edges) + "]"


@cache
def _patterns(rule: int, codes: int) -> tuple[list[tuple[re.Pattern[str], str]], re.Pattern[str]]:
    """Return replacements, and then the pattern of a word, for texts whose code points are all below this one."""
    kinds = character_kinds(rule)[:codes]
    joiner = _any_of(kinds, JOINER, ZERO_WIDTH_JOINER)
    inner = _any_of(kinds, LETTER, MARK)
    replacements = {
        _any_of(kinds, INVISIBLE): "",
        _any_of(kinds, APOSTROPHE): "'",
        f"({joiner}){_any_of(kinds, ZERO_WIDTH_JOINER)}+": r"\1",
    }
    word = re.compile(f"{_any_of(kinds, LETTER)}{inner}*+(?:{joiner}{inner}++)*+")
    return [(re.compile(pattern), new) for pattern, new in replacements.items() if _NOTHING not in pattern], word


def find_words(text: str, rule: int) -> list[str]:
    # `re` looks a character up in a table only below 0x10000. It tries any ranges above that one by one.
    codes = 0x80 if text.isascii() else sys.maxunicode + 1 if _ASTRAL.search(text) else 0x10000
    replacements, word = _patterns(rule, codes)
    for pattern, new in replacements:
        text = pattern.sub(new, text)
    return word.findall(text)
