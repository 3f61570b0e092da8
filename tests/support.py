"""Small corpora with known structure, and ways to run the product."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

import w2vfast
from w2vfast.corpus.reading import read_corpus
from w2vfast.model.weights import new_weights
from w2vfast.parallel.hogwild import Hogwild
from w2vfast.settings.settings import Settings
from w2vfast.system.cores import Threads
from w2vfast.system.threads import ThreadPool
from w2vfast.training.checkpoint import Checkpoint
from w2vfast.training.loop import run_epochs
from w2vfast.training.trainer import Trainer

FIXTURES = Path(__file__).parent / "fixtures"
MODES = list(product(("skipgram", "cbow"), ("ns", "hs", "nce", "softmax")))
MAIN_MODES = [mode for mode in MODES if mode[1] in ("ns", "hs")]
#: One width for most tests, because each width is compiled anew.
SMALL = {"dim": 16, "threads": 1, "min_count": 1, "sample": 0}
FLAGS = "--dim 16 --threads 1 --min-count 1 --sample 0"
COMMAND = f"{sys.executable} -m w2vfast"


class Ended(NamedTuple):
    status: int
    out: str
    err: str

    def failed_with(self, *parts, status=1):
        """A short error that has all these parts."""
        message = self.err[self.err.find("error: ") :]
        assert (self.status, "Traceback" in self.err) == (status, False), self.err
        return len(message.splitlines()) <= 2 and all(part in message for part in parts)


def shell(line, **environment):
    ended = subprocess.run(["bash", "-c", line], capture_output=True, env=os.environ | environment, timeout=500)
    return Ended(ended.returncode, ended.stdout.decode(), ended.stderr.decode())


def start(line, **options):
    return subprocess.Popen(f"{COMMAND} {line}".split(), stderr=subprocess.PIPE, text=True, **options)


def wait_until(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def train(corpus, **settings):
    return w2vfast.train(corpus, **SMALL | settings)


def hyperparameters(**settings):
    return Settings.of(SMALL | {"epochs": 5, "learning_rate": 0.05, "min_learning_rate": 5e-6} | settings).hyper


def ids_of(lines):
    ids = np.array([2 * word + (at == 0) for line in lines for at, word in enumerate(line)], np.uint32)
    ids.flags.writeable = False  # as a mapped file is, so that the same kernels serve
    return ids


@contextmanager
def one_thread_trainer(lines, counts, hyper, **more):
    ids = ids_of(lines)
    with Threads(1) as threads:
        yield Trainer(ids, counts, hyper, Hogwild(threads, len(ids), len(ids) * hyper.epochs, hyper.dim), **more)


def train_arrays(lines, counts, hyper, prepare=lambda weights: None):
    """The trainer alone, on a 2-D array of words."""
    with ThreadPool(1) as pool, one_thread_trainer(lines.tolist(), counts, hyper) as trainer:
        prepare(weights := new_weights(len(counts), hyper, pool))
        trainer.start(weights)
        run_epochs(trainer, lines.size, None, Checkpoint(), lambda _: None)
    return weights


def epoch_records(corpus, **settings):
    records = []
    train(corpus, on_epoch=lambda record, _: records.append(record), **settings)
    return records


def read_records(path):
    return list(map(json.loads, Path(path).read_text().splitlines()))


def planted_lines(lines=1500, length=12, groups="abcde", size=6, seed=1):
    """A line's words all come from one group, which is their first letter."""
    rng = np.random.default_rng(seed)
    return [[f"{group}{n}" for n in rng.integers(size, size=length)] for group in rng.choice(list(groups), lines)]


def purity(vectors, words=None):
    """The share of the words' three nearest neighbours that are of their group."""
    return np.mean([near[0] == word[0] for word in words or vectors.words for near, _ in vectors.similar(word, 3)])


def write_lines(path, lines):
    Path(path).write_text("".join(" ".join(line) + "\n" for line in lines))
    return Path(path)


def same(one, other):
    return one.words == other.words and one.matrix.tobytes() == other.matrix.tobytes()


def lines_of(corpus, **settings):
    """The tokens that training would see."""
    read = read_corpus(corpus, {"min_count": 1} | settings)
    words = read.vocabulary.words()
    lines = np.split(read.ids >> 1, np.flatnonzero(read.ids & 1)[1:])
    return [[words[word] for word in line.tolist() if word < len(words)] for line in lines]
