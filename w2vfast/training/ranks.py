"""A job's part in a cluster, and how its threads and ranks share the weights.

Rank 0 alone has the checkpoint and the outputs. All ranks read the corpus and train.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from w2vfast.arrays import digest
from w2vfast.corpus.encoded import Corpus
from w2vfast.errors import Error, UsageError, flag
from w2vfast.parallel.deterministic import Deterministic
from w2vfast.parallel.distributed import Distributed
from w2vfast.parallel.hogwild import Hogwild
from w2vfast.parallel.sharing import Sharing
from w2vfast.settings.hyperparameters import Hyperparameters
from w2vfast.settings.option import Access
from w2vfast.settings.paths import paths_in
from w2vfast.settings.running import JobSettings
from w2vfast.settings.settings import OPTIONS, Values, fixed_among
from w2vfast.system.cluster import Cluster
from w2vfast.system.cores import Cores, Threads
from w2vfast.system.files import PathLike
from w2vfast.system.launcher import is_under_open_mpi
from w2vfast.system.mpi import MpiCluster
from w2vfast.system.outputs import is_stream
from w2vfast.system.progress import logger
from w2vfast.training.schedule import TrainState
from w2vfast.version import __version__

log = logger(__name__)


def _require_same(cluster: Cluster, facts: dict[str, Any]) -> None:
    first, *others = cluster.gather(facts)
    for rank, theirs in enumerate(others, 1):
        for name in first:
            if theirs.get(name) != first[name]:
                raise Error(f"ranks 0 and {rank} differ in {name}: {first[name]!s:.40} and {theirs.get(name)!s:.40}")


def _check_mpi_job(given: Values, paths: Sequence[PathLike]) -> None:
    for path in filter(is_stream, paths):
        raise UsageError(
            f"with {flag('mpi')} every rank reads the corpus, so it must be a file, and {path} is a stream"
        )
    if is_under_open_mpi():
        log.warning(
            "after SIGTERM, Open MPI kills its ranks within a second, which may be too soon for a checkpoint; "
            "stop this job with SIGUSR1 to mpiexec"
        )


def given_to_rank(cluster: Cluster, given: Values) -> Values:
    """Rank 0 alone keeps the options that write."""
    written = paths_in(given, Access.WRITE) | paths_in(given, Access.STORE)
    return {name: value for name, value in given.items() if cluster.rank == 0 or name not in written}


def require_same_job(cluster: Cluster, given: Values, paths: Sequence[PathLike]) -> None:
    """Refuse ranks that were started with other settings."""
    _require_same(cluster, {"the version of w2vfast": __version__})
    _require_same(
        cluster, {flag(name): given.get(name, declared.default) for name, declared in fixed_among(OPTIONS).items()}
    )
    _require_same(cluster, {flag("valid"): "valid" in given})
    if given.get("mpi"):
        _check_mpi_job(given, paths)


def require_same_input(cluster: Cluster, corpus: Corpus, valid: Corpus | None, words: list[str]) -> None:
    facts = {
        "the corpus's tokens": len(corpus.ids),
        "the corpus": corpus.fingerprint,
        "the vocabulary": digest(corpus.vocabulary.word_bytes, corpus.vocabulary.counts),
        "the number of words": len(words),
        f"{flag('valid')}": valid and digest(valid.ids),
    }
    _require_same(cluster, facts)


@contextmanager
def sharing_for(
    job: JobSettings,
    hyper: Hyperparameters,
    tokens: int,
    cluster: Cluster,
    state: TrainState | None = None,
    cores: Cores | None = None,
) -> Iterator[Sharing]:
    """Yield the strategy for epochs of `tokens` tokens. `cores` run Hogwild's workers in place of real threads."""
    count = job.threads
    if state and job.deterministic:  # it keeps the threads of its first start
        count = max(1, state.replicas)
    with Threads(count) as threads:
        if isinstance(cluster, MpiCluster):
            yield Distributed(threads, cluster, tokens, hyper)
        elif job.deterministic and count > 1:
            yield Deterministic(threads, tokens, hyper.dim)
        else:
            yield Hogwild(cores or threads, tokens, tokens * hyper.epochs, hyper.dim)
