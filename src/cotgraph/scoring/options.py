"""The options of `Scorer` and `score`."""

from pydantic import PositiveInt

from cotgraph.options import CodebookOptions, KindOptions, LoadOptions, PartOptions, PhraseOptions
from cotgraph.selection.options import FilterOptions
from cotgraph.traces.options import ReadOptions


class ScorerOptions(PartOptions, KindOptions, CodebookOptions, LoadOptions):
    """Nothing beyond what it shares."""


class ScoreOptions(FilterOptions, PhraseOptions, ScorerOptions, ReadOptions):
    workers: PositiveInt | None = None
    """How many processes compute text metrics. By default, one for each core."""
