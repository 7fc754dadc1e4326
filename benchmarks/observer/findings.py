"""What bfloat16 changes, beside what another k-means seed changes."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import cotgraph
from cotgraph.observer.interface import PRECISIONS, ObservedTrace
from cotgraph.observer.loading import describe_observer, load_observer
from cotgraph.observer.spec import ObserverSetup
from cotgraph.options import PAPER_DEPTH, PAPER_K
from cotgraph.runs.options import DEFAULT_OBSERVER
from cotgraph.text.steps import split_steps
from cotgraph.topology.codebook import assign_nodes

# Each step's node, and each group's means.
Outcome = tuple[np.ndarray, pd.DataFrame]


def errors(vectors: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """Each vector's error, over its distance from the mean of all."""
    spread = np.linalg.norm(exact - exact.mean(axis=0), axis=1)
    return np.linalg.norm(vectors - exact, axis=1) / spread


def findings(
    *files: Path, model: str = DEFAULT_OBSERVER, limit: int | None = None, seeds: int = 5
) -> None:
    """Read the files in each precision, and compare the nodes and the graph metrics."""
    table, spec = cotgraph.read_traces(*files, limit=limit), describe_observer(model)
    traces = [ObservedTrace(r.question, r.text, split_steps(r.text)) for r in table.itertuples()]
    layer = spec.layer_at(PAPER_DEPTH if spec.kind == "causal" else 1)
    exact, quick = (
        load_observer(ObserverSetup(spec, spec.context, one)).read(traces, [layer]).vectors[layer]
        for one in PRECISIONS
    )
    k, ends = min(PAPER_K, len(exact) // 10), np.cumsum([len(one.spans) for one in traces])
    found = errors(quick, exact)
    print(f"{len(traces):,} traces, {len(exact):,} steps, k = {k}, the mean of {seeds} seeds")
    print(f"error in bfloat16: median {np.median(found):.4f}, worst {found.max():.4f}")

    def outcome(vectors: np.ndarray, centroids: np.ndarray) -> Outcome:
        nodes = assign_nodes(vectors, centroids)[0]
        metrics = cotgraph.measure(np.split(nodes, ends[:-1]), centroids).astype(float)
        return nodes, metrics.groupby(table["group"].to_numpy()).mean()

    codebooks = [cotgraph.fit_codebook(exact, k, seed) for seed in range(seeds)]
    before = [outcome(exact, centroids) for centroids in codebooks]
    afters = {
        "bfloat16, same codebook": [outcome(quick, centroids) for centroids in codebooks],
        "bfloat16, same seed": [
            outcome(quick, cotgraph.fit_codebook(quick, k, seed)) for seed in range(seeds)
        ],
        "another seed": before[1:] + before[:1],
    }
    changes = {name: sum(map(_changes, before, after)) / seeds for name, after in afters.items()}
    print("In percent: steps that change node, then the larger change in a group's mean.")
    print((100 * pd.DataFrame(changes)).round(2).to_string())


def _changes(before: Outcome, after: Outcome) -> pd.Series:
    """Nodes are compared once those of the two codebooks are paired as well as they can be."""
    counts = pd.crosstab(before[0], after[0]).to_numpy()
    moved = 1 - counts[linear_sum_assignment(counts, maximize=True)].sum() / counts.sum()
    return pd.concat([pd.Series({"change node": moved}), (after[1] / before[1] - 1).abs().max()])
