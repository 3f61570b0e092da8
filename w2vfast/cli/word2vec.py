"""The flags and defaults of word2vec.c, translated for the same trainer."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from w2vfast.errors import UsageError
from w2vfast.settings.paths import check_paths
from w2vfast.system.outputs import write_compressed
from w2vfast.system.progress import logger, messages_shown
from w2vfast.text.any_bytes import ANY_BYTES

if TYPE_CHECKING:
    from w2vfast.corpus.encoded import Corpus
    from w2vfast.formats.model import TrainedModel
    from w2vfast.vectors.vectors import Vectors

log = logger(__name__)
_SENTENCE_END = "</s>"
#: Each flag's type, default and help.
_FLAGS: dict[str, tuple[type, Any, str]] = {
    "-train": (str, None, "The text to train on."),
    "-output": (str, None, "Where the vectors or classes go. Without it, nothing is trained."),
    "-size": (int, 100, "Numbers in a vector."),
    "-window": (int, 5, "Context words on each side, at most."),
    "-sample": (float, 1e-3, "Thin out words more frequent than this."),
    "-hs": (int, 0, "1 trains hierarchical softmax, beside any negative sampling."),
    "-negative": (int, 5, "Noise words per prediction; 0 for no negative sampling."),
    "-threads": (int, 12, "Threads to use."),
    "-iter": (int, 5, "Passes over the text."),
    "-min-count": (int, 5, "Leave out rarer words."),
    "-alpha": (float, None, "The first learning rate.  [default: 0.05 for CBOW, else 0.025]"),
    "-classes": (int, 0, "Write each word's class, of this many, in place of its vector."),
    "-debug": (int, 2, "0 shows only warnings and errors."),
    "-binary": (int, 0, "1 writes the binary format."),
    "-save-vocab": (str, None, "Write the words and their counts."),
    "-read-vocab": (str, None, "Take the words and their counts from this file."),
    "-cbow": (int, 1, "0 trains skip-gram."),
}


def _parse(arguments: tuple[str, ...]) -> tuple[dict[str, Any], list[str]]:
    """Parse the flags, and also return the arguments that mean nothing.

    As in the C tool, a flag's first occurrence counts.
    """
    given: dict[str, Any] = {}
    ignored = []
    remaining = iter(arguments)
    for name in remaining:
        if name not in _FLAGS:
            ignored.append(name)
        elif (value := next(remaining, None)) is None:
            raise UsageError(f"{name} needs a value")
        else:
            try:
                given.setdefault(name, value if _FLAGS[name][0] is str else _FLAGS[name][0](float(value)))
            except (ValueError, OverflowError):
                raise UsageError(f"{name} needs a number, not {value!r}") from None
    return {name: given.get(name, default) for name, (_, default, _) in _FLAGS.items()}, ignored


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    sampled = flags["-negative"] > 0
    cbow = flags["-cbow"]
    if flags["-train"] is None:
        raise UsageError("-train must name the text")
    if flags["-output"] and not (sampled or flags["-hs"]):
        raise UsageError("-hs 0 with -negative 0 would train nothing")
    keywords = {
        "model": "cbow" if cbow else "skipgram",
        "objective": "ns" if sampled else "hs",
        "negative": flags["-negative"] if sampled else None,
        "dim": flags["-size"],
        "window": flags["-window"],
        "sample": max(0, flags["-sample"]),
        "threads": flags["-threads"],
        "epochs": flags["-iter"],
        "weight_decay": 0,
        "min_count": max(0, flags["-min-count"]),
        "learning_rate": flags["-alpha"],
        "read_vocab": flags["-read-vocab"],
        "save_vocab": flags["-save-vocab"] or None,
        "output": flags["-output"] or None,
        "format": "binary" if flags["-binary"] else "text",
        "also_hs": sampled and bool(flags["-hs"]),
        "tokenize": "space",
        "encoding": ANY_BYTES,  # the C tool takes any bytes
    }
    if flags["-alpha"] is None:
        keywords["learning_rate"] = 0.05 if cbow else 0.025
    return {name: value for name, value in keywords.items() if value is not None}


def _save_vocabulary(corpus: "Corpus", path: str) -> None:
    from w2vfast.corpus.vocabulary import Vocabulary

    counts = {_SENTENCE_END: corpus.lines} | dict(zip(corpus.vocabulary.words(), corpus.vocabulary.counts, strict=True))
    Vocabulary.of(list(counts), counts.values()).save(path, ANY_BYTES)


def _with_sentence_end_first(vectors: "Vectors") -> "Vectors":
    """Put the row `</s>` first.

    The C tool never trains it, but it must not be zero, since scripts divide by its length.
    """
    import numpy as np

    from w2vfast.vectors.vectors import Vectors

    dim = vectors.matrix.shape[1]
    others = [row for row, word in enumerate(vectors.words) if word != _SENTENCE_END]
    matrix = vectors.matrix[[0, *others]]
    matrix[0] = (
        vectors[_SENTENCE_END] if _SENTENCE_END in vectors else np.random.default_rng(1).uniform(-0.5, 0.5, dim) / dim
    )
    return Vectors([_SENTENCE_END, *(vectors.words[row] for row in others)], matrix)


def _write(flags: dict[str, Any], model: "TrainedModel", corpus: "Corpus") -> None:
    from w2vfast.formats.dispatch import write_vectors
    from w2vfast.vectors.kmeans import word_classes
    from w2vfast.vectors.vectors import vectors_of

    vectors = _with_sentence_end_first(vectors_of(model))
    if flags["-classes"] > 0:
        with write_compressed(flags["-output"]) as file:
            classes = zip(vectors.words, word_classes(vectors.matrix, flags["-classes"]), strict=True)
            file.write("".join(f"{word} {number}\n" for word, number in classes).encode(ANY_BYTES))
    else:
        write_vectors(flags["-output"], vectors, "binary" if flags["-binary"] else "text", ANY_BYTES)
    if flags["-save-vocab"]:
        _save_vocabulary(corpus, flags["-save-vocab"])


def _run(flags: dict[str, Any]) -> None:
    from w2vfast.api import corpus_job, read_corpus
    from w2vfast.training.job import run

    given = _given(flags)
    if flags["-output"]:
        run(corpus_job(flags["-train"], given, write=partial(_write, flags)))
        return
    check_paths(given, [flags["-train"]])
    corpus = read_corpus(flags["-train"], {name: value for name, value in given.items() if name != "save_vocab"})
    if flags["-save-vocab"]:
        _save_vocabulary(corpus, flags["-save-vocab"])


class _Word2vecCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Flags"):
            formatter.write_dl(
                [
                    (
                        f"{name} {'FILE' if kind is str else 'N'}",
                        text if default is None else f"{text}  [default: {default}]",
                    )
                    for name, (kind, default, text) in _FLAGS.items()
                ]
            )


@click.command(cls=_Word2vecCommand, context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[-FLAG VALUE]...")
@click.pass_context
def word2vec(context: click.Context, arguments: tuple[str, ...]) -> None:
    """Train with the flags and defaults of the original C tool.

    \b
    Example:
      w2vfast word2vec -train corpus.txt -output vectors.bin -size 200 -binary 1
    """
    if not arguments:
        click.echo(context.get_help())
        return
    flags, ignored = _parse(arguments)
    with messages_shown(flags["-debug"] <= 0):
        if ignored:
            log.warning("ignoring %s, as the C tool does", " ".join(ignored))
        _run(flags)
