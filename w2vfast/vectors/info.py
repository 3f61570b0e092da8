"""What a model holds, for a person or a script to read."""

from typing import Any

import numpy as np

from w2vfast.formats.model import TrainedModel

_COMMONEST = 10


def description(model: TrainedModel) -> dict[str, Any]:
    tokenizer = model.tokenizer
    counts = model.counts
    rows = np.arange(len(model.words)) if counts is None else np.argsort(-counts, kind="stable")
    parts = {
        "counts": counts is not None,
        "n-grams": model.subwords,
        "output vectors": model.output_side,
        "pooling": "pooling_weights" in model.fitted,
        "fitted score": "mix" in model.fitted,
        "trends": "recent_counts_per_word" in model.fitted,
        "attributes": "attribute_names" in model.fitted,
    }
    return {
        "words": len(model.words),
        "dim": model.matrix.shape[1],
        "dtype": getattr(model.matrix, "numbers", model.matrix).dtype.name,
        "tokens": None if counts is None else int(counts.sum()),
        "ngrams": len(model.subwords.used) if model.subwords else 0,
        "parts": [name for name, is_there in parts.items() if is_there],
        "tokenizer": {
            "tokenize": tokenizer.tokenize,
            "lowercase": tokenizer.lowercase,
            "word_rule": tokenizer.word_rule,
            "phrases": sum(map(len, tokenizer.passes)),
        },
        "settings": dict(model.settings or {}),
        "commonest": [
            {"word": model.words[row], "count": None if counts is None else int(counts[row])}
            for row in rows[:_COMMONEST]
        ],
    }
