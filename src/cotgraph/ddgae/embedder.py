"""`GraphEmbedder`: the autoencoder as a scikit-learn transformer."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import networkx as nx
import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from cotgraph.arrays import Vectors
from cotgraph.ddgae import diffusion
from cotgraph.ddgae.data.graph import STEPS, Graph
from cotgraph.ddgae.data.inputs import MAX_NODES, as_graphs
from cotgraph.ddgae.data.schema import Schema
from cotgraph.ddgae.neighbours import nearest
from cotgraph.ddgae.networks.autoencoder import EMBEDDING_WIDTH, Autoencoder, Prior, Readout
from cotgraph.ddgae.networks.encoders import ENCODING_WIDTH
from cotgraph.ddgae.options import GraphTrainOptions, Variant
from cotgraph.ddgae.storage import Model
from cotgraph.ddgae.training import Trainer
from cotgraph.errors import CotgraphError
from cotgraph.models.devices import choose_device
from cotgraph.options import SeedOptions
from cotgraph.progress import progress_bar
from cotgraph.saving import FilePath

logger = logging.getLogger(__name__)

MAX_SAMPLES = 1_000_000
MAX_NEIGHBOURS = 1_000
NODES_WORTH_A_BAR = 10_000  # embedding fewer takes a moment, and may be done in a loop
DRAWS_PER_REBUILD = 5

_DEFAULTS = GraphTrainOptions()


class UnfittedError(CotgraphError, NotFittedError):  # type: ignore[misc]
    """Caught by callers of either library."""


@dataclass(kw_only=True, eq=False, repr=False)
class GraphEmbedder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Learns 128 numbers for each graph, without class labels.

    Graphs are networkx graphs or PyTorch Geometric data, one or many. The options are those of
    `cotgraph graphs train`, and `progress`. After `fit`, `losses_` has each epoch's loss.
    """

    __repr__ = BaseEstimator.__repr__

    # scikit-learn needs each option as an attribute, left unchecked until `fit`.
    epochs: int = _DEFAULTS.epochs
    seed: int = _DEFAULTS.seed
    variant: Variant = _DEFAULTS.variant
    node_label: str | None = _DEFAULTS.node_label
    node_features: str | None = _DEFAULTS.node_features
    edge_label: str | None = _DEFAULTS.edge_label
    device: str = _DEFAULTS.device
    progress: bool = True

    @property
    def losses_(self) -> list[float]:
        return self._fitted.losses

    @property
    def schema_(self) -> Schema:
        return self._fitted.network.schema

    def fit(self, graphs: Any, /, y: object = None, *, checkpoint: FilePath | None = None) -> Self:
        """Train afresh; `y` is ignored.

        With `checkpoint`, the state is written to that file after each epoch, and the same call
        picks up from it after an interruption.
        """
        self._fit(graphs, checkpoint)
        return self

    def fit_transform(
        self, graphs: Any, /, y: object = None, *, checkpoint: FilePath | None = None
    ) -> Vectors:
        """`fit` and `transform`, with one pass over the graphs less."""
        readings = self._fit(graphs, checkpoint)
        return np.asarray(self._fitted.readout(readings))

    def transform(self, graphs: Any, /) -> Vectors:
        """One float32 row for each graph, seen in training or not."""
        encoded = self.schema_.encode(as_graphs(graphs))
        return np.asarray(self._fitted.readout(self._read(self._fitted.network, encoded)))

    def neighbours(self, graphs: Any, /, among: Any = None, *, n: int = 5) -> pd.DataFrame:
        """Each graph's `n` nearest, among the other `graphs` or else in the collection `among`.

        A row has the `graph`'s index, the `rank` from 1, the `neighbour`'s and the `distance`.
        """
        _check_whole_number("n", n, 1, MAX_NEIGHBOURS)
        vectors = np.asarray(self.transform(graphs))
        if among is None:
            rows, distances = nearest(vectors, vectors, n, excluding=np.arange(len(vectors)))
        else:
            rows, distances = nearest(vectors, np.asarray(self.transform(among)), n)
        queries, ranks = np.indices(rows.shape).reshape(2, -1)
        table = pd.DataFrame({"graph": queries, "rank": ranks + 1})
        return table.assign(neighbour=rows.ravel(), distance=distances.ravel())

    def reconstruct(
        self, source: Any, sizes: ArrayLike | None = None, *, seed: int = 0
    ) -> list[nx.Graph]:
        """Rebuild graphs from nothing but their embeddings and their numbers of nodes.

        Each is the most typical of five draws. `reconstruct(graphs)` embeds the graphs first, and
        the results keep their node ids, so that edges can be compared.
        `reconstruct(embeddings, sizes)` numbers the nodes from 0.
        """
        if sizes is not None or getattr(source, "ndim", 0) == 2:
            embeddings, counts = _checked_embeddings(source, sizes)
            encodings = self._fitted.readout.encodings(torch.tensor(embeddings)).numpy()
            repeated = np.tile(encodings, (DRAWS_PER_REBUILD, 1))
            drawn = self._generate(repeated, counts * DRAWS_PER_REBUILD, _generator(seed))
            return [_most_typical(drawn[index :: len(counts)]) for index in range(len(counts))]
        graphs = as_graphs(source)
        rebuilt = self.reconstruct(self.transform(graphs), [len(g) for g in graphs], seed=seed)
        return [
            nx.relabel_nodes(graph, dict(enumerate(self.schema_.ordered_nodes(original))))
            for graph, original in zip(rebuilt, graphs, strict=True)
        ]

    def sample(self, n: int = 1, *, seed: int = 0) -> list[nx.Graph]:
        """New graphs like those of the training collection."""
        _check_whole_number("n", n, 0, MAX_SAMPLES)
        random = _generator(seed)
        encodings, sizes = self._fitted.prior.draw(n, random)
        return self._generate(encodings, sizes.tolist(), random)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """`encoder_0` to `encoder_63`, then `decoder_0` to `decoder_63`."""
        halves = ("encoder", "decoder")
        return np.array([f"{half}_{i}" for half in halves for i in range(ENCODING_WIDTH)], object)

    def save(self, folder: FilePath) -> None:
        """Write the model as JSON and safetensors, replacing a model saved there before."""
        self._fitted.save(Path(folder).expanduser())

    @classmethod
    def load(cls, folder: FilePath, *, device: str = "auto") -> Self:
        """Open a model that `save` or `cotgraph graphs train` wrote."""
        model = Model.load(Path(folder).expanduser())
        model.network.to(_device(device))
        embedder = cls(**GraphTrainOptions.check(model.settings | {"device": device}).model_dump())
        embedder.model_ = model
        return embedder

    def _fit(self, graphs: Any, checkpoint: FilePath | None) -> torch.Tensor:
        """Returns what the trained networks read from the graphs, to spare a second pass."""
        names = GraphTrainOptions.model_fields
        options = GraphTrainOptions.check({name: getattr(self, name) for name in names})
        device = _device(self.device)
        if not (graphs := as_graphs(graphs)):
            raise CotgraphError("There are no graphs to train on. Pass at least one.")
        edge_label = None if options.variant == "paper" else options.edge_label
        schema = Schema.infer(graphs, options.node_label, options.node_features, edge_label)
        encoded = schema.encode(graphs)
        network = Autoencoder.seeded(schema, options.variant, options.seed).to(device)
        losses = self._train(network, encoded, checkpoint) if self.epochs else []
        readings, readout = self._read(network, encoded), Readout()
        if not network.as_published:
            readout.fit(readings)
        sizes = np.array([graph.size for graph in encoded])
        prior = Prior.fit(readings[:, :ENCODING_WIDTH].numpy(), sizes, self.seed)
        # Fitted all at once, so that an interrupted `fit` leaves the earlier model.
        self.model_ = Model(network, readout, prior, options.model_dump(exclude={"device"}), losses)
        return readings

    def _train(
        self, network: Autoencoder, graphs: list[Graph], path: FilePath | None
    ) -> list[float]:
        checkpoint = None if path is None else Path(path).expanduser()
        trainer = Trainer(network, graphs, self.epochs, self.seed, checkpoint)
        if done := len(trainer.losses):
            logger.info(f"Resuming after epoch {done} of {self.epochs}.")
        total = (self.epochs - done) * len(graphs)
        with progress_bar("Training", total, "graphs", show=self.progress) as advance:
            for _ in range(done, self.epochs):
                trainer.run_epoch(lambda count, loss: advance(count, f"loss {loss:.3f}"))
        return trainer.losses

    def _read(self, network: Autoencoder, graphs: list[Graph]) -> torch.Tensor:
        readings = torch.empty(len(graphs), EMBEDDING_WIDTH)
        show = self.progress and sum(graph.size for graph in graphs) > NODES_WORTH_A_BAR
        with progress_bar("Embedding", len(graphs), "graphs", show=show) as advance:
            for index, graph in enumerate(graphs):
                readings[index] = network.read(graph)
                advance()
        return readings

    def _generate(
        self, encodings: Vectors, sizes: Sequence[int], random: np.random.Generator
    ) -> list[nx.Graph]:
        with progress_bar("Denoising", STEPS * len(sizes), "steps", show=self.progress) as advance:
            graphs = diffusion.generate(self._fitted.network, encodings, sizes, random, advance)
        return [self.schema_.decode(graph) for graph in graphs]

    @property
    def _fitted(self) -> Model:
        if not hasattr(self, "model_"):
            raise UnfittedError("This GraphEmbedder is not fitted yet. Call fit, or load a model.")
        return self.model_


