"""Small corpora with known structure, and ways to run the product."""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from string import Template
from typing import NamedTuple

import numpy as np
import pytest

import w2vfast
from w2vfast.api import read_corpus
from w2vfast.cli.commands import run as run_in_process
from w2vfast.model.weights import new_weights
from w2vfast.parallel.hogwild import Hogwild
from w2vfast.settings.hyperparameters import Hyperparameters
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
PYTHON = f'"{sys.executable}"'
COMMAND = f"{PYTHON} -m w2vfast"
MPIEXEC = Path(sys.executable).with_name("mpiexec")
IS_WINDOWS = sys.platform == "win32"


class Ended(NamedTuple):
    status: int
    out: str
    err: str

    def failed_with(self, *parts, status=1):
        """A short error that has all these parts."""
        message = self.err[self.err.find("error: ") :]
        assert (self.status, "Traceback" in self.err) == (status, False), self.err
        return len(message.splitlines()) <= 2 and all(part in message for part in parts)


def needs(feature, present):
    return pytest.mark.skipif(not present, reason=f"this platform has no {feature}")


needs_posix_signals = needs("POSIX signals", not IS_WINDOWS)
needs_mpi = needs("mpiexec beside Python", MPIEXEC.exists())


def words_of(line):
    """As a shell splits them, except that a backslash is a part of a path."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split = True
    lexer.escape = ""
    return list(lexer)


def require_processes():
    if os.environ.get("W2VFAST_TESTS_EMULATED"):
        pytest.skip("the emulator cannot start a second Python")


def run(line, stdin=b"", cwd=None, **environment):
    """One program, without a shell."""
    require_processes()
    return _ended(words_of(line), input=stdin, cwd=cwd, env=os.environ | environment)


def shell(line, **environment):
    """For pipes, redirections and ulimit."""
    require_processes()
    if IS_WINDOWS:
        pytest.skip("this platform has no POSIX shell")
    return _ended(["bash", "-c", line], env=os.environ | environment)


def _ended(arguments, **options):
    ended = subprocess.run(arguments, capture_output=True, timeout=500, **options)
    streams = (stream.decode(errors="replace").replace(os.linesep, "\n") for stream in (ended.stdout, ended.stderr))
    return Ended(ended.returncode, *streams)


def start(line, **options):
    require_processes()
    return subprocess.Popen(words_of(f"{COMMAND} {line}"), stderr=subprocess.PIPE, encoding="utf-8", **options)


def run_example(script):
    """A shell script of the manual. Its plain lines run in this process, so that they need no shell."""
    variables = {}
    for line in filter(None, script.splitlines()):
        if assignment := re.fullmatch(r'(\w+)="(.*)"', line):
            variables[assignment[1]] = assignment[2]
        elif line.startswith("w2vfast") and ">" not in line:
            assert run_in_process(words_of(Template(line).substitute(variables))[1:]) == 0, line
        elif not IS_WINDOWS:
            ended = shell(line, PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
            assert ended.status == 0, ended.err


def wait_until(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def train(corpus, **settings):
    return w2vfast.train(corpus, **SMALL | settings)


def hyperparameters(**settings):
    usual = {"dim": 16, "sample": 0, "epochs": 5, "learning_rate": 0.05, "min_learning_rate": 5e-6}
    return Hyperparameters(**usual | settings)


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
    return list(map(json.loads, Path(path).read_text("utf-8").splitlines()))


def planted_lines(lines=1500, length=12, groups="abcde", size=6, seed=1):
    """A line's words all come from one group, which is their first letter."""
    rng = np.random.default_rng(seed)
    return [[f"{group}{n}" for n in rng.integers(size, size=length)] for group in rng.choice(list(groups), lines)]


def purity(vectors, words=None):
    """The share of the words' three nearest neighbours that are of their group."""
    return np.mean([near[0] == word[0] for word in words or vectors.words for near, _ in vectors.similar(word, 3)])


def write_lines(path, lines):
    Path(path).write_text("".join(" ".join(line) + "\n" for line in lines), "utf-8", newline="\n")
    return Path(path)


def same(one, other):
    return one.words == other.words and one.matrix.tobytes() == other.matrix.tobytes()


def lines_of(corpus, **settings):
    """The tokens that training would see."""
    read = read_corpus(corpus, {"min_count": 1} | settings)
    words = read.vocabulary.words()
    lines = np.split(read.ids >> 1, np.flatnonzero(read.ids & 1)[1:])
    return [[words[word] for word in line.tolist() if word < len(words)] for line in lines]
