"""The defaults of `graph`. Its help shows them, so this imports nothing."""

#: Those of the node2vec paper. Every node is kept, however rare or common.
DEFAULTS = {"dim": 128, "window": 10, "sample": 0.0, "min_count": 1}
