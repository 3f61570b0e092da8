"""The options of a run: what it starts from, what it may use, and what it writes."""

from dataclasses import dataclass
from typing import Any

from w2vfast.errors import flag
from w2vfast.settings.option import Access, Inherited, Need, job_option, model_option, option, path_option
from w2vfast.system.files import PathLike

FORMATS = ("text", "binary", "glove", "npz", "fasttext", "parquet")
#: Other programs read these, and we do not. The first two are folders.
EXPORTS = ("model2vec", "projector", "safetensors")
DTYPES = ("float32", "float16", "int8")
HISTORY_DECAY = 0.3

_WORD_ROWS = Need(
    lambda settings: settings.objective != "hs",
    f"has nothing to write, since under {flag('objective', 'hs')} the output rows are tree nodes, not words",
    is_strict=True,
)


@dataclass(frozen=True, kw_only=True)
class OutputSettings:
    output: PathLike | None = path_option(
        Access.WRITE,
        "Output",
        "Where the vectors go.  [default: the input's name, ending in .vec, and + .npz for all that .vec cannot hold]",
    )
    format: str | None = job_option(
        None,
        "Output",
        FORMATS,
        "File format of the vectors.  [default: binary for .bin, npz for .npz, parquet for .parquet, else text]",
    )
    export: str = option(
        "input",
        "Output",
        ("input", "output", "average"),
        "Which matrix becomes the vectors.",
        needs=(
            _WORD_ROWS,
            Need(lambda settings: not settings.subwords, f"must be input with {flag('subwords')}", is_strict=True),
            Need(lambda settings: not settings.freeze, f"must be input, which {flag('freeze')} holds", is_strict=True),
        ),
        fixed=False,
    )
    save_output: PathLike | None = path_option(
        Access.WRITE, "Output", "Write the output vectors too.", needs=(_WORD_ROWS,)
    )
    keep_output: bool = model_option(
        False,
        "Output",
        bool,
        "Keep the output vectors with the model, for `recommend`.",
        needs=(
            _WORD_ROWS,
            Need(lambda settings: settings.export == "input", f"needs {flag('export', 'input')}", is_strict=True),
        ),
        fixed=False,
        negatable=True,
    )
    history_decay: float = model_option(
        HISTORY_DECAY,
        "Output",
        float,
        "Weight of a history's item relative to the next, for `recommend`.",
        "X",
        low=0,
        high=1,
        needs=(Need(lambda settings: settings.keep_output, f"has no effect without {flag('keep_output')}"),),
    )
    metrics: PathLike | None = path_option(
        Access.WRITE,
        "Output",
        "Write settings, losses and times as JSON Lines.",
        suffixes=(".jsonl", ".ndjson", ".json"),
    )


@dataclass(frozen=True, kw_only=True)
class JobSettings:
    preset: str = model_option(
        "text", "Options", str, "Defaults that suit this kind of data, such as documents or sessions.", "KIND"
    )
    valid: Any = job_option(None, "Schedule", object, "Report the loss on this text too.", "CORPUS", access=Access.READ)
    threads: int = job_option(None, "Job", int, "Threads to use.  [default: usable CPUs]", "N", low=1, high=4096)
    temp_dir: PathLike | None = path_option(
        Access.SCRATCH, "Corpus", "Where the encoded text is kept.  [default: $TMPDIR]", "DIR"
    )
    deterministic: bool = option(
        False,
        "Job",
        bool,
        "Give the same bytes on every run with this many threads.",
        needs=(Need(lambda settings: not settings.mpi, f"cannot be used with {flag('mpi')}", is_strict=True),),
    )
    mpi: bool = job_option(False, "Job", bool, "This process is one rank of a job of mpirun or srun.")
    checkpoint: PathLike | None = path_option(
        Access.STORE, "Job", "Save progress here, and keep it after the run, for --update.", "DIR"
    )
    checkpoint_every: float | None = job_option(
        None,
        "Job",
        float,
        "Time between checkpoints.  [default: from 5, growing with the run to 600]",
        "SECONDS",
        low=0,
    )


@dataclass(frozen=True, kw_only=True)
class StartSettings:
    init_from: Any = job_option(
        None,
        "Job",
        object,
        "Start from a checkpoint or a file of vectors, with its model's settings.",
        "PATH",
        needs=(
            Need(lambda settings: settings.update is None, f"cannot be used with {flag('update')}", is_strict=True),
        ),
        annotation="PathLike | w2vfast.Vectors",
        access=Access.READ,
    )
    update: PathLike | None = path_option(
        Access.READ,
        "Job",
        "Train a finished checkpoint further, with all its settings. Old words keep their rows.",
        "CHECKPOINT",
    )
    freeze: bool = option(
        False,
        "Job",
        bool,
        "Hold the vectors of --init-from fixed.",
        needs=(
            Need(
                lambda settings: settings.init_from is not None or settings.update,
                f"needs {flag('init_from')}",
                is_strict=True,
            ),
            Need(
                lambda settings: not settings.subwords,
                f"cannot hold words that share n-grams; leave out {flag('subwords')}",
                is_strict=True,
            ),
        ),
        inherited=Inherited.NEVER,
    )


@dataclass(frozen=True, kw_only=True)
class ItemSettings:
    items: Any = job_option(
        None,
        "Table",
        object,
        "A table of the items' attributes, for a recommender. Its ids are in the column that --column names.",
        "TABLE",
        needs=(
            Need(
                lambda settings: settings.ids and settings.keep_output,
                f"needs {flag('preset', 'sessions')}",
                is_strict=True,
            ),
        ),
        access=Access.READ,
    )
    attribute: str | list[str] | None = job_option(
        None,
        "Table",
        str,
        "A column of --items to use. It may be repeated.  [default: all]",
        "NAME",
        repeatable=True,
        needs=(Need(lambda settings: settings.items is not None, f"needs {flag('items')}", is_strict=True),),
    )
