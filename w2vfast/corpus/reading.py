"""Whatever yields a corpus of ids: text in any form, or a directory that `encode` wrote."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from w2vfast.corpus.choosing import choose_words, with_vocabulary
from w2vfast.corpus.decoding import TextBlock
from w2vfast.corpus.encoded import Corpus, corpus_store, encode, load_corpus, save_corpus
from w2vfast.corpus.numbers import refuse_adjacency_matrix, without_padding
from w2vfast.corpus.preparing import preparation_of, prepared, resolve_with_phrases
from w2vfast.corpus.sources import Fingerprint, Text, encoded_directory, is_array_of_walks, text_of
from w2vfast.errors import Error, UsageError, flag
from w2vfast.settings.paths import check_paths
from w2vfast.settings.reading import MIN_COUNT, TableSettings
from w2vfast.settings.settings import Settings, Values
from w2vfast.system.files import PathLike
from w2vfast.system.progress import logger
from w2vfast.system.threads import ThreadPool
from w2vfast.text.preparation import Phrases

log = logger(__name__)


class Source(Protocol):
    """Yields a corpus, once."""

    @property
    def paths(self) -> Sequence[PathLike]:
        """Return all paths that it reads."""

    @property
    def text(self) -> Text | None:
        """Return the text that its tokens are numbered from, or None if the ids are cheap to make again."""

    @property
    def implied(self) -> Values:
        """Return the defaults that suit it."""

    def read(self, settings: Settings, pool: ThreadPool, fingerprinted: bool) -> Corpus:
        """Return the corpus, with all the words that it has."""


def _collecting(blocks: Iterable[TextBlock], moments: bytearray) -> Iterator[TextBlock]:
    for block in blocks:
        moments += block.moments
        yield block


@dataclass(frozen=True)
class TextSource:
    text: Text
    implied: Values

    @property
    def paths(self) -> Sequence[PathLike]:
        return self.text.paths

    def read(self, settings: Settings, pool: ThreadPool, fingerprinted: bool) -> Corpus:
        moments = bytearray()
        blocks = _collecting(self.text.blocks(settings, pool), moments)
        fingerprint = Fingerprint()
        tokens, preparation = prepared(fingerprint.passing(blocks) if fingerprinted else blocks, settings, pool)
        corpus = encode(tokens, settings.job.temp_dir, pool)
        if not len(corpus.ids):
            raise Error("the corpus is empty: it holds no tokens")
        if not settings.text.verbatim and not settings.table.group_by:
            refuse_adjacency_matrix(corpus)
            corpus = without_padding(corpus, settings.job.temp_dir, pool)
        if len(moments) == 2 * len(corpus.ids):  # not so if items were split into words, or joined
            corpus = replace(corpus, moments=np.frombuffer(moments, np.uint16))
        preset = "sessions" if settings.table.group_by else None
        return replace(
            corpus, preparation=preparation, preset=preset, fingerprint=str(fingerprint) if fingerprinted else ""
        )


def _lacking(stored: Phrases, asked: Phrases) -> str | None:
    if asked.lowercase and not stored.lowercase:
        return flag("lowercase", True)
    if asked.tokenize == "words" and stored.tokenize != "words":
        return flag("tokenize", "words")
    if asked.passes and asked.passes != stored.passes:
        return f"these {flag('phrases')}"
    return None


@dataclass(frozen=True)
class EncodedSource:
    directory: PathLike
    text = None

    @property
    def paths(self) -> Sequence[PathLike]:
        return [self.directory]

    @property
    def implied(self) -> Values:
        preset = corpus_store(self.directory).manifest().get("preset")
        return {"preset": preset} if preset else {}

    def read(self, settings: Settings, pool: ThreadPool, fingerprinted: bool) -> Corpus:
        corpus = load_corpus(self.directory)
        if lacking := _lacking(corpus.preparation, preparation_of(settings.text)):
            raise UsageError(f"{self.directory} was encoded without {lacking}; encode the text again with it")
        return corpus


def source_of(corpus: Any, own_outputs: Iterable[PathLike] = (), preset: str | None = None) -> Source:
    """Return the corpus as a source. What an earlier start of the job wrote is no part of a directory's text."""
    if directory := encoded_directory(corpus):
        return EncodedSource(directory)
    return TextSource(text_of(corpus, own_outputs, preset), {"min_count": 1} if is_array_of_walks(corpus) else {})


def chosen_in_reading(corpus: Corpus, settings: Settings) -> dict[str, Any]:
    """Return the settings that the input has decided otherwise than is usual."""
    chosen: dict[str, Any] = {}
    if settings.text.tokenize is None and corpus.preparation.tokenize == "words":
        chosen["tokenize"] = "words"
    if settings.vocabulary.min_count is None and corpus.min_count != MIN_COUNT:
        chosen["min_count"] = corpus.min_count
    return chosen


def report_choices(chosen: Values) -> None:
    if chosen:
        log.info("chosen for this input: %s", ", ".join(flag(name, value) for name, value in chosen.items()))


def read_held_out(source: Source, trained: Corpus, settings: Settings, pool: ThreadPool) -> Corpus:
    """Read other text in the vocabulary of the trained corpus."""
    phrases = trained.preparation
    settings = settings.replaced(
        lowercase=phrases.lowercase, tokenize=phrases.tokenize, phrases=phrases, word_rule=phrases.word_rule
    )
    column = settings.table.column
    if column and not (source.text and source.text.looks_like_table(column, settings)):
        settings = replace(settings, table=TableSettings())
    tokens = source.read(settings, pool, fingerprinted=False)
    corpus = with_vocabulary(tokens, trained.vocabulary, settings.job.temp_dir, pool)
    if not corpus.is_paired.any():
        raise Error(f"no line of the {flag('valid')} text has two words of the vocabulary")
    return corpus


def read_corpus(corpus: Any, given: Values, directory: PathLike | None = None) -> Corpus:
    """Read a corpus without training on it, and write it to the directory and to --save-vocab where those are given."""
    source = source_of(corpus)
    check_paths(given, source.paths, stores=[directory] if directory else [])
    settings = resolve_with_phrases(given, implied=source.implied)
    store = None if directory is None else corpus_store(directory)
    with ThreadPool(settings.job.threads) as pool, store.locked() if store else nullcontext():
        read = choose_words(source.read(settings, pool, fingerprinted=bool(store)), settings, pool)
        report_choices(chosen_in_reading(read, settings))
        if store:
            save_corpus(read, store)
    if settings.vocabulary.save_vocab:
        read.vocabulary.save(settings.vocabulary.save_vocab)
    return read
