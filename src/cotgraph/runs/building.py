"""Traces to a run's tables: observe, cluster, measure, commit."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import save

from cotgraph.arrays import ranges
from cotgraph.hashing import digest
from cotgraph.metrics.annotations import COLUMNS
from cotgraph.metrics.measuring import measure_traces
from cotgraph.metrics.split import SplitTraces
from cotgraph.metrics.table import metrics_for
from cotgraph.runs import folder as names
from cotgraph.runs.clustering import CodebookOnDisk, StoredSteps, fit_codebooks
from cotgraph.runs.dropped import keep_dropped
from cotgraph.runs.manifest import Analysis, Codebook, Manifest, library_versions, write_manifest
from cotgraph.runs.options import AnalyzeOptions
from cotgraph.runs.preparing import Preparation
from cotgraph.runs.refits import remove_outdated_refits
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.vectors.identity import other_windows
from cotgraph.runs.vectors.observing import (
    content_key,
    find_unread,
    observe,
    observed_traces,
    step_facts,
)
from cotgraph.runs.vectors.shards import STEP_FACTS, Arrays
from cotgraph.runs.vectors.store import VectorStore
from cotgraph.runs.vectors.worker import WorkerConfig
from cotgraph.saving import replacing, swapping, write_file
from cotgraph.text.kinds import KindClassifier, shipped_classifier
from cotgraph.traces.cutoffs import never_left_thinking
from cotgraph.traces.reading import Reading

logger = logging.getLogger(__name__)


@contextmanager
def building(
    folder: Path,
    reading: Reading,
    prepared: Preparation,
    options: AnalyzeOptions,
    own_kinds: KindClassifier | None,
) -> Iterator[RunFolder]:
    """Yield the new analysis as a draft, which replaces the old one whole when the block ends.

    The caller holds the folder's lock.
    """
    manifest = _claim(folder, reading, prepared)
    earlier, traces = manifest.analysis, reading.traces
    keys, store, facts = _observe(folder, reading, prepared, options, manifest)
    classifier = own_kinds or shipped_classifier()
    split = SplitTraces.of(traces, reading.spans, classifier, never_left_thinking(traces))
    split = split.with_columns(**facts)
    codebooks = _codebooks(traces, store, prepared, options)
    tables = {
        names.TRACES: traces,
        names.STEPS: _steps_table(split),
        names.VALUES: _metrics_table(split, codebooks),
        names.KEYS: pd.DataFrame({"key": keys}),
        **{names.ANNOTATIONS.format(name): getattr(split.annotations, name) for name in COLUMNS},
    }
    _warn_of_odd_steps(split.steps, prepared)
    _warn_of_missing_kinds(split)

    manifest.analysis = Analysis(
        id=digest(*traces["trace_id"], *keys, *(codebook.hash for codebook in codebooks)),
        settings=options,
        steps_by_part=prepared.steps_by_part,
        own_kinds=list(own_kinds.kinds) if own_kinds else None,
        observer=prepared.setup.spec,
        precision=prepared.setup.precision,
        as_in_format_1=prepared.setup.as_in_format_1,
        vectors=prepared.vectors_key,
        shards=[shard.name for shard in store.relevant()],
        groups=list(traces["group"].unique()),
        per_group=options.codebook == "per-group",
        codebooks=list(codebooks),
        versions=library_versions(),
    )
    keep_dropped(folder, traces["trace_id"])
    with swapping(folder, _outdated(earlier)) as draft:
        _write(draft, tables, codebooks, own_kinds)
        write_manifest(draft, manifest)
        yield RunFolder(folder, draft)
    remove_outdated_refits(folder, manifest.analysis.id)


def _claim(folder: Path, reading: Reading, prepared: Preparation) -> Manifest:
    """Record what a resumed analysis must keep to, before any work is done."""
    names.remove_drafts(folder)
    manifest = names.inspect_destination(folder)
    manifest.observers[prepared.setup.spec.name] = prepared.setup.spec
    manifest.windows = sorted({*manifest.windows, prepared.setup.window})
    manifest.source_groups |= reading.source_groups
    write_manifest(folder, manifest)
    return manifest


def _observe(
    folder: Path,
    reading: Reading,
    prepared: Preparation,
    options: AnalyzeOptions,
    manifest: Manifest,
) -> tuple[list[str], VectorStore, Arrays]:
    """Each trace's content key, the store with all of them in it, and the facts of their steps."""
    observed = observed_traces(reading.traces, reading.spans, prepared.setup.spec.name)
    keys = [content_key(trace) for trace in observed]
    offsets = np.cumsum([0, *map(len, reading.spans)])
    store = VectorStore(folder / names.VECTORS / prepared.vectors_key, keys, offsets)
    stand_ins = prepared.borrowed if options.discard_vectors else {}
    config = WorkerConfig(
        folder=store.folder,
        setup=prepared.setup,
        device=options.device,
        trust_remote_code=options.trust_remote_code,
        in_place_of_vectors={codebook: centroids[0] for codebook, centroids in stand_ins.items()},
    )
    trace_ids = reading.traces["trace_id"].tolist()
    once_finished = manifest.analysis.shards if manifest.analysis else []
    others = other_windows(prepared.setup, options.split, folder, manifest.windows)
    unread = find_unread(store, observed, prepared.depths, config, once_finished, others)
    observe(store, observed, trace_ids, unread, config, options.ray_address)
    return keys, store, step_facts(store, observed, config)


