"""One thread's view of a matrix that all threads update without locks."""

from typing import NamedTuple

from w2vfast.arrays import Array
from w2vfast.kernels.jit import inline_methods
from w2vfast.kernels.memory import address_of, choose
from w2vfast.kernels.merging import merge_row
from w2vfast.kernels.rows import copy_row, prefetch_row

#: The tick at which every private row is due.
MERGE_ALL = 0


@inline_methods
class HogwildMatrix(NamedTuple):
    """Cores that write the same cache lines stall each other, so a thread keeps its own copy of the first rows.

    Those are the commonest words, or the top of the Huffman tree.
    """

    shared: Array
    private: Array
    base: Array  # each private row as it was when last merged
    hottest: int  # rows that are merged most often
    interval: int  # ticks between their merges; a power of two
    caution: float

    def row(self, index: int) -> int:
        """The address at which this thread reads and writes a row."""
        first = choose(index < len(self.private), address_of(self.private, 0), address_of(self.shared, 0))
        return first + address_of(self.shared, index) - address_of(self.shared, 0)

    def expect(self, index: int) -> None:
        """Nothing has to be looked up."""

    def whereabouts(self, index: int) -> int:
        """The address to prefetch."""
        return self.row(index)

    def merge(self, tick: int) -> None:
        """Exchange changes with the other threads. Rows twice as far down, used half as much, go half as often."""
        due = len(self.private)
        if tick != MERGE_ALL:
            due = min(due, (tick & -tick) // self.interval * self.hottest)
        for index in range(due):
            prefetch_row(address_of(self.shared, index + 4), self.shared)
            own, common = address_of(self.private, index), address_of(self.shared, index)
            base = address_of(self.base, index)
            merge_row(own, common, base, self.caution, self.shared)
            copy_row(common, own, self.shared)
            copy_row(base, own, self.shared)
