"""Further draws of a codebook, fitted from the stored vectors with other seeds, and stored."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.runs.folder import LOCK, REFITS
from cotgraph.runs.manifest import Codebook
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.vectors.shards import Arrays
from cotgraph.saving import exclusive, write_file

MOST_BY_DEFAULT = 10
SHARE_OF_THE_OBSERVER = 0.1
# What one codebook costs, in the observer's operations that would take as long: to fit it, for
# each step, node and dimension, and to measure it, for each step.
OPERATIONS_TO_FIT = 250
OPERATIONS_TO_MEASURE = 10_000_000


def affordable_refits(runs: Sequence[RunFolder]) -> int:
    """How many codebooks, with the runs' own, fit in a tenth of the observer's work.

    It counts operations and not seconds, so that every machine gives the same result.
    """
    if all(run.analysis.settings.borrows_codebook for run in runs):
        return 1  # It was borrowed so that it would stay, and these steps may be too few to fit.
    to_read = to_refit = 0
    for run in runs:
        observer, codebooks = run.analysis.observer, run.analysis.codebooks
        deepest = max(codebook.layer for codebook in codebooks)
        to_read += int(run.tokens.sum()) * observer.flops_per_token(deepest)
        to_refit += len(run.steps) * sum(
            OPERATIONS_TO_FIT * codebook.k * observer.width + OPERATIONS_TO_MEASURE
            for codebook in codebooks
        )
    return min(1 + int(SHARE_OF_THE_OBSERVER * to_read / to_refit), MOST_BY_DEFAULT)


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
    for run, path, arrays in zip(runs, paths, fitted, strict=True):
        # In a run that is read-only, or that another command holds, they are not stored.
        with suppress(CotgraphError), exclusive(run.folder / LOCK, run.folder):
            write_file(path, save(arrays))
    return fitted


def _fit(runs: Sequence[RunFolder], codebook: Codebook, seed: int) -> list[Arrays]:
    # Imported here, since it needs torch and a stored refit does not.
    from cotgraph.runs.clustering import CodebookOnDisk, StoredSteps, fit_centroids

    steps = [StoredSteps(run.store(), run.centroid_sets) for run in runs]
    centroids = fit_centroids(steps, codebook.layer, codebook.k, seed, "auto")
    return [CodebookOnDisk(one, codebook.layer, centroids).arrays for one in steps]


def remove_outdated_refits(folder: Path, analysis_id: str) -> None:
    some_id = "[0-9a-f]" * 16
    for path in folder.glob(f"{REFITS}/{some_id}-{some_id}.safetensors"):
        if not path.name.startswith(analysis_id):
            path.unlink()
