"""The public functions: what differs between groups, in metrics, in phrases and over a series."""

import logging
from collections.abc import Sequence
from typing import Any

import pandas as pd

from cotgraph.comparison.options import CompareOptions
from cotgraph.comparison.result import Comparison
from cotgraph.errors import CotgraphError
from cotgraph.options import takes
from cotgraph.runs.trace_set import open_trace_set
from cotgraph.traces.sources import Inputs

logger = logging.getLogger(__name__)


@takes(CompareOptions)
def compare(*sources: Inputs, **keywords: Any) -> pd.DataFrame:
    """Hold each group against the baseline: a row for each metric, raw and under each control.

    Files give accuracy and the text's metrics, with no model. Runs add those of their graphs.
    """
    return with_contrasts(open_comparison(sources, CompareOptions.check(keywords))).table


@takes(CompareOptions)
def find_phrases(*sources: Inputs, **keywords: Any) -> pd.DataFrame:
    """The phrases that a group says clearly more, or less, than its baseline, best first."""
    return with_contrasts(open_comparison(sources, CompareOptions.check(keywords))).phrases


@takes(CompareOptions)
def find_trends(*sources: Inputs, **keywords: Any) -> pd.DataFrame:
    """Whether each metric rises or falls over ordered groups, such as steps or sizes."""
    comparison = open_comparison(sources, CompareOptions.check(keywords))
    if not comparison.series:
        raise CotgraphError(
            "These groups have no order. Name them after their steps or sizes, as in step-100 or "
            "7B, or name a numeric column with --by."
        )
    return comparison.trends


def open_comparison(sources: Sequence[Inputs], options: CompareOptions) -> Comparison:
    """The comparison of some files or runs, once its notes are logged."""
    comparison = Comparison(open_trace_set(sources, options), options)
    for note in comparison.notes:
        logger.warning(note)
    return comparison


def with_contrasts(comparison: Comparison) -> Comparison:
    """The comparison, which must have contrasts. Its cautions are logged: a table has none."""
    if comparison.why_not:
        raise CotgraphError(comparison.why_not)
    cautions = (caution for one in comparison.contrasts for caution in comparison.cautions(one))
    for caution in list(dict.fromkeys(cautions))[:3]:
        logger.warning(caution)
    return comparison
