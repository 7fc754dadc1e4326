"""Differences between groups."""

import logging
from typing import Any

import pandas as pd

from cotgraph.insights.comparison import compare_pool
from cotgraph.insights.pool import open_pool
from cotgraph.options import CompareOptions
from cotgraph.runs.stored import Runs

logger = logging.getLogger(__name__)


def compare(*runs: Runs, **options: Any) -> pd.DataFrame:
    """Hold each group against the baseline, for every metric, depth and k, raw and controlled.

    The options are `baseline`, `by`, `within` and `seed`, as in `cotgraph compare --help`.
    """
    settings = CompareOptions.check(options)
    pool = open_pool(runs)
    for note in pool.notes:
        logger.warning("%s", note)
    return compare_pool(pool, settings)
