"""How much traces use each node and each move, and whether two sides clearly differ in that.

Each trace is measured by itself, and each question counts the same. Pooled steps would let one
long trace pass for its group's habit.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import stdtr

from cotgraph.arrays import Floats, Integers, Nodes
from cotgraph.nodes.describing import NodeDescriber
from cotgraph.options import PartChoice
from cotgraph.runs.codebooks import DepthAndK
from cotgraph.runs.trace_set import TraceSet


@dataclass(frozen=True)
class Uses:
    """Counts, with a row for each trace."""

    steps: csr_array
    """A column for each node."""
    revisits: csr_array
    """A column for each node: the arrivals of a walk that had been there before."""
    moves: csr_array
    """A column for each row of `ends`."""
    ends: Integers
    """(moves, 2): the two nodes of every move that is made."""
    questions: Integers
    """Each trace's question, as a number."""

    @classmethod
    def of(cls, trace_set: TraceSet, setting: DepthAndK, part: PartChoice) -> Self:
        def counts(traces: Integers, columns: Integers | Nodes, width: int) -> csr_array:
            return csr_array((np.ones(len(traces)), (traces, columns)), (len(paths), width))

        k, paths = setting.k, trace_set.choose(setting, part).paths
        walks = paths.walks()
        visits = counts(walks.owners, walks.nodes, k)
        is_move = np.diff(walks.owners) == 0
        made = (walks.nodes[:-1].astype(np.int64) * k + walks.nodes[1:])[is_move]
        moves, columns = np.unique(made, return_inverse=True)
        return cls(
            steps=counts(paths.owners, paths.nodes, k),
            revisits=visits - visits.sign(),
            moves=counts(walks.owners[1:][is_move], columns, len(moves)),
            ends=np.column_stack(np.divmod(moves, k)),
            questions=pd.factorize(trace_set.traces["question_id"])[0],
        )


def shares_of(counts: csr_array) -> csr_array:
    """Each trace's counts over their total."""
    return csr_array(counts / counts.sum(axis=1).clip(min=1)[:, None])


def mean_over_questions(values: csr_array, rows: Integers, questions: Integers) -> Floats:
    """Each column's mean in these rows, where a question's traces are averaged first."""
    return np.asarray(_weights(questions[rows]) @ values[rows])


@np.errstate(invalid="ignore", divide="ignore")
def p_values(values: csr_array, rows: Integers, others: Integers, questions: Integers) -> Floats:
    """For each column, that its means in two sets of rows are equal, allowing for all the columns.

    A t-test with the question as its unit, paired where a question is on both sides. Permutations,
    as for the metrics, would take seconds for each contrast and codebook. A rarely used node
    understates its own spread, so the variance is at least what both sides' traces give together.
    """
    if not len(rows) or not len(others):
        return np.ones(values.shape[1])
    sides = [_weights(questions[rows]), -_weights(questions[others])]
    weights, both = np.concatenate(sides), values[np.concatenate([rows, others])]
    asked = np.unique(questions[np.concatenate([rows, others])], return_inverse=True)[1]
    by_question = csr_array((weights, (asked, np.arange(len(asked)))))
    in_rows = np.arange(len(asked)) < len(rows)
    by_side = by_question @ np.column_stack([in_rows, ~in_rows])
    means = np.array([sides[0] @ values[rows], -sides[1] @ values[others]])
    # The sum of squares of `totals - by_side @ means`, which is too large to hold.
    totals = by_question @ both
    cross = by_side.T @ by_side @ means - 2 * by_side.T @ totals
    clustered = totals.power(2).sum(axis=0) + (means * cross).sum(axis=0)
    floor = (both.power(2).mean(axis=0) - both.mean(axis=0) ** 2) * (weights @ weights)
    count = (by_side != 0).sum(axis=0).min()
    t = (means[0] - means[1]) / np.sqrt(np.maximum(clustered * count / (count - 1), floor))
    tests = np.count_nonzero(floor)
    return np.asarray(np.nan_to_num(2 * tests * stdtr(count - 1, -np.abs(t)), nan=1).clip(max=1))


def usage_table(trace_set: TraceSet, setting: DepthAndK, part: PartChoice) -> pd.DataFrame:
    """A row for each group and node. `p_value` holds its `step_share` against the first group's."""
    described = NodeDescriber(trace_set).describe(setting, examples=1)
    uses, sets = Uses.of(trace_set, setting, part), trace_set.graphs(setting).centroid_sets
    shares, revisit_shares = shares_of(uses.steps), shares_of(uses.revisits)
    has_steps = uses.steps.sum(axis=1) > 0
    members = [np.flatnonzero(trace_set.traces["group"] == group) for group in trace_set.groups]
    tables = []
    for group, everyone in zip(trace_set.groups, members, strict=True):
        rows, first = everyone[has_steps[everyone]], members[0][has_steps[members[0]]]
        returning = rows[uses.revisits[rows].sum(axis=1) > 0]
        nodes = described[sets[everyone[0]]]
        is_tested = everyone is not members[0] and sets[everyone[0]] == sets[members[0][0]]
        columns = {
            "group": group,
            "node": range(setting.k),
            "name": [node.name for node in nodes],
            "traces": uses.steps[rows].sign().sum(axis=0).astype(int),
            "steps": uses.steps[rows].sum(axis=0).astype(int),
            "step_share": mean_over_questions(shares, rows, uses.questions),
            "p_value": p_values(shares, rows, first, uses.questions) if is_tested else np.nan,
            "revisits": uses.revisits[rows].sum(axis=0).astype(int),
            "revisit_share": mean_over_questions(revisit_shares, returning, uses.questions),
            "central_step": [next(iter(node.examples), None) for node in nodes],
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def _weights(questions: Integers) -> Floats:
    """For each trace. They add up to 1, and to as much for one question as for another."""
    _, asked, attempts = np.unique(questions, return_inverse=True, return_counts=True)
    return np.asarray(1 / (attempts[asked] * len(attempts)))
