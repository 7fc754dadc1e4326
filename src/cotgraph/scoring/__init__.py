"""Measuring and grading traces with no run folder: in memory, in files, and as rewards."""
