"""What kernels are written with, and how they are compiled. Nothing here knows of word2vec."""
