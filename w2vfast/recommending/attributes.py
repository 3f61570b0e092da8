"""What items' attributes add to a model. It is linear algebra on the trained vectors.

A ridge regression from the attributes gives vectors to items with few events or none. The main directions of their
TF-IDF, which are called their content here, say how like a history an item is.
"""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from w2vfast.arrays import Array, batches, unit
from w2vfast.formats.model import TrainedModel, is_per_word
from w2vfast.recommending.catalogue import Catalogue, packed, unpacked
from w2vfast.recommending.fitting import Examples, fitted_with
from w2vfast.recommending.score import ScoreWeights, own_share

_MOST_FEATURES = 50_000
#: The regression and the directions are fitted on so many of the commonest items.
_MOST_ITEMS = 50_000
_CONTENT_DIM = 64
_PENALTY = 1.0
_STEPS = 12
#: Cosines need larger weights than the other terms. This keeps the prior from holding them down.
_CONTENT_SCALE = 4.0
#: The weights of an item's vector, for its own share and for the rest; of its predicted vector; and of its content,
#: for those two shares.
USUAL_WEIGHTS = np.array([1.0, 1.0, 0.3, 0.0, 0.3])


def _tf_idf(matrix: Any, idf: Array) -> Any:
    weighted = matrix @ sparse.diags_array(idf)
    lengths = np.sqrt((weighted * weighted).sum(axis=1))
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(lengths, 1e-9)) @ weighted, dtype=np.float32)


def _ridge(features: Any, weights: Array, vectors: Array) -> Array:
    """Return the coefficients, with the mean vector as a last row. Conjugate gradients solve all columns at once."""
    mean = (weights @ vectors / max(weights.sum(), 1e-9)).astype(np.float32)
    weighted = sparse.csr_array(features.T @ sparse.diags_array(weights), dtype=np.float32)
    diagonal = ((weighted * features.T).sum(axis=1)[:, None] + _PENALTY).astype(np.float32)
    residual = weighted @ (vectors - mean)
    solution = np.zeros_like(residual)
    direction = residual / diagonal
    size = (residual * direction).sum(axis=0)
    for _ in range(_STEPS):
        moved = weighted @ (features @ direction) + _PENALTY * direction
        step = size / np.maximum((direction * moved).sum(axis=0), 1e-30)
        solution += step * direction
        residual -= step * moved
        size, before = (residual * residual / diagonal).sum(axis=0), size
        direction = residual / diagonal + size / np.maximum(before, 1e-30) * direction
    return np.vstack([solution, mean])


def _directions(features: Any) -> Array:
    """Return the main right singular vectors, by subspace iteration."""
    directions = np.random.default_rng(0).standard_normal((features.shape[1], _CONTENT_DIM), np.float32)
    for _ in range(3):
        directions = np.linalg.qr(features.T @ (features @ directions))[0]
    return np.ascontiguousarray(directions)


class Regression(NamedTuple):
    """From an item's features to its vectors and its content."""

    names: list[str]
    idf: Array
    input_vectors: Array  # a row for each feature, and the mean
    output_vectors: Array
    directions: Array

    @classmethod
    def fitted(cls, catalogue: Catalogue, words: list[str], counts: Array, inputs: Array, outputs: Array) -> Self:
        items = np.bincount(catalogue.matrix.indices, minlength=len(catalogue.features))
        kept = np.argsort(-items, kind="stable")[: min(_MOST_FEATURES, max(1, np.count_nonzero(items > 1)))]
        names = [catalogue.features[at] for at in kept.tolist()]
        idf = (1 + np.log((1 + len(catalogue.ids)) / (1 + items[kept]))).astype(np.float32)
        rows = np.argsort(-counts, kind="stable")[:_MOST_ITEMS]
        features = _tf_idf(catalogue.arranged([words[row] for row in rows.tolist()], names), idf)
        weights = (own_share(counts[rows]) * (np.diff(features.indptr) > 0)).astype(np.float32)
        to_inputs, to_outputs = np.hsplit(_ridge(features, weights, np.hstack([inputs[rows], outputs[rows]])), 2)
        return cls(names, idf, to_inputs.copy(), to_outputs.copy(), _directions(features))

    def arrays(self) -> dict[str, Array]:
        arrays = self._asdict() | {"names": packed(self.names)}
        return {f"attribute_{name}": array for name, array in arrays.items()}

    @classmethod
    def of(cls, model: TrainedModel) -> Self:
        names, *arrays = (model.fitted[f"attribute_{name}"] for name in cls._fields)
        return cls(unpacked(names), *arrays)

    def features(self, catalogue: Catalogue, items: list[str]) -> Any:
        return _tf_idf(catalogue.arranged(items, self.names), self.idf)

    def content(self, features: Any) -> Array:
        content = features @ self.directions
        for rows in batches(content):
            content[rows] = unit(content[rows])
        return content


