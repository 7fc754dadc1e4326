"""One shard: a safetensors file of what the observer saw in a fixed list of traces."""

import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.saving import write_file

Arrays = dict[str, NDArray[Any]]

# Beside its vectors, a shard has `steps` for each trace, and these for each step. One that was
# written before a fact was added is not damaged: its steps have the value that is given here.
STEP_FACTS: dict[str, np.generic] = {
    "tokens": np.int32(0),
    "cut": np.False_,
    "dominated": np.False_,
}


def vectors_name(layer: int) -> str:
    return f"layer-{layer}"


def nodes_names(codebook_hash: str) -> tuple[str, str]:
    """What stands in for the vectors when they are discarded."""
    return f"nodes-{codebook_hash}", f"distances-{codebook_hash}"


class DamagedShardError(CotgraphError):
    pass


@dataclass(frozen=True)
class Shard:
    traces: tuple[str, ...]
    """Their content keys."""
    layers: tuple[int, ...]
    arrays: tuple[str, ...]

    @property
    def name(self) -> str:
        return digest(*self.traces, *self.arrays) + ".safetensors"


def write_shard(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    checksums = {name: _checksum(array) for name, array in contiguous.items()}
    write_file(path, save(contiguous, metadata=checksums))


def read_shard(path: Path, names: Collection[str]) -> Arrays:
    """`steps`, and the named arrays."""
    try:
        with safe_open(path, framework="numpy") as file:
            checksums = file.metadata() or {}
            newer = STEP_FACTS.keys() & {*names}.difference(checksums, file.keys())
            arrays = {name: file.get_tensor(name) for name in {"steps", *names} - newer}
        if all(_checksum(array) == checksums.get(name) for name, array in arrays.items()):
            return arrays | {
                name: np.full(arrays["steps"].sum(), STEP_FACTS[name]) for name in newer
            }
    except (FileNotFoundError, SafetensorError):
        pass
    raise DamagedShardError(
        f"{path} is missing or damaged. Run the same analyze command again to redo it."
    )


def _checksum(array: NDArray[Any]) -> str:
    return f"{zlib.crc32(array.data):08x}"
