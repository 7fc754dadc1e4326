"""A study's result, for the terminal."""

import pandas as pd

from cotgraph.metrics.table import PAPER_METRICS
from cotgraph.runs.codebooks import main_setting_of
from cotgraph.terminal import print_frame, say


def print_study(summary: pd.DataFrame) -> None:
    setting = main_setting_of(summary)
    say(f"\nMeans at {setting}", "bold")
    print_frame(setting.rows_of(summary)[["benchmark", "model", "accuracy", *PAPER_METRICS]])
