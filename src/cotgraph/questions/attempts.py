"""Each attempt's final answer and whether it is right: what the rest of this folder starts from."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from cotgraph.answers.final import answer_key
from cotgraph.answers.grades import answers_of
from cotgraph.arrays import ranges
from cotgraph.errors import CotgraphError
from cotgraph.runs.trace_set import TraceSet
from cotgraph.traces.cutoffs import never_left_thinking
from cotgraph.wording import preview

# Fewer characters are more likely a question's words than the start of its id.
SHORTEST_ID = 6


def attempts_of(trace_set: TraceSet, ids: Collection[str] | None = None) -> pd.DataFrame:
    """The traces, or those of some questions, each with its `answer` and with `correct` as 1 or 0.

    The index is the row in `trace_set.traces`.
    """
    answers = final_answers(trace_set.traces, ids)
    traces = trace_set.traces.assign(correct=trace_set.correct, answer=answers)
    return traces if ids is None else traces.loc[answers.index]


def steps_of(trace_set: TraceSet, attempts: pd.DataFrame) -> pd.DataFrame:
    """The `trace`, `start`, `end` and `text` of these attempts' steps, indexed as the set's are."""
    traces = attempts.index.to_numpy()
    lengths = np.diff(trace_set.offsets)[traces]
    rows = ranges(trace_set.offsets[traces], lengths)
    steps = trace_set.steps[["start", "end"]].iloc[rows]
    return steps.assign(trace=traces.repeat(lengths), text=trace_set.step_texts(rows))


def final_answers(traces: pd.DataFrame, ids: Collection[str] | None = None) -> "pd.Series[str]":
    """Each trace's final answer, or missing. Equal answers to one question are spelled alike.

    A group's own answers are taken where it has any. Others are found in the text with no look at
    the gold, so that they can be used to predict it. With `ids`, only those questions' are given,
    and the other traces still tell how to read them.
    """
    given = traces.get("final_answer", pd.Series(index=traces.index)).astype("str")
    # Some data sets keep their gold under that name. It never differs within a question.
    are_answers = (given.groupby(traces["question_id"]).nunique() > 1).any()
    is_given = given.notna().groupby(traces["group"]).transform("any") & bool(are_answers)
    is_wanted = traces["question_id"].isin(traces["question_id"] if ids is None else ids)
    sought = (is_wanted & ~is_given).to_numpy()
    found = answers_of(traces[sought].assign(gold=""), never_left_thinking(traces)[sought])
    given[sought] = pd.array([answer for answer, _ in found], "str")
    answers = given[is_wanted].str.strip().replace("", None)
    keys = answers.map(answer_key, na_action="ignore")
    alike = answers.groupby([traces["question_id"][is_wanted], keys], dropna=False)
    return alike.transform("first")


def named_question(trace_set: TraceSet, name: str | None) -> list[str] | None:
    """In a list, the one question with this id, an id that begins so, or these words."""
    if name is None:
        return None
    questions = trace_set.traces[["question_id", "question"]].drop_duplicates()
    ids, words = questions["question_id"], " ".join(name.split()).casefold()
    texts = [" ".join(text.split()).casefold() for text in questions["question"]]
    for matches in (
        [one == name or text == words for one, text in zip(ids, texts, strict=True)],
        [one.startswith(name) and len(name) >= SHORTEST_ID for one in ids],
        [words in text for text in texts],
    ):
        found = questions[matches].drop_duplicates("question_id")
        if len(found) == 1:
            return found["question_id"].tolist()
        if len(found) > 1:
            some = "; ".join(f"{one} ({preview(text, 40)})" for one, text in found.to_numpy()[:3])
            raise CotgraphError(f"{len(found):,} questions match {name!r}. Give an id: {some}")
    raise CotgraphError(f"No question has the id or the words {name!r}.")
