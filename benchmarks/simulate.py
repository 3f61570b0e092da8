"""Many cores, simulated on one thread.

The trainer's own workers take turns, a batch each, in the order in which real cores would finish them. So each misses
what the others do meanwhile, as it would there. Real threads that share a core do not show that: one runs for a long
time, while the others rest.
"""

import heapq
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click

import w2vfast
from benchmarks import options
from benchmarks.reporting import Table
from benchmarks.scoring import scores
from w2vfast.api import corpus_job, trained_vectors
from w2vfast.settings.commands import TRAIN
from w2vfast.settings.resolving import given_values
from w2vfast.system.cores import Advance

Result = TypeVar("Result")
#: About what a batch of skip-gram takes. It decides how many batches a round has.
_BATCH_SECONDS = 330e-6


class Timing(NamedTuple):
    """How the simulated threads are staggered, in batches."""

    delay: float  # from one core's start to the next one's
    spread: float  # the standard deviation of the cores' speeds, and of each batch's time


#: Real cores start staggered, and drift towards random.
TIMINGS = {"aligned": Timing(0, 0), "staggered": Timing(0.17, 0.03), "random": Timing(1, 0.2)}


class SimulatedCores:
    def __init__(self, size: int, timing: Timing, seed: int) -> None:
        self.size = size
        self._timing = timing
        self._random = random.Random(seed)
        self._now = 0.0

    def together(self, function: Callable[[int], Result]) -> list[Result]:
        return [function(own) for own in range(self.size)]

    def _factor(self) -> float:
        return self._random.lognormvariate(0, self._timing.spread)

    def run(self, advance: Advance) -> None:
        """A core's first turn trains nothing: it only fetches the rows that its first batch starts from."""
        paces = [self._factor() for _ in range(self.size)]
        turns = [(self._now + own * self._timing.delay, own, 0) for own in range(self.size)]
        while turns:
            self._now, own, batches = heapq.heappop(turns)
            if advance(own, batches):
                heapq.heappush(turns, (self._now + paces[own] * self._factor(), own, 1))

    def clock(self) -> float:
        return self._now * _BATCH_SECONDS


def simulate(corpus: Any, threads: int, timing: str, **keywords: Any) -> w2vfast.Vectors:
    """Train as `w2vfast.train` does, on this many simulated cores. The same arguments give the same bytes."""
    given = given_values(keywords | {"threads": 1}, TRAIN)
    cores = SimulatedCores(threads, TIMINGS[timing], given.get("seed", 1))
    return trained_vectors(corpus_job(corpus, given, cores=cores))


@options.command
@options.corpus
@click.option("-o", "--output", type=Path, metavar="VECTORS")
@click.option("--threads", type=click.IntRange(1), default=64)
@click.option("--timing", type=click.Choice(list(TIMINGS)), default="staggered")
@click.option("--model", default="skipgram")
@click.option("--objective", default="ns")
@click.option("--epochs", type=int)
@click.option("--sample", type=float)
@click.option("--subwords", is_flag=True)
@click.option("--seed", default=1)
@click.option("--config", type=options.EXISTING, help="Further options of `w2vfast train`.")
@options.test_sets
def main(corpus: Path, threads: int, timing: str, test_sets: tuple[Path, ...], **keywords: Any) -> None:
    """Train on CORPUS as this many cores would. It shows their quality, and not their speed."""
    try:
        vectors = simulate(corpus, threads, timing, **keywords)
    except w2vfast.Error as error:
        raise click.ClickException(str(error)) from None
    if test_sets:
        Table().add({"threads": threads, "timing": timing, **scores(vectors, test_sets)})


if __name__ == "__main__":
    main()
