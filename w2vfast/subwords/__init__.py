"""Training with character n-grams. Their hash is in vectors/ngrams.py, since queries need it too."""
