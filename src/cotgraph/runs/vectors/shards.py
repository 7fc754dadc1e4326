"""Stored vectors: shards, each a safetensors file for a fixed list of traces, and their plan."""

import json
import logging
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from cotgraph.arrays import Integers, ranges
from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.saving import write_file, write_json

logger = logging.getLogger(__name__)

Arrays = dict[str, NDArray[Any]]

PLAN = "plan.json"
# Beside its vectors, a shard has `steps` for each trace, and these for each step.
STEP_FACTS = ("tokens", "cut", "dominated")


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
            arrays = {name: file.get_tensor(name) for name in {"steps", *names}}
        if all(_checksum(array) == checksums.get(name) for name, array in arrays.items()):
            return arrays
    except (FileNotFoundError, SafetensorError):
        pass
    raise DamagedShardError(
        f"{path} is missing or damaged. Run the same analyze command again to redo it."
    )


def _checksum(array: NDArray[Any]) -> str:
    return f"{zlib.crc32(array.data):08x}"


class VectorStore:
    """The shards in `folder`, seen from one table of traces.

    `keys` holds each trace's content key, and `offsets` where its steps begin. The plan lists
    every shard before it is begun; a shard is finished when its file exists.
    """

    def __init__(self, folder: Path, keys: Sequence[str], offsets: Integers) -> None:
        self.folder = folder
        self.offsets = offsets
        self.traces_by_key: dict[str, list[int]] = {}
        for index, key in enumerate(keys):
            self.traces_by_key.setdefault(key, []).append(index)
        self.plan = read_plan(folder)

    def write_plan(self, unfinished: Sequence[Shard]) -> None:
        """Keep every finished shard, whoever's traces it holds, and add the work ahead."""
        self.plan = list(dict.fromkeys([*self.finished(), *unfinished]))
        write_json(self.folder / PLAN, [asdict(shard) for shard in self.plan])

    def finished(self) -> list[Shard]:
        return [shard for shard in self.plan if (self.folder / shard.name).exists()]

    def relevant(self) -> list[Shard]:
        return [
            shard for shard in self.plan if any(key in self.traces_by_key for key in shard.traces)
        ]

    def verify(self, names: Collection[str], once_finished: Collection[str]) -> list[Shard]:
        """The finished shards whose arrays of these names are sound. Others are cleared away."""
        sound = []
        for shard in self.relevant():
            path = self.folder / shard.name
            try:
                read_shard(path, [*STEP_FACTS, *set(names).intersection(shard.arrays)])
                sound.append(shard)
            except DamagedShardError:
                if path.exists() or shard.name in once_finished:
                    state = "damaged" if path.exists() else "missing"
                    logger.warning(f"The shard {path} is {state}, and will be redone.")
                path.unlink(missing_ok=True)
        return sound

    def stream(
        self, names: Sequence[str], done: NDArray[np.bool_] | None = None
    ) -> Iterator[tuple[Integers, Arrays]]:
        """A shard at a time: rows of the steps table, and the named arrays' values for them.

        Traces that `done` marks are passed over, and those that are served get marked.
        """
        done = np.zeros(len(self.offsets) - 1, bool) if done is None else done
        for shard in self.plan:
            path = self.folder / shard.name
            if not set(names) <= {*shard.arrays, *STEP_FACTS} or not path.exists():
                continue
            pairs = [
                (position, trace)
                for position, key in enumerate(shard.traces)
                for trace in self.traces_by_key.get(key, ())
                if not done[trace]
            ]
            if pairs:
                arrays = read_shard(path, names)
                positions, traces = np.array(pairs).T
                counts = arrays["steps"][positions]
                stored = ranges(arrays["steps"].cumsum()[positions] - counts, counts)
                done[traces] = True
                rows = ranges(self.offsets[traces], counts)
                yield rows, {name: arrays[name][stored] for name in names}

    def gather(self, name: str, rows: Integers | None = None) -> NDArray[Any]:
        """One array's values for the given sorted rows of the steps table, or for all of them."""
        slots = np.full(self.offsets[-1], -1)
        rows = np.arange(len(slots)) if rows is None else rows
        slots[rows] = np.arange(len(rows))
        # A trace with none of the rows is done already, so that only their shards are read.
        done = np.diff(np.searchsorted(rows, self.offsets)) == 0
        values = None
        for found, arrays in self.stream([name], done):
            array, wanted = arrays[name], slots[found] >= 0
            if values is None:
                values = np.empty((len(rows), *array.shape[1:]), array.dtype)
            values[slots[found[wanted]]] = array[wanted]
        self.require(done, name)
        return np.asarray(values)

    def require(self, done: NDArray[np.bool_], name: str) -> None:
        if not done.all():
            raise CotgraphError(
                f"{self.folder} lacks {name} for {np.count_nonzero(~done):,} traces: a shard is "
                "missing, or the vectors were discarded. Run analyze again to read them."
            )


def read_plan(folder: Path) -> list[Shard]:
    path = folder / PLAN
    try:
        entries = json.loads(path.read_bytes()) if path.exists() else []
        return [Shard(**{name: tuple(value) for name, value in e.items()}) for e in entries]
    except (ValueError, TypeError, AttributeError) as error:
        raise CotgraphError(
            f"{path} is damaged. Restore it, or delete it to have the traces read again."
        ) from error
