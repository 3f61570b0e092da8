import ast
from pathlib import Path

import w2vfast

PACKAGE = Path(w2vfast.__file__).parent
SOURCES = [path for path in PACKAGE.rglob("*.py") if not path.name.startswith("__")]
#: Each may import only those after it.
LAYERS = """cli sklearn gensim tuning graphs training recommending subwords parallel model corpus vectors documents
    tables text compiler settings system arrays errors installation version"""
#: Queries start without Numba, and reading and training know nothing of vector files.
APART = {"vectors": {"compiler"}, "text": {"compiler"}, "corpus": {"vectors"}, "model": {"vectors"}}
#: It is imported when text is written, and no sooner.
LATE = ["w2vfast", "compiler", "decimals", "labelled_lines"]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_imports_run_one_way():
    layers = LAYERS.split()
    for path in SOURCES:
        own = path.relative_to(PACKAGE).with_suffix("").parts[0]
        used = {parts[1] for parts in imports(path) if parts[0] == "w2vfast" and len(parts) > 1 and parts != LATE}
        assert used <= set(layers[layers.index(own) :]) - APART.get(own, set()), path


def test_nothing_that_only_posix_has_is_imported():
    assert not {parts[0] for path in SOURCES for parts in imports(path)} & {"fcntl", "resource", "termios", "pwd"}
