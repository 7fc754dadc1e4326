"""What the page says of each group, over all its traces."""

from collections.abc import Iterator

import pandas as pd

from cotgraph.comparison.groups import group_facts
from cotgraph.reporting.content.kinds import KindUsage
from cotgraph.reporting.encoding import Content, numbers
from cotgraph.reporting.scope import Scope
from cotgraph.reporting.trends import group_colours


def groups(scope: Scope) -> Iterator[Content]:
    trace_set = scope.trace_set
    lengths = scope.values(trace_set.main_setting, "all")[["steps", "words"]]
    table = lengths.assign(accuracy=trace_set.traces["correct"].astype(float))
    facts = (
        group_facts(trace_set)
        .set_index("group")
        .join(table.groupby(trace_set.traces["group"]).mean())
    )
    facts["truncated"] = trace_set.traces.groupby("group")["truncated"].sum()
    for name, own, colour in zip(
        facts.index, _records(facts), group_colours(trace_set), strict=True
    ):
        yield own | {"name": name, "colour": colour}


def kind_usage(scope: Scope) -> Content:
    """By part, with an entry for each group."""
    content: Content = {}
    for part in scope.parts:
        usage = KindUsage(scope.trace_set, part)
        content[part] = {
            "words": [numbers(row.round()) for row in usage.words()],
            "successions": usage.successions().tolist(),
            "landings": [_records(usage.landings(setting)) for setting in scope.trace_set.settings],
        }
    return content


def _records(table: pd.DataFrame) -> list[Content]:
    return [dict(zip(table.columns, numbers(row), strict=True)) for row in table.to_numpy(float)]
