"""From a source's text to the tokens that are counted. The whole text decides how it is split."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.decoding import BETWEEN_WORDS, TextBlock
from w2vfast.corpus.encoded import Corpus, encode
from w2vfast.corpus.escapes import MAX_TOKEN_BYTES
from w2vfast.corpus.phrases.joining import Joiner, with_line_ends
from w2vfast.corpus.segmenting import segmented_blocks
from w2vfast.corpus.splitting import split_pieces
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.corpus.word_table import Numbering, token_too_long
from w2vfast.errors import Error, UsageError, flag
from w2vfast.settings.reading import TextSettings
from w2vfast.settings.resolving import resolve
from w2vfast.settings.settings import Settings, Values
from w2vfast.system.files import PathLike
from w2vfast.system.threads import ThreadPool
from w2vfast.text.raw import is_clause, is_raw, unsegmented_pieces
from w2vfast.text.tokenizer import Tokenizer
from w2vfast.text.words import pattern

_SAMPLED_PIECES = 20_000
#: Distinct pieces of so many bytes are looked at, and again whenever they have doubled.
_FIRST_LOOK_BYTES = 1 << 24
_LONG_PIECE = re.compile(rb"(?<!\S)\S{%d,}" % (MAX_TOKEN_BYTES + 1))


def resolve_with_phrases(given: Values, **others: Any) -> Settings:
    """Resolve the settings, and load any phrases. They bring the case and the tokenizer that they were learnt with."""
    if "phrases" not in given:
        return resolve(given, **others)
    phrases = Tokenizer.load(given["phrases"]) if isinstance(given["phrases"], str | os.PathLike) else given["phrases"]
    if not isinstance(phrases, Tokenizer):
        raise UsageError(f"{flag('phrases')} must be a path or a w2vfast.Phrases, not {repr(phrases)[:60]}")
    brought: dict[str, object] = {"tokenize": phrases.tokenize, "word_rule": phrases.word_rule}
    if phrases.lowercase:
        brought["lowercase"] = True
    return resolve({**given, "phrases": phrases}, of_phrases=brought, **others)


def tokenizer_of(text: TextSettings) -> Tokenizer:
    return replace(
        text.phrases or Tokenizer(),
        lowercase=text.lowercase,
        tokenize=text.tokenize or "space",
        word_rule=text.word_rule,
    )


def _sample(pieces: Vocabulary, weights: Array) -> tuple[dict[str, float], Array]:
    """Return pieces at even steps through their weights, with how often each was hit, and their counts."""
    ends = np.cumsum(weights)
    total = int(ends[-1]) if len(ends) else 0
    steps = min(total, _SAMPLED_PIECES)
    rows, hits = np.unique(ends.searchsorted(np.arange(steps) * (total / max(1, steps)), "right"), return_counts=True)
    chosen = pieces.take(rows.astype(np.uint32))
    return dict(zip(chosen.words(), hits.tolist(), strict=True)), chosen.counts


def _unsegmented_example(pieces: Vocabulary, lines: int) -> str | None:
    """Return a piece that shows the text to have no spaces between its words.

    Long names of items are no sentences: they come again and again, several on a line, without punctuation.
    """
    sizes, counts = _sample(pieces, pieces.counts * np.diff(pieces.starts))
    long = unsegmented_pieces(sizes)
    count_of = dict(zip(sizes, counts.tolist(), strict=True))
    size = sum(sizes[piece] for piece in long)
    has_punctuation = 5 * sum(sizes[piece] for piece in long if is_clause(piece)) > size
    is_new = 2 * sum(sizes[piece] / count_of[piece] for piece in long) > size
    return long[0] if long and (has_punctuation or is_new or pieces.counts.sum() < 2 * lines) else None


class _Pieces:
    """Encodes what lies between the text's spaces. It stops if that is whole sentences, which would fill memory."""

    def __init__(self, blocks: Iterable[TextBlock], text: TextSettings) -> None:
        self.rest = iter(blocks)
        self.has_prose = False
        self.ends_line = True
        self.is_too_much = False  # of sentences to read on
        self.cut_source: str | None = None  # in which a piece was too long to be a token
        self._may_cut = text.tokenize in ("words", "segment") or (text.tokenize is None and not text.ids)
        self._may_be_unsegmented = not text.ids and (text.tokenize is None or bool(text.check_input))

    def _without_long_pieces(self, block: TextBlock) -> TextBlock:
        text = block.text
        step = MAX_TOKEN_BYTES // 2
        spans = ((at, at + step) for at in range(0, len(text) - step + 1, step))
        if all(text.find(b" ", *span) >= 0 or text.find(b"\n", *span) >= 0 for span in spans):
            return block

        def cut(piece: re.Match[bytes]) -> bytes:
            spaced = pattern(BETWEEN_WORDS).sub(r"\g<0> ", piece[0].decode(errors="surrogateescape"))
            return bytes(spaced.encode(errors="surrogateescape"))

        shorter = _LONG_PIECE.sub(cut, text)
        if shorter != text:
            self.cut_source = block.source
        return block._replace(text=shorter)

    def _blocks(self, table: Numbering) -> Iterator[TextBlock]:
        limit = _FIRST_LOOK_BYTES
        for block in self.rest:
            self.has_prose |= block.is_prose
            tail = block.text[-200:]
            self.ends_line = b"\n" in tail[len(tail.rstrip()) :]
            yield self._without_long_pieces(block) if self._may_cut else block
            if self._may_be_unsegmented and self.has_prose and table.word_bytes > limit:
                limit *= 2
                distinct = Vocabulary(table.words.word_bytes[: table.word_bytes], np.ones(table.words.size, np.int64))
                sizes, _ = _sample(distinct, np.diff(distinct.starts))
                if 2 * sum(sizes[piece] for piece in unsegmented_pieces(sizes)) > sum(sizes.values()):
                    self.is_too_much = True
                    return

    def encode(self, temp_dir: PathLike | None, pool: ThreadPool) -> Corpus:
        table = Numbering()
        return encode(self._blocks(table), temp_dir, pool, table)

    def choice(self, corpus: Corpus, text: TextSettings) -> str:
        """Return the value of --tokenize for these pieces, or refuse one that cannot read them."""
        example = None
        if self.has_prose and self._may_be_unsegmented:
            example = _unsegmented_example(corpus.vocabulary, 1 << 60 if self.is_too_much else corpus.lines)
        if text.tokenize and (example or self.is_too_much):
            raise Error(
                f"the text is unsegmented, as in {(example or '')[:20]!r}; give {flag('tokenize', 'segment')}, or put "
                f"spaces between its words. If those are the tokens, give {flag('tokenize', 'space')}"
            )
        if text.tokenize or text.ids or not self.has_prose:
            return text.tokenize or "space"
        if example or self.is_too_much:
            return "segment"
        return "words" if text.raw or is_raw(_sample(corpus.vocabulary, corpus.vocabulary.counts)[0]) else "space"


