"""A collection's embeddings as a file, a row for each graph."""

from collections.abc import Sequence
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from cotgraph.row_files import write_csv
from cotgraph.saving import replacing

ENDINGS = (".csv", ".parquet", ".npy")


def write_embeddings(graphs: Sequence[nx.Graph], embeddings: pd.DataFrame, path: Path) -> None:
    table = pd.concat([identities(graphs), embeddings], axis=1)
    with replacing(path) as draft:
        match path.suffix.lower():
            case ".npy":
                with draft.open("wb") as file:
                    np.save(file, np.ascontiguousarray(embeddings))
            case ".parquet":
                table.to_parquet(draft, index=False)
            case _:
                write_csv(table, draft)


def identities(graphs: Sequence[nx.Graph]) -> pd.DataFrame:
    """Each graph's index, and those of its id, name, class and targets that the collection has."""
    table = pd.DataFrame({"graph": range(len(graphs))})
    for key in ("id", "name", "label"):
        values = [graph.graph.get(key) for graph in graphs]
        if all(isinstance(value, int | float) for value in values):
            table[key] = values
        elif any(value is not None for value in values):
            table[key] = pd.array([None if v is None else str(v) for v in values], dtype="str")
    targets = [graph.graph.get("targets") for graph in graphs]
    rows = [own if isinstance(own, list) else [] for own in targets]
    return table.join(pd.DataFrame(rows).add_prefix("target_"))
