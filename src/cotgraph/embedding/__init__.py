"""One learned vector for each trace's graph."""
