"""The options of `questions`, `by_question`, `find_forks` and `question_graph`."""

from cotgraph.options import Name
from cotgraph.traces.options import StepOptions


class AttemptOptions(StepOptions):
    question: Name = None
    """Only this question: its id, the start of its id, or some of its words."""


class QuestionsOptions(AttemptOptions):
    baseline: Name = None
    """The group that the others are held against. By default the first or, where the groups are
    steps of training, the trend over them all."""
