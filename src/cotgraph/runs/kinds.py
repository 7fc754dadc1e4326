"""Moved to runs/stored.py."""

from cotgraph.runs.stored import own_classifier

__all__ = ["own_classifier"]
