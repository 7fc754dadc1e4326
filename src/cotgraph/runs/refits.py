"""Further draws of a codebook, fitted from the stored vectors with other seeds, and kept."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.runs.folder import REFITS
from cotgraph.runs.manifest import Codebook
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.vectors.shards import Arrays
from cotgraph.saving import write_file

logger = logging.getLogger(__name__)


def refitted(runs: Sequence[RunFolder], codebook: Codebook, number: int) -> list[Arrays]:
    """For each run, what `RunFolder.arrays` gives, under refit `number` of their one codebook.

    Runs that share a codebook are refitted together, so that their nodes go on corresponding.
    """
    if not number:
        return [run.arrays(codebook) for run in runs]
    # Not `seed + number`, or the runs of seeds 0 and 1 would share nearly all their refits.
    seed = int(digest(runs[0].seed, number), 16) % 2**32
    name = digest(codebook.hash, seed, *(run.analysis.id for run in runs))
    paths = [run.folder / REFITS / f"{run.analysis.id}-{name}.safetensors" for run in runs]
    with suppress(OSError, SafetensorError):
        return [load_file(path) for path in paths]

    fitted = _fit(runs, codebook, seed)
    for path, arrays in zip(paths, fitted, strict=True):
        try:
            write_file(path, save(arrays))
        except CotgraphError:
            if number == 1:
                logger.warning(f"{path.parent} cannot be written, so the refits are not kept.")
    return fitted


def _fit(runs: Sequence[RunFolder], codebook: Codebook, seed: int) -> list[Arrays]:
    # Imported here, since it needs torch and a kept refit does not.
    from cotgraph.runs.clustering import CodebookOnDisk, StoredSteps, fit_centroids

    steps = [StoredSteps(run.store(), run.centroid_sets) for run in runs]
    centroids = fit_centroids(steps, codebook.layer, codebook.k, seed, "auto")
    return [CodebookOnDisk(own, codebook.layer, centroids).arrays for own in steps]


def remove_outdated_refits(folder: Path, analysis_id: str) -> None:
    some_id = "[0-9a-f]" * 16
    for path in folder.glob(f"{REFITS}/{some_id}-{some_id}.safetensors"):
        if not path.name.startswith(analysis_id):
            path.unlink()
