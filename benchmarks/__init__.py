"""Measurements of speed, memory and quality. Run each as `python -m benchmarks.NAME --help`, on an idle machine."""
