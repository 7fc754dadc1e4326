"""The training loop, and its checkpoint, by which an interruption costs one epoch at most."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property
from operator import itemgetter
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import nn

from cotgraph.ddgae.data.graph import Graph
from cotgraph.ddgae.formats import GRAPH_MODEL
from cotgraph.ddgae.networks.autoencoder import Autoencoder
from cotgraph.ddgae.objective import GuidedObjective, Objective
from cotgraph.ddgae.storage import serialise, under_prefix
from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.saving import write_file

MAX_GRADIENT_NORM = 1.0


class Trainer:
    """Each epoch has a generator to itself, so a resumed training gives the same weights."""

    def __init__(
        self,
        network: Autoencoder,
        graphs: Sequence[Graph],
        epochs: int,
        seed: int,
        checkpoint: Path | None = None,
    ) -> None:
        self.network, self.epochs, self.seed, self.checkpoint = network, epochs, seed, checkpoint
        self.objective = (Objective if network.as_published else GuidedObjective)(network, graphs)
        self.weights = list(network.parameters())
        self.optimiser = torch.optim.Adam(self.weights, fused=True)
        self.losses: list[float] = []
        if checkpoint and checkpoint.exists():
            self._restore(checkpoint)

    @torch.enable_grad()
    def run_epoch(self, on_batch: Callable[[int, float], None]) -> None:
        """`on_batch` is told each batch's size and the latest loss."""
        epoch = len(self.losses)
        random = np.random.default_rng([self.seed, epoch])
        batches = self.objective.batches(random)
        (group,) = self.optimiser.param_groups
        total, seen = 0.0, 0
        for number, indices in enumerate(batches):
            group["lr"] = self.objective.rate((epoch + (number + 0.5) / len(batches)) / self.epochs)
            total += self._step(indices, random) * len(indices)
            seen += len(indices)
            on_batch(len(indices), self.losses[-1] if self.losses else total / seen)
        self.losses.append(total / seen)
        if self.checkpoint:
            self._save(self.checkpoint)

    def _step(self, indices: list[int], random: np.random.Generator) -> float:
        loss = self.objective.loss(indices, random)
        self.optimiser.zero_grad()
        # A graph counts the same in a short batch as in a full one.
        (loss * len(indices) / self.objective.batch_size).backward()
        nn.utils.clip_grad_norm_(self.weights, MAX_GRADIENT_NORM)
        self.optimiser.step()
        return float(loss.item())

    @cached_property
    def _fingerprint(self) -> str:
        """A hash of all that decides how training goes."""
        network, graphs = self.network, self.objective.graphs
        arrays = (a for g in graphs for a in (g.edges, g.edge_labels, g.labels, g.features))
        contents = (digest(array.shape, array.tobytes()) for array in arrays)
        settings = (network.architecture, asdict(network.schema), self.epochs, self.seed)
        return digest(GRAPH_MODEL.number, *settings, *contents)

    def _save(self, path: Path) -> None:
        tensors = self.network.state_dict(prefix="model.")
        for index, moments in self.optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser.{index}.{name}": moment for name, moment in moments.items()}
        metadata = {"fingerprint": self._fingerprint, "losses": json.dumps(self.losses)}
        write_file(path, serialise(tensors, metadata))

    def _restore(self, path: Path) -> None:
        try:
            with safe_open(path, "pt") as file:
                fingerprint, losses = itemgetter("fingerprint", "losses")(file.metadata() or {})
        except (SafetensorError, KeyError):
            raise CotgraphError(
                f"{path} is damaged, or is not a checkpoint of this model. Move it away, or train "
                "into another place."
            ) from None
        if fingerprint != self._fingerprint:
            raise CotgraphError(
                f"{path} is from training on other graphs or with other settings. Repeat that "
                "training to finish it, or delete the file to start afresh."
            )
        tensors = safetensors.torch.load(path.read_bytes())  # Not mapped: it is soon replaced.
        self.network.load_state_dict(under_prefix("model", tensors))
        state = self.optimiser.state_dict()
        for index in state["param_groups"][0]["params"]:
            if moments := under_prefix(f"optimiser.{index}", tensors):
                state["state"][index] = moments
        self.optimiser.load_state_dict(state)
        self.losses = json.loads(losses)
