"""Moved."""

from cotgraph.comparison.estimates import LEVEL

__all__ = ["LEVEL"]
