"""Classification accuracy of the embeddings and of their baselines, all on the same folds.

    python -m benchmarks.ddgae_accuracy DATA/MUTAG DATA/ENZYMES --results accuracy.jsonl

Each collection is a TU folder (https://chrsmrrs.github.io/datasets/). A score is appended to the
results file when it is known and never computed again, so the work can be stopped, or shared
between processes by --rows or by collection. The table covers everything in the file.
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cyclopts
import networkx as nx
import numpy as np
import pandas as pd
from grakel import Graph
from grakel.kernels import VertexHistogram, WeisfeilerLehman

from cotgraph import GraphEmbedder, read_graphs
from cotgraph.ddgae import scoring

Scorer = Callable[[list[nx.Graph], np.ndarray, int], float]

# A normalised kernel has small margins, and needs a larger C than the protocol's 10.
KERNEL_C_VALUES = (0.01, 0.1, 1, 10, 100, 1000)


def embedder(graphs: list[nx.Graph], classes: np.ndarray, seed: int, **options: object) -> float:
    # The baselines cannot use node attributes, so the models do not get them either.
    model = GraphEmbedder(seed=seed, node_features=None, progress=False, **options)
    return scoring.accuracy(model.fit_transform(graphs), classes, seed)


def histogram(graphs: list[nx.Graph], classes: np.ndarray, seed: int) -> float:
    return scoring.accuracy(scoring.histogram(graphs, "label"), classes, seed)


def weisfeiler_lehman(graphs: list[nx.Graph], classes: np.ndarray, seed: int) -> float:
    """GraKeL's subtree kernel with three rounds. Degrees stand in for missing labels."""
    converted = [
        Graph(
            nx.to_numpy_array(graph),
            node_labels=dict(enumerate(graph.nodes[n].get("label", d) for n, d in graph.degree)),
        )
        for graph in graphs
    ]
    subtrees = WeisfeilerLehman(n_iter=3, base_graph_kernel=VertexHistogram, normalize=True)
    kernel = subtrees.fit_transform(converted)
    return np.mean(
        [
            scoring.fold_accuracy(kernel, classes, train, test, seed, KERNEL_C_VALUES)
            for train, test in scoring.folds(classes, seed)
        ]
    )


ROWS: dict[str, tuple[Scorer, int]] = {
    "default": (embedder, 5),
    "untrained": (partial(embedder, epochs=0), 5),
    "paper": (partial(embedder, variant="paper"), 2),
    "histogram": (histogram, 5),
    "weisfeiler-lehman": (weisfeiler_lehman, 5),
}


def main(*collections: Path, results: Path, rows: tuple[str, ...] = tuple(ROWS)) -> None:
    results.touch()
    for collection in collections:
        graphs = read_graphs(collection)
        classes = scoring.classes_of(graphs, "label")
        for row in rows:
            score, seeds = ROWS[row]
            for seed in range(seeds):
                key = {"collection": collection.name, "row": row, "seed": seed}
                if not any(key.items() <= record.items() for record in read(results)):
                    record = key | {"accuracy": score(graphs, classes, seed)}
                    with results.open("a") as file:
                        print(json.dumps(record), file=file)
    print(table(pd.DataFrame(read(results))).to_string())


def read(results: Path) -> list[dict[str, object]]:
    return [json.loads(line) for line in results.read_text().splitlines()]


def table(records: pd.DataFrame) -> pd.DataFrame:
    """Mean ± standard deviation over seeds; `mean` is first averaged over the collections."""
    scores = records.pivot_table("accuracy", index=["row", "seed"], columns="collection")
    scores["mean"] = scores.mean(axis=1, skipna=False)
    cells = scores.groupby("row").agg(lambda seeds: f"{seeds.mean():.1f} ± {seeds.std():.1f}")
    cells["seeds"] = scores.groupby("row").size()
    return cells.replace("nan ± nan", "").reindex([row for row in ROWS if row in cells.index])


if __name__ == "__main__":
    cyclopts.run(main)
