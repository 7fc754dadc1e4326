"""Traces to a run's tables: observe, cluster, measure, commit."""

import logging
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import save

from cotgraph.arrays import ranges
from cotgraph.hashing import digest
from cotgraph.metrics.annotations import COLUMNS
from cotgraph.metrics.measuring import metrics_table
from cotgraph.metrics.split import SplitTraces
from cotgraph.runs import folder as names
from cotgraph.runs.clustering import CodebookOnDisk, StoredSteps, fit_codebooks
from cotgraph.runs.manifest import Analysis, Codebook, Manifest, library_versions, write_manifest
from cotgraph.runs.preparing import Preparation
from cotgraph.runs.refits import remove_outdated_refits
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.trace_set import TraceSet
from cotgraph.runs.vectors.observing import content_key, find_unread, observe, observed_traces
from cotgraph.runs.vectors.shards import STEP_FACTS, VectorStore
from cotgraph.runs.vectors.worker import WorkerConfig
from cotgraph.saving import replacing, swapping, write_file
from cotgraph.text.kinds import KindClassifier

logger = logging.getLogger(__name__)


@contextmanager
def building(
    folder: Path,
    manifest: Manifest,
    trace_set: TraceSet,
    prepared: Preparation,
    own_kinds: KindClassifier | None,
) -> Iterator[RunFolder]:
    """Yield the new analysis as a draft, which replaces the old one whole when the block ends.

    The caller holds the folder's lock.
    """
    # Recorded before any work, for a resumed analysis to keep to.
    manifest.setups.pop(prepared.vectors, None)
    manifest.setups[prepared.vectors] = prepared.setup
    write_manifest(folder, manifest)

    traces, options, outdated = trace_set.traces, prepared.options, _outdated(manifest.analysis)
    keys, store = _observe(folder, trace_set, prepared, manifest.analysis)
    steps = _steps_table(trace_set, store)
    split = SplitTraces(
        traces, steps, trace_set.offsets, trace_set.kinds, lambda: trace_set.annotations
    )
    codebooks = _codebooks(traces, store, prepared)
    graphs = ((book.model_dump(exclude={"hash"}), on.graphs()) for book, on in codebooks.items())
    tables = {
        names.TRACES: traces,
        names.STEPS: steps,
        names.VALUES: metrics_table(split, graphs),
        names.KEYS: pd.DataFrame({"key": keys}),
        **{names.ANNOTATIONS.format(name): getattr(split.annotations, name) for name in COLUMNS},
        **({names.EMPTY: trace_set.empty} if len(trace_set.empty) else {}),
    }
    _warn_of_odd_steps(steps, prepared)
    _warn_of_missing_kinds(split)

    manifest.analysis = Analysis(
        id=digest(*traces["trace_id"], *keys, *(codebook.hash for codebook in codebooks)),
        settings=options,
        own_kinds=list(own_kinds.kinds) if own_kinds else None,
        observer=prepared.setup.spec,
        precision=prepared.setup.precision,
        vectors=prepared.vectors,
        shards=[shard.name for shard in store.relevant()],
        groups=trace_set.groups,
        per_group=options.codebook == "per-group",
        codebooks=list(codebooks),
        versions=library_versions(),
    )
    for name in (names.TRACES, names.EMPTY):
        _keep_dropped(folder / name, pd.concat([traces["trace_id"], trace_set.empty["trace_id"]]))
    with swapping(folder, outdated) as draft:
        _write(draft, tables, codebooks, own_kinds)
        write_manifest(draft, manifest)
        run = RunFolder(folder, draft)
        run.traces, run.steps, run.split = traces, steps, split  # Not a second copy, from disk.
        yield run
    remove_outdated_refits(folder, manifest.analysis.id)


def _observe(
    folder: Path, split: SplitTraces, prepared: Preparation, earlier: Analysis | None
) -> tuple[list[str], VectorStore]:
    """Each trace's content key, and the store with all of them in it."""
    options, vectors = prepared.options, folder / names.VECTORS
    observed = observed_traces(split, prepared.setup)
    keys = [content_key(trace) for trace in observed]
    store = VectorStore(vectors / prepared.vectors, keys, split.offsets)
    stand_ins = prepared.borrowed if options.discard_vectors else {}
    config = WorkerConfig(
        folder=store.folder,
        setup=prepared.setup,
        device=options.device,
        trust_remote_code=options.trust_remote_code,
        in_place_of_vectors={codebook: centroids[0] for codebook, centroids in stand_ins.items()},
    )
    once_finished = earlier.shards if earlier else []
    others = {window: vectors / name for window, name in prepared.other_windows.items()}
    unread = find_unread(store, observed, prepared.depths, config, once_finished, others)
    observe(store, observed, split.traces, unread, config, options.ray_address)
    return keys, store


