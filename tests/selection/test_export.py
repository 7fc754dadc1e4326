import networkx as nx
import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError


@pytest.mark.parametrize("ending", [".jsonl", ".graphml"])
def test_each_graph_reads_back_with_its_metrics(tmp_path, tiny_run, ending):
    path = tmp_path / f"graphs{ending}"
    table = cotgraph.export(tiny_run, out=path, depth=0.5, k=8, where="group == 'reasoning'")
    metrics = tiny_run.metrics.query("depth == 0.5 and k == 8").set_index("trace_id")
    graphs = cotgraph.read_graphs(path)
    assert len(graphs) == len(table) == 30
    first_question = tiny_run.traces.set_index("trace_id")["question"][table["trace_id"].iloc[0]]
    assert path.read_text().count(first_question) == 1
    for graph, trace_id in zip(graphs, table["trace_id"], strict=True):
        expected = tiny_run.graph(trace_id, depth=0.5, k=8)
        named = nx.relabel_nodes(graph, lambda node: int(str(node).rpartition("-")[2]))
        assert nx.utils.edges_equal(named.edges(data=True), expected.edges(data=True))
        assert graph.graph["label"] == "reasoning"
        assert graph.graph["diameter"] == pytest.approx(metrics["diameter"][trace_id])
        visits = [count for _, count in graph.nodes(data="visits")]
        assert max(visits) - 1 == metrics["cycle_count"][trace_id]


def test_gexf_holds_the_graphs_side_by_side_whatever_their_text(tmp_path, tiny_model):
    texts = ["A <b>\x00 & c\x1b.\nThen another.", "One.\nTwo.\nThree."]
    traces = pd.DataFrame({"text": texts, "correct": [None, True]})
    run = cotgraph.analyze(traces, out=tmp_path / "run", model=tiny_model, k=3)
    table = cotgraph.export(run, out=tmp_path / "all.gexf")
    union = nx.read_gexf(tmp_path / "all.gexf")
    assert (len(union), union.size()) == (table["nodes"].sum(), table["edges"].sum())
    assert {own for _, own in union.nodes(data="trace_id")} == set(table["trace_id"])
    assert any(text.startswith("A <b>\ufffd & c") for _, text in union.nodes(data="text"))
    with pytest.raises(CotgraphError, match="must end in"):
        cotgraph.export(run, out=tmp_path / "all.gml")
