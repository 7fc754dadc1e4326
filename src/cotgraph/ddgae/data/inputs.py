"""Whatever a caller passes as graphs, turned into a checked list of networkx graphs."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

import networkx as nx
import numpy as np

from cotgraph.errors import CotgraphError

logger = logging.getLogger(__name__)

MAX_NODES = 10_000
MAX_EDGES = 1_000_000
# Where a graph's `y` waits, until the whole collection shows if it is a class or a target.
OUTCOME = "class or targets"
FEW_CLASSES = 10
_GEOMETRIC_FIELDS = ("edge_index", "num_nodes", "x", "edge_attr", "y")


def as_graphs(graphs: Any) -> list[nx.Graph]:
    """Take one graph or many, as networkx graphs or PyTorch Geometric data."""
    if isinstance(graphs, str | PathLike):
        raise CotgraphError(f"Expected graphs, not a path. Pass read_graphs({str(graphs)!r}).")
    if hasattr(graphs, "to_data_list"):
        graphs = graphs.to_data_list()
    elif _is_single(graphs):
        graphs = [graphs]
    converted = [_as_networkx(graph, index) for index, graph in enumerate(graphs)]
    for index, graph in enumerate(converted):
        _check_size(graph, index)
    settle_outcomes(converted)
    return converted


def describe(graph: nx.Graph, index: int) -> str:
    """Where a user would look for this graph: in its file if it was read from one."""
    return str(graph.graph.get("read_from", f"The graph at index {index}"))


def _is_single(graphs: Any) -> bool:
    # A PyTorch Geometric data set has an `edge_index` too, but no `keys`.
    is_data = hasattr(graphs, "edge_index") and hasattr(graphs, "keys")
    is_collection = isinstance(graphs, Iterable) or hasattr(graphs, "__getitem__")
    return is_data or isinstance(graphs, nx.Graph | Mapping) or not is_collection


def _as_networkx(graph: Any, index: int) -> nx.Graph:
    if isinstance(graph, nx.Graph):
        return graph
    try:
        if isinstance(graph, Mapping) and "edge_index" in graph:
            return from_row(graph)
        if hasattr(graph, "edge_index"):
            return from_row({name: getattr(graph, name, None) for name in _GEOMETRIC_FIELDS})
    except (TypeError, ValueError) as error:
        raise CotgraphError(f"The graph at index {index}: {error}.") from None
    raise CotgraphError(
        f"The item at index {index} is of type {type(graph).__name__}. "
        "Pass networkx graphs or PyTorch Geometric data."
    )


def from_row(row: Mapping[str, Any], *, undirected: bool = False) -> nx.Graph:
    """A graph from the fields of PyTorch Geometric, or of a graph data set on Hugging Face.

    It is undirected if so asked, or if every edge is listed both ways.
    """
    ends = _array(row["edge_index"])
    if ends is None or not ends.size:
        ends = np.zeros((2, 0))
    if ends.ndim != 2 or len(ends) != 2 or (ends % 1 != 0).any():
        raise ValueError('"edge_index" must be two lists of node numbers: sources and targets')
    features = _array(row.get("node_feat", row.get("x")))
    size = row.get("num_nodes")
    if size is None:
        size = int(ends.max(initial=-1)) + 1 if features is None else len(features)
    if not isinstance(size, int | float | np.integer) or size % 1 != 0:
        raise ValueError(f'"num_nodes" must be a whole number, not {size!r:.40}')
    if not 0 <= size <= MAX_NODES:
        raise ValueError(f"it has {size:,} nodes, and the limits are {MAX_NODES:,} for a graph")
    if ((ends < 0) | (ends >= size)).any():
        raise ValueError(f'"edge_index" must number the nodes from 0 to {size - 1}')

    pairs = list(map(tuple, ends.T.astype(np.int64).tolist()))
    undirected = undirected or set(pairs) == {pair[::-1] for pair in pairs}
    graph = nx.empty_graph(int(size), nx.Graph if undirected else nx.DiGraph)
    graph.add_edges_from(pairs)
    if features is not None:
        nx.set_node_attributes(graph, _by_key(range(len(graph)), features, "nodes"), "features")
    if pairs and (values := _array(row.get("edge_attr"))) is not None:
        rows = values.reshape(len(values), -1)
        are_labels = (rows % 1 == 0).all()  # Such as one-hot rows.
        by_edge = _by_key(pairs, as_labels(rows) if are_labels else rows.tolist(), "edges")
        nx.set_edge_attributes(graph, by_edge, "label" if are_labels else "features")
    if (y := _array(row.get("y"), None)) is not None and y.size:
        graph.graph[OUTCOME] = np.ravel(y.astype(int if y.dtype.kind in "biu" else float)).tolist()
    return graph


def _by_key(keys: Sequence[Any], values: Any, things: str) -> dict[Any, Any]:
    if len(values) != len(keys):
        raise ValueError(f"there are values for {len(values):,} of its {len(keys):,} {things}")
    return dict(zip(keys, values, strict=True))


def as_labels(rows: np.ndarray) -> list[int | str]:
    """Rows of whole numbers as labels. Several columns become one text."""
    codes = rows.astype(np.int64).tolist()
    return [row[0] if len(row) == 1 else ",".join(map(str, row)) for row in codes]


def settle_outcomes(graphs: Sequence[nx.Graph]) -> None:
    """Make each graph's `y` its `label` if the collection's are classes, and else its `targets`."""
    pending = [graph.graph for graph in graphs if OUTCOME in graph.graph]
    rows = [facts.pop(OUTCOME) for facts in pending]
    values = [row[0] for row in rows if row[0] == row[0]]  # NaN is a gap.
    are_whole = all(len(row) == 1 for row in rows) and all(value % 1 == 0 for value in values)
    are_classes = are_whole and _are_class_numbers(values)
    if are_whole and not are_classes:
        logger.info("The graphs' whole numbers look measured, so they are targets and not classes.")
    for facts, row in zip(pending, rows, strict=True):
        if not are_classes:
            facts["targets"] = list(map(float, row))
        elif row[0] == row[0]:
            facts["label"] = int(row[0])


def _are_class_numbers(values: list[float]) -> bool:
    """Whether these whole numbers are codes, which start near 0 and recur, and not amounts."""
    counts = Counter(values)
    if counts.keys() <= {-1, 0, 1}:
        return True
    if min(counts) < -1 or float in map(type, values):  # Only two classes are stored as floats.
        return False
    are_close = max(counts) < 2 * len(counts)
    if max(counts) < FEW_CLASSES:
        return are_close or len(counts) < len(values)
    return are_close and min(counts.values()) > 1  # An amount has a tail of lone values.


def _array(values: Any, dtype: type | None = np.float64) -> np.ndarray | None:
    if hasattr(values, "detach"):
        values = values.numpy(force=True)
    return None if values is None else np.asarray(values, dtype)


def _check_size(graph: nx.Graph, index: int) -> None:
    nodes, edges = len(graph), graph.number_of_edges()
    if not nodes:
        raise CotgraphError(f"{describe(graph, index)} has no nodes. Leave it out.")
    if nodes > MAX_NODES or edges > MAX_EDGES:
        raise CotgraphError(
            f"{describe(graph, index)} has {nodes:,} nodes and {edges:,} edges; the limits are "
            f"{MAX_NODES:,} and {MAX_EDGES:,}. Split it, or leave it out."
        )
