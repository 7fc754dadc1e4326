"""The TU (Morris et al., 2020) and OGB (Hu et al., 2020) formats: tables of numbers."""

import logging
import re
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Self

import networkx as nx
import numpy as np

from cotgraph.arrays import Integers
from cotgraph.ddgae.data.inputs import as_labels, from_row
from cotgraph.ddgae.files.text import Entry, files_beside, numbered_lines, parsing, read_text, stem
from cotgraph.errors import CotgraphError

logger = logging.getLogger(__name__)

TU_EDGES = "_a.txt"
OGB_SIZES = "num-node-list.csv"
# By file, the attribute that it gives. The graphs can do without some, so a fault there only warns.
_TU_KEYS = {"graph_labels": "label", "node_labels": "label", "edge_labels": "label"}
_TU_KEYS |= {"graph_attributes": "targets", "node_attributes": "features"}
_TU_PARTS = (*_TU_KEYS, "graph_indicator", "edge_attributes")
_TU_DISPENSABLE = ("graph_attributes", "edge_labels")


@dataclass(frozen=True)
class Table:
    name: str
    values: np.ndarray  # [rows, columns]
    lines: list[int]

    def refuse(self, bad: np.ndarray, problem: str) -> None:
        """Name the line of the first bad row or cell."""
        if bad.any():
            raise CotgraphError(f"{self.name}, line {self.lines[bad.nonzero()[0][0]]}: {problem}")

    def with_rows(self, count: int, things: str) -> Self:
        """Itself, once it is clear that it has a row for each of the things."""
        if len(self.lines) != count:
            line = [1, *self.lines][min(count + 1, len(self.lines))]
            raise CotgraphError(
                f"{self.name}, line {line}: {len(self.lines):,} rows for {count:,} {things}. "
                "Give one row for each, with no header."
            )
        return self

    def integers(self) -> Integers:
        inexact = (self.values % 1 != 0) | (np.abs(self.values) > 2**53)
        self.refuse(inexact, "expected a whole number of at most 15 digits.")
        return self.values.astype(np.int64)


def read_table(file: Entry, width: int | None = None, *, gaps: bool = False) -> Table:
    """With `gaps`, an empty cell is a missing value, and so may a whole row be."""
    values: list[float] = []
    lines = []
    for number, line in numbered_lines(file):
        cells = line.replace('"', "").split(",") if gaps else _cells(line)
        if not cells:  # Spreadsheets write an empty row as separators.
            continue
        width = width or len(cells)
        try:
            if len(cells) != width:
                raise ValueError
            values.extend(map(float, [cell or "nan" for cell in cells] if gaps else cells))
        except ValueError:
            expected = "one number" if width == 1 else f"{width} numbers with commas between them"
            raise CotgraphError(
                f"{file}, line {number}: expected {expected}, found {line.strip()[:60]!r}. "
                "This format has no headers."
            ) from None
        lines.append(number)
    table = Table(str(file), np.reshape(values, (-1, width or 1)), lines)
    if not gaps:
        table.refuse(~np.isfinite(table.values), "not a finite number. Fill it in.")
    return table


def _cells(line: str) -> list[str]:
    """Where semicolons or tabs separate the cells, a comma is a decimal one."""
    line = line.replace('"', "").rstrip(",; \t")
    if ";" in line or ("\t" in line and ",\t" not in line):
        return re.split("[;\t]", line.replace(",", ".")) if line else []
    return line.split("," if "," in line else None)


def collection_name(file: Entry) -> str:
    """NAME for TU's NAME_A.txt, and the folder for OGB."""
    return stem(file)[: -len("_A")] if TU_EDGES in file.name.lower() else str(file.parent)


def read_tu(edge_file: Entry) -> list[nx.Graph]:
    """The collection whose edges are in this NAME_A.txt."""
    name, beside = collection_name(edge_file), files_beside(edge_file)
    paths = {part: f"{name.lower()}_{part}.txt" for part in _TU_PARTS}
    files = {part: beside[path] for part, path in paths.items() if path in beside}
    if "graph_indicator" not in files:
        raise CotgraphError(
            f"{edge_file} needs {name}_graph_indicator.txt beside it, with each node's graph."
        )
    if "edge_attributes" in files:
        logger.info(f"{files['edge_attributes']} is left out: edges carry only labels.")
    if "node_labels" in files and _is_temporal(files["node_labels"]):
        logger.warning(f"{files.pop('node_labels')} is left out: its labels change with time.")

    classes = read_table(files["graph_labels"]) if "graph_labels" in files else None
    owners, places = _owners(read_table(files["graph_indicator"], width=1), classes)
    edges = _tu_edges(read_table(edge_file, width=2), owners, f"{name}_graph_indicator.txt")
    kind = nx.DiGraph if _is_directed(edges, edge_file) else nx.Graph
    graphs = [kind(read_from=place) for place in places]
    for graph, attributes in zip(graphs, _attributes(files, "graph", len(graphs)), strict=True):
        graph.graph |= attributes
    homes, numbers = [graphs[owner] for owner in owners], []
    for graph, attributes in zip(homes, _attributes(files, "node", len(homes)), strict=True):
        numbers.append(len(graph))
        graph.add_node(len(graph), **attributes)
    rows = zip(edges.tolist(), _attributes(files, "edge", len(edges)), strict=True)
    for (source, target), attributes in sorted(rows, key=itemgetter(0)):
        homes[source].add_edge(numbers[source], numbers[target], **attributes)
    return graphs


