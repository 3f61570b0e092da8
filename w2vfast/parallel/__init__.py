"""The ways in which workers share the weights."""
