"""What the number of steps explains by itself."""

import numpy as np
from numpy.typing import NDArray

from cotgraph.arrays import Floats, Integers, Vectors


def by_length(values: NDArray[np.floating], steps: Integers) -> Floats:
    """The values as a cubic in the log of the number of steps predicts them."""
    powers = np.vander(np.log(steps) - np.log(steps).mean(), 4)
    return np.asarray(powers @ np.linalg.lstsq(powers, values)[0])


def length_share(vectors: Vectors, steps: Integers) -> float:
    total = vectors.var(axis=0, dtype=float).sum()
    return float(by_length(vectors, steps).var(axis=0).sum() / total) if total else 0.0
