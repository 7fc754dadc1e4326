"""Moved to groups.py."""

from cotgraph.comparison.groups import SHARES, interval, means_by, means_over_questions

__all__ = ["SHARES", "interval", "means_by", "means_over_questions"]
