"""The commands that fill a run, and then write its report."""
