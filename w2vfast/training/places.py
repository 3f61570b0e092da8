"""Where a job writes: its outputs, their default names, and its checkpoint."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from w2vfast.settings.option import Access
from w2vfast.settings.paths import check_paths, paths_in
from w2vfast.settings.settings import Values
from w2vfast.system.files import PathLike
from w2vfast.system.outputs import is_stream
from w2vfast.training.automatic_checkpoint import AutomaticCheckpoint, directory_beside
from w2vfast.training.checkpoint import Checkpoint, earlier_outputs
from w2vfast.training.named_checkpoint import NamedCheckpoint
from w2vfast.training.saved_run import checkpoint_store
from w2vfast.vectors.formats.dispatch import format_to_write


class Places:
    def __init__(self, given: Values, stem: str | None) -> None:
        """Without an output, the vectors go to files of this stem, if there is one."""
        self.given = dict(given)
        self.npz: str | None = None
        if stem and "output" not in given:
            self.given["output"] = f"{stem}.vec"
            self.npz = f"{stem}.npz"
        self._vector_files = [self.given[name] for name in ("output", "save_output") if name in self.given]
        self.files: list[PathLike] = list(paths_in(self.given, Access.WRITE).values())
        self.checkpoint: PathLike | None = given.get("checkpoint")
        if not self.checkpoint:
            names = [path for path in self._vector_files if not is_stream(path)]
            if stem and not names and os.access(os.curdir, os.W_OK):
                names = [f"{stem}.stream"]
            self.checkpoint = directory_beside(names[0]) if names else None

    def earlier_outputs(self) -> list[PathLike]:
        return earlier_outputs(self.checkpoint, self.files)

    def check(self, inputs: Iterable[PathLike]) -> None:
        is_automatic = self.checkpoint and "checkpoint" not in self.given
        check_paths(self.given, inputs, stores=[self.checkpoint] if self.checkpoint and is_automatic else [])
        for path in self._vector_files:
            format_to_write(path, self.given.get("format"))

    def add_npz(self, inputs: Iterable[PathLike]) -> None:
        """Check the default npz file, now that it is known to be needed."""
        assert self.npz
        check_paths(self.given, inputs, [self.npz])
        self.files.append(self.npz)

    def open_checkpoint(self, stack: ExitStack) -> Checkpoint:
        if not self.checkpoint:
            return Checkpoint()
        if "checkpoint" not in self.given:
            return AutomaticCheckpoint(Path(self.checkpoint), stack)
        store = checkpoint_store(self.checkpoint)
        stack.enter_context(store.locked())
        return NamedCheckpoint(store)

    def checkpoint_device(self) -> int:
        if not self.checkpoint:
            return -1
        return os.stat(self.checkpoint if os.path.exists(self.checkpoint) else Path(self.checkpoint).parent).st_dev
