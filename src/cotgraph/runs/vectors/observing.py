"""Bringing a run's stored vectors up to date with its traces."""

import logging
import os
import time
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePath

import numpy as np
import pandas as pd

from cotgraph.arrays import Integers
from cotgraph.extras import require_extra
from cotgraph.hashing import digest
from cotgraph.metrics.split import SplitTraces
from cotgraph.models.devices import choose_device
from cotgraph.observer.interface import ObservedTrace
from cotgraph.observer.spec import ObserverSetup
from cotgraph.progress import progress_bar
from cotgraph.runs.vectors.planning import estimate_notice, estimated_flops, plan_shards
from cotgraph.runs.vectors.shards import (
    STEP_FACTS,
    DamagedShardError,
    Shard,
    VectorStore,
    read_plan,
    read_shard,
    vectors_name,
    write_shard,
)
from cotgraph.runs.vectors.worker import ShardJob, Worker, WorkerConfig, slowness_notice

logger = logging.getLogger(__name__)

SECONDS_BEFORE_THE_ESTIMATE = 4


def observed_traces(split: SplitTraces, setup: ObserverSetup) -> list[ObservedTrace]:
    """The traces as the observer is to read them.

    A `rendered_prompt` is used only where the trace's `model`, else its group, names the observer.
    """
    traces = split.traces
    prompts: list[str | None] = [None] * len(traces)
    if "rendered_prompt" in traces:
        authors = traces["model"].fillna(traces["group"]) if "model" in traces else traces["group"]
        observers = {name for name in authors.unique() if _same_model(str(name), setup.spec.name)}
        prompts = [
            prompt if isinstance(prompt, str) and author in observers else None
            for prompt, author in zip(traces["rendered_prompt"], authors, strict=True)
        ]
    written = map(ObservedTrace, traces["question"], traces["text"], split.spans(), prompts)
    return list(written if setup.layout == "keep" else map(ObservedTrace.without_layout, written))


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
    unread = _unread_layers(store.traces_by_key, sound, wanted)
    by_key = {key: traces[store.traces_by_key[key][0]] for key in unread}
    if copies := _copy_from_other_windows(store, by_key, other_windows, config):
        unread = _unread_layers(unread, [*sound, *copies], wanted)
    if stored := len(store.traces_by_key) - len(unread):
        logger.info(f"{stored:,} distinct traces are stored already; {len(unread):,} to read.")
    return unread


