"""From weights to the vectors that the user gets, and their files."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Matrix
from w2vfast.documents.pooling import fit_pooling
from w2vfast.model.objectives import score_offsets
from w2vfast.model.weights import INPUT
from w2vfast.settings.option import Inherited
from w2vfast.settings.settings import OPTIONS, Settings
from w2vfast.system.files import PathLike
from w2vfast.system.progress import logger
from w2vfast.text.preparation import Phrases
from w2vfast.training.model_rows import ModelRows
from w2vfast.vectors.formats.contents import NGRAMS, OUTPUT_VECTORS, POOLING, PREPARATION, Contents, OutputSide
from w2vfast.vectors.formats.dispatch import format_for, left_out, unwritable_word, write_vectors

log = logger(__name__)


class VectorFile(NamedTuple):
    path: PathLike
    format: str
    has_output_vectors: bool = False  # in place of the exported ones


def model_parts(settings: Settings, preparation: Phrases) -> list[str]:
    """Return what the model will have besides its words and their vectors."""
    parts = {
        NGRAMS: settings.hyper.subwords,
        OUTPUT_VECTORS: settings.outputs.keep_output,
        POOLING: settings.job.preset == "documents",
        PREPARATION: preparation != Phrases(),
    }
    return [name for name, is_there in parts.items() if is_there]


def vector_files(settings: Settings, rows: ModelRows, npz: PathLike | None) -> list[VectorFile]:
    """List the files to write.

    `npz` is given if the output has its default name, and takes all that the output cannot hold.
    """
    outputs = settings.outputs
    files = []
    if outputs.output:
        files.append(VectorFile(outputs.output, format_for(outputs.output, outputs.format)))
    if npz:
        strictest = outputs.format or "binary"  # other programs split a text file's rows at every space
        if unwritable_word(rows.words, strictest) or unwritable_word(rows.words, files[0].format):
            files = [VectorFile(npz, "npz")]
        elif left_out(model_parts(settings, rows.preparation), "text"):
            files.insert(0, VectorFile(npz, "npz"))
    if outputs.save_output:
        files.append(VectorFile(outputs.save_output, format_for(outputs.save_output, outputs.format), True))
    return files


def exported(rows: ModelRows, matrix: Callable[[str], Matrix], settings: Settings, derived: list[str]) -> Contents:
    """Return the vectors that --export names, with all else that belongs to the model."""
    hyper = settings.hyper
    outputs = settings.outputs
    vectors = matrix(hyper.objective if outputs.export == "output" else INPUT)
    if outputs.export == "average":
        vectors = np.add(vectors, matrix(hyper.objective))
        vectors /= 2
    contents = rows.contents(vectors, rows.subwords(matrix))
    contents.settings = {
        name: value
        for name, value in settings.recorded_values().items()
        if name in OPTIONS and OPTIONS[name].inherited is Inherited.ALWAYS and name not in derived
    }
    if outputs.keep_output and contents.counts is not None:
        offsets = score_offsets(hyper, np.maximum(contents.counts, 1))
        if rows.popularity is not None:
            offsets += rows.in_order(rows.popularity)
        output_vectors = np.asarray(rows.in_order(matrix(hyper.objective)))
        contents.output_side = OutputSide(output_vectors, offsets.astype(np.float32), outputs.history_decay, rows.mix)
    if settings.job.preset == "documents" and contents.counts is not None:
        contents.pooling = fit_pooling(np.asarray(contents.matrix), contents.counts, contents.counts.sum())
    return contents


def write_file(
    file: VectorFile, model: Contents, rows: ModelRows, matrix: Callable[[str], Matrix], settings: Settings
) -> None:
    contents = model
    if file.has_output_vectors:
        contents = replace(rows, untrained=None).contents(matrix(settings.hyper.objective))  # noise trains them all
    elif file.format == "fasttext":
        outputs = np.asarray(rows.in_order(matrix("ns"))) if settings.hyper.objective == "ns" else None
        contents = replace(model, outputs=outputs, settings=settings.recorded_values())
    write_vectors(file.path, contents, file.format)
    log.info("wrote %s vectors to %s", f"{len(contents.words):,}", file.path)
