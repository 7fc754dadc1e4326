"""Classification accuracy of the embeddings and of their baselines, all on the same folds.

    python -m benchmarks.ddgae_accuracy labels DATA/* --results accuracy.jsonl
    python -m benchmarks.ddgae_accuracy labels DATA/* --results accuracy.jsonl --rows no-diffusion
    python -m benchmarks.ddgae_accuracy unseen DATA/* --results accuracy.jsonl

Each collection is a TU folder or zip (https://chrsmrrs.github.io/datasets/). A score is appended to
the results file when it is known and never computed again, so the work can be stopped, or shared
between processes by --rows or by collection. The tables cover everything in the file.
"""

import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import networkx as nx
import numpy as np
import pandas as pd
from cyclopts import App
from sklearn.svm import SVC

from cotgraph import GraphEmbedder, read_graphs
from cotgraph.ddgae import evaluation
from cotgraph.ddgae.data.patterns import pattern_summaries
from cotgraph.ddgae.data.schema import Schema
from cotgraph.ddgae.networks.encoders import ENCODING_WIDTH
from cotgraph.ddgae.objective import GuidedObjective

app = App(help=__doc__)

Graphs = tuple[nx.Graph, ...]


def model(seed: int, **options: object) -> GraphEmbedder:
    # The baselines cannot use node attributes, so the models do not get them either.
    return GraphEmbedder(seed=seed, node_features=None, progress=False, **options)


def learned(graphs: Graphs, seed: int, **options: object) -> np.ndarray:
    return model(seed, **options).fit_transform(graphs)


def without(term: str, graphs: Graphs, seed: int) -> np.ndarray:
    with patch.object(GuidedObjective, term, lambda *_: 0):
        return learned(graphs, seed)


def summaries(graphs: Graphs) -> np.ndarray:
    schema = Schema.infer(graphs, "label", None, "label")
    return pattern_summaries(schema.encode(graphs), ENCODING_WIDTH)


def seedless(embed: Callable[[Graphs], np.ndarray]) -> Callable[[Graphs, int], np.ndarray]:
    cached = cache(embed)
    return lambda graphs, _: cached(graphs)


ROWS: dict[str, Callable[[Graphs, int], np.ndarray]] = {
    "default": learned,
    "untrained": partial(learned, epochs=0),
    "histogram": seedless(partial(evaluation.histogram, node_label="label")),
    "weisfeiler-lehman": seedless(partial(evaluation.weisfeiler_lehman, node_label="label")),
    "no-diffusion": partial(without, "hybrid_loss"),
    "no-patterns": partial(without, "pattern_loss"),
    "summaries": seedless(summaries),
}
MAIN_ROWS = tuple(ROWS)[:4]


@app.command
def labels(
    *collections: Path, results: Path, rows: tuple[str, ...] = MAIN_ROWS, seeds: int = 5
) -> None:
    """Embed each whole collection, and classify from 90% of its labels and from 10%."""

    def score(row: str, graphs: Graphs, classes: np.ndarray, seed: int) -> dict[str, float]:
        vectors = ROWS[row](graphs, seed)
        return {
            "90% of the labels": evaluation.accuracy(vectors, classes, seed),
            "10% of the labels": accuracy_from_few(vectors, classes, seed),
        }

    fill(results, "labels", score, collections, rows, seeds)


@app.command
def unseen(*collections: Path, results: Path, seeds: int = 5) -> None:
    """Fit each embedding on half of a collection, and cross-validate on the other half."""

    def score(row: str, graphs: Graphs, classes: np.ndarray, seed: int) -> dict[str, float]:
        old, new = ([graphs[i] for i in half] for half in halves(classes, seed))
        if row == "histogram":
            vectors = evaluation.histogram(new, "label")
        elif row == "weisfeiler-lehman":
            vectors = evaluation.weisfeiler_lehman(old + new, "label", slice(len(old)))[len(old) :]
        else:
            options = {"epochs": 0} if row == "untrained" else {}
            vectors = model(seed, **options).fit(old).transform(new)
        new_classes = classes[halves(classes, seed)[1]]
        return {"unseen graphs": evaluation.accuracy(vectors, new_classes, seed)}

    fill(results, "unseen", score, collections, MAIN_ROWS, seeds)


def halves(classes: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    return next(evaluation.folds(classes, seed, count=2))


def accuracy_from_few(vectors: np.ndarray, classes: np.ndarray, seed: int) -> float:
    """Train on one fold and test on nine. So few labels cannot choose C, so it is 10."""
    scores = [
        SVC(C=10).fit(vectors[few], classes[few]).score(vectors[many], classes[many])
        for many, few in evaluation.folds(classes, seed)
    ]
    return 100 * float(np.mean(scores))


def fill(
    results: Path,
    experiment: str,
    score: Callable[[str, Graphs, np.ndarray, int], dict[str, float]],
    collections: tuple[Path, ...],
    rows: tuple[str, ...],
    seeds: int,
) -> None:
    """Compute the scores that the file lacks, and print its tables."""
    results.touch()
    for collection in collections:
        graphs = tuple(read_graphs(collection))
        classes = evaluation.classes_of(graphs, "label")
        for seed in range(seeds):
            for row in rows:
                key = {
                    "experiment": experiment,
                    "collection": collection.stem,
                    "row": row,
                    "seed": seed,
                }
                if not any(key.items() <= record.items() for record in read(results)):
                    scores = score(row, graphs, classes, seed).items()
                    with results.open("a") as file:
                        file.writelines(
                            json.dumps(key | {"task": task, "accuracy": value}) + "\n"
                            for task, value in scores
                        )
    for task, records in pd.DataFrame(read(results)).groupby("task"):
        print(f"\n{task}\n{table(records).to_string()}")


def read(results: Path) -> list[dict[str, object]]:
    return [json.loads(line) for line in results.read_text().splitlines()]


def table(records: pd.DataFrame) -> pd.DataFrame:
    """Mean ± standard deviation over seeds; `mean` is first averaged over the collections."""
    scores = records.pivot_table("accuracy", index=["row", "seed"], columns="collection")
    scores["mean"] = scores.mean(axis=1, skipna=False)
    cells = scores.groupby("row").agg(lambda seeds: f"{seeds.mean():.1f} ± {seeds.std():.1f}")
    cells = cells.replace({"nan ± nan": "", " ± nan": ""}, regex=True)
    cells["seeds"] = scores.groupby("row").size()
    return cells.reindex([row for row in ROWS if row in cells.index])


if __name__ == "__main__":
    app()
