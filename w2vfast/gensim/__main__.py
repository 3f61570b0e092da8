"""Run a script or a module as `python` would, with gensim's classes patched."""

import os
import pkgutil
import runpy
import sys
import types

from w2vfast.gensim.classes import patch

_USAGE = "usage: python -m w2vfast.gensim (SCRIPT | -m MODULE) [ARGS...]"


def main(arguments: list[str]) -> None:
    is_module = arguments[:1] == ["-m"]
    sys.argv = arguments[1:] if is_module else arguments
    if not sys.argv or sys.argv[0].startswith("-"):
        asked = sys.argv[:1] in (["-h"], ["--help"])
        print(_USAGE, file=sys.stdout if asked else sys.stderr)
        sys.exit(0 if asked else 2)
    if not is_module and not os.path.exists(sys.argv[0]):
        sys.exit(f"error: there is no file {sys.argv[0]!r}")
    patch()
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        return
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))
    path = os.path.abspath(sys.argv[0])
    if pkgutil.get_importer(path) or path.endswith(".pyc"):  # a directory or a zip archive, or no source
        runpy.run_path(path, run_name="__main__")
        return
    # runpy would give `__file__` and `sys.argv[0]` one value. Python makes only the first absolute.
    script = types.ModuleType("__main__")
    script.__file__ = path
    sys.modules["__main__"] = script
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec")
    exec(code, vars(script))


if __name__ == "__main__":
    main(sys.argv[1:])
