"""A graph's walks, as an encoded corpus and as text."""

import shutil
import tempfile
from collections.abc import Iterator

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.compiler.jit import kernel
from w2vfast.compiler.rng import derive_key, random_bits
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.escapes import MAX_TOKEN_BYTES
from w2vfast.corpus.token_ids import starts_line, word_of
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.errors import Error
from w2vfast.graphs.adjacency import Adjacency
from w2vfast.graphs.node2vec import Walker, walk_ids
from w2vfast.settings.graphs import GraphSettings
from w2vfast.system.files import PathLike, explained
from w2vfast.system.outputs import write_compressed
from w2vfast.system.progress import bar
from w2vfast.system.scratch import ScratchArray
from w2vfast.system.threads import ThreadPool
from w2vfast.training.checkpoint import digest

_STEPS_AT_ONCE = 1 << 17
#: The streams of random draws. Training has those below.
_ORDER = 3
_STEPS = 4


def check_names(names: list[str], settings: GraphSettings) -> None:
    for name in names:
        if name.isalnum() and len(name) < MAX_TOKEN_BYTES // 4:
            continue
        if not name or "\0" in name or len(name.encode(errors="replace")) > MAX_TOKEN_BYTES // 2:
            raise Error(f"the node {name[:40]!r} is empty, holds a NUL or has over {MAX_TOKEN_BYTES // 2:,} bytes")
        if settings.save_walks and name.split() != [name]:
            raise Error(f"--save-walks cannot hold the node {name!r}, since it has white space; rename it")


def check_room_for_walks(graph: Adjacency, settings: GraphSettings) -> None:
    degrees = np.diff(graph.starts)
    has_dead_ends = not degrees[graph.neighbours].all() if settings.directed else False
    length = 2 if has_dead_ends else settings.walk_length  # at least
    needed = 4 * settings.walks * length * int(np.count_nonzero(degrees))
    directory = settings.temp_dir or tempfile.gettempdir()
    with explained(f"write to {directory} (see --temp-dir)"):
        free = shutil.disk_usage(directory).free
    if needed > free:
        raise Error(
            f"the walks need {needed / 1e9:,.1f} GB in {directory}, and {free / 1e9:,.1f} GB are free; "
            "lower --walks or --walk-length, or name another --temp-dir"
        )


def _starts(nodes: int, settings: GraphSettings) -> Iterator[tuple[Array, Array]]:
    """The first nodes and the keys of some walks. Each round starts from every node, in an order of its own."""
    step = max(1, _STEPS_AT_ONCE // settings.walk_length)
    for turn in range(settings.walks):
        order = np.argsort(random_bits(derive_key(settings.seed, _ORDER, turn), np.arange(nodes)))
        key = derive_key(settings.seed, _STEPS, turn)
        for first in range(0, nodes, step):
            yield order[first : first + step], random_bits(key, order[first : first + step])


@kernel
def _count(ids: Array, counts: Array) -> None:
    for token in ids:
        counts[word_of(token)] += 1


def walk_corpus(graph: Adjacency, names: list[str], settings: GraphSettings, pool: ThreadPool) -> Corpus:
    """It depends only on the graph and the settings, and not on the threads."""
    walker = Walker(graph, 1 / settings.p, 1 / settings.q)
    scratch = ScratchArray(settings.temp_dir)
    counts = np.zeros(len(names), np.int64)
    length = 0

    def walk(starts: tuple[Array, Array]) -> tuple[Array, int]:
        first_nodes, keys = starts
        return walk_ids(walker, first_nodes, keys, settings.walk_length), len(first_nodes)

    with bar("walking", settings.walks * len(names), " walks") as advance:
        for ids, walks in pool.stream(walk, _starts(len(names), settings)):
            scratch.write(ids, length)
            _count(ids, counts)
            length += len(ids)
            advance(walks)
    vocabulary = Vocabulary.of(names, counts)
    fingerprint = digest(*graph, vocabulary.word_bytes) if settings.checkpoint or settings.mpi else ""
    lines = settings.walks * len(names)
    return Corpus(scratch.mapped(length), vocabulary, counts, lines, fingerprint=fingerprint, scratch=scratch)


def save_walks(corpus: Corpus, path: PathLike) -> None:
    sizes = np.diff(corpus.vocabulary.starts)
    with write_compressed(path) as file, bar("writing walks", len(corpus.ids), " steps") as advance:
        for part in batches(corpus.ids):
            nodes = word_of(corpus.ids[part])
            text = corpus.vocabulary.spell(nodes)  # each is followed by a line feed
            goes_on = np.flatnonzero(starts_line(corpus.ids[part.start + 1 : part.stop + 1]) == 0)
            text[np.cumsum(sizes[nodes])[goes_on] - 1] = ord(" ")
            file.write(text.data)
            advance(len(nodes))
