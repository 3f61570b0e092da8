"""word2vec itself: the architectures, the objectives and the SGD loop."""
