"""Train on a corpus, or on Python's own docstrings, and show some neighbours: demo.py [CORPUS [WORD...]]"""

import ast
import re
import sys
import sysconfig
import warnings
from collections.abc import Iterator
from pathlib import Path

import w2vfast


def docstring_paragraphs() -> Iterator[list[str]]:
    library = Path(sysconfig.get_path("stdlib"))
    for path in sorted(library.rglob("*.py")):
        if {"site-packages", "dist-packages", "test", "tests"}.isdisjoint(path.relative_to(library).parts):
            with warnings.catch_warnings(action="ignore"):
                nodes = ast.walk(ast.parse(path.read_bytes()))
            for node in nodes:
                if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                    for paragraph in (ast.get_docstring(node) or "").lower().split("\n\n"):
                        yield re.findall("[a-z]+", paragraph)


def main(corpus: str | None = None, *words: str) -> None:
    if corpus:
        vectors = w2vfast.train(corpus, progress=True)
        words = words or tuple(vectors.words[len(vectors) // 100 :][:5])
    else:
        vectors = w2vfast.train(docstring_paragraphs(), epochs=20, progress=True)
        words = "file", "integer", "socket", "error", "thread"
    for word in words:
        print(f"{word}: {', '.join(near for near, _ in vectors.similar(word, 8))}")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except w2vfast.Error as error:
        sys.exit(f"error: {error}")
