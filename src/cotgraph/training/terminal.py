"""A fine-tuning's log, for the terminal."""

import pandas as pd

from cotgraph.metrics.table import PAPER_METRICS
from cotgraph.terminal import ROWS, print_frame


def print_training(log: pd.DataFrame) -> None:
    """The steps at which the reasoning was measured or, with no watching, a few along the way."""
    log = log.rename(columns=lambda name: name.removeprefix("reasoning/"))
    if watched := [name for name in (*PAPER_METRICS, "truncated") if name in log]:
        rows = log.dropna(subset=watched, how="all")
    else:
        rows = log.iloc[:: -max(1, len(log) // ROWS)].iloc[::-1]
    print_frame(
        rows[["step", "loss", *watched]].rename(
            columns={"step": "training step", "truncated": "share cut off"}
        )
    )
