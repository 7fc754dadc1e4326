"""The options of `questions`, `by_question`, `find_forks` and `question_graph`."""

from typing import Annotated

from pydantic import BeforeValidator

from cotgraph.traces.options import StepOptions

# A step or an id may well be given as a number.
Name = Annotated[str | None, BeforeValidator(lambda value: value if value is None else str(value))]


class AttemptOptions(StepOptions):
    question: Name = None
    """Only this question: its id, the start of its id, or some of its words."""


class QuestionsOptions(AttemptOptions):
    baseline: Name = None
    """The group that the others are held against. By default the first or, where the groups are
    steps of training, the trend over them all."""
