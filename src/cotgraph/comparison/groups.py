"""What became of each group's words: how many went to loops, or came after the answer."""

import numpy as np
import pandas as pd

from cotgraph.metrics.chosen_steps import ChosenSteps
from cotgraph.runs.trace_set import TraceSet


def group_facts(trace_set: TraceSet) -> pd.DataFrame:
    """A row for each group: its `traces`, how many are `looping`, and how many have `no_reply`.

    `share_in_loops` and `share_after_answer` are of all the group's words.
    """
    split, wholes = trace_set, ChosenSteps.of(trace_set, None)
    tallies = split.annotations.tallies
    in_loop = tallies["loop_start"].notna().to_numpy()
    after_answer = np.nan_to_num(tallies["words_after_answer"]) * split.in_part("thinking")
    by_trace = {
        "traces": 1,
        "looping": wholes.total(in_loop) > 0,
        "no_reply": wholes.total(split.in_part("reply")) == 0,
        "share_in_loops": wholes.total(tallies["repeated_words"] * in_loop),
        "share_after_answer": wholes.total(after_answer),
        "words": wholes.total(tallies["words"]),
    }
    facts = trace_set.traces[["group"]].assign(**by_trace).groupby("group", sort=False).sum()
    shares = ["share_in_loops", "share_after_answer"]
    facts[shares] = facts[shares].div(facts.pop("words").clip(lower=1), axis=0)
    return facts.reset_index()
