"""Graph collections in files: which reader a file or a folder needs."""

import gzip
import logging
import zipfile
import zlib
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path

import networkx as nx

from cotgraph.ddgae.data.inputs import settle_outcomes
from cotgraph.ddgae.files import lines, records, standard, tables
from cotgraph.ddgae.files.text import Entry, plain_name, visible_entries
from cotgraph.errors import CotgraphError
from cotgraph.saving import FilePath, as_path, natural_order

logger = logging.getLogger(__name__)

# By how a file's name ends. A folder is read by the first of these tables that has one of its
# files, so that a README.txt or a table of classes may lie among the graphs.
_READERS_BY_RANK: list[dict[str, Callable[[Entry], list[nx.Graph]]]] = [
    {tables.TU_EDGES: tables.read_tu, tables.OGB_SIZES: tables.read_ogb},
    dict.fromkeys([".graphml", ".xml"], standard.read_graphml)
    | dict.fromkeys([".jsonl", ".ndjson"], records.read_json_lines)
    | {".json": records.read_json},
    {".gml": standard.read_gml, ".gexf": standard.read_gexf}
    | dict.fromkeys([".g6", ".s6", ".graph6", ".sparse6"], standard.read_graph6)
    | dict.fromkeys([".edgelist", ".edges"], lines.read_edge_list),
    {".parquet": records.read_parquet, ".txt": lines.read_dgcnn_or_edge_list}
    | dict.fromkeys([".csv", ".tsv"], lines.read_edge_list),
]
_READERS = {name: reader for rank in _READERS_BY_RANK for name, reader in rank.items()}
_ENDINGS = ", ".join(name for name in _READERS if name.startswith("."))
_FORMATS = f"a TU or OGB folder, a zip, or files that end in {_ENDINGS}"
_NOT_GRAPHS = ("readme", "license", "licence", "embedder.json")
# The official zips hold NAME/, and PyTorch Geometric unpacks them to NAME/raw/.
_DEEPEST = 2
_MOST_NAMED = 5


def read_graphs(path: FilePath) -> list[nx.Graph]:
    """Read a collection of graphs from a file, a folder or a zip.

    The formats are TU, OGB, GraphML, GEXF, GML, graph6, edge lists, DGCNN's text, and JSON:
    node-link, `edge_index` rows, graph2vec's and karateclub's. Files may be gzipped. A graph's
    class is `graph.graph["label"]`, its regression targets are `graph.graph["targets"]`, and
    `graph.graph["read_from"]` says where it was found. A graph with no nodes is skipped.
    """
    path = as_path(path, "The collection")
    if not path.exists():
        raise CotgraphError(f"{path} does not exist. Pass {_FORMATS}.")
    try:
        graphs = _read_path(path)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        # zipfile raises RuntimeError for a password or an unknown compression.
        raise CotgraphError(f"{path} is damaged or locked ({error}). Pack it again.") from None
    if not any(graphs):
        raise CotgraphError(f"{path} holds no graphs. Pass {_FORMATS}.")
    settle_outcomes(graphs)
    return _without_empty(graphs)


def _read_path(path: Path) -> list[nx.Graph]:
    if path.is_dir():
        return _read_folder(path)
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            return _read_folder(zipfile.Path(archive))
    if not _kind(path):
        raise CotgraphError(f"{path} is not of a known kind. Pass {_FORMATS}.")
    return _read_files([path])


def _kind(file: Entry) -> str:
    """The key of its reader, if it has one."""
    return next(filter(plain_name(file).endswith, _READERS), "")


def _read_folder(folder: Entry) -> list[nx.Graph]:
    """The graphs in the files of the best standing that have any."""
    standings = dict(_standings(folder))
    in_order = sorted(standings, key=lambda file: (standings[file], natural_order(file)))
    for (*_, rank), alike in groupby(in_order, standings.__getitem__):
        files = list(alike)
        if rank == 0 and len(files) > 1:
            names = ", ".join(tables.collection_name(file) for file in files)
            raise CotgraphError(f"{folder} holds several collections ({names}). Pass one's folder.")
        if len({str(file.parent) for file in files}) > 1:
            raise CotgraphError(f"{folder} has graphs in several folders. Pass one of them.")
        if graphs := _read_files(files):
            return graphs
    return []


def _standings(folder: Entry, depth: int = 0) -> Iterator[tuple[Entry, tuple[bool, int, int]]]:
    """Each file that may hold graphs, with whether it may only be a note, its depth and rank."""
    for entry in visible_entries(folder):
        if entry.is_dir():
            yield from _standings(entry, depth + 1) if depth < _DEEPEST else ()
        elif _kind(entry) and not plain_name(entry).startswith(_NOT_GRAPHS):
            rank = [_kind(entry) in readers for readers in _READERS_BY_RANK].index(True)
            yield entry, (rank == len(_READERS_BY_RANK) - 1, depth, rank)


def _read_files(files: list[Entry]) -> list[nx.Graph]:
    graphs = [graph for file in files for graph in _READERS[_kind(file)](file)]
    if all(_kind(file) in (".gml", ".gexf") for file in files):
        standard.set_names_apart(graphs)
    return graphs


def _without_empty(graphs: list[nx.Graph]) -> list[nx.Graph]:
    """Since skipping shifts the others, each then keeps its place in the file as its `id`."""
    if empty := [graph.graph["read_from"] for graph in graphs if not graph]:
        more = f"; and {len(empty) - _MOST_NAMED:,} more" if len(empty) > _MOST_NAMED else ""
        logger.warning(f"Skipped for having no nodes: {'; '.join(empty[:_MOST_NAMED])}{more}.")
        for number, graph in enumerate(graphs, start=1):
            graph.graph.setdefault("id", number)
    return [graph for graph in graphs if graph]
