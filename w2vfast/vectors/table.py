"""Pickles made with version 0.1.0 name this module."""

from w2vfast.vectors.vectors import Vectors

__all__ = ["Vectors"]
