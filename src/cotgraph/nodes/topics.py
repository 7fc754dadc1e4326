"""Noticing when nodes stand for single questions, and not for kinds of reasoning."""

import numpy as np
import pandas as pd

from cotgraph.runs.codebooks import DepthAndK
from cotgraph.runs.trace_set import TraceSet

SHARE_FROM_ONE_QUESTION = 0.9
SHARE_OF_NODES_WORTH_A_NOTE = 1 / 3


def topic_note(trace_set: TraceSet, setting: DepthAndK | None = None) -> str | None:
    """A run that borrowed its codebook may use few of a node's questions, so it gets none."""
    if any(run.analysis.settings.borrows_codebook for run in trace_set.runs):
        return None
    setting = setting or trace_set.main_setting
    graphs = trace_set.graphs(setting)
    questions, distinct = pd.factorize(trace_set.traces["question_id"])
    owners = graphs.paths.owners
    nodes = graphs.centroid_sets[owners] * setting.k + graphs.paths.nodes
    pairs, steps = np.unique(nodes * len(distinct) + questions[owners], return_counts=True)
    by_node = pd.Series(steps).groupby(pairs // len(distinct))
    topical = by_node.max() >= SHARE_FROM_ONE_QUESTION * by_node.sum()
    if len(distinct) == 1 or topical.mean() < SHARE_OF_NODES_WORTH_A_NOTE:
        return None
    return (
        f"{topical.sum():,} of {len(topical):,} nodes take nearly all their steps from one "
        "question. They stand for topics, so a revisit or a stall there may only mean staying on "
        "the subject. More questions, a lower --k or a causal observer gives broader nodes."
    )
