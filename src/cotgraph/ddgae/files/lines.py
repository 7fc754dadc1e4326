"""Formats of plain lines: edge lists, and DGCNN's text."""

import ast
import csv
import logging
import re
from collections.abc import Iterator
from io import StringIO
from itertools import chain
from typing import Any

import networkx as nx

from cotgraph.ddgae.files.text import Entry, number_or_text, numbered_lines, read_text, stem
from cotgraph.errors import CotgraphError

logger = logging.getLogger(__name__)

_END_NAMES = {"source": "target", "src": "dst", "from": "to", "u": "v"}
_END_NAMES |= {"node1": "node2", "id1": "id2"}
_LINES_TO_JUDGE_BY = 100
_SEPARATORS = "\t;, "
# A line break inside a quoted cell does not end its row.
_ROW = re.compile(r'(?:[^"\n]+|(?<![^\s,;])"(?:[^"]+|"")*+"(?![^\s,;])|")*+\n?')
_TOTALS = re.compile(r"\W*(grand )?totals?\b(?![ _-]?\w)", re.IGNORECASE)

Line = tuple[int, str]


def read_edge_list(file: Entry) -> list[nx.Graph]:
    """Two node ids a line. A header can name further columns, and a `graph` for each edge.

    `networkx.read_edgelist` knows no header or quotes, and skips a short line without a word.
    """
    if not (lines := list(_rows(file))):
        return [nx.Graph(name=stem(file), read_from=str(file))]
    separator, header, lines = _below_header(lines)
    top = [_split(line, separator) for _, line in lines[:_LINES_TO_JUDGE_BY]]
    if header and lines and _TOTALS.match(lines[-1][1]):
        logger.warning(f"{file}, line {lines.pop()[0]} is a row of totals, so it is left out.")
    if header and len(lines) > 1 and _opens_with_units(top[: len(lines)], header):
        logger.warning(f"{file}, line {lines.pop(0)[0]} is a row of units, so it is left out.")
    # Words above a column of numbers would otherwise become nodes.
    sources = ["".join(cells[:1]) for cells in top]
    if not header and not sources[0].isdecimal() and "".join(sources[1:]).isdecimal():
        raise _bad_edge(file, *lines[0])
    graphs: dict[str, nx.Graph] = {}
    for number, line in lines:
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


def _rows(file: Entry) -> Iterator[Line]:
    """The rows that are neither blank nor comments, each with the number of its first line."""
    number = 1
    for row in _ROW.findall(read_text(file)):
        if row.strip() and not row.lstrip().startswith(("#", "%", "```")):
            yield number, row.rstrip("\n")
        number += row.count("\n")


def _below_header(lines: list[Line]) -> tuple[str, list[str] | None, list[Line]]:
    """The separator, the header if there is one, and the lines of edges."""
    for separator in _SEPARATORS:
        widest = 0  # A title has fewer cells than the header, and an edge has not.
        for at, (_, line) in enumerate(lines[:_LINES_TO_JUDGE_BY]):
            cells = _split(line, separator)
            if len(cells) > widest and (header := _header(cells)):
                return separator, header, lines[at + 1 :]
            widest = max(widest, sum(map(bool, cells)))
    last = lines[-1][1].partition("{")[0].strip()
    return next((mark for mark in _SEPARATORS if mark in last), " "), None, lines


def _opens_with_units(rows: list[list[str]], header: list[str]) -> bool:
    """Whether the first row has dashes where the others name nodes, or words for their numbers."""
    first, *others = (
        [cell for name, cell in zip(header, row, strict=False) if name in ("source", "target")]
        for row in rows
    )
    return any(
        not re.search(sign, "".join(first)) and all(re.match(sign, end) for end in chain(*others))
        for sign in (r"\w", r"\d")
    )


def _bad_edge(file: Entry, number: int, line: str) -> CotgraphError:
    return CotgraphError(
        f"{file}, line {number}: expected two node ids and perhaps a weight, found "
        f"{line.strip()[:60]!r}. A header must name source and target, as in source,target,label."
    )


def _split(line: str, separator: str) -> list[str]:
    rows = csv.reader(StringIO(line.strip(" ")), delimiter=separator, skipinitialspace=True)
    cells = next(rows, [])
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
        float(str(edge.get("weight", 0)).replace(",", "."))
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


def _dgcnn_graph(file: Entry, number: int, line: str, lines: Iterator[Line]) -> nx.Graph:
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
