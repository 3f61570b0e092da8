"""A job's part in a cluster. Rank 0 alone has the checkpoint and the outputs; all ranks read the corpus and train."""

from typing import Any

from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.sources import Source
from w2vfast.errors import Error, UsageError
from w2vfast.settings.declarations import Settings
from w2vfast.settings.layers import Layer, Origin
from w2vfast.settings.spelling import flag
from w2vfast.system.cluster import Cluster
from w2vfast.system.launcher import is_under_open_mpi
from w2vfast.system.outputs import is_stream
from w2vfast.system.progress import logger
from w2vfast.training.checkpoint import digest
from w2vfast.version import __version__

log = logger(__name__)
_OF_RANK_0 = "output", "save_output", "save_vocab", "save_walks", "metrics", "checkpoint"


def _require_same(cluster: Cluster, facts: dict[str, Any]) -> None:
    first, *others = cluster.gather(facts)
    for rank, theirs in enumerate(others, 1):
        for name in first:
            if theirs.get(name) != first[name]:
                raise Error(f"ranks 0 and {rank} differ in {name}: {first[name]!s:.40} and {theirs.get(name)!s:.40}")


def _check_mpi_job(settings: Settings, source: Source) -> None:
    for path in source.paths:
        if is_stream(path):
            raise UsageError(f"with --mpi every rank reads the corpus, so it must be a file, and {path} is a stream")
    if settings.checkpoint and is_under_open_mpi():
        log.warning(
            "after SIGTERM, Open MPI kills its ranks within a second, which may be too soon for a checkpoint; "
            "stop this job with SIGUSR1 to mpiexec"
        )


def settings_of_rank(cluster: Cluster, settings: Settings, source: Source) -> Settings:
    """Refuses ranks that were started with other settings."""
    _require_same(cluster, {"the version of w2vfast": __version__})
    _require_same(cluster, {flag(name): value for name, value in settings.fixed_values().items()})
    _require_same(cluster, {"--valid": settings.valid is not None})
    if settings.mpi:
        _check_mpi_job(settings, source)
    settings = settings.with_layers(Layer(Origin.DERIVED, {"threads": cluster.own_cpus()}))
    if cluster.rank == 0:
        return settings
    return settings.with_layers(Layer(Origin.RANK, {name: None for name in _OF_RANK_0 if hasattr(settings, name)}))


def require_same_input(cluster: Cluster, corpus: Corpus, valid: Corpus | None, words: list[str]) -> None:
    facts = {
        "the corpus's tokens": len(corpus.ids),
        "the corpus": corpus.fingerprint,
        "the vocabulary": digest(corpus.vocabulary.word_bytes, corpus.vocabulary.counts),
        "the number of words": len(words),
        "--valid": valid and digest(valid.ids),
    }
    _require_same(cluster, facts)
