"""Each attempt's final answer and whether it is right: what the rest of this folder starts from."""

import pandas as pd

from cotgraph.answers.final import answer_key
from cotgraph.answers.grades import answers_of
from cotgraph.errors import CotgraphError
from cotgraph.runs.trace_set import TraceSet
from cotgraph.terminal import preview
from cotgraph.traces.cutoffs import never_left_thinking


def attempts_of(trace_set: TraceSet, question: str | None = None) -> pd.DataFrame:
    """The traces, or those of one question, each with its `answer` and with `correct` as 1 or 0.

    The index is the row in `trace_set.traces`.
    """
    traces = trace_set.traces
    traces = traces.assign(correct=traces["correct"].astype(float))
    if question is not None:
        traces = traces[traces["question_id"] == find_question(traces, question)]
    return traces.assign(answer=final_answers(traces))


def final_answers(traces: pd.DataFrame) -> "pd.Series[str]":
    """Each trace's final answer, or missing. Equal answers to one question are spelled alike.

    The file's own answers are taken where it has them. Others are found in the text with no look
    at the gold, so that they can be used to predict it.
    """
    questions, answers = traces["question_id"], traces.get("final_answer")
    # Some data sets keep their gold under that name. It never differs within a question.
    if answers is None or (answers.groupby(questions).nunique() <= 1).all():
        found = answers_of(traces.assign(gold=""), never_left_thinking(traces))
        answers = pd.Series([answer for answer, _ in found], traces.index)
    answers = answers.astype("str").str.strip().replace("", None)
    keys = answers.map(answer_key, na_action="ignore")
    return answers.groupby([questions, keys], dropna=False).transform("first")


def find_question(traces: pd.DataFrame, question: str) -> str:
    """The id of the one question that has this id, an id that begins so, or these words."""
    ids, words = traces["question_id"], " ".join(question.split()).casefold()
    texts = traces["question"].str.split().str.join(" ").str.casefold()
    for matches in (
        (ids == question) | (texts == words),
        ids.str.startswith(question),
        texts.str.contains(words, regex=False),
    ):
        found = traces[matches].drop_duplicates("question_id")
        if len(found) == 1:
            return str(found["question_id"].iloc[0])
        if len(found) > 1:
            some = found[["question_id", "question"]].head(3).to_numpy()
            listing = "; ".join(f"{name} ({preview(text, 40)})" for name, text in some)
            raise CotgraphError(
                f"{len(found):,} questions match {question!r}. Give one's id, such as: {listing}"
            )
    raise CotgraphError(f"No question has the id or the words {question!r}.")
