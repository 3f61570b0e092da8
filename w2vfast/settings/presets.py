"""Defaults for each kind of data. The options' own defaults are those for text."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "text": {},
    # Rare words tell documents apart, and their n-grams link them to other forms. A wide window learns topics.
    "documents": {"lowercase": True, "tokenize": "words", "min_count": 1, "window": 10, "subwords": True},
    # Every event counts, since a log is small beside a text and its popular items are no stop words. nce learns
    # probabilities, which ns only comes near. Later items are the ones to predict, but earlier ones tell something too.
    "sessions": {
        "min_count": 1,
        "sample": 0.0,
        "objective": "nce",
        "negative": 25,
        "noise_exponent": 0.5,
        "window": 10,
        "forward_share": 0.75,
        "epochs": 20,
        "keep_output": True,
    },
}
#: Those of the node2vec paper. Every node is kept, however rare or common.
GRAPH_DEFAULTS: dict[str, Any] = {"dim": 128, "window": 10, "sample": 0.0, "min_count": 1}
