"""Trained vectors: their files, queries, scores and pictures. Nothing here imports Numba."""
