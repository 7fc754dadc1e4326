"""How often a question's best-scored trace is right, beside the plain ways to choose one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cotgraph.arrays import Floats


def best_of_n(
    scores: Mapping[str, Floats], traces: pd.DataFrame, ballots: pd.DataFrame
) -> dict[str, Any]:
    """Columns for the table of scores. There are none if no question has several traces."""
    contests, right = ballots["contest"], traces["correct"].astype(float)
    several = contests.duplicated(keep=False)
    if not several.any():
        return {}

    def accuracy(preference: ArrayLike) -> float:
        """Ties are shared out, as a random pick among them would be."""
        liking = pd.Series(np.asarray(preference, float).round(9), traces.index)
        chosen = several & (liking == liking.groupby(contests).transform("max"))
        return float(right[chosen].groupby(contests).mean().mean())

    return {
        "best_of_n": [accuracy(own) for own in scores.values()],
        "random_choice": accuracy(np.zeros(len(traces))),
        "shortest": accuracy(-traces["text"].str.len()),
        "majority_vote": accuracy(ballots["votes"]),
        "best_possible": accuracy(right),
    }
