"""Arrays of numbers that were given as a corpus: walks, which may have padding, and adjacency matrices."""

import re

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.corpus.encoded import Corpus, encode_numbers
from w2vfast.errors import Error, flag
from w2vfast.system.files import PathLike
from w2vfast.system.progress import logger
from w2vfast.system.threads import ThreadPool
from w2vfast.text.tokens import NUMBER
from w2vfast.token_ids import UNKNOWN, starts_line, word_of

log = logger(__name__)
_TOKENS_SEEN = 100_000
_PADDING = re.compile(r"-\d+|0|<pad>|\[pad\]", re.IGNORECASE)


def walk_array_corpus(walks: Array, temp_dir: PathLike | None, pool: ThreadPool) -> Corpus:
    """Encode a matrix of integers, with a walk in each row."""
    low = int(walks.min()) if walks.size else 0
    is_dense = int(walks.max(initial=low)) - low < min(4 * walks.size, 2**31) and abs(low) < 2**62
    values = np.arange(low, int(walks.max(initial=low)) + 1) if is_dense else np.unique(walks)
    is_first = np.arange(walks.shape[1]) == 0

    def part(rows: Array) -> tuple[Array, Array]:
        numbers = rows.astype(np.int64) - low if is_dense else values.searchsorted(rows)
        return numbers.ravel(), np.tile(is_first, len(rows))

    parts = (part(walks[rows]) for rows in batches(walks))
    return encode_numbers(parts, len(values), lambda used: list(map(str, values[used].tolist())), temp_dir, pool)


def refuse_adjacency_matrix(corpus: Corpus) -> None:
    """Refuse a corpus that is square, and holds only two values, or mostly zeros."""
    if corpus.lines < 3 or len(corpus.ids) != corpus.lines**2:
        return
    commonest = int(corpus.occurrences.argmax())
    words = corpus.vocabulary.words()
    is_zero = bool(NUMBER.fullmatch(words[commonest])) and float(words[commonest]) == 0
    is_binary = all(re.fullmatch(r"True|False|[01](\.0*(e\+00)?)?", word) for word in words)
    if is_binary or (is_zero and 2 * corpus.occurrences[commonest] > len(corpus.ids)):
        raise Error(
            "the corpus is an adjacency matrix; give it to train_graph as scipy.sparse.csr_array(matrix). "
            f"If its rows are sentences, give {flag('tokenize', 'space')}"
        )


def _padding(corpus: Corpus) -> int | None:
    """Return the word that fills the lines up to one length. It stands only at their ends."""
    starts = np.flatnonzero(starts_line(corpus.ids[:_TOKENS_SEEN]))
    width = int(starts[1]) if len(starts) > 1 else len(corpus.ids)
    if len(corpus.ids) % width or (np.diff(starts) != width).any():
        return None
    rows = word_of(corpus.ids[: len(starts) * width]).reshape(-1, width)
    candidates = np.unique(rows[:, [0, -1]]).astype(np.uint32)
    for candidate, spelling in zip(candidates, corpus.vocabulary.take(candidates).words(), strict=True):
        if _PADDING.fullmatch(spelling) and _is_the_only_sign(corpus, spelling) and _pads(rows == candidate, spelling):
            return int(candidate)
    return None


def _pads(is_it: Array, spelling: str) -> bool:
    at_start = np.logical_and.accumulate(is_it, axis=1)
    at_end = np.logical_and.accumulate(is_it[:, ::-1], axis=1)[:, ::-1]
    if (is_it & ~at_start & ~at_end).any():
        return False
    return spelling != "0" or bool(np.mean(is_it.sum(axis=1) > 1) > 0.1)  # or else 0 is a node like the others


def _is_the_only_sign(corpus: Corpus, spelling: str) -> bool:
    """Return whether this is the only negative number. Where others are negative too, they are ids."""
    first_bytes = corpus.vocabulary.word_bytes[corpus.vocabulary.starts[:-1]]
    return not spelling.startswith("-") or bool(np.count_nonzero(first_bytes == ord("-")) == 1)


def without_padding(corpus: Corpus, temp_dir: PathLike | None, pool: ThreadPool) -> Corpus:
    padding = _padding(corpus)
    if padding is None:
        return corpus
    (spelling,) = corpus.vocabulary.take(np.array([padding], np.uint32)).words()
    log.info("leaving out %r, which pads the lines; %s keeps it", spelling, flag("tokenize", "space"))
    kept = np.delete(np.arange(len(corpus.vocabulary), dtype=np.uint32), padding)
    numbers = np.insert(np.arange(len(kept), dtype=np.uint32), padding, UNKNOWN)
    return corpus.renumbered(corpus.vocabulary.take(kept), numbers, temp_dir, pool)
