"""From text to a vocabulary and integer ids."""
