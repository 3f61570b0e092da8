"""Which sharing strategy a job gets."""

from collections.abc import Iterator
from contextlib import contextmanager

from w2vfast.parallel.deterministic import Deterministic
from w2vfast.parallel.distributed import Distributed
from w2vfast.parallel.hogwild import Hogwild
from w2vfast.parallel.sharing import Sharing
from w2vfast.settings.settings import Settings
from w2vfast.system.cluster import Cluster
from w2vfast.system.cores import Cores, Threads
from w2vfast.system.mpi import MpiCluster
from w2vfast.training.schedule import TrainState


@contextmanager
def sharing_for(
    settings: Settings, tokens: int, cluster: Cluster, state: TrainState | None = None, cores: Cores | None = None
) -> Iterator[Sharing]:
    """Yield the strategy for epochs of `tokens` tokens. `cores` run Hogwild's workers in place of real threads."""
    count = settings.job.threads
    if state and settings.job.deterministic:  # it keeps the threads of its first start
        count = max(1, state.replicas)
    with Threads(count) as threads:
        if isinstance(cluster, MpiCluster):
            yield Distributed(threads, cluster, tokens, settings.hyper)
        elif settings.job.deterministic and count > 1:
            yield Deterministic(threads, tokens, settings.hyper.dim)
        else:
            yield Hogwild(cores or threads, tokens, tokens * settings.hyper.epochs, settings.hyper.dim)
