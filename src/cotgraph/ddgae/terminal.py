"""The scores of embeddings and the neighbours of graphs, for the terminal."""

import pandas as pd

from cotgraph.terminal import cell, print_frame, print_table


def print_accuracies(scores: pd.DataFrame) -> None:
    figures = scores[["accuracy", "std"]].map(lambda value: cell(value, decimals=1))
    rows = zip(scores["embedding"], figures["accuracy"], figures["std"], strict=True)
    print_table(["embedding", "accuracy, %", "std over seeds"], rows)


def print_neighbours(table: pd.DataFrame) -> None:
    # Indices are names to type back, so they get no thousands separator.
    print_frame(table.astype({"graph": str, "neighbour": str}))
