"""Whether the default window changes the findings more than another k-means seed does."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

import cotgraph
from cotgraph.metrics.length import by_length

FULL_CONTEXT = 8192
# About the tokens that the full context holds.
CHARACTERS = 20_000
METRICS = ["cycle_count", "hop_diameter", "hop_small_world"]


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
    return traces[["group", "question"]].assign(text=openings)


def node_agreement(reference: Sequence[np.ndarray], other: Sequence[np.ndarray]) -> float:
    """Adjusted mutual information, between each seed's nodes and the other's under other seeds."""
    return fmean(adjusted_mutual_info_score(*pair) for pair in _other_seeds(reference, other))


def findings(data: Path, *, out: Path, aime: int = 15, sky: int = 10, seeds: int = 5) -> None:
    """Nodes, metrics and verdicts in the default window, against those of the full context.

    Parameters
    ----------
    out
        A folder for the runs, whose vectors a second call uses again.
    aime
        How many questions of AIME 2025.
    sky
        How many questions of the Sky-T1 checkpoints.
    """
    for name, questions in {"aime": aime, "sky": sky}.items():
        traces = long_traces(data, name, questions)
        full, short = (
            [_outcome(traces, out / f"{name}-{window}", window, seed) for seed in range(seeds)]
            for window in (FULL_CONTEXT, None)
        )
        table = {"another seed": _agreement(full, full), "default window": _agreement(full, short)}
        print(f"{name}: {len(traces)} traces, {len(full[0]['nodes']):,} steps, {seeds} seeds")
        print(pd.DataFrame(table).round(3).to_string())


def _outcome(traces: pd.DataFrame, out: Path, window: int | None, seed: int) -> dict:
    run = cotgraph.analyze(traces, out=out, window=window, seed=seed)
    metrics, rows = run.metrics[METRICS].fillna(0).astype(float), run.comparison
    rows = rows[rows["metric"].isin(METRICS)]
    beyond_length = metrics - by_length(metrics.to_numpy(), run.metrics["steps"].to_numpy())
    verdicts = rows.set_index(["metric", "control"])["verdict"]
    return {"nodes": run.nodes(), "metrics": metrics, "beyond": beyond_length, "verdicts": verdicts}


def _agreement(reference: list[dict], other: list[dict]) -> pd.Series:
    pairs = list(_other_seeds(reference, other))
    nodes = ([outcome["nodes"] for outcome in side] for side in (reference, other))
    found = {"nodes: adjusted mutual information": node_agreement(*nodes)}
    for metric in METRICS:
        for kind, label in {"metrics": "", "beyond": " beyond length"}.items():
            found[f"{metric}: rank correlation{label}"] = fmean(
                one[kind][metric].corr(two[kind][metric], "spearman") for one, two in pairs
            )
        found[f"{metric}: mean"] = fmean(one["metrics"][metric].mean() for one in other)
    same = (one["verdicts"].eq(two["verdicts"]).mean() for one, two in pairs)
    return pd.Series(found | {"the same verdict": fmean(same)})


def _other_seeds(reference: Sequence, other: Sequence) -> Iterator[tuple]:
    return ((reference[one], other[two]) for one, two in permutations(range(len(other)), 2))
