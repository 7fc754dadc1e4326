"""A saved model: one JSON file that describes it, and one safetensors file of numbers."""

import hashlib
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from cotgraph.ddgae.formats import GRAPH_MODEL
from cotgraph.errors import CotgraphError
from cotgraph.saving import exclusive, finish_swap, locate, swapping, write_file

KIND = "cotgraph.GraphEmbedder"
DESCRIPTION_FILE = "embedder.json"
TENSOR_FILE = "embedder.safetensors"
LOCK_FILE = ".embedder.lock"


def write_model(folder: Path, description: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """Write both files at once. An earlier model is replaced, and anything else is left alone."""
    content = serialise(tensors)
    header = {"kind": KIND, "sha256": hashlib.sha256(content).hexdigest()}
    with exclusive(folder / LOCK_FILE, folder):
        make_room(folder)
        with swapping(folder) as draft:
            GRAPH_MODEL.write(draft / DESCRIPTION_FILE, header | description)
            write_file(draft / TENSOR_FILE, content)


def make_room(folder: Path) -> None:
    """Finish a save that was cut short, and refuse a file that only shares a model's name."""
    finish_swap(folder)
    if holds_model(folder):
        _read_description(folder)
    elif (folder / TENSOR_FILE).exists():
        raise CotgraphError(f"{folder / TENSOR_FILE} is in the way. Save to another folder.")


def read_model(folder: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    if not holds_model(folder):
        raise CotgraphError(
            f"{folder} holds no {DESCRIPTION_FILE}. Pass the folder that `save` or "
            "`cotgraph graphs train` wrote; if training was interrupted, run it again."
        )
    description = _read_description(folder)
    file = locate(folder, TENSOR_FILE)
    content = file.read_bytes() if file.exists() else b""
    if hashlib.sha256(content).hexdigest() != description.get("sha256"):
        raise CotgraphError(f"{file} is missing or damaged. Copy it again, or train anew.")
    return description, safetensors.torch.load(content)


def holds_model(folder: Path) -> bool:
    return locate(folder, DESCRIPTION_FILE).exists()


def serialise(tensors: dict[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    return safetensors.torch.save({k: v.cpu().contiguous() for k, v in tensors.items()}, metadata)


def with_prefix(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def under_prefix(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    start = f"{prefix}."
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}


def _read_description(folder: Path) -> dict[str, Any]:
    file = locate(folder, DESCRIPTION_FILE)
    remedy = "If it is not a saved model, use another folder."
    description = GRAPH_MODEL.read(file, remedy)
    if description.get("kind") != KIND:
        raise CotgraphError(f"{file} is not a saved model. Use another folder.")
    return description