def _codebooks(
    traces: pd.DataFrame, store: VectorStore, prepared: Preparation, options: AnalyzeOptions
) -> dict[Codebook, CodebookOnDisk]:
    steps = StoredSteps(store, pd.factorize(traces["group"])[0] * (options.codebook == "per-group"))
    fitted = prepared.borrowed or fit_codebooks(
        steps, prepared.depths, options.k, options.seed, options.local_device
    )
    return {book: CodebookOnDisk(steps, book.layer, own) for book, own in fitted.items()}


def _steps_table(split: SplitTraces) -> pd.DataFrame:
    counts = np.diff(split.offsets)
    labels = pd.DataFrame(
        {
            "trace_id": split.traces["trace_id"].repeat(counts.tolist()).reset_index(drop=True),
            "step": ranges(np.zeros_like(counts), counts).astype(np.int32),
        }
    )
    return labels.join(split.steps[["start", "end", *STEP_FACTS, "part", "either_part"]])


def _metrics_table(
    split: SplitTraces, codebooks: Mapping[Codebook, CodebookOnDisk]
) -> pd.DataFrame:
    metrics = metrics_for(split.annotations.kinds).values()
    tables = [
        split.traces[["trace_id", "group"]]
        .assign(**codebook.model_dump(exclude={"hash"}))
        .join(measure_traces(split, metrics, frozen))
        for codebook, frozen in codebooks.items()
    ]
    return pd.concat(tables, ignore_index=True)


def _outdated(earlier: Analysis | None) -> list[str]:
    """What the earlier analysis made, and a new one may not make again."""
    if earlier is None:
        return []
    made = [codebook.file for codebook in earlier.codebooks]
    made += [names.OWN_KINDS] if earlier.own_kinds else []
    return [*made, names.COMPARISON, names.THINKING_COMPARISON]


def _write(
    draft: Path,
    tables: Mapping[str, pd.DataFrame],
    codebooks: Mapping[Codebook, CodebookOnDisk],
    own_kinds: KindClassifier | None,
) -> None:
    for name, table in tables.items():
        with replacing(draft / name) as file:
            table.to_parquet(file, index=False, row_group_size=20_000)
    for codebook, frozen in codebooks.items():
        write_file(draft / codebook.file, save(frozen.arrays))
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
