"""Moved to `classifier`."""

from cotgraph.text.kinds.classifier import KIND_MEANINGS, kinds_of

__all__ = ["KIND_MEANINGS", "kinds_of"]
