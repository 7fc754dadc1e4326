"""The options of the commands that choose data."""

from pydantic import PositiveInt

from cotgraph.options import CodebookOptions, PartOptions, RefitOptions, SeedOptions


class FilterOptions(PartOptions, CodebookOptions):
    where: str | None = None
    """Take only the traces that meet this, such as `not has_loop and words < 4000`."""


class ExportOptions(FilterOptions):
    """Nothing beyond what it shares."""


class SelectOptions(FilterOptions, RefitOptions, SeedOptions):
    by: str = "diameter"
    """A metric, of which the highest are taken, or `diversity` in the graph embedding."""
    lowest: bool = False
    """Take the lowest instead."""
    beyond_length: bool = False
    """Rank by what is left of the metric once length is accounted for."""
    only_correct: bool = False
    """Take only traces that are labelled right."""
    only_finished: bool = False
    """Take no trace that was cut off."""
    loop_free: bool = False
    """Take no trace that has a loop, or says one line more than three times."""
    one_per_question: bool = False
    """Take at most one trace for each question."""
    max_tokens: PositiveInt | None = None
    """Take no trace longer than this, in the observer's tokens and without its question."""
