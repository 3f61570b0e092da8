"""The rule of `--tokenize words`, for training and for queries. Its classes of characters are Unicode's.

Version 1 keeps letters, marks and digits, with inner apostrophes and underscores. Version 2 also drops invisible
characters, and has one apostrophe. Version 3 also keeps emoji, hashtags, mentions, links, numbers and names such as
C++, and gives forms that look alike one spelling.
"""

import unicodedata
from functools import cache
from typing import Any

from w2vfast.errors import missing_extra

#: These scripts have no spaces between words: Chinese, Japanese, Thai, Lao, Khmer, Burmese and a few more.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Line_Break=SA}]"
INVISIBLE = r"(?![\u200b-\u200d])[\p{Cf}\ufe00-\ufe0f]"
APOSTROPHE = "[’‘ʼ＇′´`]"
_REPEATED_JOINER = r"(?<=['_\u200c\u200d])[\u200c\u200d]+"
#: Wide, narrow and bold letters, ligatures, and the shapes that an Arabic letter has within a word.
_LOOKS = "wide", "narrow", "font", "initial", "medial", "final", "isolated"
_LOOK_ALIKE = "(?:[" + "".join(rf"\p{{dt={look}}}" for look in _LOOKS) + r"]|(?=\p{dt=compat})\p{LC})+"

_FIRST = r"[\p{L}\p{N}]"
_INNER = r"[\p{L}\p{M}\p{N}]"
_JOINER = r"['_\u200c\u200d]"
_IN_A_NUMBER = r"(?:\.|(?<=\p{Nd})[,:])(?=\p{Nd})"  # 3.14, H.264, 1,000 and 12:30
_REST_OF_A_LINK = r"[!#-;=?-~\p{L}\p{M}]*[\p{L}\p{M}\p{N}/=]"
_REST_OF_AN_ADDRESS = rf"(?:[.+-]{_INNER}++){{0,4}}@{_INNER}++(?:[.-]{_INNER}++)++"
_REST_OF_A_NAME = rf"(?<=\p{{L}})(?:\+\+\p{{Nd}}*|#)(?!{_INNER})"  # C++ and C#
_PICTURE = r"\p{Extended_Pictographic}\p{Emoji_Modifier}?"
_EMOJI = rf"\p{{Regional_Indicator}}{{2}}|{_PICTURE}(?:\u200d{_PICTURE})*"
WORD = {
    1: rf"{_INNER}++(?:['’_]{_INNER}++)*+",
    2: rf"{_FIRST}{_INNER}*+(?:{_JOINER}{_INNER}++)*+",
    3: rf"(?:(?<!{_INNER})[#@])?{_FIRST}{_INNER}*+(?:(?:{_JOINER}|{_IN_A_NUMBER}){_INNER}++)*+"
    rf"(?:(?:://|(?<=www)\.){_REST_OF_A_LINK}|{_REST_OF_AN_ADDRESS}|{_REST_OF_A_NAME})?|{_EMOJI}",
}


@cache
def pattern(text: str) -> Any:
    import regex  # only now, so that a model without this rule starts sooner

    return regex.compile(text)


def lower_case(text: str, rule: int) -> str:
    """Lower the case. Python gives İ a dot besides that of the i."""
    return text.lower().replace("i\u0307", "i") if rule >= 3 else text.lower()


def normalised(text: str, rule: int) -> str:
    if rule < 2 or (text.isascii() and "`" not in text):
        return text
    text = pattern(INVISIBLE).sub("", text)
    if rule >= 3 and not unicodedata.is_normalized("NFKC", text):
        text = pattern(_LOOK_ALIKE).sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
        text = unicodedata.normalize("NFC", text)
    return pattern(_REPEATED_JOINER).sub("", pattern(APOSTROPHE).sub("'", text))


def word_breaker() -> Any:
    try:
        from icu4py.breakers import WordBreaker
    except ImportError:
        raise missing_extra("segment", "text without spaces between its words, such as Chinese,") from None
    return WordBreaker


def segmented(text: str) -> str:
    """Put spaces around the words of scripts that have none. ICU gets only those, since it would cut C++ and #win."""
    parts = [] if text.isascii() else pattern(f"({UNSPACED}+)").split(text)
    if len(parts) < 2:
        return text
    runs = " ".join(word_breaker()("\n".join(parts[1::2]), "und"))
    parts[1::2] = f" {runs} ".split("\n")
    return "".join(parts)


def words_by_line(text: str, rule: int) -> str:
    """Return the words of normalised text, with spaces between them, and with its line feeds."""
    return " ".join(pattern(rf"{WORD[rule]}|\n").findall(text))


def segmented_bytes(data: bytes, rule: int) -> bytes:
    return segmented(normalised(data.decode(errors="surrogateescape"), rule)).encode(errors="surrogateescape")
