"""Which traces are likely to be right."""
