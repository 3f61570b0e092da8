"""Saving a model: in our own formats, or for model2vec, for an embedding layer, or for TensorBoard's projector."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.documents.pooling import pooling_of
from w2vfast.documents.tokenizing import is_foreign
from w2vfast.errors import UsageError, flag, missing_extra
from w2vfast.formats.dispatch import format_to_write, report_left_out, write_vectors
from w2vfast.formats.model import TrainedModel, parts_of
from w2vfast.formats.quantization import as_float16
from w2vfast.settings.running import DTYPES, EXPORTS
from w2vfast.system.files import PathLike, explained, suffix_of
from w2vfast.system.outputs import write_atomically
from w2vfast.system.progress import without_controls
from w2vfast.text.tokenizer import Tokenizer
from w2vfast.text.words import APOSTROPHE, INVISIBLE, WORD

#: No rule makes this a token, since it has a space.
_UNKNOWN = "[unknown word]"
_LIBRARIES = {"model2vec": "model2vec", "projector": "tensorboard", "safetensors": "safetensors"}
_SMALL_DTYPES = {"npz": ("float16", "int8"), "model2vec": ("float16",), "safetensors": ("float16",)}


@contextmanager
def _folder(path: PathLike) -> Iterator[Path]:
    """Yield a directory whose files move into the folder once all are whole."""
    with explained(f"write {path}"):
        Path(path).mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=path) as staging:
            yield Path(staging)
            for file in list(Path(staging).iterdir()):
                os.replace(file, Path(path, file.name))


def _floats(matrix: Array, dtype: str) -> Array:
    return as_float16(matrix) if dtype == "float16" else np.ascontiguousarray(matrix)


def _tokenizer_to_export(model: TrainedModel) -> Tokenizer:
    """Return the model's own, or for vectors from elsewhere the one that its words could have come from."""
    tokenizer = model.tokenizer
    if tokenizer.tokenize == "segment":
        raise UsageError("model2vec has no dictionaries to segment text with, so it cannot reproduce this model")
    if tokenizer.passes:
        raise UsageError(f"model2vec cannot join {flag('phrases')}, so it cannot reproduce this model")
    if not is_foreign(model):
        return tokenizer
    text = " ".join(model.words)
    are_words = Tokenizer(tokenize="words").apply(text) == model.words
    return Tokenizer(text.islower(), "words" if are_words else "space")


def _hugging_face_tokenizer(tokenizer: Tokenizer, words: list[str]) -> tuple[Any, list[int]]:
    """Return the same rule for the `tokenizers` library, and the rows that follow the one for unknown words."""
    import tokenizers
    from tokenizers import Regex, normalizers, pre_tokenizers

    rule = tokenizer.word_rule if tokenizer.tokenize == "words" else 0
    steps: list[Any] = []
    if rule >= 2:
        steps += [normalizers.Replace(Regex(INVISIBLE), ""), normalizers.Replace(Regex(APOSTROPHE), "'")]
    if rule >= 3:
        steps.append(normalizers.NFC())
    if tokenizer.lowercase:  # it goes letter by letter, and so knows no final sigma
        steps += [normalizers.Lowercase(), normalizers.Replace("ς", "σ")]
    if tokenizer.lowercase and tokenizer.word_rule >= 3:
        steps.append(normalizers.Replace("i\u0307", "i"))
    normalizer = normalizers.Sequence(steps)
    rows: dict[str, int] = {}
    for row, word in enumerate(words):
        rows.setdefault(word if word.isascii() else normalizer.normalize_str(word), row)
    rows.pop(_UNKNOWN, None)
    vocabulary = {word: number for number, word in enumerate([_UNKNOWN, *rows])}
    result = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, _UNKNOWN))
    result.normalizer = normalizer
    result.pre_tokenizer = (
        pre_tokenizers.Split(Regex(WORD[rule]), "removed", invert=True) if rule else pre_tokenizers.WhitespaceSplit()
    )
    return result, list(rows.values())


