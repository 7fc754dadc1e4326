"""The step at which a wrong attempt leaves the right ones."""

import re
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.options import takes
from cotgraph.questions.attempts import attempts_of
from cotgraph.questions.nodes import word_vectors
from cotgraph.questions.options import AttemptOptions
from cotgraph.runs.trace_set import TraceSet, open_trace_set
from cotgraph.traces.sources import Inputs

_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_TYPES = {
    **dict.fromkeys(["start", "end", "right_start", "right_end", "right_trace"], "Int64"),
    **dict.fromkeys(["reason", "line", "right_line", "right_trace_id"], "str"),
}


@takes(AttemptOptions)
def find_forks(*sources: Inputs, **keywords: Any) -> pd.DataFrame:
    """A row for each wrong attempt, with the `start` and `end` of its fork in its text."""
    options = AttemptOptions.check(keywords)
    trace_set = open_trace_set(sources, options)
    forks = forks_of(trace_set, attempts_of(trace_set, options.question))
    return forks.drop(columns="right_trace").reset_index(drop=True)


def forks_of(trace_set: TraceSet, attempts: pd.DataFrame) -> pd.DataFrame:
    """`find_forks` for some rows of `attempts_of`. The index and `right_trace` are trace rows."""
    found = {}
    for _, some in attempts.groupby("question_id"):
        right, wrong = (some.index[some["correct"] == label] for label in (1, 0))
        if right.empty or wrong.empty:
            continue
        rows = {t: np.arange(*trace_set.offsets[t : t + 2]) for t in some.index}
        texts = {t: trace_set.step_texts(r) for t, r in rows.items()}
        known = set(_NUMBER.findall(" ".join([*some["question"], *some["text"][right]])))
        for trace in wrong:
            for at, text in enumerate(texts[trace]):
                if new := set(_NUMBER.findall(text)) - known:
                    others = [(t, i) for t in right for i in range(len(texts[t]))]
                    words = word_vectors([text, *(texts[t][i] for t, i in others)])
                    t, i = others[(words[1:] @ words[[0]].T).toarray().argmax()]
                    spans = trace_set.steps[["start", "end"]].iloc[[rows[trace][at], rows[t][i]]]
                    found[trace] = [
                        *spans.to_numpy().ravel(),
                        t,
                        f"no right attempt has {min(new)}",
                        text,
                        texts[t][i],
                        some["trace_id"][t],
                    ]
                    break
    wrong = attempts.loc[attempts["correct"] == 0, ["trace_id", "question_id", "group", "answer"]]
    return wrong.join(pd.DataFrame.from_dict(found, "index", columns=list(_TYPES))).astype(_TYPES)
