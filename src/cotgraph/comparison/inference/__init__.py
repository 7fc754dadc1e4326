"""The statistics of one contrast, on arrays: pairing, cuts, intervals and p-values."""
