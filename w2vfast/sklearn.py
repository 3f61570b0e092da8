"""Document vectors as a scikit-learn transformer."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from w2vfast.api import train
from w2vfast.arrays import Array
from w2vfast.corpus.sources import as_texts
from w2vfast.documents.tokenizing import listed_documents
from w2vfast.errors import Error, UsageError, missing_extra
from w2vfast.vectors.vectors import Document

try:
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils import Tags, check_random_state
    from sklearn.utils.validation import check_is_fitted
except ImportError:
    raise missing_extra("sklearn", "DocumentVectorizer") from None


class DocumentVectorizer(TransformerMixin, BaseEstimator):
    """Turns texts into dense rows of length 1. `fit` trains word vectors on them with `preset="documents"`.

    The parameters are those of `w2vfast.train`, and None leaves one to the preset. Besides:

    Args:
        random_state: The seed. If one is given, equal texts and threads give equal features.
        settings: Any other keywords of `w2vfast.train`, as a dict.

    Attributes:
        model_: The trained `w2vfast.Vectors`.
    """

    def __init__(
        self,
        *,
        dim: int | None = None,
        window: int | None = None,
        epochs: int | None = None,
        learning_rate: float | None = None,
        min_count: int | None = None,
        subwords: bool | None = None,
        lowercase: bool | None = None,
        threads: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.dim = dim
        self.window = window
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.min_count = min_count
        self.subwords = subwords
        self.lowercase = lowercase
        self.threads = threads
        self.random_state = random_state
        self.settings = settings

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        tags.non_deterministic = self.random_state is None
        return tags

    def _keywords(self) -> dict[str, Any]:
        keywords = {name: value for name, value in self.get_params().items() if value is not None}
        others = keywords.pop("settings", {})
        if "random_state" in keywords:
            seed = check_random_state(keywords.pop("random_state")).randint(2**31 - 1)
            keywords |= {"seed": seed, "deterministic": True}
        return {"preset": "documents", **keywords, **others}

    def fit(self, X: Iterable[Document], y: object = None) -> Self:
        """Train on the texts. A text is never taken for the name of a file."""
        try:
            self.model_ = train(as_texts(listed_documents(X)), **self._keywords())
        except Error as error:
            raise UsageError(error.message) from error  # a ValueError, as scikit-learn's users expect
        return self

    def transform(self, X: Iterable[Document]) -> Array:
        """Return a float32 matrix with a row for each text."""
        check_is_fitted(self)
        return self.model_.embed(iter(listed_documents(X)))  # an iterator is never taken for the names of files

    def fit_transform(self, X: Iterable[Document], y: object = None) -> Array:
        """Fit and transform, also texts that can be read only once."""
        texts = list(listed_documents(X))
        return self.fit(texts).model_.embed(iter(texts))  # `transform` would give a frame an index of its own

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Return `documentvectorizer0`, `documentvectorizer1`, and so on."""
        check_is_fitted(self)
        return np.array([f"documentvectorizer{column}" for column in range(self.model_.dim)], object)
