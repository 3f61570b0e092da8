"""Warnings of a corpus that can be trained on, but is probably not what its user meant."""

import re
from collections.abc import Iterator

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.token_ids import starts_line, word_of
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.settings.declarations import TextSettings
from w2vfast.system.progress import logger

log = logger(__name__)
_LONG_TOKEN_BYTES = 45
#: In English prose, about a tenth of the tokens end in punctuation.
_PUNCTUATED_SHARE = 0.04
_PUNCTUATION = list(b".,;:!?")
_COMMENT_LINES = 20
_WORDS_SEEN = 20_000


def _long_and_punctuated(vocabulary: Vocabulary) -> tuple[int, int]:
    """The numbers of such tokens."""
    long = 0
    punctuated = 0
    for rows in batches(vocabulary.counts):
        counts = vocabulary.counts[rows]
        starts = vocabulary.starts[rows.start : rows.stop + 1]
        sizes = np.diff(starts) - 1
        ends_in_punctuation = np.isin(vocabulary.word_bytes[starts[1:] - 2], _PUNCTUATION)
        long += counts[sizes > _LONG_TOKEN_BYTES].sum()
        punctuated += counts[ends_in_punctuation & (sizes > 3)].sum()
    return long, punctuated


def _is_padded(vocabulary: Vocabulary) -> bool:
    """Whether the first words are all numbers, and -1 is the only negative one."""
    text = vocabulary.word_bytes[: vocabulary.starts[min(len(vocabulary), _WORDS_SEEN)]].tobytes()
    return re.findall(rb"[^\d\n].*", text) == [b"-1"]


def _warn_of_graphs(corpus: Corpus) -> None:
    """The last lines are looked at, since comments come first."""
    last = corpus.ids[-_WORDS_SEEN:]
    starts = np.flatnonzero(starts_line(last))
    lengths = np.diff(starts, append=len(last))[min(len(starts) // 2, _COMMENT_LINES) :]
    remedy = "for node vectors, use `w2vfast graph` or train_graph"
    if len(lengths) > 1 and (lengths == 2).all():
        log.warning("every line has two tokens, as in an edge list; %s", remedy)
    elif len(corpus.vocabulary) == 2 and corpus.lines > 2 and len(corpus.ids) == corpus.lines**2:
        log.warning("the corpus looks like an adjacency matrix; %s", remedy)


def warn_of_odd_tokens(corpus: Corpus, settings: TextSettings) -> None:
    if _is_padded(corpus.vocabulary):
        log.warning("-1 is trained as a token; if it pads the walks, leave it out, or mask it with numpy.ma")
    if settings.group_by:
        return
    _warn_of_graphs(corpus)
    long, punctuated = _long_and_punctuated(corpus.vocabulary)
    if 2 * long > len(corpus.ids):
        log.warning("most tokens are very long, so the text looks unsegmented; put spaces between its words")
    elif punctuated > _PUNCTUATED_SHARE * len(corpus.ids) and not settings.is_chosen("tokenize"):
        log.warning(
            "%.0f%% of the tokens end in punctuation, which makes 'war' and 'war.' two words; "
            "for raw text, use --tokenize words",
            100 * punctuated / len(corpus.ids),
        )


def paired_words(corpus: Corpus) -> Iterator[Array]:
    """For each part of the corpus, the words that share a line with another word of the vocabulary."""
    line = 0
    last_line = -1
    last_word = 0
    for part in batches(corpus.ids):
        lines = line + np.cumsum(starts_line(corpus.ids[part]), dtype=np.int64)
        line = lines[-1]
        words = word_of(corpus.ids[part])
        is_known = words < len(corpus.vocabulary)
        lines = np.append(last_line, lines[is_known])
        words = np.append(last_word, words[is_known])
        is_pair = np.diff(lines) == 0
        yield np.append(words[:-1][is_pair], words[1:][is_pair])
        last_line = lines[-1]
        last_word = words[-1]


def warn_of_lone_words(corpus: Corpus, trained_before: list[str]) -> None:
    is_alone = np.ones(len(corpus.vocabulary), np.bool_)
    for words in paired_words(corpus):
        is_alone[words] = False
        if not is_alone.any():
            return
    old = set(trained_before)
    alone = [
        word for word in corpus.vocabulary.take(np.flatnonzero(is_alone).astype(np.uint32)).words() if word not in old
    ]
    if alone:
        log.warning(
            "%s items, such as %r, never share a line with another, so their vectors are random",
            f"{len(alone):,}",
            alone[0],
        )