def _attributes(files: dict[str, Entry], thing: str, count: int) -> list[dict[str, Any]]:
    """What the collection's files say of each graph, each node or each edge."""
    found: list[dict[str, Any]] = [{} for _ in range(count)]
    for part, key in _TU_KEYS.items():
        if part.startswith(thing) and part in files:
            try:
                table = read_table(files[part]).with_rows(count, f"{thing}s")
                values = as_labels(table.integers()) if key == "label" else table.values.tolist()
            except CotgraphError as error:
                if part not in _TU_DISPENSABLE:
                    raise
                logger.warning(f"{error} The file is left out.")
                continue
            for attributes, value in zip(found, values, strict=True):
                attributes[key] = value
    return found


def _tu_edges(table: Table, owners: Integers, indicator: str) -> Integers:
    if not table.lines:
        logger.warning(f"{table.name} is empty, so no graph has an edge.")
    edges = table.integers() - 1
    outside = (edges < 0) | (edges >= len(owners))
    table.refuse(outside, f"no such node. Nodes are the lines 1 to {len(owners)} of {indicator}.")
    across = owners[edges[:, 0]] != owners[edges[:, 1]]
    table.refuse(across, f"this edge joins two graphs. Check it against {indicator}.")
    return edges


def _is_directed(edges: Integers, file: Entry) -> bool:
    if one_way := np.isin(edges @ (2**32, 1), edges @ (1, 2**32), invert=True).sum():
        logger.info(f"{file}: read as directed, since {one_way:,} edges are listed one way only.")
    return bool(one_way)


def _owners(indicator: Table, classes: Table | None) -> tuple[Integers, list[str]]:
    """Each node's graph, from 0, and where each graph is found. A graph may have no node."""
    ids = indicator.integers()[:, 0]
    present, firsts, owners = np.unique(ids, return_index=True, return_inverse=True)
    places = [f"{indicator.name}, line {indicator.lines[first]}" for first in firsts]
    count = len(classes.lines) if classes else min(int(ids.max(initial=0)), 2 * len(present))
    if count <= len(present) or ids.min(initial=1) < 1 or ids.max(initial=0) > count:
        return owners, places
    by_id = dict(zip(present.tolist(), places, strict=True))
    return ids - 1, [by_id.get(n, f"{indicator.name}, graph {n}") for n in range(1, count + 1)]


def _is_temporal(node_labels: Entry) -> bool:
    """Whether the rows are pairs of a time and a label, as many as the node has changes."""
    widths = {len(_cells(line)) for _, line in numbered_lines(node_labels)} - {0}
    return len(widths) > 1 and not any(width % 2 for width in widths)


def read_ogb(sizes_file: Entry) -> list[nx.Graph]:
    """The raw collection beside this num-node-list.csv. An edge is listed once, undirected."""
    files = files_beside(sizes_file)
    if missing := {"edge.csv", "num-edge-list.csv"} - files.keys():
        raise CotgraphError(f"{sizes_file} needs {min(missing)} beside it. Download it again.")
    sizes, edge_counts = read_table(sizes_file, 1), read_table(files["num-edge-list.csv"], 1)
    edge_counts.with_rows(len(sizes.lines), "graphs")
    for table in (sizes, edge_counts):
        table.refuse(table.integers() < 0, "a count cannot be negative.")

    def by_graph(name: str, counts: Table, things: str) -> list[np.ndarray]:
        table = read_table(files[name]).with_rows(counts.integers().sum(), things)
        return np.split(table.values, counts.integers().cumsum()[:-1])

    edges = by_graph("edge.csv", edge_counts, "edges")
    columns: dict[str, Any] = {"num_nodes": sizes.integers()[:, 0].tolist()}
    columns["edge_index"] = [pairs.T for pairs in edges]
    if "node-feat.csv" in files:
        columns["x"] = by_graph("node-feat.csv", sizes, "nodes")
    if "edge-feat.csv" in files:
        columns["edge_attr"] = by_graph("edge-feat.csv", edge_counts, "edges")
    if file := files.get("graph-label.csv"):
        rows = read_table(file, gaps=True).with_rows(len(sizes.lines), "graphs").values.tolist()
        are_floats = "." in read_text(file)
        columns["y"] = [[x if are_floats or x % 1 else int(x) for x in row] for row in rows]
    graphs = []
    for index, line in enumerate(sizes.lines):
        with parsing(place := f"{sizes_file}, line {line}", "OGB", "Check its edges in edge.csv."):
            graphs.append(from_row({k: v[index] for k, v in columns.items()}, undirected=True))
        graphs[-1].graph["read_from"] = place
    # Where features are codes, the first is the node's kind: for a molecule, the element.
    nodes = [data for graph in graphs for data in graph.nodes.values() if "features" in data]
    if all(node["features"][0] % 1 == 0 for node in nodes):
        for node in nodes:
            node["label"] = int(node["features"][0])
    return graphs