def _as_blocks(corpus: Corpus, ends_line: bool) -> Iterator[TextBlock]:
    """Spell the part of a text that has been encoded, which may stop within a line."""
    for block, later in pairwise(chain(corpus.blocks(), [None])):
        assert block
        yield block if later or ends_line else block._replace(text=block.text[:-1] + b" ")


def tokenized(blocks: Iterable[TextBlock], settings: Settings, pool: ThreadPool) -> Corpus:
    """Encode the text's words. The result has the tokenizer, whose phrases are still to be joined."""
    text = settings.text
    temp_dir = settings.job.temp_dir
    if text.tokenize != "segment":
        pieces = _Pieces(blocks, text)
        corpus = pieces.encode(temp_dir, pool)
        text = replace(text, tokenize=pieces.choice(corpus, text))
        if text.tokenize == "space" and pieces.cut_source:
            raise token_too_long(pieces.cut_source)
        blocks = chain(_as_blocks(corpus, pieces.ends_line), pieces.rest)
    if text.tokenize == "segment":
        corpus = encode(segmented_blocks(blocks, text.word_rule, pool), temp_dir, pool)
    tokenizer = tokenizer_of(text)
    return replace(split_pieces(corpus, tokenizer, temp_dir, pool), tokenizer=tokenizer)


def with_phrases(corpus: Corpus, settings: Settings, pool: ThreadPool) -> Iterator[TextBlock]:
    """Yield the text with its tokenizer's phrases joined. The corpus must have its line ends as tokens."""
    tokenizer = corpus.tokenizer
    first, *others = tokenizer.passes or [frozenset()]
    blocks = Joiner(corpus, tokenizer.connectors, pool).taking(first).joined()
    for phrases in others:
        corpus = encode(with_line_ends(blocks), settings.job.temp_dir, pool)
        blocks = Joiner(corpus, tokenizer.connectors, pool).taking(phrases).joined()
    return blocks


def prepared(blocks: Iterable[TextBlock], settings: Settings, pool: ThreadPool) -> Corpus:
    """Encode the tokens that training sees."""
    if not (settings.text.phrases and settings.text.phrases.passes):
        return tokenized(blocks, settings, pool)
    words = tokenized(with_line_ends(blocks), settings, pool)
    return replace(encode(with_phrases(words, settings, pool), settings.job.temp_dir, pool), tokenizer=words.tokenizer)
