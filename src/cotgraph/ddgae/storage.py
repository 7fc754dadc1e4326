"""A fitted model, and its folder: a JSON file that describes it, and a safetensors file."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor

from cotgraph.ddgae.data.schema import Schema
from cotgraph.ddgae.formats import GRAPH_MODEL
from cotgraph.ddgae.networks.autoencoder import Autoencoder, Prior, Readout
from cotgraph.errors import CotgraphError
from cotgraph.saving import exclusive, finish_swap, locate, swapping, write_file

KIND = "cotgraph.GraphEmbedder"
DESCRIPTION_FILE = "embedder.json"
TENSOR_FILE = "embedder.safetensors"
LOCK_FILE = ".embedder.lock"


@dataclass(frozen=True)
class Model:
    network: Autoencoder
    readout: Readout
    prior: Prior
    settings: dict[str, Any]
    losses: list[float]

    def save(self, folder: Path) -> None:
        """Write both files at once. An earlier model is replaced, and all else is left alone."""
        content = serialise(
            self.network.state_dict(prefix="network.")
            | self.readout.state_dict(prefix="readout.")
            | {f"prior.{name}": torch.tensor(array) for name, array in vars(self.prior).items()}
        )
        description = {
            "kind": KIND,
            "sha256": hashlib.sha256(content).hexdigest(),
            "settings": self.settings,
            "architecture": self.network.architecture,
            "schema": asdict(self.network.schema),
            "losses": self.losses,
        }
        with exclusive(folder / LOCK_FILE, folder):
            make_room(folder)
            with swapping(folder) as draft:
                GRAPH_MODEL.write(draft / DESCRIPTION_FILE, description)
                write_file(draft / TENSOR_FILE, content)

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not holds_model(folder):
            raise CotgraphError(
                f"{folder} holds no {DESCRIPTION_FILE}. Pass the folder that `save` or "
                "`cotgraph graphs train` wrote; if training was interrupted, run it again."
            )
        record, file = _read_description(folder), locate(folder, TENSOR_FILE)
        content = file.read_bytes() if file.exists() else b""
        if hashlib.sha256(content).hexdigest() != record.get("sha256"):
            raise CotgraphError(f"{file} is missing or damaged. Copy it again, or train anew.")
        tensors, unsaved = safetensors.torch.load(content), tuple(record.get("zero_layers", ()))
        try:
            network = Autoencoder.seeded(Schema(**record["schema"]), record["architecture"], seed=0)
            zeros = {k: 0 * v for k, v in network.state_dict().items() if k.startswith(unsaved)}
            network.load_state_dict(zeros | under_prefix("network", tensors))
            (readout := Readout()).load_state_dict(under_prefix("readout", tensors))
            prior = Prior(**{k: v.numpy() for k, v in under_prefix("prior", tensors).items()})
            return cls(network, readout, prior, record["settings"], record["losses"])
        except (KeyError, TypeError, RuntimeError) as error:
            raise CotgraphError(
                f"{folder / DESCRIPTION_FILE} does not describe the weights beside it. Copy both "
                "files again, or train anew."
            ) from error


def make_room(folder: Path) -> None:
    """Finish a save that was cut short, and refuse a file that only shares a model's name."""
    finish_swap(folder)
    if holds_model(folder):
        _read_description(folder)
    elif (folder / TENSOR_FILE).exists():
        raise CotgraphError(f"{folder / TENSOR_FILE} is in the way. Save to another folder.")


def holds_model(folder: Path) -> bool:
    return locate(folder, DESCRIPTION_FILE).exists()


def serialise(tensors: dict[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    return safetensors.torch.save({k: v.cpu().contiguous() for k, v in tensors.items()}, metadata)


def under_prefix(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    start = f"{prefix}."
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}


def _read_description(folder: Path) -> dict[str, Any]:
    file = locate(folder, DESCRIPTION_FILE)
    description = GRAPH_MODEL.read(file, "If it is not a saved model, use another folder.")
    if description.get("kind") != KIND:
        raise CotgraphError(f"{file} is not a saved model. Use another folder.")
    return description
