"""A selection, for the terminal."""

import pandas as pd

from cotgraph.terminal import print_frame, say


def print_choices(choices: pd.DataFrame) -> None:
    examples, questions, by = (choices.attrs[name] for name in ("examples", "questions", "by"))
    how = "" if by == "random" else f", by {by}"
    say(f"Chose {examples:,} examples{how}. They cover {questions:,} questions.", "bold")
    if (choices["overlap"] == 1).all():  # All that pass were taken.
        return
    say("Their means, beside those of two plain choices. `overlap` is with the chosen.")
    print_frame(choices.set_index("choice").T.dropna(how="all").reset_index(names=""))
