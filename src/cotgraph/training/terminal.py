"""A fine-tuning's log, for the terminal."""

import pandas as pd

from cotgraph.terminal import ROWS, print_frame

_SHOWN = "^reasoning/(words|has_loop|cycle_count|hop_diameter|says_.*|truncated)$"


def print_training(log: pd.DataFrame) -> None:
    """The steps at which the reasoning was measured or, with no watching, a few along the way."""
    watched = log.filter(regex=_SHOWN).rename(columns=lambda name: name.removeprefix("reasoning/"))
    table = log[["step", "loss"]].join(watched)
    if watched.columns.empty:
        table = table.iloc[:: -max(1, len(log) // ROWS)].iloc[::-1]
    else:
        table = table.dropna(subset=watched.columns.tolist(), how="all")
    print_frame(table.rename(columns={"step": "training step", "truncated": "share cut off"}))
