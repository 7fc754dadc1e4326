"""Vectors to a codebook, to paths, to metrics."""
