"""Settling an analysis's observer, layers and codebooks before any work begins."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cotgraph.errors import CotgraphError
from cotgraph.filenames import FilePath
from cotgraph.hashing import digest
from cotgraph.observer.spec import ObserverSpec, describe_observer
from cotgraph.options import PAPER_DEPTH, AnalyzeOptions
from cotgraph.runs.clustering import Centroids
from cotgraph.runs.manifest import Analysis, Codebook, Manifest
from cotgraph.runs.stored import StoredRun

logger = logging.getLogger(__name__)

# A change to any of these means reading every trace again, so a run keeps them unless told.
KEPT_OPTIONS = ("model", "depth", "split", "window")


@dataclass(frozen=True)
class Setup:
    observer: ObserverSpec
    window: int
    vectors_key: str
    depths: dict[int, float]
    """By layer."""
    borrowed: dict[Codebook, Centroids]


def inherit_options(
    options: AnalyzeOptions, manifest: Manifest
) -> tuple[AnalyzeOptions, StoredRun | None]:
    """Fill in what was left out from the run that lends its codebook, else from the run itself."""
    if options.borrows_codebook:
        if not Path(options.codebook).is_dir():
            raise CotgraphError(
                f"--codebook takes shared, per-group or a run's folder, not {options.codebook!r}."
            )
        lender = open_lender(options.codebook)
        codebooks = lender.analysis.codebooks
        inherited = _how_it_was_read(lender.analysis) | {
            "depth": sorted({codebook.depth for codebook in codebooks}),
            "k": sorted({codebook.k for codebook in codebooks}),
        }
        return AnalyzeOptions.check(inherited | options.given()), lender
    if options.discard_vectors:
        raise CotgraphError(
            "--discard-vectors needs --codebook RUN, since a codebook is fitted on the vectors."
        )
    inherited = _how_it_was_read(manifest.analysis) if manifest.analysis else {}
    return AnalyzeOptions.check(inherited | options.given()), None


def _how_it_was_read(analysis: Analysis) -> dict[str, Any]:
    inherited = {name: analysis.settings[name] for name in KEPT_OPTIONS}
    if analysis.observer.kind == "sentence":
        del inherited["depth"]  # It had none, so another observer starts from the default.
    return inherited | {"model": analysis.observer.name}


def open_lender(folder: FilePath) -> StoredRun:
    lender = StoredRun(folder)
    if lender.analysis.per_group:
        raise CotgraphError(f"{lender.folder} has a codebook for each group. Name a shared one.")
    return lender


def settle(options: AnalyzeOptions, manifest: Manifest, lender: StoredRun | None) -> Setup:
    observer = _observer(options, manifest, lender)
    window = min(options.window or observer.context, observer.context)
    key = digest(observer.revision, options.split, window)
    depths = _depths(observer, options)
    if manifest.analysis and manifest.analysis.vectors != key:
        logger.warning(
            "This run was last analyzed with other options (--model "
            f"{manifest.analysis.observer.name} --split {manifest.analysis.settings['split']}). "
            "Those vectors are kept, but cannot serve these."
        )
    if lender is None:
        return Setup(observer, window, key, depths, {})
    if lender.analysis.vectors != key:
        raise CotgraphError(
            f"The codebook of {lender.folder} was made with another observer, split or window, so "
            "its nodes mean nothing here. Leave out --model, --split and --window to take its own."
        )
    codebooks = [lender.codebook(layer, k) for layer in depths for k in sorted(set(options.k))]
    borrowed = {codebook: lender.arrays(codebook)["centroids"] for codebook in codebooks}
    return Setup(observer, window, key, depths, borrowed)


def _observer(
    options: AnalyzeOptions, manifest: Manifest, lender: StoredRun | None
) -> ObserverSpec:
    # A folder is looked at anew, and is stored whole, for those who borrow from another place.
    if Path(options.model).is_dir():
        return describe_observer(str(Path(options.model).resolve()), options.trust_remote_code)
    # A hub model stays at the revision that made the stored vectors.
    if lender and lender.analysis.observer.name == options.model:
        return lender.analysis.observer
    pinned = manifest.observers.get(options.model)
    return pinned or describe_observer(options.model, options.trust_remote_code)


def _depths(observer: ObserverSpec, options: AnalyzeOptions) -> dict[int, float]:
    if observer.kind == "sentence":
        if options.depth not in ([1], [PAPER_DEPTH]):
            logger.warning(
                "A sentence observer has one output, stored as depth 1; --depth is ignored."
            )
        return {observer.blocks: 1.0}
    depths: dict[int, float] = {}
    for depth in sorted(set(options.depth)):
        layer = observer.layer_at(depth)
        if depths.setdefault(layer, depth) != depth:
            logger.warning(
                f"Depths {depths[layer]:g} and {depth:g} meet at layer {layer}, and are merged."
            )
    return depths
