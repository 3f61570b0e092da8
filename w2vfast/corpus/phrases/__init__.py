"""Finding collocations, and joining them in bulk."""
