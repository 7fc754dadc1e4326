"""k-means beside scikit-learn and faiss, and the metrics beside networkx."""

from pathlib import Path
from statistics import fmean, median

import cyclopts
import faiss
import numpy as np
from sklearn.cluster import KMeans

from benchmarks.reference import networkx_metrics
from benchmarks.timing import interleaved, median_ratio
from cotgraph import fit_codebook, measure, open_run
from cotgraph.topology.codebook import assign_nodes

app = cyclopts.App(help=__doc__)


@app.command
def kmeans(*runs: Path, vectors: int = 20_000, k: int = 200, repeats: int = 7) -> None:
    """On the step vectors of runs with one depth each, with a new seed each round."""
    points = np.concatenate([open_run(run).vectors() for run in runs])[:vectors]

    def with_faiss(seed: int) -> np.ndarray:
        model = faiss.Kmeans(points.shape[1], k, seed=seed)
        model.train(points)
        return model.centroids

    fits = {
        "cotgraph": lambda seed: fit_codebook(points, k, seed),
        "scikit-learn": lambda seed: (
            KMeans(k, n_init=1, random_state=seed).fit(points).cluster_centers_
        ),
        "faiss": with_faiss,
    }
    found: dict[str, list[np.ndarray]] = {name: [] for name in fits}
    seconds = interleaved(
        {name: lambda name=name: found[name].append(fits[name](len(found[name]))) for name in fits},
        repeats,
    )
    inertia = {
        name: fmean(np.square(assign_nodes(points, one)[1], dtype=float).sum() for one in centroids)
        for name, centroids in found.items()
    }
    print(
        f"{points.shape[0]:,} x {points.shape[1]}, k = {k}, {repeats} rounds; against scikit-learn:"
    )
    for name, times in seconds.items():
        print(
            f"{name:>12}: {median(times):.2f} s, "
            f"{median_ratio(seconds['scikit-learn'], times):.1f} times, "
            f"inertia {inertia[name] / inertia['scikit-learn'] - 1:+.2%}"
        )


@app.command
def metrics(paths: int = 100, steps: int = 300, k: int = 200, repeats: int = 5) -> None:
    """On uniformly random paths, which visit more nodes than real ones do."""
    rng = np.random.default_rng(0)
    centroids, some = rng.normal(size=(k, 384)), rng.integers(k, size=(paths, steps))
    measure(some[:1], centroids)  # Compiles, or loads what was compiled.
    seconds = interleaved(
        {
            "cotgraph": lambda: measure(some, centroids),
            "networkx": lambda: [networkx_metrics(path, centroids) for path in some],
        },
        repeats,
    )
    for name, times in seconds.items():
        print(f"{name}: {1000 * median(times) / paths:.3f} ms a path")
    print(f"{median_ratio(seconds['networkx'], seconds['cotgraph']):.0f} times networkx")


if __name__ == "__main__":
    app()
