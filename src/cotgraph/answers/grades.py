"""Holding each trace's final answer against the gold."""

from collections.abc import Iterator
from contextlib import closing
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph.answers.equality import same_answer
from cotgraph.answers.final import final_answer, form_of, normal_gold
from cotgraph.answers.verifier import Verifier
from cotgraph.arrays import Floats
from cotgraph.errors import CotgraphError
from cotgraph.progress import progress_bar
from cotgraph.text.parts import ends_in_opener

AnswerAndGold = tuple[str | None, str | None]

# A trace with no answer did not get it right. Where nothing could be decided, there is no label.
CORRECT = {"right": True, "wrong": False, "no answer": False, "timed out": None, "no gold": None}


def judge(answer: str | None, gold: str | None, verifier: Verifier) -> dict[str, Any]:
    """The fields that grading adds to a trace."""
    if not gold:
        grade = "no gold"
    elif answer is None:
        grade = "no answer"
    else:
        equal = answer == gold or (form_of(gold) == "math" and same_answer(gold, answer, verifier))
        grade = "timed out" if equal is None else "right" if equal else "wrong"
    return {"correct": CORRECT[grade], "grade": grade, "final_answer": answer}


def answer_and_gold(
    text: str, question: str, gold: str | None, truncated: bool, thinks: bool
) -> AnswerAndGold:
    """A trace's final answer, and its gold in the same form."""
    gold = normal_gold(gold or "", question)
    return final_answer(text, question, gold, truncated=truncated, thinks=thinks), gold or None


def answers_of(traces: pd.DataFrame, all_thinking: NDArray[np.bool_]) -> Iterator[AnswerAndGold]:
    """Where a trace's exact prompt is not known, `all_thinking` says if it began thinking."""
    prompts = traces.get("rendered_prompt", [None] * len(traces))
    columns = (traces["text"], traces["question"], traces["gold"].fillna(""), traces["truncated"])
    rows = zip(*columns, prompts, all_thinking, strict=True)  # One text at a time is decoded.
    for text, question, gold, truncated, prompt, thinks in rows:
        opened = ends_in_opener(prompt) if isinstance(prompt, str) else thinks
        yield answer_and_gold(text, question, gold, truncated, opened)


def grade_traces(traces: pd.DataFrame, all_thinking: NDArray[np.bool_]) -> pd.DataFrame:
    """Adds `correct`, `grade` and `final_answer`. Earlier labels become `given_correct`."""
    if traces["gold"].isna().all():
        raise CotgraphError(
            "No trace has a gold answer. Name the field that holds it with --gold-field."
        )
    grades = _grades(traces, all_thinking)
    if traces["correct"].notna().any() and "grade" not in traces:
        traces = traces.assign(given_correct=traces["correct"])
    return traces.assign(**{name: grades[name] for name in grades.columns})


def correctness(traces: pd.DataFrame, all_thinking: NDArray[np.bool_]) -> Floats:
    """For each trace 1, 0 or NaN: its label if it has one, and else its grade against the gold."""
    correct = traces["correct"].to_numpy(float, na_value=np.nan, copy=True)
    ungraded = np.isnan(correct) & traces["gold"].notna().to_numpy()
    if ungraded.any():
        chosen = traces if ungraded.all() else traces[ungraded]
        grades = _grades(chosen, all_thinking[ungraded])
        correct[ungraded] = grades["correct"].to_numpy(float, na_value=np.nan)
    return correct


def grade_counts(traces: pd.DataFrame) -> pd.DataFrame:
    """By group: the traces of each grade, and the accuracy. Each question counts the same."""
    groups = traces.groupby("group", sort=False)
    columns: dict[str, Any] = {"traces": groups.size()}
    for grade in CORRECT:
        given = traces["grade"] == grade
        columns[grade.replace(" ", "_")] = given.groupby(traces["group"], sort=False).sum()
    by_question = traces.groupby(["group", "question_id"], sort=False)["correct"].mean()
    columns["accuracy"] = by_question.groupby("group", sort=False).mean().astype(float)
    return pd.DataFrame(columns).reset_index()


def _grades(traces: pd.DataFrame, all_thinking: NDArray[np.bool_]) -> pd.DataFrame:
    """What `judge` says of each trace."""
    rows = []
    with closing(Verifier()) as verifier, progress_bar("Grading", len(traces), "traces") as advance:
        judged = cache(partial(judge, verifier=verifier))  # Attempts share their answers.
        for answer, gold in answers_of(traces, all_thinking):
            rows.append(judged(answer, gold))
            advance()
    return pd.DataFrame(rows, traces.index).astype({"correct": "boolean", "final_answer": "str"})
