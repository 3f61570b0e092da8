"""All of a model besides its words, as named arrays. The npz and Parquet formats both store these."""

import json
from typing import Any

import numpy as np

from w2vfast.arrays import Array, ScaledMatrix
from w2vfast.formats.model import OutputSide, TrainedModel, is_per_word
from w2vfast.text.ngrams import Hashing, Subwords
from w2vfast.text.tokenizer import Tokenizer, tokenizer_array, tokenizer_in

#: The arrays of every kind of model. Any others are a recipe's.
_PER_WORD = "vectors", "counts", "output_vectors", "output_offsets"
_NGRAMS = "ngram_table", "ngram_buckets", "ngram_hashing", "ngram_encoding"
CORE = *_PER_WORD, *_NGRAMS, "preparation", "settings", "history_decay", "words", "word_bytes", "version"


def _as_bytes(text: str) -> Array:
    return np.frombuffer(text.encode(), np.uint8)


def arrays_of(model: TrainedModel) -> dict[str, Array]:
    arrays = {"vectors": model.matrix}
    if subwords := model.subwords:
        arrays |= {"ngram_table": subwords.matrix, "ngram_buckets": subwords.used.astype(np.int64)}
        arrays["ngram_hashing"] = np.array(subwords.hashing)
        if subwords.encoding != "utf-8":
            arrays["ngram_encoding"] = _as_bytes(subwords.encoding)
    if side := model.output_side:
        arrays |= {"output_vectors": side.matrix, "output_offsets": side.offsets}
        arrays["history_decay"] = np.array(side.history_decay)
    if model.counts is not None:
        arrays["counts"] = model.counts
    if model.tokenizer != Tokenizer():
        arrays["preparation"] = tokenizer_array(model.tokenizer)
    if model.settings:
        arrays["settings"] = _as_bytes(json.dumps(dict(model.settings)))
    return arrays | model.fitted


def _upgraded(arrays: dict[str, Array]) -> dict[str, Array]:
    """Upgrade an older format.

    A recommender's file of version 0.3.0 has no settings. Its offsets tell the objective.
    """
    if "settings" in arrays or "output_offsets" not in arrays or "counts" not in arrays:
        return arrays
    is_item = np.isfinite(arrays["output_offsets"]) & (arrays["counts"] > 0)
    offsets = arrays["output_offsets"][is_item]
    settings = {"objective": "ns" if offsets.any() else "softmax"}
    if offsets.any() and np.ptp(offsets - np.log(arrays["counts"][is_item])) < 1e-3:
        settings = {"preset": "sessions", "objective": "nce"}
    return arrays | {"settings": _as_bytes(json.dumps(settings))}


def _subwords(arrays: dict[str, Array]) -> Subwords | None:
    if "ngram_table" not in arrays:
        return None
    hashing = Hashing(*arrays["ngram_hashing"].tolist())
    used = arrays["ngram_buckets"]
    table = arrays["ngram_table"]
    if table.shape != (len(used), arrays["vectors"].shape[1]) or not 0 < hashing.buckets < 2**31:
        raise ValueError("its n-gram arrays do not fit together")
    return Subwords(hashing, used, table, arrays.get("ngram_encoding", _as_bytes("utf-8")).tobytes().decode())


def _output_side(arrays: dict[str, Array], limit: int | None) -> OutputSide | None:
    if "output_offsets" not in arrays:
        return None
    matrix = arrays["output_vectors"]
    offsets = arrays["output_offsets"]
    if matrix.shape != arrays["vectors"].shape or offsets.shape != (len(matrix),):
        raise ValueError("its output vectors do not fit its vectors")
    return OutputSide(matrix[:limit], offsets[:limit], float(arrays["history_decay"]))


def _fitted(arrays: dict[str, Array], limit: int | None) -> dict[str, Array]:
    fitted = {name: array for name, array in arrays.items() if name not in CORE}
    for name in filter(is_per_word, fitted):
        if len(fitted[name]) != len(arrays["vectors"]):
            raise ValueError(f"its {name} does not fit its vectors")
        fitted[name] = fitted[name][:limit]
    return fitted


def model_in(words: list[str], arrays: dict[str, Array], limit: int | None, name: str) -> TrainedModel:
    """Return the model, or raise ValueError or KeyError if the arrays do not fit together."""
    # Another program's archive may have arrays of these names that mean something else.
    if "counts" in arrays and arrays["counts"].shape != (len(words),):
        del arrays["counts"]
    if "settings" in arrays and not arrays["settings"].tobytes().startswith(b'{"'):
        del arrays["settings"]
    side = _output_side(arrays, limit)
    arrays = _upgraded(arrays)
    matrix: Any = arrays["vectors"]
    if isinstance(matrix, ScaledMatrix):
        matrix = matrix.head(limit)
    else:
        matrix = matrix[:limit].astype(np.float32, copy=limit is not None and matrix.flags.writeable)
    return TrainedModel(
        words[:limit],
        matrix,
        counts=arrays["counts"][:limit] if "counts" in arrays else None,
        tokenizer=tokenizer_in(arrays, name),
        subwords=_subwords(arrays),
        output_side=side,
        fitted=_fitted(arrays, limit),
        settings=json.loads(arrays["settings"].tobytes()) if "settings" in arrays else None,
    )
