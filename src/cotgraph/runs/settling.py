"""Settling an analysis's observer, layers and codebooks before any work begins."""

import logging
from dataclasses import dataclass
from pathlib import Path

from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.observer.spec import ObserverSpec, describe_observer
from cotgraph.options import AnalyzeOptions
from cotgraph.runs.clustering import Centroids
from cotgraph.runs.manifest import Codebook, Manifest
from cotgraph.runs.stored import StoredRun

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setup:
    observer: ObserverSpec
    window: int
    vectors_key: str
    depths: dict[int, float]
    """By layer."""
    reused: dict[Codebook, Centroids]


def inherit_options(options: AnalyzeOptions) -> tuple[AnalyzeOptions, StoredRun | None]:
    """A reused codebook brings its run's observer, steps, depths and k, unless others are given."""
    if options.codebook in ("shared", "per-group"):
        if options.discard_vectors:
            raise CotgraphError(
                "--discard-vectors needs --codebook RUN, since a codebook is fitted on the vectors."
            )
        return options, None
    if not Path(options.codebook).expanduser().is_dir():
        raise CotgraphError(
            f"--codebook takes shared, per-group or a run's folder, not {options.codebook!r}."
        )
    donor = StoredRun(options.codebook)
    if donor.analysis.per_group:
        raise CotgraphError(f"{donor.folder} has a codebook for each group. Reuse a shared one.")
    inherited = {name: donor.analysis.settings[name] for name in ("model", "split", "window")} | {
        "depth": sorted({codebook.depth for codebook in donor.analysis.codebooks}),
        "k": sorted({codebook.k for codebook in donor.analysis.codebooks}),
    }
    return AnalyzeOptions.check(inherited | options.given()), donor


def settle(options: AnalyzeOptions, manifest: Manifest, donor: StoredRun | None) -> Setup:
    observer = _observer(options, manifest, donor)
    window = min(options.window or observer.context, observer.context)
    key = digest(observer.revision, options.split, window)
    depths = _depths(observer, options)
    if manifest.analysis and manifest.analysis.vectors != key:
        logger.warning(
            "This run was last analyzed with other settings (--model %s --split %s). Those vectors "
            "are kept, but cannot serve these.",
            *(manifest.analysis.observer.name, manifest.analysis.settings["split"]),
        )
    if donor is None:
        return Setup(observer, window, key, depths, {})
    if donor.analysis.vectors != key:
        raise CotgraphError(
            f"The codebook of {donor.folder} was made with another observer, split or window, so "
            "its nodes mean nothing here. Leave out --model, --split and --window to take its own."
        )
    codebooks = [donor.codebook(layer, k) for layer in depths for k in sorted(set(options.k))]
    reused = {codebook: donor.arrays(codebook)["centroids"] for codebook in codebooks}
    return Setup(observer, window, key, depths, reused)


def _observer(options: AnalyzeOptions, manifest: Manifest, donor: StoredRun | None) -> ObserverSpec:
    known = manifest.observers | (
        {donor.analysis.observer.name: donor.analysis.observer} if donor else {}
    )
    # A hub model stays at the revision that made the stored vectors; a folder is looked at anew.
    if options.model in known and not Path(options.model).is_dir():
        return known[options.model]
    return describe_observer(options.model, trust_remote_code=options.trust_remote_code)


def _depths(observer: ObserverSpec, options: AnalyzeOptions) -> dict[int, float]:
    if observer.kind == "sentence":
        if "depth" in options.model_fields_set and options.depth != [1]:
            logger.warning(
                "A sentence observer has one output, stored as depth 1; --depth is ignored."
            )
        return {observer.blocks: 1.0}
    depths: dict[int, float] = {}
    for depth in sorted(set(options.depth)):
        layer = observer.layer_at(depth)
        if depths.setdefault(layer, depth) != depth:
            logger.warning(
                "Depths %g and %g meet at layer %d, and are merged.", depths[layer], depth, layer
            )
    return depths
