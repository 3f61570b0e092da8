"""How text is prepared, in plain Python: training does it in bulk, and `Vectors.embed` repeats it."""
