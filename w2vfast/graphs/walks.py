"""A graph's walks, as an encoded corpus and as text."""

import tempfile
from collections.abc import Iterator

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.jit import kernel
from w2vfast.compiler.rng import derive_key, random_bits
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.escapes import MAX_TOKEN_BYTES
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.errors import Error, flag
from w2vfast.graphs.adjacency import Adjacency
from w2vfast.graphs.node2vec import Walker, walk_ids
from w2vfast.settings.graphs import WalkSettings
from w2vfast.settings.settings import Settings
from w2vfast.system.files import PathLike, explained
from w2vfast.system.outputs import write_compressed
from w2vfast.system.progress import bar
from w2vfast.system.resources import check_room
from w2vfast.system.scratch import ScratchArray
from w2vfast.system.threads import ThreadPool
from w2vfast.token_ids import starts_line, word_of

_STEPS_AT_ONCE = 1 << 17
_TRIAL_WALKS = 256
WALKS = 10
#: Short walks get more starts, until a node has as many steps as 10 walks of 40 nodes give it.
_LEAST_STEPS = 390
_MOST_WALKS = 1000
#: The streams of random draws. Training has those below.
_ORDER = 3
_STEPS = 4


def check_names(names: list[str], settings: Settings) -> None:
    for name in names:
        if name.isalnum() and len(name) < MAX_TOKEN_BYTES // 4:
            continue
        if not name or "\0" in name or len(name.encode(errors="replace")) > MAX_TOKEN_BYTES // 2:
            raise Error(f"the node {name[:40]!r} is empty, holds a NUL or has over {MAX_TOKEN_BYTES // 2:,} bytes")
        if settings.walking.save_walks and name.split() != [name]:
            raise Error(f"{flag('save_walks')} cannot hold the node {name!r}, since it has white space; rename it")


def _mean_length(graph: Adjacency, walking: WalkSettings) -> float:
    """Estimate the mean length from some walks, since dead ends cut them short.

    One that goes far is taken to reach its end.
    """
    nodes = len(graph.starts) - 1
    keys = random_bits(derive_key(0, _STEPS), np.arange(_TRIAL_WALKS))
    length = min(walking.walk_length, _STEPS_AT_ONCE // _TRIAL_WALKS)
    ids = walk_ids(Walker(graph, 1.0, 1.0), (keys % np.uint64(nodes)).astype(np.int64), keys, length)
    lengths = np.diff(np.flatnonzero(starts_line(ids)), append=len(ids))
    return float(np.where(lengths == length, walking.walk_length, lengths).mean())


def default_walks(graph: Adjacency, walking: WalkSettings) -> int:
    steps = max(_mean_length(graph, walking) - 1, _LEAST_STEPS / _MOST_WALKS)
    return max(WALKS, round(_LEAST_STEPS / steps))


def check_room_for_walks(graph: Adjacency, settings: Settings) -> None:
    needed = 4 * settings.walking.walks * (len(graph.starts) - 1) * _mean_length(graph, settings.walking)
    directory = settings.job.temp_dir or tempfile.gettempdir()
    advice = f"; lower {flag('walks')} or {flag('walk_length')}, or name another {flag('temp_dir')}"
    with explained(f"write to {directory} (see {flag('temp_dir')})"):
        check_room(f"to {directory}", directory, needed, "the walks need", advice)


def _starts(nodes: int, settings: Settings) -> Iterator[tuple[Array, Array]]:
    """Yield the first nodes and the keys of some walks. Each round starts from every node, in an order of its own."""
    step = max(1, _STEPS_AT_ONCE // settings.walking.walk_length)
    for turn in range(settings.walking.walks):
        order = np.argsort(random_bits(derive_key(settings.hyper.seed, _ORDER, turn), np.arange(nodes)))
        key = derive_key(settings.hyper.seed, _STEPS, turn)
        for first in range(0, nodes, step):
            yield order[first : first + step], random_bits(key, order[first : first + step])


@kernel
def _count(ids: Array, counts: Array) -> None:
    for token in ids:
        counts[word_of(token)] += 1


def walk_corpus(graph: Adjacency, names: list[str], settings: Settings, pool: ThreadPool) -> Corpus:
    """Draw the walks. They depend on the graph and the settings, and not on the threads."""
    walker = Walker(graph, 1 / settings.walking.p, 1 / settings.walking.q)
    scratch = ScratchArray(settings.job.temp_dir)
    counts = np.zeros(len(names), np.int64)
    length = 0

    def walk(starts: tuple[Array, Array]) -> tuple[Array, int]:
        first_nodes, keys = starts
        return walk_ids(walker, first_nodes, keys, settings.walking.walk_length), len(first_nodes)

    with bar("walking", settings.walking.walks * len(names), " walks") as advance:
        for ids, walks in pool.stream(walk, _starts(len(names), settings)):
            scratch.write(ids, length)
            _count(ids, counts)
            length += len(ids)
            advance(walks)
    vocabulary = Vocabulary.of(names, counts)
    lines = settings.walking.walks * len(names)
    return Corpus(scratch.mapped(length), vocabulary, counts, lines, scratch=scratch)


def save_walks(corpus: Corpus, path: PathLike) -> None:
    with write_compressed(path) as file:
        file.writelines(block.text for block in corpus.blocks())
