"""Reading one shard. The local engine and every Ray actor run this same code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cotgraph.arrays import Vectors
from cotgraph.errors import CotgraphError
from cotgraph.models.devices import has_bfloat16
from cotgraph.observer.interface import ObservedTrace, OnBatch
from cotgraph.observer.spec import ObserverSetup, Precision
from cotgraph.runs.manifest import Codebook
from cotgraph.runs.vectors.shards import (
    STEP_FACTS,
    Arrays,
    Shard,
    nodes_names,
    vectors_name,
    write_shard,
)
from cotgraph.topology.codebook import assign_nodes


@dataclass(frozen=True)
class WorkerConfig:
    """What a worker needs to know besides its shards."""

    folder: Path
    setup: ObserverSetup
    device: str
    trust_remote_code: bool
    in_place_of_vectors: Mapping[Codebook, NDArray[np.float32]]
    """The codebooks whose nodes are stored instead, if the vectors are to be discarded."""

    def arrays_for(self, layer: int) -> list[str]:
        """The names under which a shard keeps what it saw at this layer."""
        codebooks = [codebook for codebook in self.in_place_of_vectors if codebook.layer == layer]
        stand_ins = [name for codebook in codebooks for name in nodes_names(codebook.hash)]
        return stand_ins or [vectors_name(layer)]


@dataclass(frozen=True)
class ShardJob:
    shard: Shard
    traces: Sequence[ObservedTrace]
    trace_ids: Sequence[str]


class Worker:
    def __init__(self, config: WorkerConfig) -> None:
        from cotgraph.observer.loading import load_observer  # It imports transformers.

        self.config = config
        self.observer = load_observer(config.setup, config.device, config.trust_remote_code)

    def read(self, job: ShardJob, on_batch: OnBatch | None = None) -> None:
        observation = self.observer.read(job.traces, job.shard.layers, on_batch)
        steps = np.array([len(trace.spans) for trace in job.traces], np.int32)
        arrays: Arrays = {name: getattr(observation, name) for name in STEP_FACTS}
        arrays["steps"] = steps
        for layer, vectors in observation.vectors.items():
            _refuse_non_finite(vectors, layer, job, steps)
            if not self.config.in_place_of_vectors:
                arrays[vectors_name(layer)] = vectors
            for codebook, centroids in self.config.in_place_of_vectors.items():
                if codebook.layer == layer:
                    names = nodes_names(codebook.hash)
                    arrays.update(zip(names, assign_nodes(vectors, centroids), strict=True))
        write_shard(self.config.folder / job.shard.name, arrays)


def fastest_precision(device: str) -> Precision:
    return "bfloat16" if has_bfloat16(device) else "float32"


def slowness_notice(precision: Precision, device: str) -> str:
    """What to tell a user whose run has a precision that this device lacks, else nothing."""
    if precision in ("float32", fastest_precision(device)):
        return ""
    return (
        "This device has no bfloat16 instructions, so reading in bfloat16, as this run does, is "
        "slow here. --precision float32 is quicker, but reads every trace again, and cannot use a "
        "codebook that was fitted in bfloat16."
    )


def _refuse_non_finite(
    vectors: Vectors, layer: int, job: ShardJob, steps: NDArray[np.int32]
) -> None:
    if len(rows := np.flatnonzero(~np.isfinite(vectors).all(axis=1))):
        trace = int(np.searchsorted(steps.cumsum(), rows[0], side="right"))
        raise CotgraphError(
            f"The observer's states at layer {layer} are not finite for the trace "
            f"{job.trace_ids[trace]}, which begins {job.traces[trace].text[:60]!r}. Try "
            "--precision float32, a lower --depth or another --model."
        )
