"""Which counts go with a trace's side, or with its place in a series, beyond chance.

A count is held against what the other attempts at its question lead one to expect, so topic makes
no difference. That is done for each word and for each trace. A longer trace has more of a
common word and a lower rate of its opening, so only what differs both ways is more than length.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cotgraph.arrays import Floats, Integers
from cotgraph.comparison.contrasts import Sides
from cotgraph.comparison.phrases.words import summing

PERMUTATIONS = 999
# Large samples get fewer, since each costs as much as the counts have entries.
FEWEST_PERMUTATIONS = 199
ENTRIES_TO_SPEND = 1_000_000_000
_AT_ONCE = 40
# A word is common if each side has it this often, and this many make a median.
COMMON = 10


def exposures_of(word_counts: Any, words: Integers, sides: Sides) -> Floats:
    """(3, traces): the measures of a trace by which a count may grow with no change of habit.

    They are the trace itself, its words, and its words scaled so that the median common word has
    one rate on both sides: much of a short trace is its opening and its end, which lowers the rate
    of every other word.
    """
    by_side = np.stack([sides.in_group, ~sides.in_group]).astype(float)
    totals = by_side @ word_counts
    rates = totals[:, totals.min(axis=0) >= COMMON] / (by_side @ words)[:, None]
    factor = np.median(rates[0] / rates[1]) if rates.shape[1] >= COMMON else 1
    scaled = words * np.where(sides.in_group, factor, 1)
    return np.array([np.ones(len(words)), words, scaled], np.float32)


class Scores:
    """Each phrase's scores, which are about standard normal by chance."""

    def __init__(self, counts: Any, exposures: Floats, sides: Sides) -> None:
        """`counts` is sparse (traces, phrases), and `exposures` are from `exposures_of`."""
        blocks, places = sides.questions, sides.places
        if not sides.paired:  # Then whole questions change places, in one block.
            by_question = summing(blocks, blocks[-1] + 1)
            counts, exposures = by_question @ counts, exposures @ by_question.T
            places = places[np.diff(blocks, prepend=-1) > 0]
            blocks = np.zeros(len(places), np.int64)
        self._blocks, self._places = blocks, places.astype(np.float32)
        self._by_block = by_block = summing(blocks, blocks[-1] + 1)
        # Dividing by the root of its total keeps one question from outweighing the rest.
        self._totals = csr_array(by_block @ counts).sqrt()
        self._counts = csr_array(counts * (by_block.T @ self._totals.power(-1)))
        self._shares = exposures / (exposures @ by_block.T)[:, blocks]
        permuted, by_words = np.swapaxes([self._variances(shares) for shares in self._shares], 0, 1)
        self._spreads = np.sqrt(permuted)
        # The first knows of words that come in bursts, and the second of sides of unlike length.
        spreads = np.sqrt(np.maximum(permuted, by_words))
        self._observed = self._leads(self._places[:, None])[..., 0] / spreads
        self.rises: NDArray[np.bool_] = self._observed[0] > 0

    def p_values(self, rng: np.random.Generator) -> Floats:
        """How often any phrase's score is as large when the places are permuted (max-T).

        Each way of counting has its own test, and a phrase gets the greatest of their p-values.
        """
        affordable = ENTRIES_TO_SPEND // max(self._counts.nnz, 1)
        draws = int(np.clip(affordable, FEWEST_PERMUTATIONS, PERMUTATIONS))
        largest = []
        for done in range(0, draws, _AT_ONCE):
            keys = self._blocks + rng.random((min(_AT_ONCE, draws - done), len(self._blocks)))
            permuted = np.ascontiguousarray(self._places[keys.argsort(axis=1)].T)
            scores = np.abs(self._leads(permuted)) / self._spreads[..., None]
            largest.append(scores.max(axis=1, initial=0))
        nulls, sizes = np.sort(np.hstack(largest)), np.abs(self._observed) - 1e-4
        smaller = np.min(list(map(np.searchsorted, nulls, sizes)), axis=0)
        return np.where(np.ptp(np.sign(self._observed), axis=0) == 0, 1 - smaller / (1 + draws), 1)

    def _leads(self, places: Any) -> Floats:
        """(exposures, phrases, draws) from (traces, draws): the counts less what is expected."""
        expected = [
            self._totals.T @ (self._by_block @ (places * shares[:, None]))
            for shares in self._shares
        ]
        return np.asarray(self._counts.T @ places - np.array(expected))

    def _variances(self, shares: Floats) -> tuple[Floats, Floats]:
        """Of each phrase's lead: over permutations, and if its words fell at random."""
        by_block, places, totals = self._by_block, self._places, self._totals
        sizes = by_block.sum(axis=1)
        spread = (by_block @ places**2 - (by_block @ places) ** 2 / sizes) / (sizes - 1).clip(min=1)
        crossed = (by_block @ (self._counts * shares[:, None])) * totals
        permuted = (
            spread[self._blocks] @ self._counts.power(2)
            - 2 * spread @ crossed
            + spread * (by_block @ shares**2) @ totals.power(2)
        )
        by_words = by_block @ (shares * places**2) - (by_block @ (shares * places)) ** 2
        # What rounding leaves of no variance at all must not be divided by.
        return permuted.clip(min=1e-2), by_words @ totals.sign()
