"""What the start of a corpus shows it to be: raw text, tokens, text without spaces, or a table."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from w2vfast.corpus.decoding import TextBlock
from w2vfast.errors import Error, UsageError, flag
from w2vfast.system.files import suffix_of
from w2vfast.text.tokens import NUMBER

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
_TIME = re.compile(r"\d{9,}(\.\d+)?|\d{4}-\d\d-\d\d.*|\d\d?/\d\d?/\d{2,4}.*")
_MOST_RATINGS = 10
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


def _kind(cells: Iterable[str]) -> str:
    """Return the kind of value that all cells of a column have."""
    cells = [cell for cell in cells if cell]
    for kind, pattern in ("time", _TIME), ("integer", re.compile(r"-?\d+")), ("number", NUMBER):
        if all(map(pattern.fullmatch, cells)):
            return kind
    return "text" if 2 * sum(" " in cell for cell in cells) > len(cells) else "word"


def _columns_differ(rows: list[list[str]]) -> bool:
    """Return whether the columns hold different kinds of value. Those of walks and sessions do not."""
    columns = list(zip(*rows[1:], strict=True))
    kinds = set(map(_kind, columns))
    distinct = [len(set(column)) for column in columns]
    has_ratings = (
        2 < len(columns) < 10 and "word" not in kinds and 5 * min(distinct) <= 5 * _MOST_RATINGS < max(distinct)
    )
    has_header = "word" not in kinds and "text" not in kinds and not any(map(NUMBER.fullmatch, rows[0]))
    return len(kinds) > 1 or has_ratings or has_header


def _first_row_of_table(lines: list[str]) -> list[str] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(lines[0].lstrip("[").rstrip(",]")), dict):
            return list(record)
    if len(set(lines)) < 3:
        return None
    for delimiter in "\t,;| ":
        with suppress(csv.Error):
            rows = list(csv.reader((line.replace("::", "|") for line in lines), delimiter=delimiter))
            (width, count), *_ = Counter(map(len, rows)).most_common()
            if width < 2 or count < max(3, 0.9 * len(rows)):
                continue
            rows = [row for row in rows if len(row) == width]
            is_prose = all(cell.startswith(" ") for cell in rows[1][1:])
            if _columns_differ(rows) if delimiter.isspace() else not is_prose:
                return rows[0]
    return None


def refuse_table(block: TextBlock) -> None:
    """Refuse a table: read as text, it would have its users, ratings and times trained as words."""
    start = block.text[:_SAMPLE_BYTES]
    lines = [line.strip() for line in start[: start.rfind(b"\n") + 1].decode().split("\n", _SAMPLE_ROWS)[:-1]]
    lines = [line for line in lines if line]
    if not lines:
        return
    first = _first_row_of_table(lines)
    is_named_so = suffix_of(block.source) in (".csv", ".json", ".jsonl", ".ndjson")
    if first is None and is_named_so and re.search('[,;|"]', "".join(lines)):
        first = re.split("[,;|\t]", lines[0])
    if first is not None:
        cells = ", ".join(repr(cell[:30]) for cell in first[:20])
        raise UsageError(
            f"{block.source} is a table whose columns start with {cells}; name the one that holds the text or the "
            f"items with {flag('column')}. If it is plain text, give {_AS_IT_IS}"
        )
