"""A job's last step: from the weights to the model, and its files."""

import os
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from w2vfast.arrays import Matrix
from w2vfast.errors import Error
from w2vfast.formats.dispatch import write_vectors
from w2vfast.formats.model import TrainedModel
from w2vfast.model.weights import Weights
from w2vfast.system.progress import logger
from w2vfast.system.signals import defer_signals
from w2vfast.training.context import Context
from w2vfast.training.loop import Plan
from w2vfast.training.outputs import VectorFile

log = logger(__name__)


def _write_file(file: VectorFile, model: TrainedModel, matrix: Callable[[str], Matrix], plan: Plan) -> None:
    objective = plan.run.hyper.objective
    if file.has_output_vectors:
        model = replace(plan.rows, untrained=None, fitted={}).model(matrix(objective))  # noise trains them all
    elif file.format == "fasttext":
        outputs = np.asarray(plan.rows.in_order(matrix("ns"))) if objective == "ns" else None
        model = replace(model, outputs=outputs, settings=plan.run.values())
    write_vectors(file.path, model, file.format)
    log.info("wrote %s vectors to %s", f"{len(model.words):,}", file.path)


def _written(weights: Weights, plan: Plan, context: Context) -> TrainedModel:
    """Write the outputs. If that fails, the weights are saved, so that the same command need only write them."""
    names = list(weights.matrices)
    taken: dict[str, Matrix] = {}

    def matrix(name: str) -> Matrix:
        with defer_signals():
            if name not in taken:
                taken[name] = weights.take(name)
        return taken[name]

    try:
        model = plan.model(matrix)
        if context.job.write:
            context.job.write(model, plan.run.corpus)
        else:
            for file in plan.files:
                _write_file(file, model, matrix, plan)
    except BaseException:
        if plan.trainer.is_finished:
            with defer_signals():
                context.checkpoint.save(plan.trainer.state, {name: matrix(name) for name in names})
        raise
    return model


def write(weights: Weights, plan: Plan, context: Context) -> TrainedModel:
    traffic = context.cluster.traffic()
    with context.metrics.phase("write"):
        model = _written(weights, plan, context)
    for path in filter(os.path.isfile, context.outputs.stale):
        log.warning("removing %s, which is an older model; its format cannot hold the new words", path)
        os.remove(path)
    context.metrics.end(plan.trainer.state.epochs, traffic)
    try:
        context.checkpoint.outputs_are_written()
        if context.metrics.failure:
            raise context.metrics.failure
    except Error as error:
        vars(error)["model"] = model
        raise
    return model
