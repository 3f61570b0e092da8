"""Next-item hit rates of w2vfast, of counting and of ALS, on sessions that you bring."""

import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits
from xopen import xopen

import w2vfast
from benchmarks import options
from benchmarks.reporting import Table
from w2vfast.arrays import Array
from w2vfast.vectors.ranking import top_k_of

Lines = list[list[str]]
_USERS_AT_ONCE = 1000


class Log:
    """The sessions without their last items, as sparse matrices."""

    def __init__(self, sessions: Lines) -> None:
        numbers: dict[str, int] = {}
        self.histories = [[numbers.setdefault(item, len(numbers)) for item in line[:-1]] for line in sessions]
        self.targets = np.array([numbers.get(line[-1], -1) for line in sessions])
        self.items = len(numbers)
        self.seen = self.weighted(1)

    def weighted(self, decay: float) -> Any:
        """Users by items. Each item counts that much beside the next."""
        users = np.repeat(np.arange(len(self.histories)), list(map(len, self.histories)))
        weights = np.concatenate([decay ** np.arange(len(history))[::-1] for history in self.histories])
        return sparse.csr_matrix((weights.astype(np.float32), (users, np.concatenate(self.histories))))

    def hit_rate(self, scores_of: Callable[[slice], Array]) -> float:
        hits = 0
        for first in range(0, len(self.targets), _USERS_AT_ONCE):
            users = slice(first, first + _USERS_AT_ONCE)
            scores = scores_of(users)
            scores[self.seen[users].nonzero()] = -np.inf
            hits += (top_k_of(scores, 10)[0] == self.targets[users, None]).sum()
        return 100 * hits / len(self.targets)


def _counting(log: Log, decay: float) -> float:
    """Pairs within 5 places count 1 / distance, and each item's row sums to 1."""
    pairs = [
        (one, other, 1 / distance)
        for history in log.histories
        for distance in range(1, 6)
        for one, other in zip(history, history[distance:], strict=False)
    ]
    ones, others, weights = np.array(pairs).T
    counts = sparse.csr_matrix((weights, (ones.astype(int), others.astype(int))), (log.items, log.items), np.float32)
    counts += counts.T
    chances = sparse.diags(1 / np.maximum(counts.sum(axis=1).A1, 1e-9)) @ counts
    histories = log.weighted(decay)
    return log.hit_rate(lambda users: (histories[users] @ chances).toarray())


def _als(log: Log, seed: int) -> float:
    from implicit.als import AlternatingLeastSquares

    with threadpool_limits(1, "blas"):  # it has threads of its own
        model = AlternatingLeastSquares(factors=100, alpha=40, regularization=10, random_state=seed)
        model.fit(log.seen, show_progress=False)
    return log.hit_rate(lambda users: model.user_factors[users] @ model.item_factors.T)


def _ours(items: w2vfast.Vectors, sessions: Lines) -> float:
    return 100 * w2vfast.Recommender(items).evaluate(sessions)["hit_rate"]


@options.command
@click.argument("path", type=options.EXISTING, metavar="SESSIONS")
@click.option("--seeds", default=3)
@click.option("--tune", "tune_seconds", default=0, help="Seconds of `tune`, which runs once.")
def main(path: Path, seeds: int, tune_seconds: int) -> None:
    """Hit rate at 10, in percent, of each line's last item. Training and tuning never see it; seen items are left out.

    ALS needs the package `implicit`.
    """
    with xopen(path, encoding="utf-8") as file:
        sessions = [line for line in map(str.split, file) if len(line) > 1]
    known = [line[:-1] for line in sessions]
    log = Log(sessions)
    table = Table()

    def report(method: str, run: Callable[[int], float], runs: int = seeds) -> None:
        started = time.perf_counter()
        rates = [run(seed) for seed in range(1, runs + 1)]
        seconds = (time.perf_counter() - started) / runs
        table.add({"method": method, "hit rate": np.mean(rates), "least": min(rates), "seconds, with scoring": seconds})

    for decay in 0.3, 0.6, 0.8:
        report(f"counting, older items {decay}", lambda _, decay=decay: _counting(log, decay), runs=1)
    if find_spec("implicit"):
        report("ALS", lambda seed: _als(log, seed))
    report("preset", lambda seed: _ours(w2vfast.train(known, preset="sessions", seed=seed), sessions))
    old = len(known) * 9 // 10
    with tempfile.TemporaryDirectory() as directory:

        def stale(seed: int) -> float:
            checkpoint = Path(directory, str(seed))
            return _ours(w2vfast.train(known[:old], preset="sessions", seed=seed, checkpoint=checkpoint), sessions)

        report("without the last tenth", stale)
        report(
            "updated with it",
            lambda seed: _ours(w2vfast.train(known[old:], update=Path(directory, str(seed))), sessions),
        )
    if tune_seconds:
        best = w2vfast.tune(known, preset="sessions", time=tune_seconds)
        report("tuned", lambda seed: _ours(w2vfast.train(known, **best, seed=seed), sessions))
        print(f"\n{best}")


if __name__ == "__main__":
    main()
