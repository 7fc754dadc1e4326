"""Moved to maps.py."""

from cotgraph.reporting.maps import write_collection_map as write_collection_map
