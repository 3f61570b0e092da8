"""Endings that give one plain line, and no traceback."""

from pathlib import Path
from types import SimpleNamespace

from tests.support import COMMAND, PYTHON, run


def test_ctrl_c_while_the_program_starts():
    Path("click.py").write_text("raise KeyboardInterrupt")
    assert run(f"{COMMAND} --help", PYTHONPATH=str(Path.cwd())).err == "Stopped by SIGINT.\n"


def test_a_full_temporary_directory(cli, monkeypatch):
    Path("edges.txt").write_text("1 2\n2 3\n3 1\n")
    monkeypatch.setattr(
        "w2vfast.system.resources.shutil", SimpleNamespace(disk_usage=lambda _: SimpleNamespace(free=9))
    )
    assert cli("graph edges.txt").failed_with("the walks need 9.60kB", "--temp-dir")


def test_the_gensim_program_without_gensim():
    Path("sitecustomize.py").write_text("import sys; sys.modules['gensim'] = None")
    ended = run(f"{PYTHON} -m w2vfast.gensim script.py", PYTHONPATH=str(Path.cwd()))
    assert ended.failed_with('pip install "w2vfast[gensim]"')
