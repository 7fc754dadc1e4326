"""How much each group uses each node, and each move between two nodes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cotgraph.arrays import Floats, Integers
from cotgraph.nodes.describing import NodeDescriber
from cotgraph.options import PartChoice
from cotgraph.runs.codebooks import DepthAndK
from cotgraph.runs.trace_set import TraceSet
from cotgraph.topology.paths import Paths


@dataclass(frozen=True)
class Usage:
    """Of one set of centroids. Each array has a row for each group that uses that set."""

    groups: list[str]
    steps: Integers
    """(groups, k)."""
    revisits: Integers
    """(groups, k): the arrivals of walks that had been there before."""
    moves: Integers
    """(moves, 2): the two ends of every move that is made."""
    move_shares: Floats
    """(groups, moves)."""


def usages(trace_set: TraceSet, setting: DepthAndK, part: PartChoice) -> list[Usage]:
    """One for each set of centroids."""
    graphs, paths = trace_set.graphs(setting), trace_set.choose(setting, part).paths
    by_set: list[dict[str, Paths]] = [{} for _ in graphs.centroids]
    for group, traces in trace_set.traces.groupby("group", sort=False).indices.items():
        by_set[graphs.centroid_sets[traces[0]]][str(group)] = paths.take(np.asarray(traces))
    return [_usage(by_group, setting.k) for by_group in by_set]


def usage_table(trace_set: TraceSet, setting: DepthAndK, part: PartChoice) -> pd.DataFrame:
    """A row for each group and node."""
    described = NodeDescriber(trace_set).describe(setting, examples=1)
    tables = [
        pd.DataFrame(
            {
                "group": group,
                "node": range(setting.k),
                "name": [node.name for node in nodes],
                "steps": steps,
                "step_share": steps / max(steps.sum(), 1),
                "revisits": revisits,
                "revisit_share": revisits / max(revisits.sum(), 1),
                "central_step": [next(iter(node.examples), None) for node in nodes],
            }
        )
        for usage, nodes in zip(usages(trace_set, setting, part), described, strict=True)
        for group, steps, revisits in zip(usage.groups, usage.steps, usage.revisits, strict=True)
    ]
    return pd.concat(tables, ignore_index=True)


def count_revisits(walks: Paths, k: int) -> Integers:
    first_visits = np.unique(walks.owners * k + walks.nodes) % k
    return np.bincount(walks.nodes, minlength=k) - np.bincount(first_visits, minlength=k)


def _usage(by_group: dict[str, Paths], k: int) -> Usage:
    walks = [paths.walks() for paths in by_group.values()]
    made = [
        (own.nodes[:-1].astype(np.int64) * k + own.nodes[1:])[np.diff(own.owners) == 0]
        for own in walks
    ]
    moves = np.unique(np.concatenate(made))
    counts = np.array([np.bincount(moves.searchsorted(own), minlength=len(moves)) for own in made])
    return Usage(
        list(by_group),
        steps=np.array([np.bincount(paths.nodes, minlength=k) for paths in by_group.values()]),
        revisits=np.array([count_revisits(own, k) for own in walks]),
        moves=np.column_stack(np.divmod(moves, k)),
        move_shares=counts / counts.sum(axis=1, keepdims=True).clip(min=1),
    )
