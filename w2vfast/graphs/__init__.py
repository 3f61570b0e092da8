"""From a graph to node vectors: DeepWalk and node2vec."""
