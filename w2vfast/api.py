"""The calls that read a corpus or a graph, and the recipes that `--preset` chooses from."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Unpack

from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.phrases.learning import run_phrases
from w2vfast.corpus.reading import encode_corpus, source_of
from w2vfast.corpus.sources import text_of
from w2vfast.documents.recipe import Documents
from w2vfast.errors import Error
from w2vfast.graphs.recipe import Graphs
from w2vfast.recommending.recipe import Sessions
from w2vfast.settings.commands import GRAPH, PHRASES, TRAIN
from w2vfast.settings.keywords import GraphKeywords, PhraseKeywords, TrainKeywords
from w2vfast.settings.paths import check_paths
from w2vfast.settings.resolving import given_values
from w2vfast.settings.settings import Values
from w2vfast.system.files import PathLike
from w2vfast.system.progress import progress_shown
from w2vfast.text.tokenizer import Tokenizer
from w2vfast.training.context import Job
from w2vfast.training.job import run
from w2vfast.training.recipe import Recipe, requested_settings
from w2vfast.vectors.vectors import Vectors, vectors_of

RECIPES: Mapping[str, Recipe] = {"text": Recipe(), "documents": Documents(), "sessions": Sessions()}
OnEpoch = Callable[[dict[str, Any], Vectors], object]


def corpus_job(corpus: Any, given: Values, **details: Any) -> Job:
    return Job(corpus, given, RECIPES, TRAIN, **details)


def graph_job(graph: Any, given: Values, **details: Any) -> Job:
    return Job(graph, given, {"text": Graphs()}, GRAPH, **details)  # it has no presets, and "text" is the default


def trained_vectors(job: Job, on_epoch: OnEpoch | None = None) -> Vectors:
    if on_epoch:
        job = replace(job, on_epoch=lambda record, model: on_epoch(record, vectors_of(model)))
    try:
        return vectors_of(run(job))
    except Error as error:
        if "model" in vars(error):  # the caller may have named no output
            vars(error)["vectors"] = vectors_of(vars(error).pop("model"))
        raise


def train(
    corpus: Any, *, progress: bool = False, on_epoch: OnEpoch | None = None, **settings: Unpack[TrainKeywords]
) -> Vectors:
    """Train word vectors, and return them.

    Args:
        corpus: A path (a text file, plain or compressed, a directory, or the result of `w2vfast encode`), a list of
            paths, any iterable of token lists (read once), or a 2-D integer array with a walk in each row. With
            `column`, a table's path or a data frame. With `preset="documents"`, a list of texts.
        progress: Show progress on stderr. It and the warnings always go to the "w2vfast" logger.
        on_epoch: Called after each epoch with its record, as in `--metrics`, and a copy of the vectors. It may raise
            `StopTraining`.
        settings: The options of `w2vfast train --help`, as keywords: `dim=200, min_count=2, checkpoint="run"`.
            No file is written unless one is named. With `output`, a stopped call resumes when it is repeated.

    Raises:
        Error: The input or the settings cannot be used. The message names the cause.
    """
    with progress_shown(progress):
        return trained_vectors(corpus_job(corpus, given_values(settings, TRAIN)), on_epoch)


def train_graph(
    graph: Any, *, progress: bool = False, on_epoch: OnEpoch | None = None, **settings: Unpack[GraphKeywords]
) -> Vectors:
    """Train a vector for each node, by DeepWalk or node2vec, and return them.

    Args:
        graph: The path of an edge list or of a table, an array or list of edges, a SciPy sparse matrix, a networkx
            graph or a data frame.
        progress: Show progress on stderr.
        on_epoch: As for `train`.
        settings: The options of `w2vfast graph --help`, as keywords: `p=0.5, q=2, weighted=True`.

    Raises:
        Error: The graph or the settings cannot be used. The message names the cause.
    """
    with progress_shown(progress):
        return trained_vectors(graph_job(graph, given_values(settings, GRAPH)), on_epoch)


def learn_phrases(corpus: Any, **settings: Unpack[PhraseKeywords]) -> Tokenizer:
    """Find collocations, such as "new york".

    Args:
        corpus: As for `train`.
        settings: The options of `w2vfast phrases --help`, as keywords: `tokenize="words", connectors="english"`.
            No file is written unless one is named.
    """
    given = given_values(settings, PHRASES)
    text = text_of(corpus)
    check_paths(given, text.paths)
    return run_phrases(text, requested_settings(given, RECIPES))


def read_corpus(corpus: Any, given: Values, directory: PathLike | None = None) -> Corpus:
    """Encode a corpus, and write it to the directory if there is one."""
    source = source_of(corpus)
    check_paths(given, source.paths, stores=[directory] if directory else [])
    return encode_corpus(source, requested_settings(given, RECIPES, implied=source.implied), directory)
