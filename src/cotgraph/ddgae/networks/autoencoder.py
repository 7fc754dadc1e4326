"""The encoder and the decoder together, and the two things that are fitted to what they read."""

import warnings
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from torch import Tensor, nn

from cotgraph.arrays import Integers, Vectors
from cotgraph.ddgae.data.batches import Batch
from cotgraph.ddgae.data.graph import Graph
from cotgraph.ddgae.data.schema import Schema
from cotgraph.ddgae.networks.decoders import MatrixDecoder, PairDecoder
from cotgraph.ddgae.networks.encoders import (
    ENCODING_WIDTH,
    CountingEncoder,
    MeanEncoder,
    TwoHopEncoder,
)

Architecture = Literal["paper", "default", "two hops"]
_ENCODERS = {"paper": MeanEncoder, "default": CountingEncoder, "two hops": TwoHopEncoder}

EMBEDDING_WIDTH = 2 * ENCODING_WIDTH
# The decoder's half sees one hop around each node, so it gets less say in distances.
DECODER_SCALE = 0.5
VARIANCE_FLOOR = 1e-3  # of the mean variance, so that rounding errors are not blown up
GRAPHS_PER_COMPONENT = 40
MAX_COMPONENTS = 16


class Autoencoder(nn.Module):
    def __init__(self, schema: Schema, architecture: Architecture) -> None:
        super().__init__()
        self.schema = schema
        self.architecture = architecture
        self.as_published = architecture == "paper"
        self.denoises_labels = bool(schema.labels) and not self.as_published
        self.encoder = _ENCODERS[architecture](schema)
        self.decoder = (
            PairDecoder(schema)
            if architecture == "default"
            else MatrixDecoder(schema, as_published=self.as_published)
        )

    @classmethod
    def seeded(cls, schema: Schema, architecture: Architecture, seed: int) -> Self:
        """With the first weights that this seed gives. The caller's generator is left as it was."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return cls(schema, architecture)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @torch.inference_mode()
    def read(self, graph: Graph) -> Tensor:
        """The paper's z (figure 1): the encoding and the decoder's reading of the clean graph.

        One graph at a time: in a batch, its last bits would depend on the other graphs' sizes.
        """
        batch = Batch([graph], self.device)
        encodings = self.encoder(batch)
        return torch.cat([encodings, self.decoder.read(batch, encodings)], dim=1)[0].cpu()


class Readout(nn.Module):
    """The linear map from what the networks give to the embedding. It starts as the identity.

    A few directions, such as size, hold nearly all of the raw variance, and distances would see
    nothing else. Whitening in full would make noise as loud as size. `fit` goes halfway: each
    principal direction keeps the square root of its standard deviation.
    """

    mean: Tensor
    matrix: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(EMBEDDING_WIDTH, dtype=torch.float64))
        self.register_buffer("matrix", torch.eye(EMBEDDING_WIDTH, dtype=torch.float64))

    def fit(self, readings: Tensor) -> None:
        self.mean = readings.double().mean(dim=0)
        encoded, decoded = (readings - self.mean).split(ENCODING_WIDTH, dim=1)
        self.matrix = torch.block_diag(
            _half_whitening(encoded), DECODER_SCALE * _half_whitening(decoded)
        )

    def forward(self, readings: Tensor) -> Tensor:
        # Row by row, for the same reason that graphs are read one at a time.
        rows = [(row - self.mean) @ self.matrix for row in readings]
        return torch.stack(rows).float() if rows else readings

    def encodings(self, embeddings: Tensor) -> Tensor:
        """Undo the map, and keep the encoder's half."""
        readings = embeddings.double() @ self.matrix.inverse() + self.mean
        return readings[:, :ENCODING_WIDTH].float()


def _half_whitening(centred: Tensor) -> Tensor:
    """A symmetric matrix, scaled so that the result's columns have a mean variance of 1."""
    variances, directions = torch.linalg.eigh(centred.T @ centred / len(centred))
    if variances.mean() < 1e-12:  # all the graphs are one graph
        return torch.eye(len(variances), dtype=centred.dtype)
    scales = (variances + VARIANCE_FLOOR * variances.mean()) ** -0.25
    scales /= (variances * scales**2).mean().sqrt()
    matrix: Tensor = directions * scales @ directions.T
    return matrix


@dataclass(frozen=True)
class Prior:
    """Where new graphs start from: a Gaussian mixture over encodings and, last, the log size."""

    weights: np.ndarray  # [k]
    means: np.ndarray  # [k, d + 1]
    factors: np.ndarray  # [k, d + 1, d + 1], the Cholesky factors of the covariances
    size_range: Integers  # the smallest and the largest graph seen

    @classmethod
    def fit(cls, encodings: Vectors, sizes: Integers, seed: int) -> Self:
        points = np.column_stack([encodings, np.log(sizes)])
        components = int(np.clip(len(points) // GRAPHS_PER_COMPONENT, 1, MAX_COMPONENTS))
        mixture = GaussianMixture(components, reg_covar=1e-5, max_iter=20, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit(points if len(points) > 1 else points.repeat(2, axis=0))
        factors = np.linalg.cholesky(mixture.covariances_)
        return cls(mixture.weights_, mixture.means_, factors, np.array([sizes.min(), sizes.max()]))

    def draw(self, count: int, random: np.random.Generator) -> tuple[Vectors, Integers]:
        """Encodings [count, d] and sizes [count]."""
        components = random.choice(len(self.weights), count, p=self.weights)
        points = random.standard_normal((count, self.means.shape[1]))
        for index, (mean, factor) in enumerate(zip(self.means, self.factors, strict=True)):
            points[components == index] = mean + points[components == index] @ factor.T
        sizes = np.exp(points[:, -1]).round().clip(*self.size_range)
        return points[:, :-1].astype(np.float32), sizes.astype(np.int64)
