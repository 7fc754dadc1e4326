"""Moved to generate.py."""

from cotgraph.generation.generate import fill_file

__all__ = ["fill_file"]
