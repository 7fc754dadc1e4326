"""One question's graph: the steps of all its attempts in a few nodes, laid out for reading."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from cotgraph.arrays import ranges
from cotgraph.errors import CotgraphError
from cotgraph.options import takes
from cotgraph.questions.attempts import attempts_of
from cotgraph.questions.nodes import find_nodes
from cotgraph.questions.options import AttemptOptions
from cotgraph.runs.trace_set import TraceSet, open_trace_set
from cotgraph.traces.sources import Inputs

MOST_ANSWERS = 5
NO_ANSWER, OTHER_ANSWERS = "no answer", "other answers"


class QuestionGraph(nx.DiGraph):  # type: ignore[misc]
    """A networkx graph whose attributes are plain values, so that any of its writers takes it.

    Nodes are numbered from the top: the question, the steps' nodes, then the answers. Each has its
    `role` (one of those three), `label`, `attempts`, `right`, `wrong`, `share_right` if any attempt
    is labelled, and its place `x`, `y` between 0 and 1. Edges have the same counts, and are `main`
    if a picture needs them.
    """

    visits: pd.DataFrame
    """A row for each stay of an attempt at a node, in order: `trace` (its row among the traces),
    `trace_id`, `group`, `correct`, `node`, and the `start` and `end` of its text."""


@takes(AttemptOptions)
def question_graph(*sources: Inputs, **keywords: Any) -> QuestionGraph:
    """The routes that the attempts at one question take, as a networkx graph.

    `graph.figure()` draws it, and `graph.visits` has each attempt's way through it.
    """
    options = AttemptOptions.check(keywords)
    trace_set = open_trace_set(sources, options)
    if options.question is None and (count := trace_set.traces["question_id"].nunique()) > 1:
        raise CotgraphError(f"These traces answer {count:,} questions. Name one with --question.")
    return graph_of_attempts(trace_set, attempts_of(trace_set, options.question))


def graph_of_attempts(trace_set: TraceSet, attempts: pd.DataFrame) -> QuestionGraph:
    """`attempts` are the rows of `attempts_of` that answer one question."""
    traces = attempts.index.to_numpy()
    lengths = np.diff(trace_set.offsets)[traces]
    rows = ranges(trace_set.offsets[traces], lengths)
    steps = trace_set.steps.iloc[rows][["start", "end"]].assign(
        trace=traces.repeat(lengths), text=trace_set.step_texts(rows)
    )
    steps, labels = find_nodes(steps, None)
    endings = _endings(attempts)
    order = (
        endings.groupby(endings)
        .size()
        .to_frame("n")
        .assign(right=attempts["correct"].groupby(endings).mean())
    )
    answers = order.sort_values(["right", "n"], ascending=False).index
    arrivals = (steps["node"].diff() != 0) | (steps["trace"].diff() != 0)
    stays = steps.groupby(arrivals.cumsum()).agg(
        trace=("trace", "first"),
        node=("node", "first"),
        start=("start", "first"),
        end=("end", "last"),
    )
    sizes = attempts["text"].str.len()
    answer_nodes = 1 + len(labels) + answers.get_indexer(endings)
    visits = pd.concat(
        [
            pd.DataFrame({"trace": traces, "node": 0, "start": 0, "end": 0}),
            stays.assign(node=stays["node"] + 1),
            pd.DataFrame({"trace": traces, "node": answer_nodes, "start": sizes, "end": sizes}),
        ]
    ).sort_values("trace", kind="stable", ignore_index=True)
    visits = visits.join(attempts[["trace_id", "group", "correct"]], on="trace")

    # Attempts stand side by side in the order of their answers, and a node amid its attempts.
    groups = pd.factorize(attempts["group"])[0]
    lanes = pd.Series(np.linspace(0, 1, len(traces)), traces[np.lexsort([groups, answer_nodes])])
    graph = QuestionGraph(question_id=attempts["question_id"].iloc[0])
    graph.visits = visits
    roles = ["question", *["step"] * len(labels), *["answer"] * len(answers)]
    names = [attempts["question"].iloc[0], *labels, *answers]
    passing = visits.drop_duplicates(["trace", "node"])
    xs = passing["trace"].map(lanes).groupby(passing["node"]).mean()
    for node, counts in _counts(passing, ["node"]).items():
        place = {"x": float(xs[node]), "y": node / (len(roles) - 1)}
        graph.add_node(node, role=roles[node], label=names[node], **counts, **place)
    moves = visits.assign(to=visits.groupby("trace")["node"].shift(-1, fill_value=-1))
    moves = moves[moves["to"] >= 0].drop_duplicates(["trace", "node", "to"])
    graph.add_edges_from((*edge, counts) for edge, counts in _counts(moves, ["node", "to"]).items())
    _mark_main_edges(graph)
    return graph


def _endings(attempts: pd.DataFrame) -> "pd.Series[str]":
    """The answer node of each attempt. Rare wrong answers share one."""
    answers = attempts["answer"]
    common = answers.value_counts().index
    shown = answers.isin(common[: MOST_ANSWERS + (len(common) == MOST_ANSWERS + 1)])
    return answers.where(shown | answers.isna() | (attempts["correct"] == 1), OTHER_ANSWERS).fillna(
        NO_ANSWER
    )


def _counts(passing: pd.DataFrame, keys: list[str]) -> dict[Any, dict[str, Any]]:
    flags = passing[keys].assign(
        attempts=1, right=passing["correct"] == 1, wrong=passing["correct"] == 0
    )
    counts: dict[Any, dict[str, Any]] = flags.groupby(keys).sum().to_dict("index")
    for count in counts.values():
        if labelled := count["right"] + count["wrong"]:
            count["share_right"] = count["right"] / labelled
    return counts


def _mark_main_edges(graph: QuestionGraph) -> None:
    """All of a few edges. Of many, the busiest, and each node's busiest way in and out."""
    busiest = sorted(
        graph.edges, key=lambda edge: (-graph.edges[edge]["attempts"], abs(edge[1] - edge[0]))
    )
    main = set(busiest[:45])
    onward = [edge for edge in reversed(busiest) if edge[0] < edge[1]]
    for end in (0, 1):
        main.update({edge[end]: edge for edge in onward}.values())
    for edge, values in graph.edges.items():
        source, target = edge
        # Straight, it would run through the nodes of the rows between.
        rows = target - source
        values.update(
            main=edge in main,
            bend=0.0 if rows == 1 else float(np.sign(rows) * 0.05 * abs(rows) ** 0.5),
        )
