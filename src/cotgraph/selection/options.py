"""The options of the commands that choose data."""

from pydantic import PositiveInt

from cotgraph.options import CodebookOptions, PartOptions, PhraseOptions, Refits, SeedOptions
from cotgraph.traces.options import StepOptions


class FilterOptions(PartOptions, CodebookOptions):
    where: str | None = None
    """Take only the traces that meet this, such as `not has_loop and words < 4000`."""


class ExportOptions(FilterOptions, PhraseOptions):
    """Nothing beyond what it shares."""


class SelectOptions(ExportOptions, StepOptions, SeedOptions):
    by: str | None = None
    """A metric, of which the highest are taken; `diversity` in the graph embedding; or `random`.
    By default `diameter` for a run, and `random` for files."""
    lowest: bool = False
    """Take the lowest instead."""
    beyond_length: bool = False
    """Rank by what is left of the metric once length is accounted for."""
    allow_wrong: bool = False
    """Let in traces whose answer is wrong."""
    allow_unfinished: bool = False
    """Let in traces that were cut off, or never left their thinking."""
    allow_loops: bool = False
    """Let in traces that have a loop."""
    only_correct: bool = False
    """Also leave out the traces that have neither a label nor a gold answer."""
    only_finished: bool = False
    """Leave out unfinished traces, whatever else is said. It is the default."""
    loop_free: bool = False
    """Leave out traces that loop, whatever else is said. It is the default."""
    one_per_question: bool = False
    """Take at most one trace for each question."""
    ignore_questions: bool = False
    """Take the best, however many answer one question. By default no question gets a second trace
    before each has one."""
    max_tokens: PositiveInt | None = None
    """Take no trace longer than this, in the observer's tokens and without its question."""
    refits: Refits | None = None
    """Average graph metrics over this many codebooks. By default, as many as it takes for another
    seed to make nearly the same choice."""
