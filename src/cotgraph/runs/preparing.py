"""Deciding an analysis's observer, layers and codebooks before any work begins."""

import logging
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from cotgraph.errors import CotgraphError
from cotgraph.extras import require_extra
from cotgraph.hashing import digest
from cotgraph.observer.spec import ObserverSetup, ObserverSpec, Precision
from cotgraph.options import PAPER_DEPTH
from cotgraph.runs.clustering import Centroids
from cotgraph.runs.manifest import Codebook, Manifest
from cotgraph.runs.options import DEFAULT_OBSERVER, DEFAULT_OBSERVERS_WINDOW, AnalyzeOptions
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.vectors.worker import fastest_precision

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Preparation:
    options: AnalyzeOptions
    setup: ObserverSetup
    vectors: str
    """The folder under vectors/."""
    other_windows: dict[int, str]
    """By window, the folders whose setups differ in nothing else."""
    depths: dict[int, float]
    """By layer."""
    borrowed: dict[Codebook, Centroids]


def prepare(
    options: AnalyzeOptions, manifest: Manifest, codebook_run: RunFolder | None
) -> Preparation:
    """`codebook_run` is the one whose codebooks are to be used, if none are to be fitted."""
    earlier = manifest.setups[manifest.analysis.vectors] if manifest.analysis else None
    precedent = codebook_run.setup if codebook_run else earlier
    # An interrupted analysis has left its setup in the manifest too.
    known = [*filter(None, [precedent]), *reversed(manifest.setups.values())]
    setup = _setup(_observer(options, known), options, known)
    depths = _depths(setup.spec, options)
    if precedent and not setup.is_comparable_to(precedent):
        if codebook_run:
            raise CotgraphError(
                f"The codebook of {codebook_run.folder} means nothing here: "
                f"{_change(precedent, setup)}. To fit a new one, say --codebook shared."
            )
        logger.warning(
            f"The run's vectors are kept, but cannot serve: {_change(precedent, setup)}."
        )
    folders = {
        one.window: name for name, one in manifest.setups.items() if setup.is_comparable_to(one)
    }
    # Named by content alone, so that vectors/ can be copied into a new run.
    _, *settings = astuple(setup)
    new = digest(setup.spec.revision, setup.spec.recipe, *settings)
    vectors = folders.pop(setup.window, new)
    borrowed = _borrowed(codebook_run, depths, options) if codebook_run else {}
    return Preparation(options, setup, vectors, folders, depths, borrowed)


def _observer(options: AnalyzeOptions, known: Sequence[ObserverSetup]) -> ObserverSpec:
    """A hub model stays at the revision of the stored vectors. A folder is looked at anew."""
    name, is_folder = options.model, Path(options.model).is_dir()
    for setup in known:
        if setup.spec.name == name and not is_folder:
            return setup.spec
    from cotgraph.observer.loading import describe_observer  # It imports transformers.

    # With its whole path, for those who use the codebook from another working folder.
    name = str(Path(name).resolve()) if is_folder else name
    spec = describe_observer(name, options.trust_remote_code)
    return (
        replace(spec, default_window=DEFAULT_OBSERVERS_WINDOW) if name == DEFAULT_OBSERVER else spec
    )


def _setup(
    spec: ObserverSpec, options: AnalyzeOptions, known: Sequence[ObserverSetup]
) -> ObserverSetup:
    """The first of the known setups that the options allow, else a new one."""
    window = spec.window_for(options.window)
    for setup in known:
        allowed = options.precision in ("auto", setup.precision)
        allowed &= options.layout in ("auto", setup.layout) and options.split == setup.split
        if allowed and setup.spec.has_files_of(spec):
            return replace(setup, spec=spec, window=window)
    layout = "ignore" if options.layout == "auto" else options.layout
    return ObserverSetup(spec, window, _precision(options, known), options.split, layout)


def _precision(options: AnalyzeOptions, known: Sequence[ObserverSetup]) -> Precision:
    if options.precision != "auto":
        return options.precision
    if known:
        return known[0].precision
    if not options.ray_address:
        return fastest_precision(options.device)
    require_extra("--ray-address", "ray")
    from cotgraph.runs.vectors.ray_engine import joined_cluster

    with joined_cluster(options.ray_address, options.device) as cluster:
        return cluster.fastest_precision()


def _change(before: ObserverSetup, now: ObserverSetup) -> str:
    """Why two setups' vectors cannot be compared."""
    if before.spec.name == now.spec.name and not before.spec.has_files_of(now.spec):
        return f"the files of {now.spec.name} have changed"
    return (
        f"the traces were read with another observer or setting (--model {before.spec.name} "
        f"--split {before.split} --layout {before.layout} --precision {before.precision})"
    )


def _borrowed(
    run: RunFolder, depths: dict[int, float], options: AnalyzeOptions
) -> dict[Codebook, Centroids]:
    try:
        codebooks = [run.codebook(layer, k) for layer in depths for k in sorted(set(options.k))]
    except CotgraphError as error:
        raise CotgraphError(f"{error} To fit a new one, say --codebook shared.") from None
    return {codebook: run.arrays(codebook)["centroids"] for codebook in codebooks}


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
