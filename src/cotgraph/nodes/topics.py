"""Moved to describing.py."""

from cotgraph.nodes.describing import topic_note as topic_note
