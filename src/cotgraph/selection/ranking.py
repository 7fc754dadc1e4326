"""Putting the traces that qualify in order: by a metric, for diversity, or at random."""

import logging
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from cotgraph.arrays import Floats, Integers, Vectors
from cotgraph.errors import CotgraphError
from cotgraph.metrics.length import by_length
from cotgraph.selection.candidates import Candidates
from cotgraph.selection.options import SelectOptions

logger = logging.getLogger(__name__)

# Two seeds are to share 85 of the top 100. One pair varies, so the estimate must reach a little
# more, and more again to stop early. By the number of codebooks:
TOP = 100
SHARED = dict.fromkeys([4, 6, 10, 15, 20, 30], 0.89) | {40: 0.87}
IMAGINED_SEEDS = 8
# What to try in place of a metric that cannot rank.
STEADIEST = ("diameter", "hop_diameter", "cycle_count", "nodes")


@dataclass(frozen=True)
class Ranking:
    """An order is a permutation of the places in `rows`."""

    candidates: Candidates
    rows: Integers
    """The traces that qualify."""
    options: SelectOptions
    rng: np.random.Generator

    @property
    def questions(self) -> Integers:
        """For each row, a number that those share which take turns."""
        apart = self.options.ignore_questions and not self.options.one_per_question
        column = self.candidates.trace_set.traces["trace_id" if apart else "question_id"]
        return pd.factorize(column.iloc[self.rows])[0]

    def order(self, merit: Floats | None = None) -> Integers:
        """Each question's best, then each one's second, and so on. Ties fall at random."""
        order = self.rng.permutation(len(self.rows))
        if merit is not None:
            order = order[np.argsort(-merit[order], kind="stable")]
        turns = pd.Series(order).groupby(self.questions[order]).cumcount().to_numpy()
        return order[turns == 0 if self.options.one_per_question else turns.argsort(kind="stable")]

    def merit(self, values: Floats) -> Floats:
        """From a metric's value for every trace. Those with none come last."""
        merit = values[self.rows].astype(float)
        if self.options.beyond_length and (known := ~np.isnan(merit)).any():
            steps = self.candidates.values()["steps"].to_numpy()[self.rows]
            merit[known] -= by_length(merit[known], steps[known])
        return -merit if self.options.lowest else merit

    def refits_needed(self, metric: str, n: int | None) -> int | None:
        """How many codebooks make the top of the ranking repeatable. None if no number would."""
        top = max(n or 0, min(TOP, len(self.rows) // 2), 1)
        fitted, needed = 0, min(SHARED)
        while needed > fitted:
            fitted, draws = needed, self._draws(metric, needed)
            enough = (one for one in SHARED if self._shared(draws, one, top) >= SHARED[one])
            if not (needed := next(enough, 0)):
                return None
        return fitted

    def _draws(self, metric: str, count: int) -> pd.DataFrame:
        """(rows, codebooks): the merit under each."""
        candidates = self.candidates
        candidates.values(count)  # Fits them, and shows the progress.
        measured = partial(candidates.trace_set.measured, candidates.setting, candidates.part)
        draws = (measured(refit)[metric].to_numpy() for refit in range(count))
        return pd.DataFrame(dict(enumerate(map(self.merit, draws))))

    def _shared(self, draws: pd.DataFrame, count: int, top: int) -> float:
        """The share of the top that two seeds would have in common, with `count` codebooks each."""
        mean, variance = draws.mean(axis=1), draws.var(axis=1).fillna(0)
        # The means are spread wider than the truth by what is left of their own noise.
        real = np.sqrt(max(1 - variance.mean() / draws.shape[1] / (mean.var() or 1), 0))
        noise = self.rng.normal(0, np.sqrt(variance / count), (IMAGINED_SEEDS, len(mean)))
        tops = [set(self.order(merit)[:top]) for merit in real * mean.to_numpy() + noise]
        return float(np.mean([len(one & other) / len(one) for one, other in combinations(tops, 2)]))


def repeatable(ranking: Ranking, by: str, n: int | None) -> tuple[str, int]:
    """A graph metric and its number of codebooks. Only a default gives way to another metric."""
    trace_set = ranking.candidates.trace_set
    if all(run.analysis.settings.borrows_codebook for run in trace_set.runs):
        return by, 1  # The user chose that codebook so that it would stay.
    try:
        if refits := ranking.refits_needed(by, n):
            return by, refits
    except CotgraphError as error:
        logger.warning(f"Ranking on one codebook, so partly by its luck. {error}")
        return by, 1
    needs = ((other, ranking.refits_needed(other, n)) for other in STEADIEST if other != by)
    other, refits = next(((one, count) for one, count in needs if count), (None, 1))
    fault = f"{by} cannot rank these traces: even over {max(SHARED)} codebooks, the seed decides."
    if ranking.options.by:
        raise CotgraphError(f"{fault} --by {other or 'words'} can.")
    logger.info(f"{fault} Choosing by {other or 'random'} instead.")
    return other or "random", refits


def diverse(vectors: Vectors, questions: Integers, n: int, rng: np.random.Generator) -> Integers:
    """Draw each in proportion to its squared distance from the nearest chosen, as k-means++ does.

    Always taking the farthest would collect the freaks, which are the last thing to train on.
    """
    norms = np.square(vectors).sum(axis=1)
    gaps, turns = np.full(len(vectors), np.inf), np.zeros(len(vectors))
    chosen = [int(rng.integers(len(vectors)))]
    while len(chosen) < n:
        last = chosen[-1]
        gaps = np.minimum(gaps, (norms - 2 * (vectors @ vectors[last]) + norms[last]).clip(1e-12))
        turns += questions == questions[last]
        turns[last] = np.inf
        weights = gaps * (turns == turns.min())
        chosen.append(int(rng.choice(len(gaps), p=weights / weights.sum())))
    return np.array(chosen)
