"""Many ranges of integers at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def ranges(
    starts: NDArray[np.integer[Any]], lengths: NDArray[np.integer[Any]]
) -> NDArray[np.int64]:
    """`range(start, start + length)` for each pair, end to end."""
    shifts = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    return np.asarray(np.arange(len(shifts)) + shifts, np.int64)
