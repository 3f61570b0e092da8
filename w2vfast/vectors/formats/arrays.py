"""All of a model besides its words, as named arrays. The npz and Parquet formats both store these."""

import json

import numpy as np

from w2vfast.arrays import Array
from w2vfast.documents.pooling import Pooling
from w2vfast.settings.presets import PRESETS
from w2vfast.text.preparation import Phrases, preparation_array, preparation_in
from w2vfast.vectors.formats.contents import Contents, OutputSide
from w2vfast.vectors.ngrams import Hashing, Subwords

MIX_SIZE = 10
#: Those with a row for each word.
OF_WORDS = "vectors", "counts", "output_vectors", "output_offsets", "pooling_weights"
#: Those of other lengths that may be large: with a row for each bucket in use, or for each dimension.
LARGE = "ngram_table", "ngram_buckets", "pooling_whitening"
SMALL = (
    "preparation",
    "settings",
    "ngram_hashing",
    "ngram_encoding",
    "history_decay",
    "mix",
    "pooling_mean",
    "pooling_unknown_weight",
)


def _as_bytes(text: str) -> Array:
    return np.frombuffer(text.encode(), np.uint8)


def arrays_of(contents: Contents) -> dict[str, Array]:
    arrays = {"vectors": contents.matrix}
    if subwords := contents.subwords:
        arrays |= {"ngram_table": subwords.matrix, "ngram_buckets": subwords.used.astype(np.int64)}
        arrays["ngram_hashing"] = np.array(subwords.hashing)
        if subwords.encoding != "utf-8":
            arrays["ngram_encoding"] = _as_bytes(subwords.encoding)
    if side := contents.output_side:
        arrays |= {"output_vectors": side.matrix, "output_offsets": side.offsets}
        arrays["history_decay"] = np.array(side.history_decay)
        if side.mix is not None:
            arrays["mix"] = side.mix
    if contents.pooling:
        arrays |= {f"pooling_{name}": np.asarray(value) for name, value in contents.pooling._asdict().items()}
    if contents.counts is not None:
        arrays["counts"] = contents.counts
    if contents.preparation != Phrases():
        arrays["preparation"] = preparation_array(contents.preparation)
    if contents.settings:
        arrays["settings"] = _as_bytes(json.dumps(dict(contents.settings)))
    return arrays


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
        settings = {"preset": "sessions", "objective": PRESETS["sessions"]["objective"]}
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
    if "mix" in arrays and arrays["mix"].shape != (MIX_SIZE,):
        raise ValueError(f"its mix does not have {MIX_SIZE} numbers")
    return OutputSide(matrix[:limit], offsets[:limit], float(arrays["history_decay"]), arrays.get("mix"))


def _pooling(arrays: dict[str, Array], limit: int | None) -> Pooling | None:
    if "pooling_weights" not in arrays:
        return None
    mean, whitening, weights, unknown_weight = (arrays[f"pooling_{name}"] for name in Pooling._fields)
    if weights.shape + mean.shape != arrays["vectors"].shape or whitening.shape != 2 * mean.shape:
        raise ValueError("its pooling does not fit its vectors")
    return Pooling(mean, whitening, weights[:limit], float(unknown_weight))


def contents_in(words: list[str], arrays: dict[str, Array], limit: int | None, name: str) -> Contents:
    """Return the model, or raise ValueError or KeyError if the arrays do not fit together."""
    # Another program's archive may have arrays of these names that mean something else.
    if "counts" in arrays and arrays["counts"].shape != (len(words),):
        del arrays["counts"]
    if "settings" in arrays and not arrays["settings"].tobytes().startswith(b'{"'):
        del arrays["settings"]
    side = _output_side(arrays, limit)
    arrays = _upgraded(arrays)
    matrix = arrays["vectors"]
    return Contents(
        words[:limit],
        matrix[:limit].astype(np.float32, copy=limit is not None and matrix.flags.writeable),
        counts=arrays["counts"][:limit] if "counts" in arrays else None,
        preparation=preparation_in(arrays, name),
        subwords=_subwords(arrays),
        output_side=side,
        pooling=_pooling(arrays, limit),
        settings=json.loads(arrays["settings"].tobytes()) if "settings" in arrays else None,
    )
