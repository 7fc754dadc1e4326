"""What each sentence does: a linear classifier of its words and of its place in the trace."""

from cotgraph.text.kinds.classifier import (
    KIND_MEANINGS,
    KINDS,
    KindClassifier,
    kinds_of,
    shipped_classifier,
)

__all__ = ["KINDS", "KIND_MEANINGS", "KindClassifier", "kinds_of", "shipped_classifier"]
