"""From a source to a corpus with the vocabulary that the settings ask for."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.encoded import Corpus, corpus_store, encode, save_corpus
from w2vfast.corpus.hints import paired_words, warn_of_odd_tokens
from w2vfast.corpus.preparing import preparation_of, prepared, with_phrases_loaded
from w2vfast.corpus.sources import Fingerprint, Source
from w2vfast.corpus.token_ids import UNKNOWN
from w2vfast.corpus.vocabulary import SENTENCE_END, Vocabulary, read_vocabulary
from w2vfast.errors import Error, UsageError
from w2vfast.settings.declarations import TABLE_OPTIONS, CorpusSettings
from w2vfast.system.files import PathLike
from w2vfast.system.outputs import check_outputs
from w2vfast.system.progress import logger
from w2vfast.system.threads import ThreadPool, in_background
from w2vfast.text.preparation import Phrases

log = logger(__name__)
_WORRYING_SHARE = 0.25


def _lacking(stored: Phrases, asked: Phrases) -> str | None:
    if asked.lowercase and not stored.lowercase:
        return "--lowercase"
    if asked.tokenize == "words" and stored.tokenize != "words":
        return "--tokenize words"
    if asked.passes and asked.passes != stored.passes:
        return "these --phrases"
    return None


def read_tokens(source: Source, settings: CorpusSettings, pool: ThreadPool, fingerprinted: bool) -> Corpus:
    """With all the words that the source has."""
    if source.encoded:
        corpus = source.load_encoded(settings, pool)
        if lacking := _lacking(corpus.preparation, preparation_of(settings)):
            raise UsageError(f"{source.encoded} was encoded without {lacking}; encode the text again with it")
        return corpus
    blocks = source.blocks(settings, pool)
    fingerprint = Fingerprint()
    blocks = fingerprint.passing(blocks) if fingerprinted else blocks
    corpus = encode(prepared(blocks, settings, pool), settings.temp_dir, pool)
    if not len(corpus.ids):
        raise Error("the corpus is empty: it holds no tokens")
    warn_of_odd_tokens(corpus, settings)
    return replace(corpus, preparation=preparation_of(settings), fingerprint=str(fingerprint) if fingerprinted else "")


def _ranked(counts: Array, settings: CorpusSettings, wanted: Array | None) -> Array:
    """The words to keep, by falling count and then by first appearance."""

    def by_count(kept: Array) -> Array:
        words = np.flatnonzero(kept).astype(np.uint32)
        return words[np.argsort(-counts[words], kind="stable")]

    words = by_count(counts >= max(1, settings.min_count))[: settings.max_vocab]
    if wanted is None:
        return words
    wanted[words] = True
    return by_count(wanted & (counts > 0))


def _has_neighbours(corpus: Corpus) -> bool:
    """Whether any line has two words of the vocabulary."""
    return any(len(words) for words in paired_words(corpus))


def _with_vocabulary(corpus: Corpus, vocabulary: Vocabulary, settings: CorpusSettings, pool: ThreadPool) -> Corpus:
    return corpus.renumbered(vocabulary, vocabulary.numbers_of(corpus.vocabulary, pool), settings.temp_dir, pool)


def read_held_out(source: Source, trained: Corpus, settings: CorpusSettings, pool: ThreadPool) -> Corpus:
    """Other text, in the vocabulary of the trained corpus."""
    phrases = trained.preparation
    changes: dict[str, Any] = {"lowercase": phrases.lowercase, "tokenize": phrases.tokenize, "phrases": phrases}
    changes["word_rule"] = phrases.word_rule
    if not source.looks_like_table(settings.column):
        changes |= {name: declared.default for name, declared in TABLE_OPTIONS.items()}
    settings = replace(settings, **changes)
    tokens = read_tokens(source, settings, pool, fingerprinted=False)
    corpus = _with_vocabulary(tokens, trained.vocabulary, settings, pool)
    if not _has_neighbours(corpus):
        raise Error("no line of the --valid text has two words of the vocabulary")
    return corpus


def _listed(path: PathLike, corpus: Corpus, settings: CorpusSettings, pool: ThreadPool) -> Vocabulary:
    """The first row of word2vec.c's files is no word, unless the text has it."""
    listed = read_vocabulary(path, settings.encoding, settings.encoding_errors)
    first = np.zeros(1, np.uint32)
    if (
        listed.take(first).words() == [SENTENCE_END]
        and corpus.vocabulary.numbers_of(listed.take(first), pool) == UNKNOWN
    ):
        return listed.take(np.arange(1, len(listed), dtype=np.uint32))
    return listed


def choose_words(corpus: Corpus, settings: CorpusSettings, pool: ThreadPool, known: Vocabulary | None = None) -> Corpus:
    """Apply --read-vocab, --min-count and --max-vocab. Known words stay, however rare."""
    listed = _listed(settings.read_vocab, corpus, settings, pool) if settings.read_vocab else corpus.vocabulary
    wanted = known.numbers_of(listed, pool) != UNKNOWN if known else None
    words = in_background(_ranked, listed.counts, settings, wanted)
    if len(words) < 2:
        flags = "--max-vocab" if settings.max_vocab == 1 else f"--min-count {settings.min_count}"
        raise Error(
            f"{flags} leaves {len(words)} of {len(listed):,} distinct words, and training needs at least two; "
            "change it, or give more text"
        )
    if settings.read_vocab:
        chosen = _with_vocabulary(corpus, listed.take(words), settings, pool)
    else:
        numbers = np.full(len(listed), UNKNOWN, np.uint32)
        numbers[words] = np.arange(len(words), dtype=np.uint32)
        chosen = corpus.renumbered(listed.take(words), numbers, settings.temp_dir, pool)
    _report(chosen, settings)
    return replace(chosen, min_count=max(corpus.min_count, settings.min_count))


def _report(corpus: Corpus, settings: CorpusSettings) -> None:
    dropped = 1 - corpus.tokens / len(corpus.ids)
    flags = f"--min-count {settings.min_count}"
    if settings.max_vocab:
        flags += " with --max-vocab"
    if settings.read_vocab:
        flags += " with --read-vocab"
    if not _has_neighbours(corpus):
        raise Error(
            f"no line has two words of the vocabulary (at {flags}), so no word has a context; "
            "put a sentence or document on each line, with white space between its tokens"
        )
    log.info(
        "%s tokens, %s words in the vocabulary, %.1f%% of tokens dropped",
        f"{len(corpus.ids):,}",
        f"{len(corpus.vocabulary):,}",
        100 * dropped,
    )
    if settings.min_count < corpus.min_count > 1:
        log.warning("this corpus was encoded with --min-count %d, so rarer words are missing", corpus.min_count)
    if dropped > _WORRYING_SHARE:
        log.warning("%s drops %.0f%% of the tokens; relax it to keep more words", flags, 100 * dropped)


def read_corpus(source: Source, settings: CorpusSettings, directory: PathLike | None = None) -> Corpus:
    """Read a corpus without training on it, and write it to the directory and to --save-vocab where those are given."""
    check_outputs([settings.save_vocab], [*source.paths, settings.read_vocab, settings.phrases])
    settings = with_phrases_loaded(settings).consistent()
    store = None if directory is None else corpus_store(directory)
    with ThreadPool(settings.threads) as pool, store.locked() if store else nullcontext():
        corpus = choose_words(read_tokens(source, settings, pool, fingerprinted=bool(store)), settings, pool)
        if store:
            save_corpus(corpus, store)
    if settings.save_vocab:
        corpus.vocabulary.save(settings.save_vocab)
    return corpus
