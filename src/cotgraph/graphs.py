"""The autoencoder on any collection of graphs: train, embed, search, evaluate and sample."""

import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.base import clone

from cotgraph.ddgae import evaluation, storage
from cotgraph.ddgae.data.inputs import as_graphs
from cotgraph.ddgae.embedder import GraphEmbedder
from cotgraph.ddgae.files import read_graphs
from cotgraph.ddgae.options import (
    GraphEmbedOptions,
    GraphEvaluateOptions,
    GraphNeighbourOptions,
    GraphSampleOptions,
    GraphTrainOptions,
    MapOptions,
)
from cotgraph.errors import CotgraphError
from cotgraph.options import takes
from cotgraph.reporting.maps import write_collection_map
from cotgraph.row_files import ENDINGS, write_rows, write_table
from cotgraph.saving import as_path, creating, exclusive, new_file, swapping

logger = logging.getLogger(__name__)

CHECKPOINT_FILE = "checkpoint.safetensors"
MOST_CLASSES_TO_COLOUR = 100


def train(collection: Path, out: Path, options: GraphTrainOptions) -> None:
    """Train and save a model. The same call again resumes an interrupted one."""
    if out.resolve() == collection.resolve():
        raise CotgraphError(f"{out} is the collection itself. Give the model an --out of its own.")
    graphs = _read(collection)
    with exclusive(out / storage.LOCK_FILE, out):
        storage.make_room(out)
        if storage.holds_model(out):
            raise CotgraphError(f"{out} already holds a model. Choose another --out, or delete it.")
        model = GraphEmbedder(**options.model_dump()).fit(graphs, checkpoint=out / CHECKPOINT_FILE)
        # With no epoch there is no checkpoint of ours, and a file of that name is the user's.
        with swapping(out, outdated=[CHECKPOINT_FILE] if options.epochs else []) as draft:
            model.save(draft)
    _describe(model)


def embed(collection: Path, model: Path, out: Path, options: GraphEmbedOptions) -> None:
    path, plot = new_file(out, [*ENDINGS, ".npy"]), _new_map(options)
    embedder = GraphEmbedder.load(model, device=options.device)
    graphs = _read(collection)
    table = embedder.set_output(transform="pandas").transform(graphs)
    if path.suffix.lower() == ".npy":
        with creating(path) as draft, draft.open("wb") as file:
            np.save(file, np.ascontiguousarray(table))
    else:
        write_table(_identities(graphs).join(table), path)
    if plot:
        _draw(graphs, table.to_numpy(), collection, options, embedder.seed)


def neighbours(
    collection: Path, model: Path, n: int, options: GraphNeighbourOptions
) -> pd.DataFrame:
    """The collection's graphs that lie nearest to one of them, to a file's, or to each."""
    embedder = GraphEmbedder.load(model, device=options.device)
    graphs = _read(collection)
    names = _identities(graphs)
    if options.of is None:
        found = embedder.neighbours(graphs, n=n)
    elif (index := _index_of(options.of, names)) is not None:
        found = embedder.neighbours(graphs, n=n)
        found = found[found["graph"] == index].reset_index(drop=True)
    elif Path(options.of).exists():
        found = embedder.neighbours(read_graphs(options.of), graphs, n=n)
    else:
        raise CotgraphError(
            f"--of {options.of} is neither a file nor a graph of {collection}. Give an index from "
            f"0 to {len(graphs) - 1}, a name or an id."
        )
    return found.join(names.set_index("graph"), on="neighbour")


