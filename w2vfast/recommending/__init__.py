"""From the vectors of items to lists for users."""
