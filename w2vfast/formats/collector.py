"""What the readers of vector files share: collecting rows, and holding them against the header."""

from dataclasses import dataclass, field

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import Error, flag

BLOCK_BYTES = 1 << 18
MAX_DIM = 1 << 20


@dataclass
class RowCollector:
    """Grows with the rows that are really there, so a false header cannot make it take memory."""

    name: str
    limit: int | None
    encoding: str
    encoding_errors: str
    promised: int | None = None  # by the header
    dim: int = 0
    words: list[str] = field(default_factory=list)
    _values: bytearray = field(default_factory=bytearray)

    def take_header(self, rows: int, dim: int) -> None:
        if not 0 < dim <= MAX_DIM:
            raise Error(f"{self.name}: the header gives {dim:,} numbers per word; it must be from 1 to {MAX_DIM:,}")
        self.promised = rows
        self.dim = dim

    def fault(self, cause: str, rows_ahead: int = 0) -> Error:
        return Error(f"{self.name}, row {len(self.words) + rows_ahead + 1:,}: {cause}")

    def not_text(self, rows_ahead: int) -> Error:
        return self.fault(
            f"the word is not {self.encoding.removesuffix('-sig').upper()}, or is cut inside a character; "
            f"name the file's encoding with {flag('encoding')}, or pass {flag('encoding_errors', 'replace')}",
            rows_ahead,
        )

    def decoded(self, word: bytes, rows_ahead: int) -> str:
        try:
            return word.decode(self.encoding.removesuffix("-sig"), self.encoding_errors)
        except UnicodeError:
            raise self.not_text(rows_ahead) from None

    def wanted(self, rows: int) -> int:
        """Return how many of the next rows to take."""
        return rows if self.limit is None else min(rows, self.limit - len(self.words))

    @property
    def is_full(self) -> bool:
        return len(self.words) == self.limit

    def add(self, words: list[str], values: Array) -> None:
        if self.promised is not None and len(self.words) + len(words) > self.promised:
            raise self.fault(f"the header promises only {self.promised:,} rows", self.promised - len(self.words))
        self.words += words
        self._values += values.astype(np.float32, copy=False).tobytes()

    def matrix(self) -> Array:
        if not self.is_full and len(self.words) < (self.promised or 0):
            raise self.fault(f"the file ends here, but its header promises {self.promised:,} rows; it may be cut short")
        return np.frombuffer(self._values, np.float32).reshape(-1, self.dim)
