"""Graphs as JSON: node-link, `edge_index` rows, and graph2vec's and karateclub's lists of pairs."""

import csv
import json
from typing import Any

import networkx as nx
import pyarrow as pa
from pyarrow import parquet

from cotgraph.ddgae.data.inputs import from_row
from cotgraph.ddgae.files.standard import check_ids
from cotgraph.ddgae.files.text import (
    Entry,
    files_beside,
    number_or_text,
    numbered_lines,
    parsing,
    read_bytes,
    read_text,
    stem,
)

_EXAMPLE = '{"nodes": [{"id": 0}, {"id": 1}], "edges": [{"source": 0, "target": 1}]}'
_STRUCTURE = {"directed", "multigraph", "graph", "nodes", "edges", "links"}
_STRUCTURE |= {"edge_index", "num_nodes", "x", "node_feat", "edge_attr", "y"}


def read_json_lines(file: Entry) -> list[nx.Graph]:
    graphs = []
    for number, line in numbered_lines(file):
        with parsing(place := f"{file}, line {number}", "JSON", "Give one whole graph a line."):
            graphs.append(_graph(json.loads(line), place))
    return graphs


def read_json(file: Entry) -> list[nx.Graph]:
    """One graph, an array of them, or karateclub's object with each graph's edges by its id."""
    with parsing(file, "JSON", "If it has a graph a line, name it .jsonl."):
        records = json.loads(read_text(file))
    if isinstance(records, list):
        return [_graph(record, f"{file}, item {n}") for n, record in enumerate(records, start=1)]
    is_by_id = isinstance(records, dict) and not records.keys() & _STRUCTURE
    if not (is_by_id and all(isinstance(edges, list) for edges in records.values())):
        return [_graph(records, str(file))]
    classes = _karateclub_classes(file)
    return [
        _graph({"id": key, "edges": edges} | classes.get(key, {}), f"{file}, graph {key!r:.40}")
        for key, edges in records.items()
    ]


def read_parquet(file: Entry) -> list[nx.Graph]:
    """The same records as rows, as the Hugging Face Hub stores them."""
    with parsing(file, "Parquet"):
        rows = parquet.read_table(pa.BufferReader(read_bytes(file))).to_pylist()
    return [_graph(row, f"{file}, row {number}") for number, row in enumerate(rows, start=1)]


def _karateclub_classes(file: Entry) -> dict[str, dict[str, Any]]:
    """By id, from the target.csv beside graphs.json, or the NAME_target.csv of NAME_edges.json."""
    prefix = stem(file).lower().removesuffix("edges").removesuffix("graphs")
    if not (table := files_beside(file).get(f"{prefix}target.csv")):
        return {}
    with parsing(table, "as classes", "Its header must be id,target."):
        rows = csv.DictReader((line for _, line in numbered_lines(table)), restval="")
        return {row["id"]: {"label": number_or_text(row["target"])} for row in rows}


def _graph(record: Any, place: str) -> nx.Graph:
    with parsing(place, "as a graph", f"A graph looks like {_EXAMPLE}."):
        if not isinstance(record, dict):
            raise TypeError("expected an object")
        if "edge_index" in record:
            graph = from_row(record)
        elif "edges" in record and "nodes" not in record:
            graph = _from_pairs(record["edges"], record.pop("features", None) or {})
        else:
            graph = _from_node_link(record)
    # Some writers put the class beside "nodes", where networkx would drop it.
    beside = {key: value for key, value in record.items() if key not in _STRUCTURE}
    graph.graph = beside | graph.graph | {"read_from": place}
    return graph


def _from_pairs(edges: Any, labels: Any) -> nx.Graph:
    """graph2vec calls the nodes' labels `features`, and keys them by the id as text."""
    if not all(isinstance(edge, list) and len(edge) == 2 for edge in edges):
        raise TypeError('without "nodes", the edges must be pairs of node ids')
    graph = nx.from_edgelist(edges)
    ids = {str(node): node for node in graph}
    for key, label in labels.items() if isinstance(labels, dict) else enumerate(labels):
        name = "features" if isinstance(label, list) else "label"
        graph.add_node(ids.get(str(key), key), **{name: label})
    return graph


def _from_node_link(record: dict[str, Any]) -> nx.Graph:
    edges = "links" if "links" in record else "edges"  # "links" before networkx 3.6, and in D3
    for key in ("nodes", edges):
        if not isinstance(record[key], list) or not all(isinstance(x, dict) for x in record[key]):
            raise TypeError(f'"{key}" must be a list of objects')
    if record.get("directed", False) not in (True, False):
        raise TypeError('"directed" must be true or false')
    record = record | {"graph": dict(record.get("graph") or {})}
    graph = nx.node_link_graph(record, multigraph=False, edges=edges)
    check_ids([_hashable(node.get("id", n)) for n, node in enumerate(record["nodes"])], graph)
    return graph


def _hashable(name: Any) -> Any:
    return tuple(map(_hashable, name)) if isinstance(name, list) else name