def _predicted(features: Any, coefficients: Array) -> Array:
    return features @ coefficients[:-1] + coefficients[-1]


def fitted_attribute_weights(
    examples: Examples, catalogue: Catalogue, words: list[str], counts: Array, prior: ScoreWeights, strength: float
) -> tuple[Array, ScoreWeights]:
    """Fit the attributes' weights, and those of the items' terms again. The examples have a row for each new item."""
    outputs = examples.side.matrix
    regression = Regression.fitted(catalogue, words, counts, examples.inputs, outputs)
    features = regression.features(catalogue, words)
    content = regression.content(features)
    queries = examples.means() @ prior.means.astype(np.float32)
    tastes = examples.histories.means(content, examples.histories.mean_weights(0)[-1])
    shares = own_share(counts)

    def terms(user: int, rows: Array) -> Array:
        own = shares[rows]
        trained = (outputs[rows] @ queries[user]) * (counts[rows] > 0)
        of_features = regression.output_vectors @ queries[user]
        predicted = features[rows] @ of_features[:-1] + of_features[-1]
        alike = _CONTENT_SCALE * (content[rows] @ tastes[user])
        return np.column_stack(
            [own * trained, (1 - own) * trained, (1 - own) * predicted, own * alike, (1 - own) * alike]
        )

    is_listed = (
        (counts > 0) | (np.diff(features.indptr) > 0) | np.isin(np.arange(len(words)), np.concatenate(examples.baskets))
    )
    return fitted_with(examples, terms, USUAL_WEIGHTS, prior, strength, is_listed)


def with_attributes(model: TrainedModel, catalogue: Catalogue) -> TrainedModel:
    """Let the model's items borrow from their attributes, in place, and add the catalogue's other items."""
    assert model.output_side
    assert model.counts is not None
    inputs = np.asarray(model.matrix)
    outputs = model.output_side.matrix
    regression = Regression.fitted(catalogue, model.words, model.counts, inputs, outputs)
    features = regression.features(catalogue, model.words)
    of_own, of_rest, of_predicted, *of_content = model.fitted["attribute_weights"].astype(np.float32)
    for rows in batches(outputs):
        own = own_share(model.counts[rows])[:, None]
        outputs[rows] *= (of_own * own + of_rest * (1 - own)) * (own > 0)
        outputs[rows] += of_predicted * (1 - own) * _predicted(features[rows], regression.output_vectors)
    untrained = np.flatnonzero(~inputs.any(axis=1))
    inputs[untrained] = _predicted(features[untrained], regression.input_vectors)
    fitted = model.fitted | regression._replace(output_vectors=of_predicted * regression.output_vectors).arrays()
    fitted |= {
        "content_per_word": regression.content(features),
        "content_weights": _CONTENT_SCALE * np.array(of_content),
    }
    del fitted["attribute_weights"]
    return with_new_items(replace(model, matrix=inputs, fitted=fitted), catalogue)


def with_new_items(model: TrainedModel, catalogue: Catalogue) -> TrainedModel:
    """Return the model with a row for each of these items that it lacks."""
    assert model.output_side
    assert model.counts is not None
    known = set(model.words)
    new = [item for item in catalogue.ids if item not in known]
    if not new:
        return model
    regression = Regression.of(model)
    features = regression.features(catalogue, new)
    offset, popularity = model.fitted["new_item_offsets"]
    rows = {"content_per_word": regression.content(features), "popularity_per_word": np.full(len(new), popularity)}
    fitted = dict(model.fitted)
    for name, array in model.fitted.items():
        if is_per_word(name):
            fitted[name] = np.concatenate(
                [array, rows.get(name, np.zeros((len(new), *array.shape[1:])))], dtype=array.dtype
            )
    side = model.output_side._replace(
        matrix=np.vstack([model.output_side.matrix, _predicted(features, regression.output_vectors)]),
        offsets=np.append(model.output_side.offsets, np.full(len(new), offset, np.float32)),
    )
    return replace(
        model,
        words=model.words + new,
        matrix=np.vstack([model.matrix, _predicted(features, regression.input_vectors)]),
        counts=np.pad(model.counts, (0, len(new))),
        output_side=side,
        fitted=fitted,
    )
