"""Which of a corpus's words make the vocabulary."""

from dataclasses import replace

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.vocabulary import SENTENCE_END, Vocabulary, read_vocabulary
from w2vfast.errors import Error, UsageError, flag
from w2vfast.settings.reading import MIN_COUNT
from w2vfast.settings.settings import Settings
from w2vfast.system.files import PathLike
from w2vfast.system.progress import logger
from w2vfast.system.threads import ThreadPool, in_background
from w2vfast.token_ids import UNKNOWN

log = logger(__name__)


def _default_min_count(counts: Array) -> int:
    """Return the usual minimum count, or else the highest that keeps half of the tokens, and two words."""
    for min_count in range(MIN_COUNT, 1, -1):
        kept = counts[counts >= min_count]
        if len(kept) > 1 and 2 * kept.sum() >= counts.sum():
            return min_count
    return 1


def refuse_lower_min_count(corpus: Corpus, settings: Settings) -> None:
    asked = settings.vocabulary.min_count
    if asked is not None and max(1, asked) < corpus.min_count and corpus.tokens < len(corpus.ids):
        raise UsageError(
            f"this corpus was encoded with {flag('min_count', corpus.min_count)}, so its rarer words are gone; "
            f"give that here too, or encode the text again with {flag('min_count', asked)}"
        )


def _ranked(counts: Array, min_count: int, max_vocab: int | None, wanted: Array | None) -> Array:
    """Return the words to keep, by falling count and then by first appearance."""

    def by_count(kept: Array) -> Array:
        words = np.flatnonzero(kept).astype(np.uint32)
        return words[np.argsort(-counts[words], kind="stable")]

    words = by_count(counts >= max(1, min_count))[:max_vocab]
    if wanted is None:
        return words
    wanted[words] = True
    return by_count(wanted & (counts > 0))


def with_vocabulary(corpus: Corpus, vocabulary: Vocabulary, temp_dir: PathLike | None, pool: ThreadPool) -> Corpus:
    return corpus.renumbered(vocabulary, vocabulary.numbers_of(corpus.vocabulary, pool), temp_dir, pool)


def _listed(path: PathLike, corpus: Corpus, settings: Settings, pool: ThreadPool) -> Vocabulary:
    """Read a given vocabulary. The first row of word2vec.c's files is no word, unless the text has it."""
    listed = read_vocabulary(path, settings.text.encoding, settings.text.encoding_errors)
    first = listed.take(np.zeros(1, np.uint32))
    if first.words() == [SENTENCE_END] and corpus.vocabulary.numbers_of(first, pool) == UNKNOWN:
        return listed.take(np.arange(1, len(listed), dtype=np.uint32))
    return listed


def choose_words(corpus: Corpus, settings: Settings, pool: ThreadPool, known: Vocabulary | None = None) -> Corpus:
    """Apply --read-vocab, --min-count and --max-vocab. Known words stay, however rare."""
    limits = settings.vocabulary
    listed = _listed(limits.read_vocab, corpus, settings, pool) if limits.read_vocab else corpus.vocabulary
    wanted = known.numbers_of(listed, pool) != UNKNOWN if known else None
    min_count = limits.min_count
    if min_count is None:
        min_count = max(_default_min_count(listed.counts), corpus.min_count)
    words = in_background(_ranked, listed.counts, min_count, limits.max_vocab, wanted)
    if len(words) < 2:
        cause = flag("max_vocab") if limits.max_vocab == 1 else flag("min_count", min_count)
        raise Error(
            f"{cause} leaves {len(words)} of {len(listed):,} distinct words, and training needs at least two; "
            "change it, or give more text"
        )
    if limits.read_vocab:
        chosen = with_vocabulary(corpus, listed.take(words), settings.job.temp_dir, pool)
    else:
        numbers = np.full(len(listed), UNKNOWN, np.uint32)
        numbers[words] = np.arange(len(words), dtype=np.uint32)
        chosen = corpus.renumbered(listed.take(words), numbers, settings.job.temp_dir, pool)
    chosen = replace(chosen, min_count=max(corpus.min_count, min_count))
    if not chosen.is_paired.any() and not (settings.start.update and settings.text.ids):
        raise Error(
            f"no line has two words of the vocabulary (at {flag('min_count', min_count)}), so no word has a context; "
            "put a sentence or document on each line, with white space between its tokens"
        )
    dropped = 1 - chosen.tokens / len(chosen.ids)
    log.info(
        "%s tokens, %s words in the vocabulary, %.1f%% of tokens dropped",
        f"{len(chosen.ids):,}",
        f"{len(words):,}",
        100 * dropped,
    )
    return chosen