def _write_model2vec(path: PathLike, model: TrainedModel, dtype: str) -> None:
    """Fold the pooling into the rows, so that their mean points where `embed`'s vector does."""
    from model2vec import StaticModel

    tokenizer, listed = _hugging_face_tokenizer(_tokenizer_to_export(model), model.words)
    pooling = pooling_of(model)
    rows = np.array(listed)
    matrix = np.zeros((1 + len(rows), model.matrix.shape[1]), np.float32)
    for part in batches(matrix[1:]):
        vectors = model.matrix[rows[part]]
        if pooling:
            vectors = pooling.terms(vectors, [model.words[row] for row in rows[part]], rows[part])
        matrix[1:][part] = vectors
    static = StaticModel(_floats(matrix, dtype), tokenizer, normalize=pooling is not None, max_length=None)
    with _folder(path) as directory:
        static.save_pretrained(directory)
        (directory / "README.md").unlink(missing_ok=True)  # it would say that a transformer was distilled


def _write_safetensors(path: PathLike, model: TrainedModel, dtype: str) -> None:
    from safetensors import SafetensorError
    from safetensors.numpy import save

    try:
        data = save({"weight": _floats(model.matrix, dtype)}, {"words": json.dumps(model.words, ensure_ascii=False)})
    except (SafetensorError, UnicodeEncodeError) as error:
        raise UsageError(f"safetensors cannot hold these words ({error}); use npz, or {flag('limit')}") from None
    with write_atomically(path) as file:
        file.write(data)


def _label(word: str) -> str:
    """Return a word as one cell. The projector knows no quotes, and skips a blank line."""
    label = without_controls(re.sub(r"[\t\n]", " ", word))
    return label if label.strip() else repr(word)


def _write_projector(path: PathLike, model: TrainedModel, dtype: str) -> None:
    from tensorboard.plugins import projector

    config = projector.ProjectorConfig()
    config.embeddings.add(tensor_name="vectors", tensor_path="vectors.tsv", metadata_path="words.tsv")
    lines = list(map(_label, model.words))
    if model.counts is not None:  # with several columns, and only then, it expects a header
        lines = ["word\tcount", *(f"{label}\t{count}" for label, count in zip(lines, model.counts, strict=True))]
    with _folder(path) as directory:
        (directory / "words.tsv").write_text("\n".join([*lines, ""]), "utf-8", "backslashreplace", "\n")
        np.savetxt(directory / "vectors.tsv", model.matrix, "%.7g", "\t")
        projector.visualize_embeddings(str(directory), config)


def checked_format(path: PathLike, format: str | None, dtype: str) -> str:
    """Return the format to write. Refuse one whose extra is missing, or that cannot hold such numbers."""
    if format is None and suffix_of(path) == ".safetensors":
        format = "safetensors"
    if format not in EXPORTS:
        format = format_to_write(path, format)
    elif not find_spec(_LIBRARIES[format]):
        raise missing_extra("export", f"the {format} format")
    if dtype not in DTYPES:
        raise UsageError(f"{flag('dtype')} must be one of {', '.join(DTYPES)}, not {dtype!r}")
    if dtype not in ("float32", *_SMALL_DTYPES.get(format, ())):
        raise UsageError(f"the {format} format cannot hold {flag('dtype', dtype)}; npz can")
    return format


def save_model(model: TrainedModel, path: PathLike, format: str | None, dtype: str) -> None:
    format = checked_format(path, format, dtype)
    if format in EXPORTS:
        writers = {"model2vec": _write_model2vec, "projector": _write_projector, "safetensors": _write_safetensors}
        writers[format](path, replace(model, matrix=np.asarray(model.matrix)), dtype)
    else:
        write_vectors(path, model, format, dtype=dtype)
        report_left_out(path, parts_of(model), format)
