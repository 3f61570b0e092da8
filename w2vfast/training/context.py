"""A job, and what one start of it holds open: its cluster, its input, its outputs and its checkpoint."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.reading import Source
from w2vfast.formats.model import TrainedModel
from w2vfast.settings.resolving import checked_values
from w2vfast.settings.settings import Values
from w2vfast.system.cluster import Cluster, joined_cluster
from w2vfast.system.cores import Cores
from w2vfast.system.launcher import sole_writer
from w2vfast.training import ranks
from w2vfast.training.checkpoint import Checkpoint, report_stopped_run
from w2vfast.training.metrics import Metrics
from w2vfast.training.outputs import Outputs
from w2vfast.training.recipe import Recipe
from w2vfast.training.saved_run import earlier_outputs


@dataclass(frozen=True)
class Job:
    corpus: Any  # in any form that the recipe takes
    given: Values
    recipes: Mapping[str, Recipe]  # by the name of their preset
    options: Sequence[str]  # those of the command
    stem: str | None = None  # of the default outputs
    on_epoch: Callable[[dict[str, Any], TrainedModel], object] | None = None
    write: Callable[[TrainedModel, Corpus], None] | None = None  # in place of writing the vectors
    cores: Cores | None = None  # in place of real threads


@dataclass(frozen=True)
class Context:
    job: Job
    given: Values  # checked, and the same on every rank
    cluster: Cluster
    source: Source
    held_out: Source | None
    outputs: Outputs
    checkpoint: Checkpoint
    metrics: Metrics
    stack: ExitStack  # closes files, locks and threads when the job ends


@contextmanager
def opened(job: Job) -> Iterator[Context]:
    """Check all that can be checked before the corpus is read.

    Ranks join first, so that a fault on one of them ends all.
    """
    with joined_cluster(bool(job.given.get("mpi"))) as cluster, ExitStack() as stack:
        given = checked_values(job.given)
        own = ranks.given_to_rank(cluster, given | {"config": job.given.get("config")})
        outputs = Outputs(own, job.stem if cluster.rank == 0 else None)
        hidden = outputs.hidden_checkpoint()
        named = own.get("checkpoint")
        written = earlier_outputs(named or hidden, outputs.files)
        recipe = job.recipes.get(given.get("preset", "text"), Recipe())
        source = recipe.source(job.corpus, written)
        held_out = recipe.source(given["valid"], written) if "valid" in given else None
        ranks.require_same_job(cluster, given, source.paths)
        outputs.check([*source.paths, *(held_out.paths if held_out else ())])
        stack.enter_context(sole_writer([] if given.get("mpi") else outputs.files))
        metrics = stack.enter_context(closing(Metrics(own.get("metrics"))))
        checkpoint = stack.enter_context(Checkpoint(named or hidden, bool(named), outputs.main_file))
        if named:
            report_stopped_run(hidden)
        yield Context(job, given, cluster, source, held_out, outputs, checkpoint, metrics, stack)
