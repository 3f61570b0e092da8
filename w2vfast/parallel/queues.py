"""The tasks of a round, which threads take as they become free."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, fetch_add
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.rows import aligned_zeros
from w2vfast.compiler.target import CACHE_LINE

NO_TASK = -1
#: Each queue has a cache line to itself. `emptied` counts the queues that its owner has found empty.
_QUEUE = np.dtype({"names": ["taken", "emptied"], "formats": [np.int64, np.int64], "itemsize": CACHE_LINE})


@inline_methods
class TaskQueues(NamedTuple):
    """Queue q of n holds every nth task from first + q on.

    A thread empties its own queue and then helps with the others'. So all end together, without a counter that all of
    them write.
    """

    first: int
    stop: int
    queues: Array

    def is_new_to(self, thread: int) -> bool:
        """Whether the thread has yet to ask for a task."""
        return self.queues[thread].emptied < 0

    def next_task(self, thread: int) -> int:
        own = self.queues[thread]
        own.emptied = max(own.emptied, 0)
        count = len(self.queues)
        while own.emptied < count:
            queue = (thread + own.emptied) % count
            task = self.first + queue + count * fetch_add(address_of(self.queues, queue), 1)
            if task < self.stop:
                return task
            own.emptied += 1
        return NO_TASK


def task_queues(first: int, stop: int, threads: int) -> TaskQueues:
    queues = aligned_zeros(threads, _QUEUE)
    queues["emptied"] = -1
    return TaskQueues(first, stop, queues)
