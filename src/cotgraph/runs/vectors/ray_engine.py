"""Handing shards to Ray Data actors, on a cluster that someone else started."""

import logging
import os
import pickle
import socket
import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
import ray.data
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from cotgraph.errors import CotgraphError
from cotgraph.observer.spec import Precision
from cotgraph.progress import progress_bar
from cotgraph.runs.vectors.worker import (
    ShardJob,
    Worker,
    WorkerConfig,
    fastest_precision,
    slowness_notice,
)
from cotgraph.saving import DRAFT_ENDING, write_file

logger = logging.getLogger(__name__)

# One model on more cores than this gains less than a second model on the rest.
MOST_CPUS_PER_ACTOR = 8
# Ray's default is no limit, and a shard that kills its worker would then never end.
RESTARTS = 3
SECONDS_TO_ANSWER = 120

# An entry of `ray.nodes()`. A node, here, is a centroid.
Machine = dict[str, Any]


class _Actor:
    def __init__(self, config: WorkerConfig) -> None:
        self.config = config
        self.worker: Worker | None = None

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        job: ShardJob = pickle.loads(row["job"])
        try:
            # Loaded here, not in __init__, so that a failure reaches the user as a message.
            self.worker = self.worker or Worker(self.config)
            if not (self.config.folder / job.shard.name).exists():
                self.worker.read(job)
        except CotgraphError as error:
            return {"traces": 0, "error": str(error), "notice": ""}
        notice = slowness_notice(self.config.setup.precision, self.config.device)
        return {"traces": len(job.traces), "error": "", "notice": notice}


@dataclass(frozen=True)
class Cluster:
    machines: list[Machine]
    device_type: str

    def fastest_precision(self) -> Precision:
        """That of the first worker to be free."""
        ask = ray.remote(num_gpus=int(self.device_type == "cuda"))(fastest_precision)
        precision: Precision = ray.get(ask.remote(self.device_type))
        return precision

    def adopt(self, config: WorkerConfig) -> WorkerConfig:
        """The configuration as the workers need it, once each is known to see its folder."""
        folder = config.folder.resolve()  # Workers have their own working folder.
        _check_shared(folder, self.machines)
        return replace(config, folder=folder, device=self.device_type)

    def read(self, jobs: Sequence[ShardJob], config: WorkerConfig) -> None:
        resources = [machine["Resources"] for machine in self.machines]
        share: dict[str, Any]
        if self.device_type == "cuda":
            share, actors = {"num_gpus": 1, "num_cpus": 1}, sum(int(r["GPU"]) for r in resources)
        else:
            # Without num_cpus, Ray holds an actor to one thread.
            cpus = int(min(MOST_CPUS_PER_ACTOR, *(r["CPU"] for r in resources)))
            share, actors = {"num_cpus": cpus}, sum(int(r["CPU"]) // cpus for r in resources)
        actors = min(actors, len(jobs))
        logger.info(f"Handing {len(jobs)} shards to {actors} Ray actors.")

        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        # Ray would give up after half an hour's wait for a busy GPU or a large download.
        context.execution_no_progress_timeout_s = -1
        rows = ray.data.from_items(
            [{"job": pickle.dumps(job)} for job in jobs], override_num_blocks=len(jobs)
        )
        # From one upward, so that work starts even while part of the cluster is taken.
        pool = ray.data.ActorPoolStrategy(
            min_size=1, initial_size=actors, max_size=actors, max_tasks_in_flight_per_actor=1
        )
        # Ray warns that it will drop these limits, and pyproject.toml stops short of that release.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            results = rows.map(
                _Actor,
                fn_constructor_args=(config,),
                compute=pool,
                max_restarts=RESTARTS,
                max_task_retries=RESTARTS,
                **share,
            )
        notices = {""}
        with progress_bar("Reading", sum(len(job.traces) for job in jobs), "traces") as advance:
            for result in results.iter_rows():
                if result["error"]:
                    raise CotgraphError(result["error"])
                if result["notice"] not in notices:
                    notices.add(result["notice"])
                    logger.warning(f"A Ray worker reports: {result['notice']}")
                advance(result["traces"])


@contextmanager
def joined_cluster(address: str, wanted_device: str) -> Iterator[Cluster]:
    os.environ["RAY_DATA_USAGE_DISABLED"] = "1"  # Its statistics query a server of their own.
    ours = not ray.is_initialized()
    if ours:
        _join(address)
    try:
        alive = _having("CPU", [machine for machine in ray.nodes() if machine["Alive"]])
        with_gpus = _having("GPU", alive)
        device = "cuda" if with_gpus and wanted_device != "cpu" else "cpu"
        machines = with_gpus if device == "cuda" else alive
        if not machines or wanted_device not in ("auto", device):
            raise CotgraphError(
                f"The cluster at {address} has no worker for --device {wanted_device}."
            )
        yield Cluster(machines, device)
    except ray.exceptions.RayError as error:
        raise CotgraphError(
            f"The Ray cluster failed: {str(error).strip().splitlines()[-1]}\nFinished shards are "
            "kept, and the same command resumes. Each worker needs this version of cotgraph."
        ) from error
    finally:
        if ours:
            ray.shutdown()


def _having(resource: str, machines: list[Machine]) -> list[Machine]:
    return [machine for machine in machines if machine["Resources"].get(resource, 0) >= 1]


def _join(address: str) -> None:
    """Only ever join: given "local" or nothing, ray.init would start a cluster of its own."""
    host, _, port = address.rpartition(":")
    try:
        if address != "auto":
            if "//" in host or not host or not port.isdecimal():
                raise CotgraphError(
                    f"--ray-address takes the HOST:PORT of a running cluster, or auto, not "
                    f"{address!r}. Run the command on one of the cluster's machines."
                )
            # Ray itself would go on trying for minutes.
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        elif os.environ.get("RAY_ADDRESS") == "local":
            raise ConnectionError("RAY_ADDRESS is local, which would start one")
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except ray.exceptions.AuthenticationError as error:
        raise CotgraphError(f"The Ray cluster at {address} wants its token. {error}") from error
    except (OSError, OverflowError) as error:
        raise CotgraphError(
            f"No Ray cluster answers at {address} ({error}). Start one with `ray start`."
        ) from error
    logging.getLogger("ray.data").setLevel(logging.ERROR)


def _check_shared(folder: Path, machines: list[Machine]) -> None:
    token = folder / f".{uuid.uuid4().hex}{DRAFT_ENDING}"
    write_file(token, b"")
    try:
        look = ray.remote(num_cpus=0)(lambda: token.exists() and os.access(token.parent, os.W_OK))
        places = (NodeAffinitySchedulingStrategy(one["NodeID"], soft=False) for one in machines)
        asked = [look.options(scheduling_strategy=place).remote() for place in places]
        for machine, sees in zip(machines, ray.get(asked, timeout=SECONDS_TO_ANSWER), strict=True):
            if not sees:
                raise CotgraphError(
                    f"The worker {machine['NodeManagerAddress']} cannot write in {folder}. Put "
                    "--out on storage that every machine mounts at the same path."
                )
    finally:
        token.unlink()
