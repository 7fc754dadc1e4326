"""The state of training after an epoch, so that an interruption costs one epoch at most."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import nn

from cotgraph.ddgae.data.graph import Graph
from cotgraph.ddgae.formats import GRAPH_MODEL
from cotgraph.ddgae.storage import serialise, under_prefix, with_prefix
from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.saving import write_file


def fingerprint(graphs: Sequence[Graph], *settings: object) -> str:
    """A hash of all that decides how training goes."""
    arrays = (
        array
        for graph in graphs
        for array in (graph.edges, graph.edge_labels, graph.labels, graph.features)
    )
    contents = (digest(array.shape, array.tobytes()) for array in arrays)
    return digest(GRAPH_MODEL.number, *settings, *contents)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str

    def save(self, model: nn.Module, optimiser: torch.optim.Optimizer, losses: list[float]) -> None:
        tensors = with_prefix("model", model.state_dict())
        for index, moments in optimiser.state_dict()["state"].items():
            tensors |= with_prefix(f"optimiser.{index}", moments)
        metadata = {"fingerprint": self.fingerprint, "losses": json.dumps(losses)}
        write_file(self.path, serialise(tensors, metadata))

    def restore(self, model: nn.Module, optimiser: torch.optim.Optimizer) -> list[float]:
        """Load the saved state, if there is one, and return the loss of each finished epoch."""
        if not self.path.exists():
            return []
        metadata, tensors = self._read()
        if "fingerprint" not in metadata:
            raise self._not_ours()
        if metadata["fingerprint"] != self.fingerprint:
            raise CotgraphError(
                f"{self.path} is from training on other graphs or with other settings. Repeat "
                "that training to finish it, or delete the file to start afresh."
            )
        model.load_state_dict(under_prefix("model", tensors))
        state = optimiser.state_dict()
        for index in state["param_groups"][0]["params"]:
            if moments := under_prefix(f"optimiser.{index}", tensors):
                state["state"][index] = moments
        optimiser.load_state_dict(state)
        return list(json.loads(metadata["losses"]))

    def _read(self) -> tuple[dict[str, str], dict[str, torch.Tensor]]:
        try:
            with safe_open(self.path, "pt") as file:
                names = file.keys()
                # Copied, since the file is mapped into memory and is about to be replaced.
                return file.metadata() or {}, {n: file.get_tensor(n).clone() for n in names}
        except SafetensorError:
            raise self._not_ours() from None

    def _not_ours(self) -> CotgraphError:
        return CotgraphError(
            f"{self.path} is damaged, or is not a checkpoint of this model. Move it away, or train "
            "into another place."
        )
