"""The most unusual traces, for the terminal."""

import pandas as pd

from cotgraph.terminal import ROWS, print_frame, say, with_previews


def print_unusual(traces: pd.DataFrame) -> None:
    say(f"Length alone explains {traces.attrs['length_share']:.0%} of the embedding's variance.")
    say("\nThe most unusual traces", "bold")
    print_frame(with_previews(traces.nlargest(ROWS, "unusualness"), "question"))
