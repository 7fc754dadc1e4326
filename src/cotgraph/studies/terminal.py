"""A study's means, for the terminal."""

import pandas as pd

from cotgraph.metrics.table import PAPER_METRICS
from cotgraph.runs.codebooks import main_setting
from cotgraph.terminal import print_frame, say


def print_study(summary: pd.DataFrame) -> None:
    setting = main_setting(zip(summary["depth"], summary["k"], strict=True))
    say(f"\nMeans of whole traces, at {setting}", "bold")
    print_frame(setting.rows_of(summary)[["benchmark", "model", "accuracy", *PAPER_METRICS]])
