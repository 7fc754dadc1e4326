"""Moved to server.py."""

from cotgraph.generation.server import whole_characters

__all__ = ["whole_characters"]
