"""From weights to the vectors that the user gets, and their files."""

from collections.abc import Callable
from functools import cache

from w2vfast.arrays import Array
from w2vfast.config import Settings
from w2vfast.model.weights import INPUT, Weights
from w2vfast.system.progress import logger
from w2vfast.training.lexicon import Lexicon
from w2vfast.vectors.formats.contents import Contents
from w2vfast.vectors.formats.dispatch import write_vectors
from w2vfast.vectors.vectors import Vectors

log = logger(__name__)


def exported(lexicon: Lexicon, matrix: Callable[[str], Array], settings: Settings) -> Contents:
    """The vectors that --export names. It overwrites the input matrix that it is given."""
    vectors = matrix(settings.objective if settings.export == "output" else INPUT)
    if settings.export == "average":
        vectors += matrix(settings.objective)
        vectors /= 2
    return lexicon.contents(vectors, lexicon.subwords(matrix))


def write_outputs(lexicon: Lexicon, weights: Weights, settings: Settings) -> Vectors:
    """Uses up the weights."""
    matrix = cache(weights.take)
    vectors = exported(lexicon, matrix, settings)
    if settings.format == "fasttext":
        outputs = lexicon.in_order(matrix("ns")) if settings.objective == "ns" else None
        vectors = vectors._replace(outputs=outputs, settings=vars(settings))
    second = lexicon.contents(matrix(settings.objective)) if settings.save_output else vectors
    for path, contents in (settings.output, vectors), (settings.save_output, second):
        if path is not None:
            write_vectors(path, contents, settings.format)
            log.info("wrote %s vectors to %s", f"{len(vectors.words):,}", path)
    return Vectors._of(vectors)
