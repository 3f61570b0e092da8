"""Words and their counts, without a Python object per word until one is needed."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.corpus.decoding import TextBlock
from w2vfast.corpus.escapes import MAX_TOKEN_BYTES, from_lines, to_bytes
from w2vfast.corpus.scanning import LINE_FEED, spell
from w2vfast.corpus.word_table import Numbering
from w2vfast.errors import Error, flag
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import OTHER_ENCODING, UTF8, Reader, checked_text
from w2vfast.system.outputs import write_compressed
from w2vfast.system.progress import logger
from w2vfast.system.threads import ThreadPool

log = logger(__name__)
#: word2vec.c counts line ends under this word.
SENTENCE_END = "</s>"
_MAX_TOTAL = 2**62
_CUT_AT = 59  # bytes; word2phrase cuts words here, and word2vec.c at 98
_ENTRY = re.compile(r"[ \t]*([^ \t\n\0]+)[ \t]+([0-9]{1,20})\s*")
_SPACED_ENTRY = re.compile(r"([^\t\n\0]*\s[^\t\n\0]*)\t([0-9]{1,20})\s*")


def _entry(word: str, count: int) -> str:
    """Return a line of a vocabulary file. A word that holds spaces is followed by a tab."""
    if word.split() == [word]:
        return f"{word} {count}\n"
    if word != word.strip(" ") or re.search(r"[\t\r\n]", word):
        raise Error(f"{flag('save_vocab')} cannot hold the word {word!r}; change the word")
    return f"{word}\t{count}\n"


@dataclass(frozen=True)
class Vocabulary:
    word_bytes: Array  # UTF-8 as in escapes.py, with a line feed after each word
    counts: Array

    @classmethod
    def of(cls, words: list[str], counts: Iterable[int]) -> Self:
        word_bytes = bytearray()
        for word in words:  # `join` would take over 100 bytes a word
            word_bytes += to_bytes(word) + b"\n"
        return cls(np.frombuffer(word_bytes, np.uint8), np.fromiter(counts, np.int64))

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def starts(self) -> Array:
        """Return the offset of each word in the word_bytes, and the offset past the last."""
        starts = np.zeros(len(self) + 1, np.int64)
        found = 1
        for part in batches(self.word_bytes):
            ends = np.flatnonzero(self.word_bytes[part] == LINE_FEED)
            starts[found : found + len(ends)] = ends + part.start + 1
            found += len(ends)
        return starts

    def _text(self, rows: slice) -> bytes:
        return self.word_bytes[self.starts[rows.start] : self.starts[rows.stop]].tobytes()

    def words(self) -> list[str]:
        return [word for rows in batches(self.counts) for word in from_lines(self._text(rows))]

    def spell(self, words: Array) -> Array:
        """Return the bytes of these words, in this order."""
        sizes = [int((self.starts[words[rows] + 1] - self.starts[words[rows]]).sum()) for rows in batches(words)]
        result = np.empty(sum(sizes), np.uint8)
        written = 0
        for rows, size in zip(batches(words), sizes, strict=True):
            spell(self.word_bytes, self.starts, words[rows], result[written:])
            written += size
        return result

    def take(self, words: Array) -> "Vocabulary":
        return Vocabulary(self.spell(words), self.counts[words])

    def _blocks(self) -> Iterator[TextBlock]:
        return (TextBlock(self._text(rows), "the vocabulary") for rows in batches(self.counts))

    def numbers_of(self, other: "Vocabulary", pool: ThreadPool) -> Array:
        """Return the number here of each word of the other vocabulary, or UNKNOWN."""
        table = Numbering()
        for _ in table.add(self._blocks(), pool):
            pass
        return table.find(other._blocks(), pool)

    def save(self, path: PathLike, encoding: str = "utf-8") -> None:
        with write_compressed(path) as file:
            for rows in batches(self.counts):
                entries = zip(from_lines(self._text(rows)), self.counts[rows].tolist(), strict=True)
                file.write("".join([_entry(word, count) for word, count in entries]).encode(encoding))


def _decoded(data: bytes, encoding: str) -> str:
    """Decode a vocabulary file. Ours are UTF-8, and those of word2vec.c have the corpus's encoding."""
    try:
        return data.decode(UTF8)
    except UnicodeDecodeError:
        return data.decode(encoding, "surrogateescape" if encoding == UTF8 else "replace")


def read_vocabulary(path: PathLike, encoding: str = UTF8, encoding_errors: str = "strict") -> Vocabulary:
    """Read a vocabulary file.

    Words that word2vec.c has cut, or that hold white space which it does not split at, can match no token.
    """
    counts: dict[str, int] = {}
    unusable = []
    with Reader(path) as reader:
        reader.limits_lines = True
        text = _decoded(reader.read(), encoding)
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        if not (entry := _ENTRY.fullmatch(line) or _SPACED_ENTRY.fullmatch(line)):
            cause = f"expected a word and its count, in UTF-8, not {line.strip()[:60]!r}"
            if "\0" in line:
                cause = f"this is not UTF-8 text; {OTHER_ENCODING}"
            raise Error(f"{path}, line {number}: {cause}")
        word = entry[1]
        size = len(entry[1].encode(errors="surrogateescape"))
        is_text = checked_text(word, "replace") == word
        if not is_text and size < _CUT_AT and encoding_errors == "strict":
            raise Error(
                f"{path}, line {number}: this is not UTF-8 text; see {flag('encoding')} and {flag('encoding_errors')}"
            )
        if word in counts:
            raise Error(f"{path}, line {number}: the word {word!r} is listed twice")
        if size > MAX_TOKEN_BYTES:
            raise Error(f"{path}, line {number}: a word is longer than the limit of {MAX_TOKEN_BYTES:,} bytes")
        if is_text and (word.split() == [word] or line[entry.end(1)] == "\t"):
            counts[word] = int(entry[2])
        else:
            unusable.append(word)
    if unusable:
        log.warning("%s: leaving out %d words that cannot be tokens, such as %r", path, len(unusable), unusable[0])
    if not counts:
        raise Error(f"{path} is empty: it lists no words")
    if not 0 < sum(counts.values()) <= _MAX_TOTAL:
        raise Error(f"{path}: the counts must add up to between 1 and {_MAX_TOTAL:,}")
    return Vocabulary.of(list(counts), counts.values())