def _codebooks(
    traces: pd.DataFrame, store: VectorStore, prepared: Preparation
) -> dict[Codebook, CodebookOnDisk]:
    options = prepared.options
    steps = StoredSteps(store, pd.factorize(traces["group"])[0] * (options.codebook == "per-group"))
    fitted = prepared.borrowed or fit_codebooks(
        steps, prepared.depths, options.k, options.seed, options.local_device
    )
    return {book: CodebookOnDisk(steps, book.layer, sets) for book, sets in fitted.items()}


def _steps_table(split: SplitTraces, store: VectorStore) -> pd.DataFrame:
    counts = np.diff(split.offsets)
    return pd.DataFrame(
        {
            "trace_id": split.traces["trace_id"].repeat(counts.tolist()).reset_index(drop=True),
            "step": ranges(np.zeros_like(counts), counts).astype(np.int32),
            **{name: split.steps[name] for name in ("start", "end")},
            **{name: store.gather(name) for name in STEP_FACTS},
            **{name: split.steps[name] for name in ("part", "either_part")},
        }
    )


def _outdated(earlier: Analysis | None) -> list[str]:
    """What the earlier analysis made, and a new one may not make again."""
    if earlier is None:
        return []
    made = [codebook.file for codebook in earlier.codebooks]
    made += [names.OWN_KINDS] if earlier.own_kinds else []
    return [*made, names.EMPTY, names.COMPARISON, names.THINKING_COMPARISON]


def _keep_dropped(stored: Path, staying: "pd.Series[str]") -> None:
    """Copy a table's traces that are not `staying` to dropped/: the run may be their only copy."""
    folder = stored.parent
    if not stored.exists():
        return
    read = partial(pd.read_parquet, stored)
    try:
        leaving = ~read(columns=["trace_id"])["trace_id"].isin(staying)
        if not leaving.any():
            return
        dropped = read()[leaving]
    except (OSError, ValueError):  # Someone may yet mend what we cannot read.
        content = stored.read_bytes()
        write_file(path := folder / names.DROPPED / f"{digest(content)}.damaged", content)
        logger.warning(f"{stored} was damaged. It is kept as {path}.")
        return
    path = folder / names.DROPPED / f"{digest(*dropped['trace_id'])}.parquet"
    with replacing(path) as draft:
        dropped.to_parquet(draft, index=False)
    run, groups = shlex.quote(str(folder)), ", ".join(dropped["group"].unique()[:5])
    logger.warning(
        f"{len(dropped):,} of the run's traces ({groups}) are not "
        f"among these sources, so they leave its tables. They are kept in {path}. To have them "
        f"back: cotgraph analyze {run} {shlex.quote(str(path))} --out {run}"
    )


def _write(
    draft: Path,
    tables: Mapping[str, pd.DataFrame],
    codebooks: Mapping[Codebook, CodebookOnDisk],
    own_kinds: KindClassifier | None,
) -> None:
    for name, table in tables.items():
        with replacing(draft / name) as file:
            table.to_parquet(file, index=False, row_group_size=20_000)
    for codebook, on_disk in codebooks.items():
        write_file(draft / codebook.file, save(on_disk.arrays))
    if own_kinds:
        own_kinds.save(draft / names.OWN_KINDS)


def _warn_of_odd_steps(steps: pd.DataFrame, prepared: Preparation) -> None:
    if cut := steps["cut"].sum():
        logger.warning(
            f"Steps longer than the observer's {prepared.setup.window} tokens were cut: {cut:,} of "
            f"{len(steps):,} (`cut` in the steps table). --split sentences makes shorter steps; "
            "a causal observer cuts none."
        )
    if dominated := steps["dominated"].sum():
        logger.warning(
            f"The vectors of {dominated:,} steps are dominated by tokens of outsized norm "
            "(`dominated` in the steps table). They inflate diameter and path_length, but not "
            "the hop forms."
        )


def _warn_of_missing_kinds(split: SplitTraces) -> None:
    sentences = split.annotations.sentences
    if foreign := (sentences["kind"].groupby(sentences["trace"]).max() < 0).sum():
        logger.warning(
            f"The kinds of sentence apply only to English, so they are missing for {foreign:,} of "
            f"{len(split.traces):,} traces. --kinds fits your own, in any language."
        )
