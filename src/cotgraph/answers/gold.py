"""Moved to `final`."""

from cotgraph.answers.final import form_of, normal_gold

__all__ = ["form_of", "normal_gold"]
