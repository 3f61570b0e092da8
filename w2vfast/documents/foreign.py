"""Pooling for vectors from elsewhere, which say neither how often their words occur nor how text becomes words."""

from collections import Counter
from collections.abc import Container, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.documents.pooling import Pooling, fit_pooling
from w2vfast.documents.tokenizing import listed_documents, tokens_of_document
from w2vfast.errors import UnknownWordError
from w2vfast.text.tokenizer import Tokenizer

#: A preparation must know this much more of the tokens to be chosen over a simpler one.
_LEAST_GAIN = 0.01
_SAMPLED_DOCUMENTS = 1000


def _likeliest_tokenizer(words: Container[str], documents: list[Any]) -> Tokenizer:
    """Return the case and the tokenizer under which most tokens of these documents are words."""
    texts = [document for document in documents if isinstance(document, str)]
    best = Tokenizer()
    best_share = 0.0
    for tokenizer in (Tokenizer(), Tokenizer(False, "words"), Tokenizer(True, "space"), Tokenizer(True, "words")):
        tokens = list(chain.from_iterable(map(tokenizer.apply, texts)))
        share = sum(map(words.__contains__, tokens)) / max(1, len(tokens))
        if share > best_share + _LEAST_GAIN:
            best = tokenizer
            best_share = share
    return best


def fitted_on(
    documents: Any, rows: Mapping[str, int], matrix: Array, tokenizer: Tokenizer
) -> tuple[Tokenizer, Pooling]:
    """Fit pooling on documents. The preparation is kept, unless it is the default one."""
    rest = iter(listed_documents(documents))
    sample = list(islice(rest, _SAMPLED_DOCUMENTS))
    if tokenizer == Tokenizer():
        tokenizer = _likeliest_tokenizer(rows, sample)
    tokens = (tokens_of_document(document, tokenizer, rows) for document in chain(sample, rest))
    times = Counter(map(rows.get, chain.from_iterable(tokens)))
    total = times.total()
    del times[None]
    if len(times) < 2:
        raise UnknownWordError("pooling needs documents with two of the vectors' words at least; check their language")
    counts = np.zeros(len(matrix), np.int64)
    counts[np.array(list(times))] = list(times.values())
    return tokenizer, fit_pooling(matrix, counts, total)
