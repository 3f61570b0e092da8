"""What the start of a corpus shows it to be: raw text, tokens, text without spaces, or a table."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from w2vfast.corpus.decoding import TextBlock
from w2vfast.errors import Error, UsageError, flag
from w2vfast.settings.settings import Settings
from w2vfast.system.folders import is_named_as_table
from w2vfast.tables.layout import DELIMITERS
from w2vfast.tables.records import SPACE
from w2vfast.tables.typed_files import is_json

_SAMPLE_BYTES = 1 << 18
_SAMPLE_ROWS = 1000
#: In English prose, about a tenth of the tokens end in punctuation. Abbreviations make up to a hundredth.
_PUNCTUATED_SHARE = 0.025
_STOPS = ".,;:!?…।،؛؟։。，"
_PUNCTUATED = re.compile(rf"""[(\["'“‘«¿¡]*([^\s{_STOPS}()\["'“”«»_]+(?:'\w+)?)[)\]"'”’»]*[{_STOPS}]+[)\]"'”’»]*""")
#: A run of Chinese or Japanese, or of Thai, Lao, Burmese or Khmer, that is too long to be one word.
_DENSE_SCRIPTS = "\u3041-\u30ff\u3400-\u9fff"
_ALPHABETS = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"
_UNSPACED_LETTER = re.compile(f"[{_DENSE_SCRIPTS}{_ALPHABETS}]")
_LONGEST_WORD = 8
_AS_IT_IS = flag("tokenize", "space")


def with_sample(blocks: Iterable[TextBlock]) -> tuple[str, Iterator[TextBlock]]:
    """Return the first prose of the blocks, and all the blocks again.

    How the text is cut into blocks makes no difference.
    """
    rest = iter(blocks)
    first = []
    size = 0
    for block in rest:
        first.append(block)
        size += len(block.text)
        if size >= _SAMPLE_BYTES or block.fault:
            break
    prose = b"".join(block.text for block in first if block.is_prose)
    return prose[:_SAMPLE_BYTES].decode(errors="ignore"), chain(first, rest)


def is_raw(sample: str) -> bool:
    """Return whether punctuation clings to the words. In a tokenized corpus it stands alone, or is gone."""
    counts = Counter(sample.split())
    alone = sum(counts[stop] for stop in _STOPS)
    clinging = 0
    for token, count in counts.items():
        if not token[-1].isalnum() and (found := _PUNCTUATED.fullmatch(token)):
            word = found[1]
            is_number_or_word = word.isalnum() and word in counts
            if is_number_or_word or (len(word) > 2 and not re.search(r"[\d/=@#|-]", word)):
                clinging += count
    return clinging > max(alone, _PUNCTUATED_SHARE * counts.total())


def _is_several_words(token: str) -> bool:
    dense = len(re.findall(f"[{_DENSE_SCRIPTS}]", token))
    return dense + len(re.findall(f"[{_ALPHABETS}]", token)) / 3 > _LONGEST_WORD


def refuse_unsegmented(sample: str) -> None:
    """Refuse text without spaces between its words.

    Long names of items are no sentences: they come again and again, several on a line, without punctuation.
    """
    if not _UNSPACED_LETTER.search(sample):
        return
    tokens = sample.split()
    long = [token for token in tokens if len(token) > _LONGEST_WORD and _is_several_words(token)]
    if 2 * sum(map(len, long)) <= sum(map(len, tokens)):
        return
    has_punctuation = 5 * sum(bool(re.search("[，。、！？]", token)) for token in long) > len(long)
    if has_punctuation or 2 * len(set(long)) > len(long) or len(tokens) < 2 * sample.count("\n"):
        raise Error(
            f"the text is unsegmented, as in {long[0][:20]!r}; put spaces between its words, with a tool such as "
            f"jieba or MeCab. If those are the tokens, give {_AS_IT_IS}"
        )


def _first_lines(block: TextBlock) -> list[str]:
    start = block.text[:_SAMPLE_BYTES]
    whole = start[: start.rfind(b"\n") + 1] or start
    lines = [line.strip() for line in whole.decode(errors="replace").split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS]]
    return [line for line in lines if line]


def refuse_table(block: TextBlock, settings: Settings) -> None:
    """Refuse what its suffix, its tabs or its JSON show to be a table. Its users and times would become words."""
    lines = _first_lines(block)
    if not lines:
        return
    signs = [sign for sign in DELIMITERS if sign != SPACE and any(sign in line for line in lines)]
    tabs = {line.count("\t") for line in lines}
    has_columns = len(lines) > 2 and len(tabs) == 1 and 0 not in tabs
    is_named_so = is_named_as_table(block.source) and (signs or '"' in lines[0])
    text = "".join(lines)
    has_objects = is_json(text) and bool(re.match(r'\[? *\{ *"[^"]*" *:', text))
    as_text = f"If it is plain text, give {flag('delimiter', SPACE)}"
    if settings.text.ids and signs and not has_objects:
        commonest = max(signs, key=text.count)
        as_text = f"If each line is a session, give {flag('delimiter', commonest)} or {flag('delimiter', SPACE)}"
        separates_items = 10 * text.count(commonest) > text.count(SPACE) + len(lines)
        has_columns |= separates_items and (commonest != "\t" or SPACE in text)
    if has_columns or is_named_so or has_objects:
        raise UsageError(
            f"{block.source} may be a table, and starts with {lines[0][:80]!r}; name the column that holds the text "
            f"or the items with {flag('column')}. {as_text}"
        )
