"""The formats that networkx reads: GraphML, GML, GEXF and graph6."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from io import BytesIO
from xml.etree import ElementTree

import networkx as nx
from networkx.readwrite.graph6 import data_to_n
from networkx.readwrite.graphml import GraphMLReader

from cotgraph.ddgae.data.inputs import MAX_NODES
from cotgraph.ddgae.files.text import Entry, numbered_lines, parsing, read_bytes, read_text, stem

logger = logging.getLogger(__name__)

_GRAPHML = "{http://graphml.graphdrawing.org/xmlns}"
_TRACE = "trace_"


def read_graphml(file: Entry) -> list[nx.Graph]:
    """Every graph of the file, where `networkx.read_graphml` gives only the first."""
    with parsing(file, "GraphML"):
        root = ElementTree.fromstring(read_bytes(file))
        for element in root.iter():  # Many writers leave the namespace out.
            element.tag = element.tag if "}" in element.tag else _GRAPHML + element.tag
        keys = GraphMLReader().find_graphml_keys(root)
    graphs = []
    for number, element in enumerate(root.findall(f"{_GRAPHML}graph"), start=1):
        with parsing(place := f"{file}, graph {number}", "GraphML"):
            graph = GraphMLReader().make_graph(element, *keys)
            check_ids([node.get("id") for node in element.iter(f"{_GRAPHML}node")], graph)
        defaults = graph.graph.pop("node_default")
        for attributes in graph.nodes.values():
            attributes.update(defaults | attributes)
        if element.get("id", "G") != "G":  # Many writers call every graph G.
            graph.graph.setdefault("id", element.get("id"))
        graph.graph["read_from"] = place
        graphs.append(graph)
    return [_named(graphs[0], file)] if len(graphs) == 1 else graphs


def check_ids(listed: Sequence[object], graph: nx.Graph) -> None:
    """networkx merges repeated nodes and invents unlisted ones, which hides a broken file."""
    if len(set(listed)) < len(listed):
        raise ValueError("two nodes have the same id")
    if unlisted := set(graph) - set(listed):
        raise ValueError(f"an edge names the node {unlisted.pop()!r:.40}, which is not listed")


def read_graph6(file: Entry) -> list[nx.Graph]:
    """A graph a line, in graph6 or sparse6."""
    graphs = []
    for number, line in numbered_lines(file):
        code = line.strip().removeprefix(">>graph6<<").removeprefix(">>sparse6<<").encode()
        with parsing(place := f"{file}, line {number}", "graph6"):
            if not re.fullmatch(rb":?[?-~]+", code):
                raise ValueError("it has other characters than ? to ~")
            # A few bytes of sparse6 can announce billions of nodes.
            if data_to_n([byte - 63 for byte in code.removeprefix(b":")[:8]])[0] > MAX_NODES:
                raise ValueError(f"it is over the limit of {MAX_NODES:,} nodes")
            graphs.append((nx.from_sparse6_bytes if b":" in code else nx.from_graph6_bytes)(code))
        graphs[-1].graph["read_from"] = place
    return graphs


def read_gml(file: Entry) -> list[nx.Graph]:
    with parsing(file, "GML"):
        return [_named(nx.parse_gml(read_text(file), label=None), file)]


def read_gexf(file: Entry) -> list[nx.Graph]:
    with parsing(file, "GEXF"):
        graph = nx.read_gexf(BytesIO(read_bytes(file)))
    for node, data in graph.nodes(data=True):
        if data.get("label") in (None, node):  # Writers repeat the id where there is no label.
            data.pop("label", None)
    if graph and all(f"{_TRACE}id" in data for data in graph.nodes.values()):
        return _traces(graph, file)
    return [_named(graph, file)]


def _traces(union: nx.Graph, file: Entry) -> list[nx.Graph]:
    """Undo `export`, which lays a run's graphs side by side and puts their values on the nodes."""
    members = defaultdict(list)
    for node, trace in union.nodes(data=f"{_TRACE}id"):
        members[trace].append(node)
    graphs = [union.subgraph(nodes).copy() for nodes in members.values()]
    for trace, graph in zip(members, graphs, strict=True):
        graph.graph = {"read_from": f"{file}, trace {trace}"}
        for data in graph.nodes.values():
            for key in [key for key in data if key.startswith(_TRACE)]:
                graph.graph[key.removeprefix(_TRACE)] = data.pop(key)
    return graphs


def set_names_apart(graphs: Sequence[nx.Graph]) -> None:
    """Move `label` to `name` if no graph repeats one: in a drawing, a label is mostly a name."""
    labels = [[str(x) for _, x in graph.nodes(data="label") if x is not None] for graph in graphs]
    are_traces = any("group" in graph.graph for graph in graphs)  # Their labels are a codebook's.
    if any(labels) and not are_traces and all(len(set(row)) == len(row) for row in labels):
        logger.info("No graph repeats a node's label, so the labels are read as its `name`.")
        for data in (data for graph in graphs for data in graph.nodes.values() if "label" in data):
            data.setdefault("name", data.pop("label"))


def _named(graph: nx.Graph, file: Entry) -> nx.Graph:
    graph.graph.update(name=graph.name or stem(file), read_from=str(file))
    return graph
