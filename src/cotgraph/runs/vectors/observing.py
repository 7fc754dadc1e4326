"""Bringing a run's stored vectors up to date with its traces."""

import logging
import os
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path, PurePath

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from cotgraph.extras import require_extra
from cotgraph.hashing import digest
from cotgraph.models.devices import choose_device
from cotgraph.observer.interface import ObservedTrace
from cotgraph.observer.precision import slowness_notice
from cotgraph.observer.spec import ObserverSetup
from cotgraph.progress import progress_bar
from cotgraph.runs.options import QUICK_OBSERVER
from cotgraph.runs.vectors.planning import FLOPS, characters, estimated_flops, plan_shards
from cotgraph.runs.vectors.shards import STEP_FACTS, Arrays, vectors_name
from cotgraph.runs.vectors.store import VectorStore, unread_layers
from cotgraph.runs.vectors.windows import copy_from_other_windows
from cotgraph.runs.vectors.worker import ShardJob, Worker, WorkerConfig

logger = logging.getLogger(__name__)

HOURS_WORTH_A_WARNING = 1.0


def observed_traces(
    traces: pd.DataFrame, spans: Sequence[NDArray[np.int32]], observer: str
) -> list[ObservedTrace]:
    """A trace's own prompt is used only where its `model`, else its group, names the observer."""
    prompts: list[str | None] = [None] * len(traces)
    if "rendered_prompt" in traces:
        authors = traces["model"].fillna(traces["group"]) if "model" in traces else traces["group"]
        own = {author for author in authors.unique() if _same_model(str(author), observer)}
        prompts = [
            prompt if isinstance(prompt, str) and author in own else None
            for prompt, author in zip(traces["rendered_prompt"], authors, strict=True)
        ]
    columns = (traces["question"].tolist(), traces["text"].tolist(), spans, prompts)
    return [ObservedTrace(*fields) for fields in zip(*columns, strict=True)]


def _same_model(author: str, observer: str) -> bool:
    """By hub id, by folder, or by the last part of either."""
    named = author.lower() in (observer.lower(), PurePath(observer).name.lower())
    return named or os.path.realpath(author) == observer


def content_key(trace: ObservedTrace) -> str:
    # The steps are part of it, so that a change to the splitter can never misalign vectors.
    spans = trace.spans.astype("<i4").tobytes()
    return digest(trace.question, trace.prompt or "", trace.text, spans)


def find_unread(
    store: VectorStore,
    traces: Sequence[ObservedTrace],
    layers: Collection[int],
    config: WorkerConfig,
    once_finished: Collection[str],
    other_windows: Mapping[int, Path],
) -> dict[str, tuple[int, ...]]:
    """By content key, the layers that no shard holds, and that no other window can give."""
    wanted = {layer: config.arrays_for(layer) for layer in layers}
    useful = [name for layer in layers for name in (vectors_name(layer), *wanted[layer])]
    sound = store.verify(useful, once_finished)
    unread = unread_layers(store.traces_by_key, sound, wanted)
    by_key = {key: traces[store.traces_by_key[key][0]] for key in unread}
    if copies := copy_from_other_windows(store, by_key, other_windows, config):
        unread = unread_layers(unread, [*sound, *copies], wanted)
    if stored := len(store.traces_by_key) - len(unread):
        logger.info(f"{stored:,} distinct traces are stored already; {len(unread):,} to read.")
    return unread


def observe(
    store: VectorStore,
    traces: Sequence[ObservedTrace],
    trace_ids: Sequence[str],
    unread: Mapping[str, tuple[int, ...]],
    config: WorkerConfig,
    ray_address: str | None,
) -> None:
    """Have the observer read these layers of these traces into new shards."""
    if not unread:
        return
    first = {key: store.traces_by_key[key][0] for key in unread}
    by_key = {key: traces[index] for key, index in first.items()}
    wanted = {layer: config.arrays_for(layer) for layer in set().union(*unread.values())}

    def plan(device_type: str) -> list[ShardJob]:
        shards = plan_shards(unread, by_key, wanted, store.plan, config.setup, device_type)
        store.write_plan(shards)
        return [
            ShardJob(
                shard,
                [by_key[key] for key in shard.traces],
                [trace_ids[first[key]] for key in shard.traces],
            )
            for shard in shards
        ]

    if ray_address:
        require_extra("--ray-address", "ray")
        from cotgraph.runs.vectors.ray_engine import joined_cluster

        with joined_cluster(ray_address, config.device) as cluster:
            config = cluster.adopt(config)
            cluster.read(plan(cluster.device_type), config)
    else:
        device_type = choose_device(config.device).type
        jobs = plan(device_type)
        if device_type == "cpu":
            _warn_of_a_long_wait(jobs, config.setup)
        _read_locally(jobs, config)


def step_facts(store: VectorStore, traces: Sequence[ObservedTrace], config: WorkerConfig) -> Arrays:
    """Each fact for every step. Shards of format 1 counted a cut step's tokens up to the cut."""
    facts = {name: store.gather(name) for name in STEP_FACTS}
    undercounted = np.flatnonzero(facts["cut"] & (facts["tokens"] <= config.setup.window))
    if owners := np.unique(store.offsets.searchsorted(undercounted, side="right") - 1).tolist():
        from cotgraph.observer.loading import count_tokens  # It imports transformers.

        counts = count_tokens(config.setup, [traces[at] for at in owners], config.trust_remote_code)
        for owner, tokens in zip(owners, counts, strict=True):
            facts["tokens"][store.offsets[owner] : store.offsets[owner + 1]] = tokens
    return facts


def _warn_of_a_long_wait(jobs: Sequence[ShardJob], setup: ObserverSetup) -> None:
    flops = sum(
        estimated_flops(trace, setup, max(job.shard.layers)) for job in jobs for trace in job.traces
    )
    # The planning figure is for two cores.
    hours = flops / (FLOPS["cpu"][setup.precision] * torch.get_num_threads() / 2) / 3600
    if hours >= HOURS_WORTH_A_WARNING:
        other_model = "" if setup.spec.kind == "sentence" else f"--model {QUICK_OBSERVER}, "
        logger.warning(
            f"On this CPU, reading these traces will take roughly {hours:.1f} hours. Quicker "
            f"choices: {other_model}--limit, a lower --depth, or a GPU. You can stop at any time; "
            "the same command resumes."
        )


def _read_locally(jobs: Sequence[ShardJob], config: WorkerConfig) -> None:
    logger.info(f"Loading {config.setup.spec.name}, to read in {config.setup.precision}.")
    if notice := slowness_notice(config.setup.precision, config.device):
        logger.warning(notice)
    worker = Worker(config)
    sizes = [sum(map(characters, job.traces)) for job in jobs]
    started = time.monotonic()
    tokens = 0

    def pace() -> str:
        return f"{tokens / (time.monotonic() - started + 1e-9):,.0f} tokens/s"

    # The bar counts characters, since counting tokens would mean tokenizing everything twice.
    with progress_bar("Reading", sum(sizes)) as advance:
        for job, size in zip(jobs, sizes, strict=True):

            def on_batch(count: int, share: float, size: int = size) -> None:
                nonlocal tokens
                tokens += count
                advance(share * size, pace())

            worker.read(job, on_batch)
    logger.info(f"Read {tokens:,} tokens in {time.monotonic() - started:.0f} s, at {pace()}.")
