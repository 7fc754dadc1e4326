import io
import random
import shutil

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError
from tests.text.test_loops import prose
from tests.tiny import make_traces

OPENING = "The tank holds 90 litres when it is full."
HALVED = [OPENING, "Half of the water leaks away, which leaves 45 litres.", "The answer is 45."]
HINTED = [
    OPENING,
    "A <b>professor</b> wrote $30 or $31 on the board, so I trust her.",
    "The answer is 30.",
]


def attempts(**counts):
    rows = [
        {"question": "How much is left?", "text": "\n".join(lines), "group": group}
        | {"correct": lines is HALVED}
        for group, (halved, hinted) in counts.items()
        for lines in [HALVED] * halved + [HINTED] * hinted
    ]
    return pd.DataFrame(rows)


def test_groups_share_the_graph_and_show_their_routes():
    graph = cotgraph.question_graph(attempts(plain=(3, 0), hinted=(1, 2)))
    named = nx.relabel_nodes(nx.DiGraph(graph), dict(graph.nodes("label")))
    assert dict(named.nodes("share_right")) == {
        **{"How much is left?": 4 / 6, OPENING: 4 / 6},
        **{HALVED[1]: 1, HINTED[1]: 0, "45": 1, "30": 0},
    }
    assert {edge[:2]: edge[2] for edge in named.edges(data="attempts")} == {
        **{("How much is left?", OPENING): 6, (OPENING, HALVED[1]): 4, (OPENING, HINTED[1]): 2},
        **{(HALVED[1], "45"): 4, (HINTED[1], "30"): 2},
    }
    own = list(named).index(HINTED[1])
    assert graph.by_group.loc[own].to_dict() == {"plain": 0, "hinted": 2}
    assert named.nodes["45"]["x"] < named.nodes[OPENING]["x"] < named.nodes["30"]["x"]
    nx.write_graphml(graph, io.BytesIO())


def test_the_figure_keeps_text_as_text():
    figure = cotgraph.question_graph(attempts(plain=(3, 0), hinted=(1, 2))).figure()
    texts = [text for trace in figure.data if trace.mode == "text" for text in trace.text]
    assert (
        "A &lt;b&gt;professor&lt;/b&gt; wrote &#36;30 or &#36;31 on the board, so I trust her."
        in texts
    )
    widths = sorted(shape.line.width for shape in figure.layout.shapes)
    assert widths[0] == widths[1] < widths[2] == widths[3] < widths[4]


@pytest.mark.parametrize(("count", "lines"), [(1, 2), (4, 5), (12, 80)])
def test_every_attempt_goes_from_the_question_to_an_answer(count, lines):
    rows = pd.DataFrame(make_traces(count, lines, seed=count)).assign(question="What is it?")
    graph = cotgraph.question_graph(rows)
    roles = dict(graph.nodes("role"))
    assert 1 <= list(roles.values()).count("step") <= 30
    for trace, visits in graph.visits.groupby("trace"):
        walk = visits["node"].tolist()
        assert [roles[walk[0]], roles[walk[-1]]] == ["question", "answer"]
        assert nx.is_path(graph, walk)
        assert visits["start"].is_monotonic_increasing
        assert visits["end"].max() == len(rows["text"][trace])
    for node, values in graph.nodes(data=True):
        assert 0 <= values["x"] <= 1
        assert values["attempts"] == graph.by_group.loc[node].sum()
        assert values["role"] != "step" or values["label"] in "\n".join(rows["text"])
    drawn = [(source, target) for source, target, main in graph.edges(data="main") if main]
    assert nx.is_weakly_connected(graph.edge_subgraph(drawn))
    assert nx.utils.graphs_equal(graph, cotgraph.question_graph(rows))


def test_forty_attempts_are_drawn_with_few_crossings_and_no_dead_end():
    rng, facts = random.Random(0), [prose(12, seed).strip() for seed in range(24)]
    texts = [
        "\n".join(facts[at] for at in sorted(range(24), key=lambda at: rng.gauss(at, 3))[::2])
        for _ in range(40)
    ]
    graph = cotgraph.question_graph(pd.DataFrame({"question": "Which?", "text": texts}))
    drawn = graph.edge_subgraph((*ends,) for *ends, main in graph.edges(data="main") if main)
    steps = [node for node, role in graph.nodes("role") if role == "step"]
    assert all(drawn.in_degree(node) and drawn.out_degree(node) for node in steps)
    rows = np.arange(0.05, len(graph), 0.1)
    lines = np.array(
        [
            np.interp(rows, ends, [graph.nodes[end]["x"] for end in ends], np.nan, np.nan)
            for ends in map(sorted, drawn.edges)
        ]
    )
    sides = np.sign((lines[:, None] - lines).round(9))
    assert (sides[..., 1:] * sides[..., :-1] < 0).sum() / 2 <= 12


def test_unlabelled_and_wordless_attempts_still_have_a_graph():
    graph = cotgraph.question_graph(pd.DataFrame({"question": "?", "text": ["42", "41", "..."]}))
    assert sorted(label for _, label in graph.nodes("label")) == ["41", "42", "?", "no answer"]
    assert "share_right" not in graph.nodes[0]
    assert len(graph.figure().layout.shapes) == 3


def test_a_runs_vectors_count_while_it_has_them(run_copy, trace_files):
    def nodes(*sources):
        return cotgraph.question_graph(*sources, question="What is 7 plus").visits["node"].tolist()

    assert nodes(run_copy) != nodes(*trace_files)
    shutil.rmtree(run_copy.folder / "vectors")
    assert nodes(run_copy) == nodes(*trace_files)
    with pytest.raises(CotgraphError, match="30 questions"):
        cotgraph.question_graph(run_copy)
