"""Cutting stretches of a text into trimmed pieces, as steps and sentences are both made.

It is compiled, because in Python it takes a tenth of the time of all the text metrics.
"""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from cotgraph.arrays import Integers, Spans
from cotgraph.text.words import Codes

_SPACE, _LETTER_OR_DIGIT = 1, 2
_FIRST_PLANES = np.arange(0x40000, dtype=np.uint32).view("U1")  # The others have neither.
_SORTS = np.zeros(0x110000, np.uint8)
_SORTS[np.flatnonzero(np.strings.isspace(_FIRST_PLANES))] = _SPACE
_SORTS[np.flatnonzero(np.strings.isalnum(_FIRST_PLANES))] = _LETTER_OR_DIGIT


def pieces_of(text: Codes, masked: Codes, spans: ArrayLike, cuts: ArrayLike) -> Spans:
    """The pieces of the `spans` between the `cuts`, trimmed of white space, less the blank ones.

    A row is a piece's span, start and end, and whether it has a letter or a digit in `masked`.
    """
    spans, cuts = np.array(spans, np.int64, order="C").reshape(-1, 2), np.array(cuts, np.int64)
    pieces = np.empty((len(spans) + len(cuts), 4), np.int32)
    return pieces[: _cut(text, masked, _SORTS, spans, cuts, pieces)]


@njit(cache=True, nogil=True)
def _cut(
    text: Codes,
    masked: Codes,
    sorts: NDArray[np.uint8],
    spans: Integers,
    cuts: Integers,
    out: Spans,
) -> int:
    """Fills the first rows of `out`, and returns how many. Spans and cuts are in order."""
    count = cut = 0
    for span in range(len(spans)):
        at, stop = spans[span, 0], min(spans[span, 1], len(text))
        while at < stop:
            while cut < len(cuts) and cuts[cut] <= at:
                cut += 1
            start, end = at, min(cuts[cut], stop) if cut < len(cuts) else stop
            at = end
            while start < end and sorts[text[start]] == _SPACE:
                start += 1
            while start < end and sorts[text[end - 1]] == _SPACE:
                end -= 1
            letter = start
            while letter < end and sorts[masked[letter]] != _LETTER_OR_DIGIT:
                letter += 1
            if start < end:
                out[count, 0], out[count, 1], out[count, 2] = span, start, end
                out[count, 3] = letter < end
                count += 1
    return count
