import gc
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.support import Ended, planted_lines, write_lines
from w2vfast.cli.commands import run

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # in each process that a test starts, its other threads would only spin
gc.set_threshold(50_000)  # compiling makes millions of objects, and the collector would keep walking them
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with SIGINT ignored
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)

#: The tests of `-m quick`. They touch every package, and start few processes.
QUICK = """test_sgd test_tables test_decimals test_defaults test_encoded test_phrases test_pooling test_fitting
    test_layout test_links test_training test_warm_start test_formats test_vectors test_evaluate test_options"""


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.stem in QUICK.split():
            item.add_marker("quick")


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def our_engine(monkeypatch):
    """Even for jobs that are small enough to be left to gensim."""
    monkeypatch.setattr("w2vfast.gensim.choice.SMALL_CORPUS_TOKENS", 0)
    monkeypatch.setattr("w2vfast.gensim.choice.is_small", lambda model, tokens: False)


@pytest.fixture
def corpus():
    return write_lines("corpus.txt", planted_lines())


@pytest.fixture
def cli(capfd):
    """Runs a command line in this process."""

    def call(line):
        capfd.readouterr()
        return Ended(run(line.split(" ") if isinstance(line, str) else line), *capfd.readouterr())

    return call
