"""Names for the kinds of array that pass between packages, and one helper for ragged ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
# Step vectors, centroids and embeddings, one a row.
Vectors = NDArray[np.float32]
Nodes = NDArray[np.int32]
# Offsets in a text, a row for each step or sentence.
Spans = NDArray[np.int32]


def ranges(starts: NDArray[np.integer[Any]], lengths: NDArray[np.integer[Any]]) -> Integers:
    """`range(start, start + length)` for each pair, end to end."""
    shifts = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    return np.asarray(np.arange(len(shifts)) + shifts, np.int64)
