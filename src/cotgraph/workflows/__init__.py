"""The public verbs: compute, store, refresh the report."""
