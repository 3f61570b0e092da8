"""A job's part in an MPI job. Rank 0 alone has the checkpoint and the outputs; all ranks read the corpus and train."""

from dataclasses import replace
from typing import Any

from w2vfast.config import Settings
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.sources import Source
from w2vfast.descriptions import flag
from w2vfast.errors import Error, UsageError
from w2vfast.system.cluster import Cluster
from w2vfast.system.launcher import is_under_open_mpi
from w2vfast.system.outputs import is_stream
from w2vfast.system.progress import logger
from w2vfast.training.checkpoint import digest
from w2vfast.version import __version__

log = logger(__name__)
_OF_RANK_0 = "output", "save_output", "save_vocab", "metrics", "checkpoint"


def require_same(cluster: Cluster, facts: dict[str, Any]) -> None:
    first, *others = cluster.gather(facts)
    for rank, theirs in enumerate(others, 1):
        for name in (name for name in first if theirs.get(name) != first[name]):
            raise Error(f"ranks 0 and {rank} differ in {name}: {first[name]!s:.40} and {theirs.get(name)!s:.40}")


def rank_settings(cluster: Cluster, settings: Settings, source: Source) -> Settings:
    """Refuses ranks that were started with other settings."""
    require_same(cluster, {"the version of w2vfast": __version__})
    chosen = {flag(entry.name): getattr(settings, entry.name) for entry in Settings.shaping_fields()}
    require_same(cluster, chosen | {"--valid": settings.valid is not None})
    for path in filter(is_stream, source.paths):
        raise UsageError(f"with --mpi every rank reads the corpus, so it must be a file, and {path} is a stream")
    if settings.checkpoint and is_under_open_mpi():
        log.warning(
            "after SIGTERM, Open MPI kills its ranks within a second, which may be too soon for a checkpoint; "
            "stop this job with SIGUSR1 to mpiexec"
        )
    own = {"threads": cluster.own_cpus()} | dict(settings.given) | dict.fromkeys(_OF_RANK_0 if cluster.rank else ())
    return replace(settings, given=own).with_defaults({})


def settings_of_rank_0(cluster: Cluster, settings: Settings) -> Settings:
    """Its checkpoint may have changed them."""
    first = cluster.gather({entry.name: getattr(settings, entry.name) for entry in Settings.shaping_fields()})[0]
    return replace(settings, **first)


def require_same_input(cluster: Cluster, corpus: Corpus, valid: Corpus | None, words: list[str]) -> None:
    vocabulary = digest(corpus.vocabulary.word_bytes, corpus.vocabulary.counts)
    facts = {"the corpus's tokens": len(corpus.ids), "the corpus": corpus.fingerprint, "the vocabulary": vocabulary}
    require_same(cluster, facts | {"the number of words": len(words), "--valid": valid and digest(valid.ids)})
