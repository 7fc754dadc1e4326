"""The options of `compare` and `report`."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import WrapValidator

from cotgraph.options import KindOptions, Name, PartChoice, PhraseOptions, Refits, Seed, as_list
from cotgraph.traces.options import StepOptions


def _columns_or_functions(value: Any, as_columns: Callable[[Any], list[str]]) -> Any:
    """The command line sees a list of columns. Python may also give functions, by name."""
    if not isinstance(value, Mapping):
        if not any(map(callable, given := as_list(value))):
            return as_columns(given)
        value = {getattr(one, "__name__", one): one for one in given}
        if "<lambda>" in value:
            raise ValueError("give each function a name, as in {'waits': function}")
    for name, source in value.items():
        if not isinstance(name, str) or not (callable(source) or isinstance(source, str)):
            raise ValueError("give each name a column or a function, as in {'waits': function}")
    return dict(value)


class CompareOptions(PhraseOptions, KindOptions, StepOptions):
    baseline: Name = None
    """The group that the others are held against. By default, the first."""
    by: str = "group"
    """The trace column whose values are the groups, such as `correct`."""
    within: str | None = None
    """Compare separately for each value of this trace column."""
    part: PartChoice | None = None
    """Which part of each trace to measure. By default the thinking, where any trace marks it. A
    trace with no thinking markers serves as either part."""
    metric: Annotated[list[str], WrapValidator(_columns_or_functions)] = []
    """A numeric trace column to compare too. Repeat for more. From Python, also
    `{name: function}`, where the function takes a text and returns a number."""
    refits: Refits | None = None
    """Average graph metrics over this many codebooks: the run's, and others fitted from its
    vectors. By default up to ten, as fit in a tenth of the observer's time."""
    seed: Seed | None = None
    """Seeds the permutations. By default the run's seed, or 0."""

    @property
    def user_metrics(self) -> dict[str, str | Callable[[str], Any]]:
        """By name, a column or a function."""
        given: Any = self.metric
        return given if isinstance(given, dict) else {column: column for column in given}
