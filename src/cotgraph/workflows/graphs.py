"""The autoencoder on any collection of graphs: train, embed, evaluate and sample."""

import io
import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.base import clone

from cotgraph.ddgae import scoring
from cotgraph.ddgae.drawing import draw
from cotgraph.ddgae.embedder import GraphEmbedder
from cotgraph.ddgae.files import read_graphs
from cotgraph.ddgae.files.node_link import as_json_lines
from cotgraph.ddgae.settings import MAX_SEED, Settings, check_whole_number
from cotgraph.ddgae.storage import holds_model, write_whole
from cotgraph.errors import CotgraphError

logger = logging.getLogger(__name__)

CHECKPOINT_FILE = "checkpoint.safetensors"
MAX_SEEDS = 100


def train(collection: Path, out: Path, settings: Settings) -> GraphEmbedder:
    """Train and save a model. The same call again resumes an interrupted one."""
    if holds_model(out):
        raise CotgraphError(f"{out} already holds a model. Choose another --out, or delete it.")
    graphs = _read(collection)
    out.mkdir(parents=True, exist_ok=True)
    model = GraphEmbedder(**asdict(settings)).fit(graphs, checkpoint=out / CHECKPOINT_FILE)
    model.save(out)
    (out / CHECKPOINT_FILE).unlink(missing_ok=True)
    _report(model)
    return model


def embed(collection: Path, model: Path, out: Path, device: str = "auto") -> pd.DataFrame:
    """Write one row for each graph, in the collection's order."""
    _check_output(out, ".csv", ".parquet", ".npy")
    embedder = GraphEmbedder.load(model, device=device)
    graphs = _read(collection)
    vectors = pd.DataFrame(embedder.transform(graphs), columns=embedder.get_feature_names_out())
    table = pd.concat([_identities(graphs), vectors], axis=1)
    content = io.BytesIO()
    match out.suffix.lower():
        case ".npy":
            np.save(content, np.ascontiguousarray(vectors))
        case ".parquet":
            table.to_parquet(content, index=False)
        case _:
            _without_formulas(table).to_csv(content, index=False)
    write_whole({out: content.getvalue()})
    return table


def evaluate(
    collection: Path,
    settings: Settings,
    seeds: int = 5,
    graph_label: str = "label",
    plot: Path | None = None,
) -> pd.DataFrame:
    """Accuracy in percent, over seeds, of the trained model beside its two baselines."""
    settings.check()
    check_whole_number("seeds", seeds, 1, min(MAX_SEEDS, MAX_SEED - settings.seed + 1))
    if plot:
        _check_output(plot, ".html")
    graphs = _read(collection)
    classes = scoring.classes_of(graphs, graph_label)
    histogram = scoring.histogram(graphs, settings.node_label)

    scores = []
    for seed in range(settings.seed, settings.seed + seeds):
        model = GraphEmbedder(**asdict(settings)).set_params(seed=seed)
        vectors = {
            "trained": model.fit_transform(graphs),
            "untrained": clone(model).set_params(epochs=0).fit_transform(graphs),
            "histogram": histogram,
        }
        scores.append({name: scoring.accuracy(v, classes, seed) for name, v in vectors.items()})
        logger.info(f"Seed {seed}: " + ", ".join(f"{k} {v:.1f}" for k, v in scores[-1].items()))
        if plot and seed == settings.seed:
            page = draw(graphs, vectors["trained"], classes, collection.resolve().name, seed)
            write_whole({plot: page.encode()})
    _report(model)
    if model.schema_.feature_key:
        logger.info('Only the models saw the node features. --node-features "" evens that out.')
    summary = pd.DataFrame(scores).agg(["mean", "std"]).T.rename(columns={"mean": "accuracy"})
    return summary.reset_index(names="embedding").assign(seeds=seeds)


def sample(
    model: Path, count: int, out: Path, seed: int = 0, device: str = "auto"
) -> list[nx.Graph]:
    """Write new graphs like those that the model was trained on, as node-link JSON Lines."""
    _check_output(out, ".jsonl")
    graphs = GraphEmbedder.load(model, device=device).sample(count, seed=seed)
    write_whole({out: as_json_lines(graphs).encode()})
    return graphs


def _read(collection: Path) -> list[nx.Graph]:
    graphs = read_graphs(collection)
    sizes = [len(graph) for graph in graphs]
    logger.info(f"Graphs in {collection}: {len(graphs):,}, of {min(sizes)} to {max(sizes)} nodes.")
    return graphs


def _report(model: GraphEmbedder) -> None:
    schema, losses = model.schema_, model.losses_
    logger.info(
        f"The model reads {'directed' if schema.directed else 'undirected'} graphs, with "
        f"{len(schema.labels)} node labels and {len(schema.feature_means)} node features."
    )
    if losses:
        logger.info(
            f"The loss was {losses[0]:.3f} in the first epoch, {losses[-1]:.3f} in the last."
        )


def _check_output(path: Path, *endings: str) -> None:
    """Refuse before the work, not after it."""
    if path.suffix.lower() not in endings:
        raise CotgraphError(f"Cannot write {path}. Give it the ending {' or '.join(endings)}.")
    if path.exists():
        raise CotgraphError(f"{path} already exists. Choose another name, or delete it.")
    path.parent.mkdir(parents=True, exist_ok=True)


def _identities(graphs: Sequence[nx.Graph]) -> pd.DataFrame:
    """Each graph's index, and those of its id, name and class that the collection has."""
    table = pd.DataFrame({"graph": range(len(graphs))})
    for key in ("id", "name", "label"):
        values = [graph.graph.get(key) for graph in graphs]
        if all(isinstance(value, int | float) for value in values):
            table[key] = values
        elif any(value is not None for value in values):
            table[key] = pd.array([None if v is None else str(v) for v in values], dtype="str")
    return table


def _without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe goes first."""
    return table.replace(r"^(?!-[\d.]+$)([=+\-@\t\r])", r"'\1", regex=True)
