"""Graph collections in files: which reader a file or a folder needs."""

import gzip
import logging
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import networkx as nx

from cotgraph.ddgae.data.inputs import settle_outcomes
from cotgraph.ddgae.files import lines, records, standard, tables
from cotgraph.ddgae.files.text import Entry, ending, visible_entries
from cotgraph.errors import CotgraphError
from cotgraph.saving import FilePath, as_path, natural_order

logger = logging.getLogger(__name__)

Reader = Callable[[Entry], list[nx.Graph]]

# A folder is read by the first of these tables that has one of its files, so that a README.txt or
# a table of classes may lie among the graphs.
_READERS_BY_RANK: list[dict[str, Reader]] = [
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
_FORMATS = f"a TU or OGB folder, a zip, or files that end in {', '.join(_READERS)}"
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
    if path.name.lower().endswith(tables.TU_EDGES):
        return tables.read_tu(path)
    if ending(path) not in _READERS:
        raise CotgraphError(f"{path} is not of a known kind. Pass {_FORMATS}.")
    return _read_files([path])


def _read_folder(folder: Entry) -> list[nx.Graph]:
    """The graphs of the first level that has any: the folder itself, or the folders below it."""
    levels = _files_by_depth(folder)
    # Files of the last rank may only be notes beside a download, so all else goes first.
    for ranks in (_READERS_BY_RANK[:-1], _READERS_BY_RANK[-1:]):
        for files in levels:
            if graphs := _read_tables(files, folder) or _read_ranks(files, ranks, folder):
                return graphs
    return []


def _files_by_depth(folder: Entry) -> list[list[Entry]]:
    levels, folders = [], [folder]
    for _ in range(_DEEPEST + 1):
        entries = [entry for parent in folders for entry in visible_entries(parent)]
        files = (entry for entry in entries if entry.is_file())
        levels.append([file for file in files if not file.name.lower().startswith(_NOT_GRAPHS)])
        folders = [entry for entry in entries if entry.is_dir()]
    return levels


def _read_tables(files: list[Entry], folder: Entry) -> list[nx.Graph]:
    """The TU or OGB collection that these files make, if they make one."""
    found: list[tuple[str, Reader, Entry]] = []
    for file in files:
        if file.name.lower().endswith(tables.TU_EDGES):
            found.append((file.name[: -len(tables.TU_EDGES)], tables.read_tu, file))
        elif file.name.lower().removesuffix(".gz") == tables.OGB_SIZES:
            found.append((str(file.parent), tables.read_ogb, file))
    if len(found) > 1:
        names = ", ".join(sorted(name for name, _, _ in found))
        raise CotgraphError(f"{folder} holds several collections ({names}). Pass one's folder.")
    return [graph for _, read, file in found for graph in read(file)]


def _read_ranks(
    files: list[Entry], ranks: list[dict[str, Reader]], folder: Entry
) -> list[nx.Graph]:
    for rank in ranks:
        if chosen := [file for file in files if ending(file) in rank]:
            if len({str(file.parent) for file in chosen}) > 1:
                raise CotgraphError(f"{folder} has graphs in several folders. Pass one of them.")
            return _read_files(sorted(chosen, key=natural_order))
    return []


def _read_files(files: list[Entry]) -> list[nx.Graph]:
    graphs = [graph for file in files for graph in _READERS[ending(file)](file)]
    if all(ending(file) in (".gml", ".gexf") for file in files):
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
