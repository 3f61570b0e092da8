"""Threads wait for each other inside kernels, so that they do not queue for the GIL."""

from typing import NamedTuple

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, call, exchange, fetch_add, load_acquire, store_release
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.rows import counters
from w2vfast.system.threads import waiting_functions

_YIELDS_BEFORE_SLEEP = 8
_SPINS_PER_YIELD = 4096


@inline_methods
class Backoff(NamedTuple):
    """Waits for another thread without holding the core, which that thread may need."""

    yield_core: int
    sleep: int
    nap: int

    def pause(self, attempt: int) -> None:
        if attempt % _SPINS_PER_YIELD == 0:
            call(self.yield_core if attempt < _YIELDS_BEFORE_SLEEP * _SPINS_PER_YIELD else self.sleep, self.nap)


@inline_methods
class Barrier(NamedTuple):
    arrivals: Array  # its first element only ever grows
    parties: int
    backoff: Backoff

    def wait(self) -> None:
        counter = address_of(self.arrivals, 0)
        attempt = 0
        complete = (fetch_add(counter, 1) // self.parties + 1) * self.parties
        while load_acquire(counter) < complete:
            self.backoff.pause(attempt)
            attempt += 1


@inline_methods
class Locks(NamedTuple):
    held: Array
    backoff: Backoff

    def acquire(self, number: int, wait: bool) -> bool:
        """Return whether this thread now holds the lock."""
        attempt = 1
        while exchange(address_of(self.held, number), 1):
            if not wait:
                return False
            while load_acquire(address_of(self.held, number)):
                self.backoff.pause(attempt)
                attempt += 1
        return True

    def release(self, number: int) -> None:
        store_release(address_of(self.held, number), 0)


def new_barrier(parties: int) -> Barrier:
    return Barrier(counters(1), parties, Backoff(*waiting_functions()))


def new_locks(count: int) -> Locks:
    return Locks(counters(count), Backoff(*waiting_functions()))
