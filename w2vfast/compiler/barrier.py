"""A barrier inside kernels. Threads meet at it without returning to Python, so without queueing for the GIL."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, call, fetch_add, load_acquire
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.rows import aligned_zeros
from w2vfast.system.threads import yield_address


@inline_methods
class Barrier(NamedTuple):
    arrivals: Array  # its one element only ever grows
    parties: int
    yield_core: int  # the thread that is awaited may need this core

    def wait(self) -> None:
        counter = address_of(self.arrivals, 0)
        complete = (fetch_add(counter) // self.parties + 1) * self.parties
        while load_acquire(counter) < complete:
            call(self.yield_core)


def new_barrier(parties: int) -> Barrier:
    return Barrier(aligned_zeros(1, np.int64), parties, yield_address())
