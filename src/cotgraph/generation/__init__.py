"""Benchmarks, local and served generation, and grading."""
