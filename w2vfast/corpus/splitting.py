"""From the pieces between white space to words. Each distinct piece is split once, and then the ids are expanded."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.compiler.intrinsics import get, put
from w2vfast.compiler.jit import kernel
from w2vfast.corpus.decoding import TextBlock
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.escapes import ESCAPE
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.corpus.word_table import Numbering
from w2vfast.system.files import PathLike
from w2vfast.system.scratch import ScratchArray
from w2vfast.system.threads import ThreadPool
from w2vfast.text.tokenizer import Tokenizer
from w2vfast.token_ids import starts_line, token_id, word_of

#: It ends each piece's words. No rule makes it a word, and in UTF-8 it is no text.
_END = b"\xfe"
_EXPANDED_AT_ONCE = 1 << 18
#: Most pieces are ASCII letters with punctuation around them. For those, the rule comes down to this table.
_BLANKING = bytes(byte if chr(byte).isalnum() or byte in b"\0\n" else ord(" ") for byte in range(256))
_IS_LETTER = np.array([byte < 128 and chr(byte).isalnum() for byte in range(256)])
_NEEDS_THE_RULE = np.array([byte >= 128 or byte in b"#+/" for byte in range(256)])
_NEEDS_IT_BEFORE_A_LETTER = np.array([byte in b"'`_.,:@" for byte in range(256)])


def _split(data: bytes, ends: Array, tokenizer: Tokenizer) -> bytes:
    """Split pieces, each of which ends in a line feed at one of these places."""
    if tokenizer.tokenize == "space":
        return tokenizer.cased(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    codes = np.frombuffer(data, np.uint8)
    is_special = _NEEDS_THE_RULE.take(codes[:-1]) | (
        _NEEDS_IT_BEFORE_A_LETTER.take(codes[:-1]) & _IS_LETTER.take(codes[1:])
    )
    is_hard = np.zeros(len(ends), np.bool_)
    is_hard[ends.searchsorted(np.flatnonzero(is_special))] = True
    hard = codes[np.repeat(is_hard, np.diff(ends, prepend=-1))].tobytes()
    text = re.sub(ESCAPE + b".", b" ", hard).decode()
    lines = np.array((data.lower() if tokenizer.lowercase else data).translate(_BLANKING).split(b"\n"), object)
    lines[:-1][is_hard] = tokenizer.words_by_line(text, is_segmented=True).encode().split(b"\n")[:-1]
    return b"\n".join(lines.tolist())


def _word_blocks(pieces: Vocabulary, tokenizer: Tokenizer) -> Iterator[TextBlock]:
    yield TextBlock(_END + b" ", "")  # so that it is word 0
    for rows in batches(pieces.counts):
        starts = pieces.starts[rows.start : rows.stop + 1]
        words = _split(pieces.word_bytes[starts[0] : starts[-1]].tobytes(), starts[1:] - starts[0] - 1, tokenizer)
        yield TextBlock(words.replace(b"\n", b" " + _END + b" "), "the corpus")


@kernel
def _expand(ids: Array, starts: Array, words: Array, result: Array) -> tuple[int, int]:
    """Write each piece's words. Return their number, and 1 if a line has started that has no word yet."""
    written = 0
    is_first = 0
    for token in ids:
        is_first |= starts_line(token)
        for at in range(get(starts, word_of(token)), get(starts, word_of(token) + 1)):
            if written < len(result):
                put(result, written, token_id(get(words, at), is_first))
            written += 1
            is_first = 0
    return written, is_first


def split_pieces(pieces: Corpus, tokenizer: Tokenizer, temp_dir: PathLike | None, pool: ThreadPool) -> Corpus:
    """Apply the tokenizer's case and its rule for words. The text has been segmented, if it needs that."""
    if tokenizer.tokenize == "space" and not tokenizer.lowercase:
        return pieces
    table = Numbering()
    listed = word_of(np.concatenate(list(table.add(_word_blocks(pieces.vocabulary, tokenizer), pool))))
    ends = np.flatnonzero(listed == 0)
    starts = (ends - np.arange(len(ends))).astype(np.uint32)
    words = (listed[listed > 0] - 1).astype(np.uint32)
    counts = np.zeros(table.words.size - 1, np.int64)
    np.add.at(counts, words, np.repeat(pieces.occurrences, np.diff(starts)))

    def expanded(first: int) -> tuple[Array, int]:
        some = pieces.ids[first : first + _EXPANDED_AT_ONCE]
        size = 2 * len(some)
        while True:  # a second try knows the size
            result = np.empty(size, np.uint32)
            size, line_is_open = _expand(some, starts, words, result)
            if size <= len(result):
                return result[:size], line_is_open

    scratch = ScratchArray(temp_dir)
    length = 0
    is_first = 0
    for ids, line_is_open in pool.stream(expanded, range(0, len(pieces.ids), _EXPANDED_AT_ONCE)):
        ids[:1] |= is_first
        is_first = line_is_open or (0 if len(ids) else is_first)
        scratch.write(ids, length)
        length += len(ids)
    vocabulary = Vocabulary(table.words.word_bytes[len(_END) + 1 : table.word_bytes], counts)
    return replace(pieces, ids=scratch.mapped(length), vocabulary=vocabulary, occurrences=counts, scratch=scratch)
