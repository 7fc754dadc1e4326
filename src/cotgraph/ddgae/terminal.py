"""The scores of embeddings, for the terminal."""

import pandas as pd

from cotgraph.terminal import cell, print_table


def print_accuracies(scores: pd.DataFrame) -> None:
    figures = scores[["accuracy", "std"]].map(lambda value: cell(value, decimals=1))
    rows = zip(scores["embedding"], figures["accuracy"], figures["std"], strict=True)
    print_table(["embedding", "accuracy, %", "std over seeds"], rows)
