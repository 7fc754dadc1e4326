"""Whether the default window changes the findings more than another k-means seed does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel
from sklearn.metrics import adjusted_mutual_info_score

import cotgraph
from cotgraph.hashing import digest
from cotgraph.observer.interface import ObservedTrace
from cotgraph.observer.loading import describe_observer, load_observer
from cotgraph.observer.spec import ObserverSetup
from cotgraph.options import PAPER_DEPTH, PAPER_K
from cotgraph.runs.options import DEFAULT_OBSERVER, DEFAULT_OBSERVERS_WINDOW
from cotgraph.runs.vectors.worker import fastest_precision
from cotgraph.text.steps import split_steps
from cotgraph.topology.codebook import assign_nodes

# About the tokens that the full context holds.
CHARACTERS = 20_000
METRICS = ["cycle_count", "hop_diameter", "hop_small_world"]
STEPS_PER_STRETCH = 40


def long_traces(data: Path, name: str, questions: int) -> pd.DataFrame:
    """The openings of two groups' traces: `aime`'s least and largest model, or `sky`'s ends."""
    if name == "aime":
        files = sorted((data / "traces/aime2025").glob("*.jsonl"))
        traces, every = cotgraph.read_traces(*(one for one in files if "-7B" not in one.name)), 2
    else:
        traces, every = cotgraph.read_traces(data / "traces/sky-t1-checkpoints.jsonl.gz"), 1
        traces = traces[traces["group"].isin(traces["group"].unique()[[0, -1]])]
    traces = traces[traces["question"].isin(traces["question"].unique()[::every][:questions])]
    openings = [
        text if len(text) < CHARACTERS else text[: text.rfind("\n", 0, CHARACTERS)]
        for text in traces["text"]
    ]
    return traces[["group", "question"]].assign(text=openings).reset_index(drop=True)


def observed(table: pd.DataFrame) -> list[ObservedTrace]:
    return [ObservedTrace(r.question, r.text, split_steps(r.text)) for r in table.itertuples()]


def codebooks(vectors: np.ndarray, seeds: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Under each seed, the steps' nodes and the centroids."""
    k = min(PAPER_K, len(vectors) // 10)
    fitted = [cotgraph.fit_codebook(vectors, k, seed) for seed in range(seeds)]
    return [(assign_nodes(vectors, centroids)[0], centroids) for centroids in fitted]


def node_agreement(reference: Sequence[tuple], other: Sequence[tuple]) -> float:
    """Adjusted mutual information, between each seed's nodes and the other's under other seeds."""
    pairs = _other_seeds(reference, other)
    return fmean(adjusted_mutual_info_score(one[0], two[0]) for one, two in pairs)


def findings(data: Path, *, cache: Path, aime: int = 15, sky: int = 10, seeds: int = 6) -> None:
    """Nodes, metrics and differences in the default window, against those of the full context.

    Parameters
    ----------
    cache
        A folder for the vectors, which a second call uses again.
    aime
        How many questions of AIME 2025.
    sky
        How many questions of the Sky-T1 checkpoints.
    """
    spec = describe_observer(DEFAULT_OBSERVER)
    observer = load_observer(ObserverSetup(spec, spec.context, fastest_precision("auto")))
    layer = spec.layer_at(PAPER_DEPTH)
    cache.mkdir(parents=True, exist_ok=True)

    def vectors(trace: ObservedTrace, window: int) -> np.ndarray:
        path = cache / f"{digest(trace.question, trace.text)}-{window}.npy"
        if not path.exists():
            np.save(path, replace(observer, window=window).read([trace], [layer]).vectors[layer])
        return np.load(path)

    for name, questions in {"aime": aime, "sky": sky}.items():
        table = long_traces(data, name, questions)
        traces = [trace.without_layout() for trace in observed(table)]
        table["steps"] = [len(trace.spans) for trace in traces]
        whole, windowed = (
            np.concatenate([vectors(trace, window) for trace in traces])
            for window in (spec.context, DEFAULT_OBSERVERS_WINDOW)
        )
        full, short = codebooks(whole, seeds), codebooks(windowed, seeds)
        found = {"another seed": full, "default window": short}
        print(f"{name}: {len(table)} traces, {table['steps'].sum():,} steps, {seeds} seeds")
        staying = fmean((assign_nodes(windowed, book)[0] == nodes).mean() for nodes, book in full)
        print(f"on the full context's codebook, {staying:.0%} of the steps stay on their node")
        columns = {label: _agreement(table, full, other) for label, other in found.items()}
        print(pd.DataFrame(columns).round(3).to_string())


def _agreement(table: pd.DataFrame, reference: list[tuple], other: list[tuple]) -> pd.Series:
    sides = ([_measured(table, *codebook) for codebook in side] for side in (reference, other))
    pairs = list(_other_seeds(*sides))
    found = {"nodes: adjusted mutual information": node_agreement(reference, other)}
    for metric in METRICS:
        for unit in ("traces", "stretches"):
            found[f"{metric}: rank correlation of {unit}"] = fmean(
                one[unit][metric].corr(two[unit][metric], "spearman") for one, two in pairs
            )
        found[f"{metric}: mean"] = fmean(two["traces"][metric].mean() for _, two in pairs)
        found[f"{metric}: t of the groups"] = fmean(two["t"][metric] for _, two in pairs)
    same = ((one["verdicts"] == two["verdicts"]).mean() for one, two in pairs)
    return pd.Series(found | {"the same verdict, by a paired t-test": fmean(same)})


def _measured(table: pd.DataFrame, nodes: np.ndarray, centroids: np.ndarray) -> dict:
    """The metrics of traces and of equal stretches, and the test of one group against the other."""
    paths, size = np.split(nodes, table["steps"].cumsum()[:-1]), STEPS_PER_STRETCH
    stretches = [path[at - size : at] for path in paths for at in range(size, len(path) + 1, size)]
    found = {
        unit: cotgraph.measure(some, centroids)[METRICS].fillna(0).astype(float)
        for unit, some in {"traces": paths, "stretches": stretches}.items()
    }
    by_group = found["traces"].set_index(table["question"]).groupby(table["group"].to_numpy())
    test = ttest_rel(*(rows.sort_index() for _, rows in by_group))
    verdicts = np.sign(test.statistic) * (test.pvalue < 0.05)
    return found | {"t": pd.Series(test.statistic, METRICS), "verdicts": verdicts}


def _other_seeds(reference: Sequence, other: Sequence) -> Iterator[tuple]:
    return ((reference[one], other[two]) for one, two in permutations(range(len(other)), 2))
