"""What the pieces between a text's spaces show it to be: tokens, raw text, or text without spaces between words."""

from collections.abc import Iterable, Mapping

from w2vfast.text.words import UNSPACED, pattern

#: In English prose, about a tenth of the tokens end in punctuation. Abbreviations make up to a hundredth.
_PUNCTUATED_SHARE = 0.025
_STOP = r"[\p{Terminal_Punctuation}…]"
_CLOSING = r"""[\p{Pe}\p{Pf}"']*"""
_PUNCTUATED = rf"""[\p{{Ps}}\p{{Pi}}"'¿¡]*([\p{{L}}\p{{M}}\p{{N}}]+(?:['’]\w+)?){_CLOSING}({_STOP}+){_CLOSING}"""
#: In Chinese and Japanese, hardly a word has more characters. Thai and its neighbours take three times as many.
_LONGEST_WORD = 8
#: Quotations in another script do not make a text unsegmented.
_LEAST_UNSEGMENTED_SHARE = 0.01


def _has_clinging_stop(piece: str) -> bool:
    found = None if piece[-1].isalnum() else pattern(_PUNCTUATED).fullmatch(piece)
    if not found:
        return False
    word, stops = found.groups()
    return stops != "." or (len(word) > 2 and not any(map(str.isdigit, word)))  # or else it may be an abbreviation


def is_raw(pieces: Mapping[str, float]) -> bool:
    """Return whether punctuation clings to the words. In a tokenized text it stands alone, or is gone."""
    marked = {piece: times for piece, times in pieces.items() if not piece[-1].isalnum()}
    least = _PUNCTUATED_SHARE * sum(pieces.values())
    if sum(marked.values()) <= least:
        return False
    alone = sum(times for piece, times in marked.items() if pattern(_STOP).fullmatch(piece))
    return sum(times for piece, times in marked.items() if _has_clinging_stop(piece)) > max(alone, least)


def has_unspaced_script(pieces: Iterable[str]) -> bool:
    text = "".join(pieces)
    return not text.isascii() and bool(pattern(UNSPACED).search(text))


def is_clause(piece: str) -> bool:
    """Return whether it has words without spaces, and punctuation."""
    return bool(pattern(rf"{UNSPACED}{{2}}{_STOP}").search(piece))


def _is_several_words(piece: str) -> bool:
    if len(piece) <= _LONGEST_WORD:
        return is_clause(piece)
    letters = "".join(pattern(UNSPACED).findall(piece))
    alphabetic = len(pattern(r"\p{Line_Break=SA}").findall(letters))
    return len(letters) - alphabetic * 2 / 3 > _LONGEST_WORD or is_clause(piece)


def unsegmented_pieces(sizes: Mapping[str, float]) -> list[str]:
    """Return the pieces that are several words, if they are most of the text in such scripts.

    `sizes` has the share of the text that each piece takes, in any unit.
    """
    least = _LEAST_UNSEGMENTED_SHARE * sum(sizes.values())
    foreign = [piece for piece in sizes if not piece.isascii()]
    if sum(map(sizes.__getitem__, foreign)) <= least:
        return []
    unspaced = list(filter(pattern(UNSPACED).search, foreign))
    long = list(filter(_is_several_words, unspaced))
    is_most = sum(map(sizes.__getitem__, long)) > max(least, sum(map(sizes.__getitem__, unspaced)) / 2)
    return long if is_most else []
