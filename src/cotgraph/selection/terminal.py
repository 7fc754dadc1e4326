"""A selection, for the terminal."""

import pandas as pd

from cotgraph.terminal import print_frame, say


def print_choices(choices: pd.DataFrame) -> None:
    say(
        "Means of the chosen traces and of two plain choices. `overlap` is with the chosen.", "bold"
    )
    print_frame(choices.set_index("choice").T.dropna(how="all").reset_index(names=""))
