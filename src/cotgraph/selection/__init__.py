"""Choosing traces: by conditions on their values, and by rank or diversity."""