def _most_typical(draws: list[nx.Graph]) -> nx.Graph:
    """The draw that shares most of its edges with the others.

    Taking each likely edge by itself would give a graph with too few, and often in pieces.
    """
    edges = [set(draw.edges) for draw in draws]
    overlaps = [[len(a & b) / (len(a) + len(b) or 1) for b in edges] for a in edges]
    return draws[int(np.sum(overlaps, axis=1).argmax())]


def _device(name: str) -> torch.device:
    """`auto` passes over Apple's GPU, where some releases of torch lack the embedding bag."""
    device = choose_device(name)
    return torch.device("cpu") if (name, device.type) == ("auto", "mps") else device


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(SeedOptions.check({"seed": seed}).seed)


def _check_whole_number(name: str, value: object, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise CotgraphError(f"{name} must be a whole number from {least} to {most:,}, not {value}.")


def _checked_embeddings(source: ArrayLike, sizes: ArrayLike | None) -> tuple[np.ndarray, list[int]]:
    if sizes is None:
        raise CotgraphError("An embedding does not fix the number of nodes. Pass `sizes` too.")
    embeddings, counts = np.atleast_2d(np.asarray(source, float)), np.ravel(sizes).tolist()
    if embeddings.shape != (len(counts), EMBEDDING_WIDTH) or not np.isfinite(embeddings).all():
        raise CotgraphError(
            f"Expected {len(counts)} rows of {EMBEDDING_WIDTH} finite numbers, one for each size, "
            f"and got the shape {embeddings.shape}. Pass what `transform` returned."
        )
    for count in counts:
        _check_whole_number("Each size", count, 1, MAX_NODES)
    return embeddings, counts
