"""Which vectors belong together, and the precision that keeps an analysis among its run's."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

from cotgraph.extras import require_extra
from cotgraph.hashing import digest
from cotgraph.models.devices import choose_device, model_dtype
from cotgraph.observer.interface import PRECISIONS, Precision
from cotgraph.observer.precision import fastest_precision
from cotgraph.observer.spec import ObserverSetup, ObserverSpec
from cotgraph.runs.folder import VECTORS
from cotgraph.runs.manifest import Analysis
from cotgraph.runs.options import AnalyzeOptions
from cotgraph.runs.vectors.store import PLAN


def vectors_key(setup: ObserverSetup, split: str) -> str:
    """The folder under vectors/: a hash of all that makes two vectors comparable."""
    newer = () if setup.as_in_format_1 else (setup.precision + setup.spec.recipe,)
    return digest(setup.spec.revision, split, setup.window, *newer)


def other_windows(
    setup: ObserverSetup, split: str, folder: Path, windows: list[int]
) -> dict[int, Path]:
    """By window, where a run keeps the vectors that differ from this setup's in nothing else."""
    return {
        window: folder / VECTORS / vectors_key(replace(setup, window=window), split)
        for window in sorted({*windows, setup.spec.context} - {setup.window})
    }


def setup_of(analysis: Analysis, device: str) -> ObserverSetup:
    """How an analysis read its traces."""
    spec = analysis.observer
    precision = analysis.precision or _precision_in_format_1(device)
    window = spec.window_for(analysis.settings.window)
    return ObserverSetup(spec, window, precision, analysis.as_in_format_1)


def choose_setup(
    spec: ObserverSpec,
    options: AnalyzeOptions,
    folder: Path,
    windows: list[int],
    precedent: Analysis | None,
) -> ObserverSetup:
    """`precedent` is the lender's analysis or the run's own, and `windows` are the run's so far."""
    window = spec.window_for(options.window)
    for setup in _begun(spec, options, folder, windows, precedent):
        if options.precision in ("auto", setup.precision):
            return replace(setup, spec=spec, window=window)
    if options.precision != "auto":
        return ObserverSetup(spec, window, options.precision)
    kept = precedent.precision if precedent and not precedent.as_in_format_1 else None
    return ObserverSetup(spec, window, kept or _fastest(options))


def _begun(
    spec: ObserverSpec,
    options: AnalyzeOptions,
    folder: Path,
    windows: list[int],
    precedent: Analysis | None,
) -> Iterator[ObserverSetup]:
    """The setups of this observer and split that have vectors, the precedent's first."""
    device = options.local_device
    same_observer = precedent and precedent.observer.revision == spec.revision
    if precedent and same_observer and precedent.settings.split == options.split:
        yield setup_of(precedent, device)
    # An interrupted analysis has left no record but its folder.
    for window in (spec.window_for(options.window), *windows, spec.context):
        setups = [ObserverSetup(spec, window, precision) for precision in PRECISIONS]
        for setup in (*setups, ObserverSetup(spec, window, _precision_in_format_1(device), True)):
            if (folder / VECTORS / vectors_key(setup, options.split) / PLAN).exists():
                yield setup


def _precision_in_format_1(device: str) -> Precision:
    """It was the device's, and was not recorded."""
    return "float32" if model_dtype(choose_device(device)) == torch.float32 else "bfloat16"


def _fastest(options: AnalyzeOptions) -> Precision:
    if not options.ray_address:
        return fastest_precision(options.device)
    require_extra("--ray-address", "ray")
    from cotgraph.runs.vectors.ray_engine import joined_cluster

    with joined_cluster(options.ray_address, options.device) as cluster:
        return cluster.fastest_precision()
