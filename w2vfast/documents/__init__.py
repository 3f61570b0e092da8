"""From the vectors of words to those of documents."""