@takes(GraphEvaluateOptions)
def evaluate_graphs(graphs: Any, **keywords: Any) -> pd.DataFrame:
    """Score a collection's embeddings by classification, beside three baselines.

    `graphs` is a path that `read_graphs` takes, or the graphs themselves. Returns a row for each
    embedding (trained, untrained, histogram and weisfeiler-lehman), with its `accuracy` in percent
    and the `std` of that over the seeds.
    """
    options = GraphEvaluateOptions.check(keywords)
    plot = _new_map(options)
    source = Path(graphs) if isinstance(graphs, str | PathLike) else None
    graphs = _read(source) if source else as_graphs(graphs)
    model = GraphEmbedder(**options.share_of(GraphTrainOptions))
    if plot and all(evaluation.class_of(graph, options.graph_label) is None for graph in graphs):
        _draw(graphs, model.fit_transform(graphs), source, options, options.seed)
        logger.warning(f"No graph has a class in {options.graph_label!r}, so nothing is scored.")
        return pd.DataFrame(columns=["embedding", "accuracy", "std", "seeds"])

    classes, scores = evaluation.classes_of(graphs, options.graph_label), []
    baselines = {
        "histogram": evaluation.histogram(graphs, options.node_label),
        "weisfeiler-lehman": evaluation.weisfeiler_lehman(graphs, options.node_label),
    }
    for seed in range(options.seed, options.seed + options.seeds):
        trained = untrained = model.set_params(seed=seed).fit_transform(graphs)
        if options.epochs:
            untrained = clone(model).set_params(epochs=0).fit_transform(graphs)
        rivals = {"trained": trained, "untrained": untrained} | baselines
        score = {name: evaluation.accuracy(rivals[name], classes, seed) for name in rivals}
        if options.seeds > 1:
            logger.info(f"Seed {seed}: " + ", ".join(f"{name} {score[name]:.1f}" for name in score))
        scores.append(score)
        if plot and seed == options.seed:
            _draw(graphs, trained, source, options, seed)
    _describe(model)
    if model.schema_.feature_key or model.schema_.edge_label_key:
        logger.info("The two kinds of counts cannot see node features or edge labels.")
    summary = pd.DataFrame(scores).agg(["mean", "std"]).T.rename(columns={"mean": "accuracy"})
    return summary.reset_index(names="embedding").assign(seeds=options.seeds)


def sample(model: Path, n: int, out: Path, options: GraphSampleOptions) -> None:
    path = new_file(out, [".jsonl"])
    embedder = GraphEmbedder.load(model, device=options.device)
    made = embedder.sample(n, seed=options.seed)
    write_rows((nx.node_link_data(graph, edges="edges") for graph in made), path)


def _identities(graphs: Sequence[nx.Graph]) -> pd.DataFrame:
    """Each graph's index, and those of its id, name, class and targets that the collection has."""
    table = pd.DataFrame({"graph": range(len(graphs))})
    for key in ("id", "name", "label"):
        values = [graph.graph.get(key) for graph in graphs]
        if all(isinstance(value, int | float) for value in values):
            table[key] = values
        elif any(value is not None for value in values):
            table[key] = pd.array([None if v is None else str(v) for v in values], dtype="str")
    targets = [graph.graph.get("targets") for graph in graphs]
    rows = [row if isinstance(row, list) else [] for row in targets]
    return table.join(pd.DataFrame(rows).add_prefix("target_"))


def _new_map(options: MapOptions) -> Path | None:
    return new_file(options.plot, [".html"]) if options.plot else None


def _draw(
    graphs: list[nx.Graph], vectors: np.ndarray, source: Path | None, options: MapOptions, seed: int
) -> None:
    key, plot = options.graph_label, as_path(options.plot, "plot")
    classes = np.array([evaluation.class_of(graph, key) or "no class" for graph in graphs])
    if len(set(classes)) > MOST_CLASSES_TO_COLOUR:
        logger.info(f"The map is in one colour: {key!r} has over {MOST_CLASSES_TO_COLOUR} values.")
        classes = np.full(len(graphs), "all")
    title = source.resolve().name if source else f"{len(graphs):,} graphs"
    write_collection_map(graphs, vectors, classes, title, seed, plot)


def _index_of(wanted: str, names: pd.DataFrame) -> int | None:
    """The graph with this index, or else the first with this name or id."""
    for column in names.columns.intersection(["graph", "name", "id"], sort=False):
        if (matches := names[column].astype(str) == wanted).any():
            return int(matches.argmax())
    return None


def _read(collection: Path) -> list[nx.Graph]:
    graphs = read_graphs(collection)
    sizes = [len(graph) for graph in graphs]
    logger.info(f"Graphs in {collection}: {len(graphs):,}, of {min(sizes)} to {max(sizes)} nodes.")
    return graphs


def _describe(model: GraphEmbedder) -> None:
    schema, losses = model.schema_, model.losses_
    logger.info(
        f"The model reads {'directed' if schema.directed else 'undirected'} graphs, with "
        f"{len(schema.labels)} node labels, {len(schema.edge_labels)} edge labels and "
        f"{len(schema.feature_means)} node features."
    )
    if losses:
        logger.info(
            f"The loss was {losses[0]:.3f} in the first epoch, {losses[-1]:.3f} in the last."
        )
