"""From weights to the vectors that the user gets, and their files."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from w2vfast.arrays import Array
from w2vfast.model.objectives import score_offsets
from w2vfast.model.weights import INPUT, Weights
from w2vfast.settings.declarations import Settings
from w2vfast.system.files import PathLike
from w2vfast.system.progress import logger
from w2vfast.training.rows import ModelRows
from w2vfast.vectors.formats.contents import Contents, OutputSide
from w2vfast.vectors.formats.dispatch import write_vectors
from w2vfast.vectors.vectors import Vectors, vectors_of

log = logger(__name__)


def exported(rows: ModelRows, matrix: Callable[[str], Array], settings: Settings) -> Contents:
    """The vectors that --export names. It overwrites the input matrix that it is given."""
    vectors = matrix(settings.objective if settings.export == "output" else INPUT)
    if settings.export == "average":
        vectors += matrix(settings.objective)
        vectors /= 2
    contents = rows.contents(vectors, rows.subwords(matrix))
    if settings.keep_output and contents.counts is not None:
        offsets = score_offsets(settings, np.maximum(contents.counts, 1)).astype(np.float32)
        contents.output_side = OutputSide(rows.in_order(matrix(settings.objective)), offsets, settings.history_decay)
    return contents


def write_outputs(rows: ModelRows, weights: Weights, settings: Settings) -> Vectors:
    """Uses up the weights."""
    matrix = cache(weights.take)
    vectors = exported(rows, matrix, settings)
    if settings.output:
        contents = vectors
        if settings.format == "fasttext":
            outputs = rows.in_order(matrix("ns")) if settings.objective == "ns" else None
            contents = replace(vectors, outputs=outputs, settings=settings.fixed_values())
        _write(settings.output, contents, settings.format)
    if settings.save_output:
        _write(settings.save_output, rows.contents(matrix(settings.objective)), settings.format)
    return vectors_of(vectors)


def _write(path: PathLike, contents: Contents, format: str | None) -> None:
    write_vectors(path, contents, format)
    log.info("wrote %s vectors to %s", f"{len(contents.words):,}", path)
