"""The step at which a wrong attempt leaves the right ones, and the right step to read beside it."""

from collections.abc import Iterator
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.answers.first import first_statement
from cotgraph.arrays import Integers
from cotgraph.errors import CotgraphError
from cotgraph.options import takes
from cotgraph.questions.attempts import attempts_of, named_question, steps_of
from cotgraph.questions.nodes import HEADING, word_vectors
from cotgraph.questions.options import AttemptOptions
from cotgraph.questions.solutions import Fork, RightSolutions
from cotgraph.runs.trace_set import TraceSet, open_trace_set
from cotgraph.text.loops import find_repetition
from cotgraph.traces.sources import Inputs

# Longer thinking tries many numbers and drops them, so the first new one tells nothing.
LONGEST_SOLUTION = 5000
# To name an answer this near the end tells a reader nothing.
ENDING = 0.95

# A step's place among the question's steps, and what to quote of it.
Line = tuple[int, str]

_TYPES = {
    **{"start": "Int64", "end": "Int64", "line": "str", "reason": "str", "right_trace_id": "str"},
    **{"right_start": "Int64", "right_end": "Int64", "right_line": "str", "right_trace": "Int64"},
}


@takes(AttemptOptions)
def find_forks(*sources: Inputs, **keywords: Any) -> pd.DataFrame:
    """A row for each wrong attempt, with the `start` and `end` of its fork in its text.

    `line` quotes that step, or the sentence of it that matters, and `reason` says why it is marked.
    The `right_` columns give the nearest right attempt and its matching step. All are missing
    where the evidence is thin. A fork is where to start reading, and no proof of cause.
    """
    options = AttemptOptions.check(keywords)
    trace_set = open_trace_set(sources, options)
    attempts = attempts_of(trace_set, named_question(trace_set, options.question))
    if attempts["correct"].isna().all():
        raise CotgraphError(
            "Forks need to know which attempts are right. Name the field with --correct-field, or "
            "the gold answers with --gold-field."
        )
    return forks_of(trace_set, attempts).drop(columns="right_trace").reset_index(drop=True)


def forks_of(trace_set: TraceSet, attempts: pd.DataFrame) -> pd.DataFrame:
    """`find_forks` for some rows of `attempts_of`. The index and `right_trace` are trace rows."""
    distinct = attempts.groupby("question_id")["correct"].transform("nunique")
    found: dict[int, list[Any]] = {}
    for _, some in attempts[distinct == 2].groupby("question_id"):
        found.update(_Question(trace_set, some).forks())
    wrong = attempts.loc[attempts["correct"] == 0, ["trace_id", "question_id", "group", "answer"]]
    return wrong.join(pd.DataFrame.from_dict(found, "index", columns=list(_TYPES))).astype(_TYPES)


class _Question:
    """The steps of the attempts at one question, of which some are right and some wrong."""

    def __init__(self, trace_set: TraceSet, attempts: pd.DataFrame) -> None:
        self.attempts: dict[Any, dict[Any, Any]] = attempts.to_dict("index")
        self.question, steps = attempts["question"].iloc[0], steps_of(trace_set, attempts)
        self.texts, self.traces = steps["text"].tolist(), steps["trace"].to_numpy()
        self.spans = steps[["start", "end"]].to_numpy()
        self.right = np.flatnonzero(attempts["correct"].loc[self.traces] == 1)
        self.words = word_vectors(self.texts)
        self.is_heading = steps["text"].str.contains(HEADING).to_numpy()
        # Where an option or a word is asked for, the numbers on the way are mostly incidental.
        self.is_choice = attempts["answer"].dropna().str.isalpha().mean() > 0.5

    @cached_property
    def solutions(self) -> RightSolutions:
        return RightSolutions(self.question, (self.texts[step] for step in self.right))

    def forks(self) -> Iterator[tuple[int, list[Any]]]:
        """For each wrong attempt that has a fork, its trace and its values of `_TYPES`."""
        for trace in (trace for trace, attempt in self.attempts.items() if attempt["correct"] == 0):
            steps = np.flatnonzero(self.traces == trace)
            if fork := self._in_its_work(trace, steps):
                step, match = steps[fork[0]], self._match(steps, fork[0])
                beside = match, self.texts[match]
                yield trace, self._row((step, self.texts[step]), fork[1], beside)
            elif (named := self._naming(trace)) and named[0] < steps[0] + ENDING * (len(steps) - 1):
                match = self._match(steps, named[0] - steps[0])
                beside = self._naming(self.traces[match]) or (match, self.texts[match])
                yield trace, self._row(named, "it first names its answer", beside)

    def _row(self, fork: Line, reason: str, match: Line) -> list[Any]:
        right = self.traces[match[0]]
        beside = [self.attempts[right]["trace_id"], *self.spans[match[0]], match[1], right]
        return [*self.spans[fork[0]], fork[1], reason, *beside]

    def _in_its_work(self, trace: int, steps: Integers) -> Fork | None:
        """The fork that its loop or its numbers show, if any."""
        text, answer, cut_off = itemgetter("text", "answer", "truncated")(self.attempts[trace])
        if pd.isna(answer) and (loops := find_repetition(text).loops):
            return self._step_at(trace, loops[0].start) - steps[0], "it starts to loop"
        # One that was cut off may have been on its way to the right answer.
        if self.is_choice or (pd.isna(answer) and cut_off):
            return None
        texts = [self.texts[step] for step in steps]
        if len(text) <= LONGEST_SOLUTION:
            return self.solutions.fork(texts)
        named = self._naming(trace)
        return named and self.solutions.source(texts[: named[0] - steps[0] + 1], answer)

    def _naming(self, trace: int) -> Line | None:
        """Where an attempt first states its final answer."""
        text, question, answer = itemgetter("text", "question", "answer")(self.attempts[trace])
        span = None if pd.isna(answer) else first_statement(text, question)
        return span and (self._step_at(trace, span[0]), text[slice(*span)])

    def _step_at(self, trace: int, offset: int) -> int:
        steps = np.flatnonzero(self.traces == trace)
        return int(steps[self.spans[steps[:-1], 1].searchsorted(offset, "right")])

    def _match(self, steps: Integers, at: int) -> int:
        """The right step that is most like the fork, after a like step, in a like attempt."""
        words = self.words[steps]
        wanted = [*words[[at, max(at - 1, 0)]].toarray(), words.mean(axis=0)]
        fork, before, whole = (self.words[self.right] @ np.transpose(wanted)).T
        attempt = pd.Series(whole).groupby(self.traces[self.right]).transform("mean")
        onward = self.right[np.argmax(fork + np.roll(before, 1) / 2 + attempt) :]
        # A heading stands for the work under it.
        onward = onward[self.traces[onward] == self.traces[onward[0]]]
        return int(onward[self.is_heading[onward].argmin()])
