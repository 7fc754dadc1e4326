"""The table of metrics, and traces to their values in memory.

    split (steps, parts) -> annotations (sentences, loops) -> chosen -> table -> values

`measuring` is the way in.
"""
