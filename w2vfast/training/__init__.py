"""From a corpus and settings to vectors."""
