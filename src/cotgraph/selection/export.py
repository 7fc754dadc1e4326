"""Writing a run's graphs for other tools."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd
from networkx.readwrite.graphml import GraphMLWriter

from cotgraph.metrics.chosen_steps import ChosenSteps
from cotgraph.metrics.measuring import typed_table
from cotgraph.options import takes
from cotgraph.row_files import write_rows
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.trace_set import open_trace_set
from cotgraph.saving import FilePath, creating, new_file
from cotgraph.selection.candidates import Candidates
from cotgraph.selection.options import ExportOptions
from cotgraph.topology.graphs import Graphs
from cotgraph.topology.trace_graph import graph_of

LONGEST_NODE_TEXT = 200
_FACTS = ["trace_id", "group", "question_id", "question", "correct", "truncated"]
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@takes(ExportOptions)
def export(run: FilePath, *, out: FilePath, **keywords: Any) -> pd.DataFrame:
    """Write each trace's graph, with its metrics, to a new .jsonl, .graphml or .gexf file.

    Returns a row for each graph written, in order.
    """
    options = ExportOptions.check(keywords)
    writers = {".jsonl": _write_node_link, ".graphml": _write_graphml, ".gexf": _write_gexf}
    path = new_file(out, list(writers))
    trace_set = open_trace_set([RunFolder(run).folder], options)
    candidates = Candidates(trace_set, options)
    rows, setting = candidates.passing({}), candidates.setting or trace_set.main_setting
    metrics = typed_table(candidates.values().to_numpy()[rows], trace_set.metrics.values())
    table = trace_set.with_column("correct")[_FACTS].iloc[rows].reset_index(drop=True).join(metrics)
    # Under `id` and `label`, the `graphs` commands look for a graph's name and its class.
    facts = table.assign(id=table["trace_id"], label=table["group"], part=options.part)
    chosen = trace_set.choose(setting, options.part).take(rows)
    graphs = _plain_graphs(chosen, trace_set.graphs(setting), facts.assign(**setting._asdict()))
    writers[path.suffix.lower()](graphs, path)
    return table


def _write_node_link(graphs: Iterable[nx.DiGraph], path: Path) -> None:
    write_rows((nx.node_link_data(graph, edges="edges") for graph in graphs), path)


def _write_graphml(graphs: Iterable[nx.DiGraph], path: Path) -> None:
    writer = GraphMLWriter()
    for number, graph in enumerate(graphs):
        writer.add_graph_element(_for_xml(graph, number))
        writer.attributes.clear()  # Or it adds every earlier graph's values once more.
    with creating(path) as draft, draft.open("wb") as file:
        writer.dump(file)


def _write_gexf(graphs: Iterable[nx.DiGraph], path: Path) -> None:
    """GEXF holds one graph, so they lie side by side, and each node carries its trace's values."""
    union = nx.DiGraph()
    for number, graph in enumerate(graphs):
        safe = _for_xml(graph, number)
        # `id` has the trace's id, and the other two are too long to repeat.
        names = [name for name in safe.graph if name not in ("trace_id", "question", "path")]
        facts = {f"trace_{name}": safe.graph[name] for name in names}
        union.add_nodes_from((node, values | facts) for node, values in safe.nodes(data=True))
        union.add_edges_from(safe.edges(data=True))
    with creating(path) as draft, draft.open("wb") as file:
        nx.write_gexf(union, file)


def _for_xml(graph: nx.DiGraph, number: int) -> nx.DiGraph:
    """With node ids that no other graph in the file has, and no character that XML forbids."""
    graph = nx.relabel_nodes(graph, lambda node: f"{number}-{node}")
    for values in (graph.graph, *graph.nodes.values()):
        for name, value in values.items():
            values[name] = _NOT_IN_XML.sub("\ufffd", value) if isinstance(value, str) else value
    return graph


def _plain_graphs(chosen: ChosenSteps, graphs: Graphs, facts: pd.DataFrame) -> Iterator[nx.DiGraph]:
    """Each choice's graph with its row of `facts`, in values that any graph file can hold."""
    spans = chosen.source.steps[["start", "end"]].to_numpy()
    texts = chosen.source.traces["text"].array
    for index, (trace, row) in enumerate(zip(chosen.traces, facts.to_dict("records"), strict=True)):
        path, text = chosen.paths[index].tolist(), texts[trace]
        graph = graph_of(path, graphs.centroids[graphs.centroid_sets[trace]])
        graph.graph.update({name: value for name, value in row.items() if pd.notna(value)})
        for node, attributes in graph.nodes(data=True):
            steps = attributes["steps"]
            start, end = spans[chosen.rows[chosen.offsets[index] + steps[0]]]
            attributes.update(
                label=node,
                steps=len(steps),
                visits=graph.in_degree(node, "count") + (node == path[0]),
                text=text[start : min(end, start + LONGEST_NODE_TEXT)],
            )
        yield graph