def _unread_layers(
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


def _copy_from_other_windows(
    store: VectorStore,
    unread: Mapping[str, ObservedTrace],
    others: Mapping[int, Path],
    config: WorkerConfig,
) -> list[Shard]:
    """New shards with the vectors of the traces that fit both this window and one of `others`."""
    sources = [
        (min(window, config.setup.window), folder, shard)
        for window, folder in others.items()
        for shard in read_plan(folder)
        if (folder / shard.name).exists()
    ]
    keys = list({key for *_, shard in sources for key in shard.traces if key in unread})
    if not keys:
        return []
    from cotgraph.observer.loading import count_tokens  # It imports transformers.

    counts = count_tokens(config.setup, [unread[key] for key in keys], config.trust_remote_code)
    longest = {key: lengths.max() for key, lengths in zip(keys, counts, strict=True)}
    held = {(key, shard.arrays) for shard in store.finished() for key in shard.traces}
    copies: dict[Shard, tuple[Path, Shard]] = {}
    for window, folder, shard in sources:
        fitting = [key for key in shard.traces if longest.get(key, np.inf) <= window]
        if new := tuple(key for key in fitting if (key, shard.arrays) not in held):
            held.update((key, shard.arrays) for key in new)
            copies[Shard(new, shard.layers, shard.arrays)] = folder, shard
    store.write_plan([*store.plan, *copies])
    return [
        copy
        for copy, source in copies.items()
        if _copy(*source, copy.traces, store.folder / copy.name)
    ]


def _copy(folder: Path, shard: Shard, keys: Collection[str], destination: Path) -> bool:
    """Write a shard of some of another's traces, unless that one is damaged."""
    try:
        arrays = read_shard(folder / shard.name, [*STEP_FACTS, *shard.arrays])
    except DamagedShardError:
        return False
    counts, wanted = arrays.pop("steps"), np.isin(shard.traces, list(keys))
    rows = wanted.repeat(counts)
    write_shard(
        destination, {name: one[rows] for name, one in arrays.items()} | {"steps": counts[wanted]}
    )
    return True


def observe(
    store: VectorStore,
    traces: Sequence[ObservedTrace],
    table: pd.DataFrame,
    unread: Mapping[str, tuple[int, ...]],
    config: WorkerConfig,
    ray_address: str | None,
) -> None:
    """Have the observer read these layers of these traces into new shards."""
    if not unread:
        return
    first = {key: store.traces_by_key[key][0] for key in unread}
    by_key = {key: traces[index] for key, index in first.items()}
    ids = table["trace_id"].tolist()
    wanted = {layer: config.arrays_for(layer) for layer in set().union(*unread.values())}

    def plan(device_type: str) -> list[ShardJob]:
        shards = plan_shards(unread, by_key, wanted, store.plan, config.setup, device_type)
        store.write_plan(shards)
        jobs = []
        for shard in shards:
            rows = [first[key] for key in shard.traces]
            jobs.append(ShardJob(shard, [traces[at] for at in rows], [ids[at] for at in rows]))
        return jobs

    if ray_address:
        require_extra("--ray-address", "ray")
        from cotgraph.runs.vectors.ray_engine import joined_cluster

        with joined_cluster(ray_address, config.device) as cluster:
            config = cluster.adopt(config)
            cluster.read(plan(cluster.device_type), config)
    else:
        # What --limit counts: each trace's place in its file.
        files = table["origin_file"] if "origin_file" in table else table["group"]
        places = table.groupby(files, dropna=False).cumcount().to_numpy()
        jobs = plan(choose_device(config.device).type)
        rows = [first[key] for job in jobs for key in job.shard.traces]
        _read_locally(jobs, config, np.asarray(places[rows], np.int64))


def _read_locally(jobs: Sequence[ShardJob], config: WorkerConfig, places: Integers) -> None:
    """Read the shards in turn, and say how long that will take as soon as the pace is known."""
    setup = config.setup
    logger.info(f"Loading {setup.spec.name}, to read in {setup.precision}.")
    if notice := slowness_notice(setup.precision, config.device):
        logger.warning(notice)
    worker = Worker(config)
    work = [
        [estimated_flops(one, setup, max(job.shard.layers)) for one in job.traces] for job in jobs
    ]
    total = sum(map(sum, work))
    started = last = time.monotonic()
    tokens, estimated = 0, False
    # Tokenizing comes all at once before a shard's batches, so the two are timed apart.
    seconds, done = {"tokenizing": 0.0, "reading": 0.0}, {"tokenizing": 0.0, "reading": 0.0}

    def on_batch(flops: float, count: int, share: float) -> None:
        nonlocal tokens, last, estimated
        stage, now = "reading" if count else "tokenizing", time.monotonic()
        seconds[stage] += now - last
        done[stage] += share * flops if count else flops
        tokens, last = tokens + count, now
        advance(share * flops, f"{tokens / (now - started + 1e-9):,.0f} tokens/s")
        if not estimated and done["reading"] and seconds["reading"] >= SECONDS_BEFORE_THE_ESTIMATE:
            estimated, pace = True, sum(seconds[stage] / done[stage] for stage in done)
            layer = max(max(job.shard.layers) for job in jobs)
            if notice := estimate_notice(pace * np.concatenate(work), places, setup, layer):
                logger.info(notice)

    with progress_bar("Reading", round(total)) as advance:
        for job, flops in zip(jobs, work, strict=True):
            worker.read(job, partial(on_batch, sum(flops)))
    taken = time.monotonic() - started
    logger.info(f"Read {tokens:,} tokens in {taken:.0f} s, at {tokens / taken:,.0f} tokens/s.")
