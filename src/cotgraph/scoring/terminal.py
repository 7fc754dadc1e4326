"""What `score` found."""

from collections.abc import Iterable

import pandas as pd

from cotgraph.scoring.score import Totals
from cotgraph.scoring.scorer import MAIN_METRICS
from cotgraph.terminal import JSON_DECIMALS, cell, print_frame, print_table, say

GROUPS_SIDE_BY_SIDE = 4


def print_totals(totals: Totals) -> None:
    means = totals.means()
    say("Means of all traces. --json has every trace, and --out writes them.", "bold")
    if len(means) <= GROUPS_SIDE_BY_SIDE:
        rows = [[name, *map(cell, means[name].tolist())] for name in means.columns]
        print_table(["", *means.index], [["traces", *map(cell, totals.traces.values())], *rows])
    else:
        table = means[list(MAIN_METRICS)].reset_index(names="group")
        table.insert(1, "traces", list(totals.traces.values()))
        print_frame(table)
    if len(conditions := totals.conditions):
        say(f"\n{totals.passing:,} of {totals.traces.total():,} traces pass.", "bold")
        print_frame(conditions.reset_index(names="condition"))


def print_as_one_array(tables: Iterable[pd.DataFrame]) -> None:
    """JSON, with a row on each line, printed as the tables come."""
    before = "["
    for table in tables:
        if len(table):
            lines = table.to_json(orient="records", lines=True, double_precision=JSON_DECIMALS)
            print(before, lines.rstrip().replace("\n", ",\n"), sep="\n", end="")
            before = ","
    print("\n]")
