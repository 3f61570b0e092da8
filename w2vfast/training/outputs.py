"""Where a job writes: its files, the names that they get by default, and its checkpoint."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from w2vfast.errors import UsageError, flag
from w2vfast.formats.dispatch import format_for, format_to_write, holds_model, left_out, unwritable_word
from w2vfast.settings.option import Access
from w2vfast.settings.paths import check_paths, paths_in
from w2vfast.settings.running import OutputSettings
from w2vfast.settings.settings import Values
from w2vfast.system.files import DATA_SUFFIXES, STANDARD_STREAM, PathLike, uncompressed_name
from w2vfast.system.outputs import hidden_beside, is_stream
from w2vfast.training.saved_run import is_of_older_release


class VectorFile(NamedTuple):
    path: PathLike
    format: str
    has_output_vectors: bool = False  # in place of the exported ones


def default_stem(corpus: str) -> str:
    """Return the name of an input, less a suffix that tells it from no other input beside it.

    Of two files with one stem, that with the earlier of the usual suffixes gets the shorter name.
    """
    path = Path(os.path.abspath(corpus))
    name = uncompressed_name(path)
    if corpus == STANDARD_STREAM or not name.name:
        return "vectors"
    if name.suffix.lower() not in DATA_SUFFIXES:
        return name.name
    earlier = DATA_SUFFIXES[: DATA_SUFFIXES.index(name.suffix.lower())]
    return name.name if any(path.with_name(name.stem + kind).is_file() for kind in earlier) else name.stem


def _refuse_other_file(path: str) -> None:
    if os.path.isfile(path) and os.path.getsize(path) and not holds_model(path):
        raise UsageError(f"{path} is no model, and this run would replace it; move it, or name an {flag('output')}")


class Outputs:
    def __init__(self, given: Values, stem: str | None) -> None:
        """Without an output, the vectors go to files of this stem, if there is one."""
        self.given = dict(given)
        self._stem = stem
        self._has_default_names = bool(stem) and "output" not in given
        if self._has_default_names:
            self.given["output"] = f"{stem}.vec"
        self._vector_files = [self.given[name] for name in ("output", "save_output") if name in self.given]
        self.files: list[PathLike] = list(paths_in(self.given, Access.WRITE).values())
        self.stale: list[PathLike] = []  # an older model's files, which would contradict the new ones

    @property
    def main_file(self) -> Path | None:
        """Return the file that a hidden checkpoint belongs to."""
        names = [path for path in self._vector_files if not is_stream(path)]
        if self._stem and not names and os.access(os.curdir, os.W_OK):
            names = [f"{self._stem}.stream"]
        return Path(names[0]).absolute() if names else None

    def hidden_checkpoint(self) -> Path | None:
        """Return its place beside the real file. Older releases put it beside a link, and cut any suffix off a stem."""
        if not (file := self.main_file):
            return None
        older = [file]
        if self._has_default_names or file.suffix == ".stream":
            older.append(file.with_stem(Path(file.stem).stem))
        places = [hidden_beside(path, ".checkpoint") for path in (Path(os.path.realpath(file)), *older)]
        return places[0] if places[0].exists() else next(filter(is_of_older_release, places), places[0])

    def check(self, inputs: Sequence[PathLike]) -> None:
        self._inputs = inputs
        hidden = None if "checkpoint" in self.given else self.hidden_checkpoint()
        check_paths(self.given, inputs, stores=[hidden] if hidden else [])
        for path in self._vector_files:
            format_to_write(path, self.given.get("format"))
        if self._has_default_names:
            _refuse_other_file(self.given["output"])

    def _is_free_model(self, path: str) -> bool:
        """Return whether it holds a model, and is no other file of this run."""
        try:
            check_paths(self.given, self._inputs, [path])
        except UsageError:
            return False
        return os.path.isfile(path) and holds_model(path)

    def vector_files(self, asked: OutputSettings, words: list[str], parts: list[str]) -> list[VectorFile]:
        """List the files of a model with these words and parts.

        With default names, an npz file takes all that the .vec file cannot hold.
        """
        files = [VectorFile(asked.output, format_for(asked.output, asked.format))] if asked.output else []
        if self._has_default_names:
            npz = f"{self._stem}.npz"
            strictest = asked.format or "binary"  # other programs split a text file's rows at every space
            if unwritable_word(words, strictest) or unwritable_word(words, files[0].format):
                self.stale.append(files.pop().path)
            if not files or left_out(parts, "text") or self._is_free_model(npz):
                check_paths(self.given, self._inputs, [npz])
                _refuse_other_file(npz)
                self.files.append(npz)
                files.insert(0, VectorFile(npz, "npz"))
        if asked.save_output:
            files.append(VectorFile(asked.save_output, format_for(asked.save_output, asked.format), True))
        return files
