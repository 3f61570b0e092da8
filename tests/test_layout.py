import ast
import re
from pathlib import Path

import w2vfast

PACKAGE = Path(w2vfast.__file__).parent
SOURCES = [path for path in PACKAGE.rglob("*.py") if not path.name.startswith("__")]
#: Each may import only those after it.
LAYERS = """cli sklearn gensim tuning api graphs recommending vectors documents training subwords parallel model corpus
    formats tables text token_ids compiler settings system arrays errors old_pickles installation version"""
#: The engine, the readers and the files stand side by side, and queries start without Numba.
_OUTSIDE = {"corpus", "formats", "tables"}
APART = {"subwords": _OUTSIDE, "parallel": _OUTSIDE, "model": _OUTSIDE, "corpus": {"formats"}}
APART |= {name: {"compiler", "token_ids", "training", "model"} for name in ("vectors", "formats", "text")}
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


def test_training_has_no_word_for_a_recipe():
    for path in [*PACKAGE.glob("training/*.py"), *PACKAGE.glob("corpus/**/*.py")]:
        comparisons = [node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.Compare)]
        assert not re.search("'(sessions|documents|graph)'", " ".join(map(ast.unparse, comparisons))), path
