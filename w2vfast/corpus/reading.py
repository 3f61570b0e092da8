"""Whatever yields a corpus of ids: text in any form, or a directory that `encode` wrote."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from w2vfast.arrays import Array, digest
from w2vfast.corpus.choosing import choose_words, refuse_lower_min_count, with_vocabulary
from w2vfast.corpus.encoded import Corpus, corpus_store, encode_numbers, load_corpus, save_corpus
from w2vfast.corpus.events import opened_events, sorted_events
from w2vfast.corpus.numbers import refuse_adjacency_matrix, walk_array_corpus, without_padding
from w2vfast.corpus.preparing import prepared, tokenizer_of
from w2vfast.corpus.sources import Fingerprint, Text, encoded_directory, text_of
from w2vfast.corpus.splitting import split_pieces
from w2vfast.errors import Error, UsageError, flag
from w2vfast.settings.reading import MIN_COUNT, TableSettings
from w2vfast.settings.settings import Settings, Values
from w2vfast.system.files import PathLike
from w2vfast.system.progress import logger
from w2vfast.system.threads import ThreadPool
from w2vfast.text.tokenizer import Tokenizer

log = logger(__name__)


class Source(Protocol):
    """Yields a corpus, once."""

    @property
    def paths(self) -> Sequence[PathLike]:
        """Return all paths that it reads."""

    @property
    def text(self) -> Text | None:
        """Return the text or the table that it reads, or None if its ids are cheap to make again."""

    @property
    def implied(self) -> Values:
        """Return the defaults that suit it."""

    def read(self, settings: Settings, pool: ThreadPool, fingerprinted: bool) -> Corpus:
        """Return the corpus, with all the words that it has."""


def event_corpus(text: Text, settings: Settings, pool: ThreadPool) -> Corpus:
    with opened_events(text.tables(), settings) as opened:
        events = sorted_events(opened, settings)
        parts = ((batch["number"], batch["starts_line"]) for batch in events.batches("number, starts_line"))
        names = np.array(events.items, object)
        corpus = encode_numbers(parts, len(names), lambda used: names[used].tolist(), settings.job.temp_dir, pool)
        flags = np.concatenate([batch["flags"] for batch in events.batches("flags")])
    return replace(corpus, event_flags=flags, time_span=events.time_span)


def _prepared_ids(corpus: Corpus, settings: Settings, pool: ThreadPool) -> Corpus:
    """Apply the case and any phrases to a corpus that was never text."""
    tokenizer = tokenizer_of(settings.text)
    if tokenizer.passes:
        return prepared(corpus.blocks(), settings, pool)
    return replace(split_pieces(corpus, tokenizer, settings.job.temp_dir, pool), tokenizer=tokenizer)


def _checked(corpus: Corpus, settings: Settings, pool: ThreadPool) -> Corpus:
    if not len(corpus.ids):
        raise Error("the corpus is empty: it holds no tokens")
    if not settings.text.check_input:
        return corpus
    refuse_adjacency_matrix(corpus)
    return without_padding(corpus, settings.job.temp_dir, pool)


def _with_fingerprint(corpus: Corpus, is_wanted: bool) -> Corpus:
    return replace(corpus, fingerprint=digest(corpus.ids, corpus.vocabulary.word_bytes)) if is_wanted else corpus


@dataclass(frozen=True)
class TextSource:
    text: Text

    @property
    def paths(self) -> Sequence[PathLike]:
        return self.text.paths

    @property
    def implied(self) -> Values:
        return {}

    def read(self, settings: Settings, pool: ThreadPool, fingerprinted: bool) -> Corpus:
        if settings.table.group_by and settings.table.column:
            events = _prepared_ids(event_corpus(self.text, settings, pool), settings, pool)
            return _with_fingerprint(replace(events, preset=settings.job.preset), fingerprinted)
        blocks = self.text.blocks(settings, pool)
        fingerprint = Fingerprint()
        corpus = prepared(fingerprint.passing(blocks) if fingerprinted else blocks, settings, pool)
        return replace(_checked(corpus, settings, pool), fingerprint=str(fingerprint) if fingerprinted else "")


@dataclass(frozen=True)
class WalkArraySource:
    walks: Array
    paths = ()
    text = None

    @property
    def implied(self) -> Values:
        return {"min_count": 1}

    def read(self, settings: Settings, pool: ThreadPool, fingerprinted: bool) -> Corpus:
        if settings.table.column or settings.table.group_by:
            raise UsageError(f"{flag('column')} and {flag('group_by')} need a table, and the corpus is an array")
        corpus = _prepared_ids(walk_array_corpus(self.walks, settings.job.temp_dir, pool), settings, pool)
        return _checked(_with_fingerprint(corpus, fingerprinted), settings, pool)


def _lacking(stored: Tokenizer, asked: Tokenizer) -> str | None:
    if asked.lowercase and not stored.lowercase:
        return flag("lowercase", True)
    if asked.tokenize not in ("space", stored.tokenize):
        return flag("tokenize", asked.tokenize)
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
        if lacking := _lacking(corpus.tokenizer, tokenizer_of(settings.text)):
            raise UsageError(f"{self.directory} was encoded without {lacking}; encode the text again with it")
        return corpus


def source_of(corpus: Any, own_outputs: Iterable[PathLike] = (), strings_are_texts: bool = False) -> Source:
    """Return the corpus as a source. What an earlier start of the job wrote is no part of a directory's text."""
    if directory := encoded_directory(corpus):
        return EncodedSource(directory)
    is_matrix = isinstance(corpus, np.ndarray) and corpus.ndim == 2 and not hasattr(corpus, "mask")
    if is_matrix and corpus.dtype.kind in "iu":
        return WalkArraySource(np.asarray(corpus))
    return TextSource(text_of(corpus, own_outputs, strings_are_texts))


def chosen_in_reading(corpus: Corpus, settings: Settings) -> dict[str, Any]:
    """Return the settings that the input has decided otherwise than is usual."""
    chosen: dict[str, Any] = {}
    if settings.text.tokenize is None and corpus.tokenizer.tokenize != "space":
        chosen["tokenize"] = corpus.tokenizer.tokenize
    if settings.vocabulary.min_count is None and corpus.min_count != MIN_COUNT:
        chosen["min_count"] = corpus.min_count
    return chosen


def report_choices(chosen: Values) -> None:
    if chosen:
        log.info("chosen for this input: %s", ", ".join(flag(name, value) for name, value in chosen.items()))


def read_held_out(source: Source, trained: Corpus, settings: Settings, pool: ThreadPool) -> Corpus:
    """Read other text in the vocabulary of the trained corpus."""
    phrases = trained.tokenizer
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


def encode_corpus(source: Source, settings: Settings, directory: PathLike | None) -> Corpus:
    """Read a corpus without training on it, and write it to the directory and to --save-vocab where those are given."""
    store = None if directory is None else corpus_store(directory)
    with ThreadPool(settings.job.threads) as pool, store.locked() if store else nullcontext():
        read = source.read(settings, pool, fingerprinted=bool(store))
        refuse_lower_min_count(read, settings)
        read = choose_words(read, settings, pool)
        report_choices(chosen_in_reading(read, settings))
        if store:
            save_corpus(read, store)
    if settings.vocabulary.save_vocab:
        read.vocabulary.save(settings.vocabulary.save_vocab)
    return read
