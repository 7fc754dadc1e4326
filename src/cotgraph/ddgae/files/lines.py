"""Formats of plain lines: edge lists, and DGCNN's text."""

import ast
import csv
import logging
import re
from collections.abc import Iterator
from itertools import dropwhile
from typing import Any

import networkx as nx

from cotgraph.ddgae.files.text import Entry, number_or_text, numbered_lines, stem
from cotgraph.errors import CotgraphError

logger = logging.getLogger(__name__)

_END_NAMES = {"source": "target", "src": "dst", "from": "to", "u": "v"}
_END_NAMES |= {"node1": "node2", "id1": "id2"}
_LINES_TO_JUDGE_BY = 100


def read_edge_list(file: Entry) -> list[nx.Graph]:
    """Two node ids a line. A header can name further columns, and a `graph` for each edge.

    `networkx.read_edgelist` knows no header or quotes, and skips a short line without a word.
    """
    lines = [(n, line) for n, line in numbered_lines(file) if line.lstrip()[0] not in "#%"]
    if not lines:
        return [nx.Graph(name=stem(file), read_from=str(file))]
    last = lines[-1][1].partition("{")[0].strip()
    separator = next((mark for mark in "\t;," if mark in last), " ")
    lines = _below_titles(lines, separator)
    header = _header(_split(lines[0][1], separator))
    if header and re.match(r"\W*(grand )?totals?\b(?![ _-]?\w)", lines[-1][1], re.IGNORECASE):
        logger.warning(f"{file}, line {lines.pop()[0]} is a row of totals, so it is left out.")
    # Words above a column of numbers would otherwise become nodes.
    first, *rest = ("".join(_split(line, separator)[:1]) for _, line in lines[:_LINES_TO_JUDGE_BY])
    if not header and not first.isdecimal() and "".join(rest).isdecimal():
        raise _bad_edge(file, *lines[0])
    graphs: dict[str, nx.Graph] = {}
    for number, line in lines[1:] if header else lines:
        try:
            edge = _edge(line, separator, header)
        except (ValueError, SyntaxError, TypeError, csv.Error):
            raise _bad_edge(file, number, line) from None
        if edge:
            name = str(edge.pop("graph", stem(file)))
            if name not in graphs:
                graphs[name] = nx.Graph(name=name, read_from=f"{file}, line {number}")
            graphs[name].add_edges_from([(edge.pop("source"), edge.pop("target"), edge)])
    nodes = [node for graph in graphs.values() for node in graph]
    strays = [node for node in nodes if not isinstance(node, int)]
    if 0 < len(strays) < len(nodes) / 2:  # An `n/a` among numbers is more likely a gap than a node.
        logger.warning(f"{file}: most node ids are whole numbers, but not {strays[0]!r:.40}.")
    return list(graphs.values())


def _below_titles(lines: list[tuple[int, str]], separator: str) -> list[tuple[int, str]]:
    """Lines of one cell are no edges, so above a header they are its title."""
    rest = list(dropwhile(lambda line: len(_split(line[1], separator)) < 2, lines))
    return rest if rest and _header(_split(rest[0][1], separator)) else lines


def _bad_edge(file: Entry, number: int, line: str) -> CotgraphError:
    return CotgraphError(
        f"{file}, line {number}: expected two node ids and perhaps a weight, found "
        f"{line.strip()[:60]!r}. A header must name source and target, as in source,target,label."
    )


def _split(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


def _header(cells: list[str]) -> list[str] | None:
    """The columns' names, with the ends as `source` and `target`; None if this is an edge."""
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    for source, target in _END_NAMES.items():
        if source in names and target in names:
            ours = {source: "source", target: "target", "graph": "graph", "graphid": "graph"}
            return [ours.get(name, cell.lower()) for name, cell in zip(names, cells, strict=True)]
    return None


def _edge(line: str, separator: str, header: list[str] | None) -> dict[str, Any]:
    line, brace, rest = (line, "", "") if header else line.partition("{")
    if not (cells := _split(line, separator)):
        return {}
    names = header or ["source", "target", "weight"]
    edge: dict[str, Any] = {n: number_or_text(c) for n, c in zip(names, cells, strict=False) if c}
    if len(cells) > len(names) or not {"source", "target"} <= edge.keys():
        raise ValueError
    if not header:
        float(edge.get("weight", 0))
    # networkx writes an edge's attributes after it, as a Python dictionary.
    return dict(ast.literal_eval(brace + rest)) | edge if brace else edge


def read_dgcnn_or_edge_list(file: Entry) -> list[nx.Graph]:
    """DGCNN's text starts with the number of graphs, alone on its line."""
    lines = numbered_lines(file)
    _, first = next(lines, (1, ""))
    if not first.strip().isdecimal():
        return read_edge_list(file)
    graphs = [_dgcnn_graph(file, number, line, lines) for number, line in lines]
    if str(len(graphs)) != first.strip():
        raise CotgraphError(
            f"{file} announces {first.strip()[:20]} graphs and holds {len(graphs):,}. "
            "Copy the file again, or mend its first line."
        )
    return graphs


def _dgcnn_graph(file: Entry, number: int, line: str, lines: Iterator[tuple[int, str]]) -> nx.Graph:
    """A line of size and class; then for each node its label, degree, neighbours and features."""
    graph = nx.Graph(read_from=f"{file}, line {number}")
    expected = "a graph's number of nodes and its class"
    try:
        size, label = line.split()
        graph.graph["label"] = number_or_text(label)
        count, edges = int(size), []
        expected = f"a node's label, its number of neighbours, and their numbers below {count}"
        for node in range(count):
            number, line = next(lines, (number + 1, ""))
            label, degree, *rest = line.split()
            neighbours, features = list(map(int, rest[: int(degree)])), rest[int(degree) :]
            if len(neighbours) != int(degree) or not all(0 <= n < count for n in neighbours):
                raise ValueError
            graph.add_node(node, label=number_or_text(label))
            if features:
                graph.nodes[node]["features"] = list(map(float, features))
            edges += [(node, neighbour) for neighbour in neighbours]
    except ValueError:
        raise CotgraphError(
            f"{file}, line {number}: expected {expected}, found {line.strip()[:60]!r}. Mend it."
        ) from None
    graph.add_edges_from(edges)
    return graph
