"""The traces that answer the same question, and how far their answers agree."""

import numpy as np
import pandas as pd

from cotgraph.answers.final import answer_key
from cotgraph.answers.grades import answers_of
from cotgraph.arrays import Floats
from cotgraph.traces.cutoffs import never_left_thinking

# The choice is among one group's traces if this share of them answer a question again.
SHARE_RESAMPLED = 0.25


def ballots_of(traces: pd.DataFrame) -> pd.DataFrame:
    """A row for each trace: its `contest`, its `final_answer`, and that answer's `votes`.

    A contest is the traces among which one is to be chosen. A trace with no answer has no votes.
    """
    within_group = ["group", "question_id"]
    resampled = traces.duplicated(within_group).mean() >= SHARE_RESAMPLED
    contests = traces.groupby(within_group if resampled else ["question_id"]).ngroup()
    answers = _final_answers(traces)
    keys = answers.map(answer_key, na_action="ignore")
    votes = contests.groupby([contests, keys]).transform("size").fillna(0)
    return pd.DataFrame({"contest": contests, "final_answer": answers, "votes": votes})


def agreement_features(ballots: pd.DataFrame) -> Floats:
    """A row for each trace, which is NaN if no other is in its contest."""
    votes, by_contest = ballots["votes"], ballots.groupby("contest")["votes"]
    others, most = by_contest.transform("size") - 1, by_contest.transform("max")
    features = np.column_stack(
        [
            (votes - 1).clip(lower=0) / others,  # The share of the others that say the same.
            votes > 1,
            (votes == most) & (votes > 1),
            (most - votes) / others,  # How far it trails the commonest answer.
            votes == 0,
        ]
    )
    return np.where(others.to_numpy()[:, None] > 0, features, np.nan)


def _final_answers(traces: pd.DataFrame) -> "pd.Series[str]":
    """Those that the file gives, else those in the texts, found without a look at the gold."""
    found = [
        answer for answer, _ in answers_of(traces.assign(gold=""), never_left_thinking(traces))
    ]
    answers = pd.Series(found, traces.index, "str")
    given = traces.get("final_answer", answers).astype("str")
    # Some data sets keep their gold under that name. It never differs within a question.
    are_the_traces_own = (given.groupby(traces["question_id"]).nunique() > 1).any()
    return given.fillna(answers) if are_the_traces_own else answers
