"""The keywords' types, for editors and type checkers. scripts/generate.py writes this file."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict

from w2vfast.system.files import PathLike

if TYPE_CHECKING:
    import w2vfast


class PhraseKeywords(TypedDict, total=False):
    config: PathLike | None
    encoding: str | None
    encoding_errors: Literal["strict", "replace"] | str | None
    lowercase: bool | None
    tokenize: Literal["space", "words", "segment"] | str | None
    raw: bool | None
    unit: Literal["line", "paragraph", "file"] | str | None
    phrases: PathLike | w2vfast.Phrases | None
    word_rule: int | None
    ids: bool | None
    check_input: bool | None
    column: str | None
    group_by: str | list[str] | None
    order_by: str | list[str] | None
    time_format: str | None
    session_gap: float | str | None
    delimiter: str | None
    header: bool | None
    no_header: bool | None
    quotes: bool | None
    escape: Literal['"', "\\"] | str | None
    exact_ids: bool | None
    missing: str | list[str] | None
    threshold: float | None
    passes: int | None
    connectors: PathLike | None
    save_phrases: PathLike | None
    min_count: int | None
    output: PathLike | None
    temp_dir: PathLike | None
    threads: int | None


class TrainKeywords(TypedDict, total=False):
    config: PathLike | None
    encoding: str | None
    encoding_errors: Literal["strict", "replace"] | str | None
    lowercase: bool | None
    tokenize: Literal["space", "words", "segment"] | str | None
    raw: bool | None
    unit: Literal["line", "paragraph", "file"] | str | None
    phrases: PathLike | w2vfast.Phrases | None
    word_rule: int | None
    ids: bool | None
    check_input: bool | None
    column: str | None
    group_by: str | list[str] | None
    order_by: str | list[str] | None
    time_format: str | None
    session_gap: float | str | None
    delimiter: str | None
    header: bool | None
    no_header: bool | None
    quotes: bool | None
    escape: Literal['"', "\\"] | str | None
    exact_ids: bool | None
    missing: str | list[str] | None
    min_count: int | None
    max_vocab: int | None
    read_vocab: PathLike | None
    save_vocab: PathLike | None
    model: Literal["skipgram", "cbow"] | str | None
    objective: Literal["ns", "hs", "nce", "softmax"] | str | None
    dim: int | None
    window: int | None
    fixed_window: bool | None
    forward_share: float | None
    negative: int | None
    noise_exponent: float | None
    independent_negatives: bool | None
    exclude_window: bool | None
    subwords: bool | None
    min_n: int | None
    max_n: int | None
    buckets: int | None
    seed: int | None
    sample: float | None
    epochs: int | None
    learning_rate: float | None
    min_learning_rate: float | None
    weight_decay: float | None
    precision: Literal["int16", "float32"] | str | None
    output: PathLike | None
    format: Literal["text", "binary", "glove", "npz", "fasttext", "parquet"] | str | None
    export: Literal["input", "output", "average"] | str | None
    save_output: PathLike | None
    keep_output: bool | None
    history_decay: float | None
    metrics: PathLike | None
    preset: str | None
    valid: Any | None
    threads: int | None
    temp_dir: PathLike | None
    deterministic: bool | None
    mpi: bool | None
    checkpoint: PathLike | None
    checkpoint_every: float | None
    init_from: PathLike | w2vfast.Vectors | None
    update: PathLike | None
    freeze: bool | None
    items: Any | None
    attribute: str | list[str] | None


class GraphKeywords(TypedDict, total=False):
    config: PathLike | None
    directed: bool | None
    weighted: bool | None
    bipartite: bool | None
    source: str | None
    target: str | None
    weight: str | None
    walks: int | None
    walk_length: int | None
    p: float | None
    q: float | None
    save_walks: PathLike | None
    init_from: PathLike | w2vfast.Vectors | None
    update: PathLike | None
    freeze: bool | None
    delimiter: str | None
    header: bool | None
    no_header: bool | None
    quotes: bool | None
    escape: Literal['"', "\\"] | str | None
    exact_ids: bool | None
    missing: str | list[str] | None
    encoding: str | None
    encoding_errors: Literal["strict", "replace"] | str | None
    temp_dir: PathLike | None
    threads: int | None
    output: PathLike | None
    format: Literal["text", "binary", "glove", "npz", "fasttext", "parquet"] | str | None
    metrics: PathLike | None
    check_input: bool | None
    model: Literal["skipgram", "cbow"] | str | None
    objective: Literal["ns", "hs", "nce", "softmax"] | str | None
    dim: int | None
    window: int | None
    negative: int | None
    noise_exponent: float | None
    epochs: int | None
    learning_rate: float | None
    min_learning_rate: float | None
    precision: Literal["int16", "float32"] | str | None
    seed: int | None
    deterministic: bool | None
    mpi: bool | None
    checkpoint: PathLike | None
    checkpoint_every: float | None
