"""All the shards of one observer: which traces they hold, and which are still to be read."""

import json
import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cotgraph.arrays import Integers, ranges
from cotgraph.errors import CotgraphError
from cotgraph.runs.vectors.shards import (
    STEP_FACTS,
    Arrays,
    DamagedShardError,
    Shard,
    read_shard,
    vectors_name,
)
from cotgraph.saving import write_json

logger = logging.getLogger(__name__)

PLAN = "plan.json"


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
        done = np.zeros(len(self.offsets) - 1, bool)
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


def unread_layers(
    keys: Collection[str], sound: Sequence[Shard], wanted: Mapping[int, Sequence[str]]
) -> dict[str, tuple[int, ...]]:
    """By trace, the layers for which no shard has either the vectors or the wanted arrays."""
    unread = {key: set(wanted) for key in keys}
    for shard in sound:
        held = {
            layer
            for layer, names in wanted.items()
            if vectors_name(layer) in shard.arrays or set(names) <= set(shard.arrays)
        }
        for key in shard.traces:
            unread.get(key, set()).difference_update(held)
    return {key: tuple(sorted(layers)) for key, layers in unread.items() if layers}
