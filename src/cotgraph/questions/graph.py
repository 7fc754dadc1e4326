"""One question's graph: the routes of its attempts, laid out from the question to the answers."""

from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
import pandas as pd

from cotgraph.arrays import Integers, Vectors
from cotgraph.errors import CotgraphError
from cotgraph.options import takes
from cotgraph.questions.attempts import attempts_of, named_question, steps_of
from cotgraph.questions.layout import lay_out
from cotgraph.questions.nodes import find_nodes
from cotgraph.questions.options import AttemptOptions
from cotgraph.runs.trace_set import TraceSet, open_trace_set
from cotgraph.runs.vectors.shards import vectors_name
from cotgraph.traces.sources import Inputs

if TYPE_CHECKING:
    import plotly.graph_objects as go

MOST_WRONG_ANSWERS = 4


class QuestionGraph(nx.DiGraph):  # type: ignore[misc]
    """A networkx graph with a row for each node: the question, the steps' nodes, the answers.

    A node has its `role` (`question`, `step` or `answer`), its `label`, and its place `x`, `y`
    between 0 and 1. Nodes and edges have their `attempts`, how many of those end `right` and
    `wrong`, and `share_right` if any is labelled. A picture draws only the `main` edges, each with
    the control point of its curve moved sideways by `bend`.
    """

    visits: pd.DataFrame
    """A row for each stay of an attempt at a node, in order: `trace` (its row among the traces),
    `trace_id`, `group`, `correct`, `node`, and the `start` and `end` of its text."""

    @property
    def by_group(self) -> pd.DataFrame:
        """A row for each node and a column for each group: how many of its attempts pass."""
        passing = self.visits.drop_duplicates(["trace", "node"])
        counts = pd.crosstab(passing["node"], passing["group"])
        return counts.reindex(columns=passing["group"].unique())

    def figure(self) -> "go.Figure":
        """The graph as a plotly figure, with a column of dots for each group."""
        from cotgraph.questions.figure import draw  # Only this needs plotly.

        return draw(self, self.by_group)


@takes(AttemptOptions)
def question_graph(*sources: Inputs, **keywords: Any) -> QuestionGraph:
    """The routes that the attempts at one question take, as a networkx graph.

    `graph.figure()` draws it, and `graph.visits` has each attempt's way through it.
    """
    options = AttemptOptions.check(keywords)
    trace_set = open_trace_set(sources, options)
    if options.question is None and (count := trace_set.traces["question_id"].nunique()) > 1:
        raise CotgraphError(f"These traces answer {count:,} questions. Name one with --question.")
    ids = named_question(trace_set, options.question)
    return graph_of_attempts(trace_set, attempts_of(trace_set, ids))


def graph_of_attempts(trace_set: TraceSet, attempts: pd.DataFrame) -> QuestionGraph:
    """`attempts` are the rows of `attempts_of` that answer one question."""
    steps = steps_of(trace_set, attempts)
    steps, labels = find_nodes(steps, _step_vectors(trace_set, steps.index.to_numpy()))
    endings, answers = _endings(attempts)
    roles = ["question", *["step"] * len(labels), *["answer"] * len(answers)]
    labels = [attempts["question"].iloc[0], *labels, *answers]
    graph = QuestionGraph(question_id=attempts["question_id"].iloc[0])
    graph.visits = visits = _visits(attempts, steps, endings + len(roles) - len(answers))

    passing = visits.drop_duplicates(["trace", "node"])
    for node, counts in _counts(passing, ["node"]).items():
        graph.add_node(
            node, role=roles[node], label=labels[node], y=node / (len(roles) - 1), **counts
        )
    moves = visits.assign(to=visits["node"].shift(-1, fill_value=0))
    moves = moves[moves["to"] > 0].drop_duplicates(["trace", "node", "to"])
    graph.add_edges_from((*edge, counts) for edge, counts in _counts(moves, ["node", "to"]).items())

    # Attempts stand side by side in the order of their answers, and a node amid its attempts.
    groups = pd.Index(trace_set.groups).get_indexer(pd.Index(attempts["group"]))
    lanes = np.lexsort([groups, endings]).argsort()
    xs = passing["trace"].map(pd.Series(lanes, attempts.index)).groupby(passing["node"]).mean()
    # Most nodes are near the middle. Their ranks spread them out, and keep their order.
    xs = xs / len(attempts) + xs.rank(method="dense", pct=True) / 2
    lay_out(graph, ((xs - xs.min()) / (xs.max() - xs.min())).fillna(0.5).to_numpy())
    return graph


def _step_vectors(trace_set: TraceSet, rows: Integers) -> Vectors | None:
    """The observer's vectors of these steps, if they all have one of the same observer."""
    if not (trace_set.settings and trace_set.one_observer):
        return None
    pieces, first = [], 0
    for run in trace_set.runs:
        name = vectors_name(run.codebook(**trace_set.main_setting._asdict()).layer)
        if len(within := rows[(rows >= first) & (rows < first + len(run.steps))] - first):
            try:
                pieces.append(run.store().gather(name, within))
            except CotgraphError:  # They were discarded.
                return None
        first += len(run.steps)
    return np.concatenate(pieces, dtype=np.float32)


def _endings(attempts: pd.DataFrame) -> tuple[Integers, list[str]]:
    """The number of each attempt's answer, and the answers: right ones, then the commonest."""
    answers, right = attempts["answer"], attempts["correct"] == 1
    if answers[right].notna().any():  # Right answers are one, however they are spelled.
        answers = answers.mask(right, answers[right].mode()[0])
    common = answers[~right].value_counts().index
    if len(common) > MOST_WRONG_ANSWERS + 1:
        answers = answers.mask(answers.isin(common[MOST_WRONG_ANSWERS:]) & ~right, "other answers")
    answers = answers.fillna("no answer")
    order = right.groupby(answers).agg(["mean", "size"]).sort_values(["mean", "size"]).index[::-1]
    return order.get_indexer(pd.Index(answers)), order.tolist()


def _visits(attempts: pd.DataFrame, steps: pd.DataFrame, last_nodes: Integers) -> pd.DataFrame:
    arrivals = steps[["trace", "node"]].diff().ne(0).any(axis=1)
    stays = steps.groupby(arrivals.cumsum()).agg(
        {"trace": "first", "node": "first", "start": "first", "end": "last"}
    )
    sizes = attempts["text"].str.len()
    pieces = [
        pd.DataFrame({"trace": attempts.index, "node": 0, "start": 0, "end": 0}),
        stays.assign(node=stays["node"] + 1),
        pd.DataFrame({"trace": attempts.index, "node": last_nodes, "start": sizes, "end": sizes}),
    ]
    visits = pd.concat(pieces).sort_values("trace", kind="stable", ignore_index=True)
    return visits.join(attempts[["trace_id", "group", "correct"]], on="trace")


def _counts(passing: pd.DataFrame, keys: list[str]) -> dict[Any, dict[Any, Any]]:
    correct = passing["correct"]
    flags = passing[keys].assign(attempts=1, right=correct == 1, wrong=correct == 0)
    counts = flags.groupby(keys).sum().to_dict("index")
    for count in counts.values():
        if labelled := count["right"] + count["wrong"]:
            count["share_right"] = count["right"] / labelled
    return counts
