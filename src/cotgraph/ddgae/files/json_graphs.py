"""Graphs as JSON: node-link, `edge_index` rows, and graph2vec's and karateclub's lists of pairs."""

import csv
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import networkx as nx
import pyarrow as pa
from pyarrow import parquet

from cotgraph.ddgae.data.inputs import from_row
from cotgraph.ddgae.files.text import (
    Entry,
    files_beside,
    numbered_lines,
    read_bytes,
    read_text,
    stem,
)
from cotgraph.errors import CotgraphError
from cotgraph.saving import write_json_lines

_EXAMPLE = '{"nodes": [{"id": 0}, {"id": 1}], "edges": [{"source": 0, "target": 1}]}'
_STRUCTURE = {"directed", "multigraph", "graph", "nodes", "edges", "links"}
_STRUCTURE |= {"edge_index", "num_nodes", "x", "node_feat", "edge_attr", "y"}


def read_json_lines(file: Entry) -> list[nx.Graph]:
    return [
        _graph(_parse(line, file, number), f"{file}, line {number}")
        for number, line in numbered_lines(file)
    ]


def read_json(file: Entry) -> list[nx.Graph]:
    """One graph, an array of them, or karateclub's object with each graph's edges by its id."""
    records = _parse(read_text(file), file, first_line=1)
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
    try:
        rows = parquet.read_table(pa.BufferReader(read_bytes(file))).to_pylist()
    except pa.ArrowException as error:
        raise CotgraphError(f"{file} is not valid Parquet ({error}). Copy it again.") from None
    return [_graph(row, f"{file}, row {number}") for number, row in enumerate(rows, start=1)]


def write_graphs(graphs: Iterable[nx.Graph], path: Path) -> None:
    write_json_lines(path, (nx.node_link_data(graph, edges="edges") for graph in graphs))


def _karateclub_classes(file: Entry) -> dict[str, dict[str, Any]]:
    """By id, from the target.csv beside graphs.json, or the NAME_target.csv of NAME_edges.json."""
    prefix = stem(file).lower().removesuffix("edges").removesuffix("graphs")
    if not (table := files_beside(file).get(f"{prefix}target.csv")):
        return {}
    rows = csv.DictReader((line for _, line in numbered_lines(table)), restval="")
    if not {"id", "target"} <= set(rows.fieldnames or ()):
        raise CotgraphError(f"{table}, line 1: expected the header id,target. Mend it.")
    targets = {row["id"]: row["target"] for row in rows}
    return {key: {"label": int(x) if x.isdecimal() else x} for key, x in targets.items()}


def _parse(text: str, file: Entry, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise CotgraphError(
            f"{file}, line {line}: not valid JSON ({getattr(error, 'msg', error)}). "
            "A .jsonl file has one whole graph a line; a .json file has one graph or an array."
        ) from None


def _graph(record: Any, place: str) -> nx.Graph:
    try:
        if not isinstance(record, dict):
            raise TypeError("expected an object")
        if "edge_index" in record:
            graph = from_row(record)
        elif "edges" in record and "nodes" not in record:
            graph = _from_pairs(record["edges"], record.pop("features", None) or {})
        else:
            graph = _from_node_link(record)
    except (KeyError, TypeError, ValueError, AttributeError, nx.NetworkXError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise CotgraphError(f"{place}: {problem}. A graph looks like {_EXAMPLE}.") from None
    # Some writers put the class beside "nodes", where networkx would drop it.
    beside = {key: value for key, value in record.items() if key not in _STRUCTURE}
    graph.graph = beside | graph.graph | {"read_from": place}
    return graph


def _from_pairs(edges: Any, labels: Any) -> nx.Graph:
    """graph2vec calls the nodes' labels `features`, and keys them by the id as text."""
    if not isinstance(edges, list) or not all(isinstance(e, list) and len(e) == 2 for e in edges):
        raise TypeError('without "nodes", the edges must be pairs of node ids')
    graph = nx.Graph()
    graph.add_edges_from(edges)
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
    attributes = dict(record.get("graph") or {})
    graph = nx.node_link_graph(record | {"graph": attributes}, multigraph=False, edges=edges)
    _check_ids(record["nodes"], graph)
    return graph


def _check_ids(nodes: list[dict[str, Any]], graph: nx.Graph) -> None:
    """networkx merges repeated nodes and invents unlisted ones, which hides a broken file."""
    ids = [json.dumps(node.get("id", position)) for position, node in enumerate(nodes)]
    if len(listed := set(ids)) < len(ids):
        raise ValueError("two nodes have the same id")
    if len(graph) > len(ids):
        stranger = next(name for name in map(json.dumps, graph) if name not in listed)
        raise ValueError(f'an edge names the node {stranger:.40}, which is not in "nodes"')
