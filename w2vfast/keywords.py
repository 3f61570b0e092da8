"""The types of the keywords of `train` and `learn_phrases`, for editors and type checkers. config.py explains each."""

from typing import Any, Literal, TypedDict

from w2vfast.system.files import PathLike
from w2vfast.text.preparation import Phrases
from w2vfast.vectors.vectors import Vectors


class TextKeywords(TypedDict, total=False):
    config: PathLike | None
    encoding: str
    encoding_errors: Literal["strict", "replace"] | str
    lowercase: bool
    tokenize: Literal["space", "words"] | str
    column: str | None
    group_by: str | None
    order_by: str | None
    phrases: PathLike | Phrases | None
    min_count: int
    temp_dir: PathLike | None
    threads: int | None
    output: PathLike | None


class PhraseKeywords(TextKeywords, total=False):
    threshold: float
    passes: int
    connectors: PathLike | None
    save_phrases: PathLike | None


class TrainKeywords(TextKeywords, total=False):
    max_vocab: int | None
    read_vocab: PathLike | None
    save_vocab: PathLike | None
    format: Literal["text", "binary", "glove", "npz", "fasttext"] | str | None
    export: Literal["input", "output", "average"] | str
    save_output: PathLike | None
    metrics: PathLike | None
    model: Literal["skipgram", "cbow"] | str
    objective: Literal["ns", "hs", "nce", "softmax"] | str
    dim: int | None
    window: int
    fixed_window: bool
    negative: int
    noise_exponent: float
    independent_negatives: bool
    exclude_window: bool
    sample: float
    subwords: bool
    min_n: int
    max_n: int
    buckets: int
    epochs: int
    learning_rate: float | None
    min_learning_rate: float | None
    valid: Any
    seed: int
    deterministic: bool
    mpi: bool
    checkpoint: PathLike | None
    checkpoint_every: float
    init_from: PathLike | Vectors | None
    update: PathLike | None
    freeze: bool
