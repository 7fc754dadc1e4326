"""Deciding an analysis's observer, layers and codebooks before any work begins."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cotgraph.errors import CotgraphError
from cotgraph.observer.interface import Observer
from cotgraph.observer.precision import slowness_notice
from cotgraph.observer.spec import ObserverSetup, ObserverSpec, describe_observer
from cotgraph.options import PAPER_DEPTH
from cotgraph.runs.clustering import Centroids
from cotgraph.runs.manifest import Analysis, Codebook, Manifest
from cotgraph.runs.options import AnalyzeOptions
from cotgraph.runs.stored import RunFolder, open_lender
from cotgraph.runs.vectors.identity import choose_setup, setup_of, vectors_key

logger = logging.getLogger(__name__)

# A change to any of these changes what the nodes are, so a run keeps them unless told.
KEPT_OPTIONS = ("model", "depth", "split", "window", "k", "codebook", "seed")


@dataclass(frozen=True)
class Preparation:
    setup: ObserverSetup
    vectors_key: str
    depths: dict[int, float]
    """By layer."""
    borrowed: dict[Codebook, Centroids]
    steps_by_part: bool


def inherit_options(
    options: AnalyzeOptions, folder: Path, manifest: Manifest
) -> tuple[AnalyzeOptions, RunFolder | None]:
    """Fill in what was left out from the run that lends its codebook, else from the run itself."""
    given, earlier = options.given(), manifest.analysis
    if options.borrows_codebook:
        if not Path(options.codebook).is_dir():
            raise CotgraphError(
                f"--codebook takes shared, per-group or a run's folder, not {options.codebook!r}."
            )
        lender = open_lender(options.codebook)
        lent = _kept_by(lender.analysis) | {
            "depth": sorted({codebook.depth for codebook in lender.analysis.codebooks}),
            "k": sorted({codebook.k for codebook in lender.analysis.codebooks}),
        }
        return AnalyzeOptions.check(lent | given), lender
    kept = _kept_by(earlier) if earlier else {}
    options = AnalyzeOptions.check(kept | given)
    if earlier and options.borrows_codebook:  # The run has its own copy, wherever the lender is.
        discards = {"discard_vectors": earlier.settings.discard_vectors}
        return AnalyzeOptions.check(kept | discards | given), RunFolder(folder)
    if options.discard_vectors:
        raise CotgraphError(
            "--discard-vectors needs --codebook RUN, since a codebook is fitted on the vectors."
        )
    return options, None


def _kept_by(analysis: Analysis) -> dict[str, Any]:
    kept = analysis.settings.model_dump(include=set(KEPT_OPTIONS))
    if analysis.observer.kind == "sentence":
        del kept["depth"]  # It had none, so another observer starts from the default.
    return kept | {"model": analysis.observer.name}


def splits_by_part(manifest: Manifest, lender: RunFolder | None) -> bool:
    """A run keeps the way of splitting that it began with, and a borrower takes its lender's."""
    analysis = manifest.analysis or (lender.analysis if lender else None)
    return analysis.steps_by_part if analysis else True


def observer_of(analysis: Analysis, device: str, trust_remote_code: bool) -> Observer:
    """Load the observer so that it reads new traces just as it read the run's."""
    from cotgraph.observer.loading import load_observer  # It imports transformers.

    setup = setup_of(analysis, device)
    if notice := slowness_notice(setup.precision, device):
        logger.warning(notice)
    return load_observer(setup, device, trust_remote_code)


def prepare(
    options: AnalyzeOptions, folder: Path, manifest: Manifest, lender: RunFolder | None
) -> Preparation:
    observer = _observer(options, manifest, lender)
    precedent = lender.analysis if lender else manifest.analysis
    setup = choose_setup(observer, options, folder, manifest.windows, precedent)
    depths = _depths(observer, options)
    change = _change(precedent, setup, options) if precedent else ""
    if change and lender:
        raise CotgraphError(
            f"The codebook of {lender.folder} means nothing here: {change}. To fit a new one, "
            "say --codebook shared."
        )
    if change:
        logger.warning(f"The run's vectors are kept, but cannot serve: {change}.")
    borrowed = _borrowed(lender, depths, options) if lender else {}
    key, by_part = vectors_key(setup, options.split), splits_by_part(manifest, lender)
    return Preparation(setup, key, depths, borrowed, by_part)


def _borrowed(
    lender: RunFolder, depths: dict[int, float], options: AnalyzeOptions
) -> dict[Codebook, Centroids]:
    try:
        codebooks = [lender.codebook(layer, k) for layer in depths for k in sorted(set(options.k))]
    except CotgraphError as error:
        raise CotgraphError(f"{error} To fit a new one, say --codebook shared.") from None
    return {codebook: lender.arrays(codebook)["centroids"] for codebook in codebooks}


def _change(analysis: Analysis, setup: ObserverSetup, options: AnalyzeOptions) -> str:
    """Why an analysis's vectors cannot be compared with new ones, or nothing if they can.

    Another window is no reason: it changes only how much a long trace's steps see before them.
    """
    before, now = analysis.observer, setup.spec
    same_window = replace(setup, window=before.window_for(analysis.settings.window))
    if vectors_key(same_window, options.split) == analysis.vectors:
        return ""
    redefined = before.recipe != now.recipe and not analysis.as_in_format_1
    if before.name == now.name and (before.revision != now.revision or redefined):
        return f"the files of {now.name} have changed"
    precision = f" --precision {analysis.precision}" if analysis.precision else ""
    return (
        f"the traces were read with another observer, split or precision (--model {before.name} "
        f"--split {analysis.settings.split}{precision})"
    )


def _observer(
    options: AnalyzeOptions, manifest: Manifest, lender: RunFolder | None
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
